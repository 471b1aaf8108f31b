//! The FFT against double precision.

mod properties;
mod views;

use num_complex::{Complex32, Complex64};
use wavefall::fft::{Compute, Direction, Fft, Fft2d, Layout, RealFft};
use wavefall::gpu::opencl::{Extent, View};

use crate::reference::{self, relative_rms};
use crate::support::{in_both_shapes, noise, widen};

in_both_shapes!(
    complex_powers_of_two,
    real_powers_of_two,
    mixed_radices,
    bluestein,
    two_dimensions,
    offset_and_strided_views,
    a_small_device_with_short_launches,
);

/// An odd count leaves a work-group or a vector partly empty.
fn lines_for(length: usize) -> usize {
    (40_000 / length).min(300) | 1
}

/// Checks forward out of place, then inverse in place.
fn check_complex(compute: &Compute, length: usize, tolerance: f64) {
    let lines = lines_for(length);
    let input = noise(length as u64, lines * length);
    let (source, target) = (compute.table(&input).unwrap(), compute.buffer(input.len()).unwrap());
    let (from, to) = (View::packed(&source, lines, length).unwrap(), View::packed(&target, lines, length).unwrap());
    let fft = Fft::new(compute, length, lines, Layout::Rows).unwrap();
    let expected = reference::fft(widen(&input), length);

    fft.run(&from, &to, Direction::Forward).unwrap();
    let forward = relative_rms(&widen(&compute.queue.read_all(&target).unwrap()), &expected);
    fft.run(&to, &to, Direction::Inverse).unwrap();
    let round_trip = relative_rms(&widen(&compute.queue.read_all(&target).unwrap()), &widen(&input));
    println!("{:?} {length}: forward {forward:.2e}, round trip {round_trip:.2e}", compute.target.shape);
    assert!(forward <= tolerance && round_trip <= tolerance, "{length} points: {forward:e}, {round_trip:e}");
}

fn complex_powers_of_two(compute: &Compute) {
    (4..=22).for_each(|bits| check_complex(compute, 1 << bits, 1e-6));
}

fn real_powers_of_two(compute: &Compute) {
    for length in (4..=22).map(|bits| 1_usize << bits) {
        let (lines, bins) = (lines_for(length), length / 2 + 1);
        let pairs = noise(length as u64, lines * length / 2);
        let (source, target) = (compute.table(&pairs).unwrap(), compute.buffer(lines * bins).unwrap());
        let (from, to) =
            (View::packed(&source, lines, length / 2).unwrap(), View::packed(&target, lines, bins).unwrap());
        RealFft::new(compute, length, lines).unwrap().run(&from, &to).unwrap();

        let samples =
            bytemuck::cast_slice::<_, f32>(&pairs).iter().map(|&sample| Complex64::from(f64::from(sample))).collect();
        let expected: Vec<_> =
            reference::fft(samples, length).chunks(length).flat_map(|line| line[..bins].to_vec()).collect();
        let error = relative_rms(&widen(&compute.queue.read_all(&target).unwrap()), &expected);
        println!("{:?} real {length}: {error:.2e}", compute.target.shape);
        assert!(error <= 1e-6, "{length} points: {error:e}");
    }
}

fn mixed_radices(compute: &Compute) {
    for length in [1, 2, 3, 7, 30, 72, 343, 1000, 2187, 3360, 44_100, 48_000] {
        check_complex(compute, length, 1e-6);
    }
}

fn bluestein(compute: &Compute) {
    for length in [11, 26, 1009, 4099, 65_537, 1_000_003] {
        check_complex(compute, length, 3e-6);
    }
}

fn two_dimensions(compute: &Compute) {
    for (size, tolerance) in
        [([64, 64], 1e-6), ([30, 1000], 1e-6), ([16, 8192], 1e-6), ([1, 7], 1e-6), ([61, 127], 3e-6)]
    {
        let input = noise(7, size[0] * size[1]);
        let buffer = compute.table(&input).unwrap();
        let view = View::packed(&buffer, size[1], size[0]).unwrap();
        let fft = Fft2d::new(compute, size).unwrap();
        fft.run(&view, &view, Direction::Forward).unwrap();
        let forward =
            relative_rms(&widen(&compute.queue.read_all(&buffer).unwrap()), &reference::fft2(widen(&input), size[0]));
        fft.run(&view, &view, Direction::Inverse).unwrap();
        let round_trip = relative_rms(&widen(&compute.queue.read_all(&buffer).unwrap()), &widen(&input));
        assert!(forward <= tolerance && round_trip <= tolerance, "{size:?}: {forward:e}, {round_trip:e}");
    }
}

fn offset_and_strided_views(compute: &Compute) {
    const LINES: usize = 19;
    const UNTOUCHED: Complex32 = Complex32::new(7.0, -7.0);
    for length in [64, 26, 8192] {
        let input = noise(3, 3 * LINES * length + 200);
        let (source, target) = (compute.table(&input).unwrap(), compute.table(&vec![UNTOUCHED; input.len()]).unwrap());
        let extent = |len, stride| Extent { len, stride };
        let from = View::new(&source, 5, extent(LINES, 3 * length + 1), extent(length, 3)).unwrap();
        let to = View::new(&target, 3, extent(LINES, 1), extent(length, LINES + 2)).unwrap();
        Fft::new(compute, length, LINES, Layout::Rows).unwrap().run(&from, &to, Direction::Forward).unwrap();

        let mut output = compute.queue.read_all(&target).unwrap();
        let each = || (0..LINES).flat_map(|line| (0..length).map(move |point| (line, point)));
        let taken: Vec<_> = each().map(|(line, point)| input[5 + line * (3 * length + 1) + 3 * point]).collect();
        let given: Vec<_> = each()
            .map(|(line, point)| std::mem::replace(&mut output[3 + line + point * (LINES + 2)], UNTOUCHED))
            .collect();
        assert!(relative_rms(&widen(&given), &reference::fft(widen(&taken), length)) <= 1e-6, "{length}");
        assert!(output.iter().all(|&value| value == UNTOUCHED), "{length}: wrote outside the view");
        assert_eq!(compute.queue.read_all(&source).unwrap(), input);
    }
}

fn a_small_device_with_short_launches(compute: &Compute) {
    let mut small = compute.clone();
    small.target.limits.local_memory_bytes = 32 << 10;
    small.target.limits.work_group_size = 64;
    small.target.limits.compute_units = 1;
    assert!(small.target.points_per_launch() < 1 << 22);
    for length in [4096, 1 << 22] {
        check_complex(&small, length, 1e-6);
    }
}

#[test]
fn wrong_sizes_are_errors() {
    let compute = crate::support::compute(wavefall::fft::Shape::Lanes);
    assert!(Fft::new(&compute, 0, 1, Layout::Rows).is_err());
    assert!(Fft::new(&compute, (1 << 22) + 1, 1, Layout::Rows).err().unwrap().to_string().contains("4194304"));
    let buffer = compute.buffer(64).unwrap();
    let fft = Fft::new(&compute, 16, 2, Layout::Rows).unwrap();
    for view in [View::packed(&buffer, 3, 16).unwrap(), View::packed(&buffer, 2, 8).unwrap()] {
        assert!(fft.run(&view, &view, Direction::Forward).is_err());
    }
}
