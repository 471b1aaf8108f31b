//! The small patterns of OpenCL C that the analysis uses, one to a kernel, so that a failure names the pattern.

use bytemuck::Pod;

use super::compute::expect;
use super::{Outcome, Stop, passed};
use crate::doctor::session::CheckContext;
use crate::gpu::opencl::{Grid, ProgramSource};
use crate::kernel_file;

const ITEMS: usize = 128;
/// The size of the kernels' local arrays.
const LARGEST_GROUP: usize = 64;

fn patterns() -> ProgramSource {
    ProgramSource::default().file(kernel_file!("doctor/patterns.cl")).define("LARGEST_GROUP", LARGEST_GROUP)
}

/// Runs `ITEMS` work-items of a kernel from `input` to `count` zeros. Returns those, and the size of a group.
fn run<In: Pod, Out: Pod>(
    session: &mut CheckContext,
    (source, name): (ProgramSource, &str),
    input: &[In],
    count: usize,
) -> Result<(Vec<Out>, usize), Stop> {
    let compute = session.compute()?;
    let (kernel, output) = (compute.build(&source)?.kernel(name)?, compute.queue.zeros::<Out>(count)?);
    let group = 1 << kernel.resources()?.largest_group.clamp(1, LARGEST_GROUP).ilog2();
    compute.queue.run(kernel.launch(Grid::groups(ITEMS / group, group)).arg(&compute.table(input)?).arg(&output))?;
    Ok((compute.queue.read_all(&output)?, group))
}

/// Floats that are their own indices, so that a wrong one says where it came from.
fn counting(count: usize) -> Vec<f32> {
    (0..count).map(|index| index as f32).collect()
}

/// Each work-item transposes 4 x 4 structs of two floats, or of two vectors of `lanes` floats.
pub fn struct_swap(session: &mut CheckContext, lanes: usize) -> Outcome {
    let floats = 2 * lanes;
    let source = ProgramSource::default().file(kernel_file!("doctor/swaps.cl")).define("LANES", lanes);
    let input = counting(ITEMS * 16 * floats);
    let (output, _) = run::<_, f32>(session, (source, "swap_structs"), &input, input.len())?;
    let member = if lanes == 1 { "float".to_owned() } else { format!("float{lanes}") };
    let pattern = format!("swaps in a private array of struct {{ {member} re, im; }}");
    expect(&format!("after {pattern}, float"), &output, |index| {
        let (table, place) = (index / floats / 16, index / floats % 16);
        ((table * 16 + place % 4 * 4 + place / 4) * floats + index % floats) as f32
    })?;
    passed(pattern)
}

pub fn vector_shuffle(session: &mut CheckContext) -> Outcome {
    let input = counting(ITEMS * 64);
    let (output, _) = run::<_, f32>(session, (patterns(), "shuffle_vectors"), &input, input.len())?;
    expect("after transposing float8 rows by .even and .odd and reversing them, float", &output, |index| {
        let (table, row, column) = (index / 64, index / 8 % 8, index % 8);
        (table * 64 + (7 - column) * 8 + row) as f32
    })?;
    passed("float8 rows transposed by .even and .odd, and reversed")
}

pub fn local_barrier(session: &mut CheckContext) -> Outcome {
    const ROUNDS: usize = 3;
    let (output, group) = run::<_, f32>(session, (patterns(), "trade_locally"), &counting(ITEMS), ITEMS)?;
    expect("after trades through local memory between barriers, float", &output, |index| {
        let origin = (0..ROUNDS).fold(index % group, |place, _| (5 * place + 3) % group);
        (index - index % group + origin) as f32
    })?;
    passed(format!("{ROUNDS} trades through local memory, in groups of {group}"))
}

pub fn atomics(session: &mut CheckContext) -> Outcome {
    const BINS: usize = 4;
    let input: Vec<_> = (0..ITEMS as u32).map(|index| index * index / 3 + 1).collect();
    let (output, _) = run::<_, u32>(session, (patterns(), "count_atomically"), &input, BINS + 1 + ITEMS)?;
    let sum = |bin| input.iter().filter(|&&value| value as usize % BINS == bin).sum();
    expect("after atomic_add in local and then global memory, sum", &output[..BINS], sum)?;
    let mut tickets = output[BINS + 1..].to_vec();
    tickets.sort();
    expect("of what atomic_inc returned, sorted, number", &tickets, |index| index as u32)?;
    passed("atomic_add in local and global memory, and atomic_inc")
}

/// A compiler that reorders sums, as it may only under fast-math options, finds every error to be zero.
pub fn two_float_sum(session: &mut CheckContext) -> Outcome {
    let input: Vec<_> = (0..ITEMS).map(|index| [1e6 + index as f32, 1.0 / (index + 3) as f32]).collect();
    let (output, _) = run::<_, [f32; 2]>(session, (patterns(), "add_exactly"), &input, ITEMS)?;
    expect("the sum and rounding error of pair", &output, |index| {
        let [a, b] = input[index];
        [a + b, (f64::from(a) + f64::from(b) - f64::from(a + b)) as f32]
    })?;
    passed("the rounding error of each sum is recovered exactly")
}

pub fn saturation(session: &mut CheckContext) -> Outcome {
    let mut input: Vec<_> = (0..ITEMS).map(|index| index as f32 * 5.25 - 200.0).collect();
    input[..4].copy_from_slice(&[f32::NEG_INFINITY, f32::INFINITY, f32::NAN, 1e20]);
    let (output, _) = run::<_, u8>(session, (patterns(), "saturate_bytes"), &input, ITEMS)?;
    // Rust's cast has the same rules.
    expect("after convert_uchar_sat, byte", &output, |index| input[index] as u8)?;
    passed("convert_uchar_sat, with infinities and a NaN")
}
