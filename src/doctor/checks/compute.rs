//! Plain OpenCL, where drivers are known to slip. None of it needs OpenGL.

use std::f64::consts::TAU;
use std::fmt::Debug;

use num_complex::{Complex32, Complex64};

use super::{Outcome, Stop, passed};
use crate::doctor::session::CheckContext;
use crate::fft::{Compute, Direction, Fft, Layout};
use crate::gpu::opencl::{Buffer, Grid, Program, ProgramSource, Uploader, View, probe};
use crate::gpu::{Error, Result};
use crate::kernel_file;

const ITEMS: usize = 96;

fn small_program(compute: &Compute) -> Result<Program> {
    Program::build(compute.context(), &ProgramSource::default().file(kernel_file!("doctor/compute.cl")))
}

pub(super) fn expect<T: PartialEq + Debug>(
    what: &str,
    actual: &[T],
    expected: impl Fn(usize) -> T,
) -> Result<(), Stop> {
    match (0..actual.len()).find(|&index| actual[index] != expected(index)) {
        None => Ok(()),
        Some(index) => {
            Err(Stop::Failed(format!("{what} {index} is {:?} and should be {:?}", actual[index], expected(index))))
        }
    }
}

/// More writes than the uploader has blocks, so an event that completes early lets one be overwritten.
pub fn non_blocking_write(session: &mut CheckContext) -> Outcome {
    const BLOCK: usize = 1 << 20;
    const WRITES: usize = 8;
    let queue = &session.compute()?.queue;
    let byte = |index: usize| (index % 251 + 1) as u8;
    let (target, mut uploader) = (queue.zeros::<u8>(WRITES * BLOCK)?, Uploader::new(queue, BLOCK)?);
    for start in (0..WRITES).map(|write| write * BLOCK) {
        uploader.upload(&target, start, |block| {
            block.iter_mut().zip(start..).for_each(|(slot, index)| *slot = byte(index));
            Ok::<_, Error>(BLOCK)
        })?;
    }
    expect("byte", &queue.read_all(&target)?, byte)?;
    passed(format!("{WRITES} writes of 1 MiB from pinned memory"))
}

pub fn aligned_sub_buffer(session: &mut CheckContext) -> Outcome {
    let compute = session.compute()?;
    let origin = probe::sub_buffer_alignment(compute.context())?;
    use_sub_buffer(compute, origin)??;
    passed(format!("at the reported alignment of {origin} bytes"))
}

/// The driver should refuse. If it does not, the sub-buffer must be where it was asked for.
pub fn misaligned_sub_buffer(session: &mut CheckContext) -> Outcome {
    let compute = session.compute()?;
    let origin = probe::sub_buffer_alignment(compute.context())? + size_of::<u32>();
    match use_sub_buffer(compute, origin)? {
        Ok(()) => passed(format!("accepted at byte {origin}, and works")),
        Err(refusal) => passed(format!("at byte {origin}, {}", refusal.brief())),
    }
}

/// The inner error is the driver's refusal to make the sub-buffer, or to run a kernel on it.
#[allow(unsafe_code)]
fn use_sub_buffer(compute: &Compute, origin_bytes: usize) -> Result<Result<()>, Stop> {
    let start = origin_bytes / size_of::<u32>();
    let (inside, kernel) = (start..start + ITEMS, small_program(compute)?.kernel("add_place")?);
    let before = |index: usize| 1000 * index as u32;
    let parent = Buffer::from_slice(compute.context(), &(0..inside.end + ITEMS).map(before).collect::<Vec<_>>())?;
    // SAFETY: one queue uses both. The process is a worker, or the user has accepted its loss with `--in-process`.
    let ran = unsafe { probe::sub_buffer(&parent, inside.clone()) }.and_then(|part| {
        compute.queue.run(kernel.launch(Grid::exact([ITEMS, 1])).arg(&part))?;
        compute.queue.finish()
    });
    if ran.is_ok() {
        let added = |index| if inside.contains(&index) { (index - start + 1) as u32 } else { 0 };
        expect("the parent's word", &compute.queue.read_all(&parent)?, |index| before(index) + added(index))?;
    }
    Ok(ran)
}

pub fn global_offset(session: &mut CheckContext) -> Outcome {
    const OFFSET: usize = 37;
    let compute = session.compute()?;
    let (kernel, values) = (small_program(compute)?.kernel("record_offset")?, compute.queue.zeros::<u32>(2 * ITEMS)?);
    compute.queue.run(kernel.launch(Grid::exact([ITEMS, 1]).with_offset([OFFSET, 0])).arg(&values))?;
    let expected = |index| if (OFFSET..OFFSET + ITEMS).contains(&index) { OFFSET as u32 } else { 0 };
    expect("word", &compute.queue.read_all(&values)?, expected)?;
    passed(format!("{ITEMS} work-items from {OFFSET}, with no local size"))
}

