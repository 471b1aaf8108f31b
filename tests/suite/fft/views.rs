//! What holds for a view of any offset and strides.

use num_complex::Complex32;
use proptest::prelude::*;
use wavefall::fft::{Compute, Direction, Fft, Layout, Shape};
use wavefall::gpu::opencl::{Buffer, Extent, View};

use super::properties::{batches, tolerance};
use crate::property::for_all;
use crate::reference::{self, relative_rms};
use crate::support::{compute, in_both_shapes, noise, widen};

in_both_shapes!(a_transform_reads_and_writes_just_its_views);

/// Mostly small, and sometimes where arithmetic wraps.
fn number() -> impl Strategy<Value = usize> {
    let edges = prop::sample::select(vec![1 << 32, 1 << 63, usize::MAX / 3, usize::MAX - 1]);
    prop_oneof![5 => 0..6_usize, 1 => (edges, 0..2_usize).prop_map(|(edge, past)| edge + past)]
}

fn extent() -> impl Strategy<Value = Extent> {
    (number(), number()).prop_map(|(len, stride)| Extent { len, stride })
}

#[test]
fn a_view_or_a_slice_of_it_is_accepted_exactly_when_in_bounds() {
    let compute = compute(Shape::Groups);
    let buffers: Vec<Buffer<u8>> = (0..32).map(|len| compute.buffer(len).unwrap()).collect();
    let cases = (0..buffers.len(), number(), extent(), extent(), number(), number());
    for_all(20_000, cases, |(len, offset, lines, points, first, count)| {
        let reach = |extent: Extent| extent.len.saturating_sub(1) as u128 * extent.stride as u128;
        let last = (offset as u128 + reach(lines)).saturating_add(reach(points));
        let view = View::new(&buffers[len], offset, lines, points);
        assert_eq!(view.is_ok(), lines.len > 0 && points.len > 0 && last < len as u128);

        let Ok(view) = view else { return };
        let slice = view.slice_lines(first, count);
        assert_eq!(slice.is_ok(), count > 0 && first as u128 + count as u128 <= lines.len as u128);
        if let Ok(slice) = slice {
            assert_eq!(slice.addressing()[0] as usize, offset + first * lines.stride);
            assert_eq!((slice.lines(), slice.points()), (Extent { len: count, ..lines }, points));
        }
    });
}

/// Lines that share no element, as rows or as columns.
#[derive(Clone, Copy, Debug)]
struct Arrangement {
    offset: usize,
    step: usize,
    gap: usize,
    in_columns: bool,
}

fn arrangement() -> impl Strategy<Value = Arrangement> {
    // Neighbours in memory take paths of their own through the kernels.
    let (step, gap) = (prop_oneof![Just(1), 1..4_usize], prop_oneof![Just(0), 0..20_usize]);
    (0..70_usize, step, gap, any::<bool>()).prop_map(|(offset, step, gap, in_columns)| Arrangement {
        offset,
        step,
        gap,
        in_columns,
    })
}

/// A view on noise.
struct Placed {
    view: View<Complex32>,
    /// The whole buffer, as it was made.
    before: Vec<Complex32>,
    /// Where each element of the view is, line by line.
    places: Vec<usize>,
}

impl Arrangement {
    fn place(self, compute: &Compute, lines: usize, length: usize, seed: u64) -> Placed {
        let Self { offset, step, gap, in_columns } = self;
        let [line_stride, point_stride] =
            if in_columns { [step, lines * step + gap] } else { [length * step + gap, step] };
        let place = |index| offset + index / length * line_stride + index % length * point_stride;
        let places: Vec<_> = (0..lines * length).map(place).collect();
        let before = noise(seed, places[places.len() - 1] + 1 + gap);
        let (lines, points) =
            (Extent { len: lines, stride: line_stride }, Extent { len: length, stride: point_stride });
        Placed { view: View::new(&compute.table(&before).unwrap(), offset, lines, points).unwrap(), before, places }
    }
}

fn a_transform_reads_and_writes_just_its_views(compute: &Compute) {
    let cases = (batches(), arrangement(), prop::option::of(arrangement()), any::<u64>());
    for_all(96, cases, |((length, lines), from, apart, seed)| {
        let from = from.place(compute, lines, length, seed);
        let apart = apart.map(|to| to.place(compute, lines, length, !seed));
        let to = apart.as_ref().unwrap_or(&from);
        Fft::new(compute, length, lines, Layout::Rows).unwrap().run(&from.view, &to.view, Direction::Forward).unwrap();

        let gathered: Vec<_> = from.places.iter().map(|&place| from.before[place]).collect();
        let mut after = compute.queue.read_all(to.view.buffer()).unwrap();
        let take = |&place: &usize| std::mem::replace(&mut after[place], to.before[place]);
        let bins: Vec<_> = to.places.iter().map(take).collect();
        let error = relative_rms(&widen(&bins), &reference::fft(widen(&gathered), length));
        assert!(error <= tolerance(length), "off by {error:e}");
        assert!(after == to.before, "it wrote outside the view");
        assert!(apart.is_none() || compute.queue.read_all(from.view.buffer()).unwrap() == from.before);
    });
}