/// A pointer, then scalars, then one struct that takes whatever room is left.
pub fn largest_arguments(session: &mut CheckContext) -> Outcome {
    /// NVIDIA has room for 4,094, and takes seven seconds to compile them.
    const MOST_SCALARS: usize = 510;
    const MOST_BYTES: usize = 1 << 20;
    let limit = session.device.limits.argument_bytes;
    let word = |index: u64| index.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let words: Vec<_> = (1..(limit.clamp(16, MOST_BYTES) / size_of::<u64>()) as u64).map(word).collect();
    let (scalars, rest) = words.split_at(MOST_SCALARS.min(words.len() - 1));
    let each: String = (0..scalars.len()).map(|index| format!(" F({index})")).collect();
    let source = ProgramSource::default()
        .file(("each.cl", &format!("#define EACH(F){each}")))
        .file(kernel_file!("doctor/arguments.cl"))
        .define("SCALARS", scalars.len())
        .define("REST", rest.len());

    let compute = session.compute()?;
    let kernel = Program::compile(compute.context(), &source)?.kernel("keep_arguments")?;
    let expected = [scalars, &[rest[0], rest[rest.len() - 1]]].concat();
    let kept = compute.queue.zeros::<u64>(expected.len())?;
    let arguments: Vec<_> = scalars.chunks(1).chain([rest]).collect();
    probe::run_with_values(&compute.queue, &kernel, &kept, &arguments)?;
    expect("value", &compute.queue.read_all(&kept)?, |index| expected[index])?;
    let bytes = (words.len() + 1) * size_of::<u64>();
    passed(format!("{} arguments in {bytes} of the {limit} bytes allowed", arguments.len() + 1))
}

pub fn kernel_names(session: &mut CheckContext) -> Outcome {
    let program = small_program(session.compute()?)?;
    for (call, mut names) in [
        ("clGetProgramInfo", program.kernel_names()?),
        ("clCreateKernelsInProgram", probe::create_every_kernel(&program)?),
    ] {
        names.sort();
        if names != ["add_place", "record_offset"] {
            return Err(Stop::Failed(format!("{call} gives {names:?} for add_place and record_offset")));
        }
    }
    passed("both ways of listing agree with the source")
}

/// Tones on bin centres and one impulse, whose spectrum is known in closed form and is nowhere zero.
pub fn fft(session: &mut CheckContext) -> Outcome {
    const LENGTH: usize = 1024;
    const TONES: [(usize, f64); 3] = [(1, 0.25), (123, 1.0), (900, 0.01)];
    const IMPULSE_AT: usize = 5;
    /// The largest error, as a fraction of the strongest bin. Single precision gives about 1e-7.
    const TOLERANCE: f64 = 1e-5;
    let turn = |steps: usize| Complex64::from_polar(1.0, TAU * (steps % LENGTH) as f64 / LENGTH as f64);
    let sample = |n: usize| {
        let value =
            TONES.iter().map(|&(bin, level)| level * turn(bin * n)).sum::<Complex64>() + f64::from(n == IMPULSE_AT);
        Complex32::new(value.re as f32, value.im as f32)
    };
    let known = |bin: usize| {
        let tone = TONES.iter().find(|tone| tone.0 == bin).map_or(0.0, |tone| tone.1);
        turn(bin * IMPULSE_AT).conj() + tone * LENGTH as f64
    };

    let compute = session.compute()?;
    let buffer = compute.table(&(0..LENGTH).map(sample).collect::<Vec<_>>())?;
    let view = View::packed(&buffer, 1, LENGTH)?;
    Fft::new(compute, LENGTH, 1, Layout::Rows)?.run(&view, &view, Direction::Forward)?;
    let mut worst = 0.0_f64;
    for (bin, value) in compute.queue.read_all(&buffer)?.into_iter().enumerate() {
        let error = (Complex64::new(value.re.into(), value.im.into()) - known(bin)).norm() / LENGTH as f64;
        if error.is_nan() || error > TOLERANCE {
            return Err(Stop::Failed(format!("bin {bin} is {value:.4} and should be {:.4}", known(bin))));
        }
        worst = worst.max(error);
    }
    passed(format!("{LENGTH} points, within {worst:.1e} of the peak"))
}
