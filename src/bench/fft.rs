//! The plain complex FFT, from one buffer on the device to another.

use std::f64::consts::TAU;

use anyhow::{Result, ensure};
use num_complex::{Complex32, Complex64};

use super::{TONE_FREQUENCY, rates, test_samples};
use crate::fft::{Compute, Direction, Fft, Fft2d, Layout};
use crate::gpu::opencl::{Buffer, View};

/// Samples a second through transforms of `length` points.
pub(super) fn lines(compute: &Compute, length: usize) -> Result<Vec<f64>> {
    let work = FftWorkload::new(compute, [length, 1])?;
    let fft = Fft::new(compute, length, work.count, Layout::Rows)?;
    let (from, to) = (View::packed(&work.input, work.count, length)?, View::packed(&work.output, work.count, length)?);
    work.time(compute, || Ok(fft.run(&from, &to, Direction::Forward)?))
}

/// Samples a second through square two-dimensional transforms.
pub(super) fn planes(compute: &Compute, side: usize) -> Result<Vec<f64>> {
    let work = FftWorkload::new(compute, [side; 2])?;
    let fft = Fft2d::new(compute, [side; 2])?;
    let plane = |buffer, index| View::packed(buffer, work.count * side, side)?.slice_lines(index * side, side);
    work.time(compute, || {
        (0..work.count).try_for_each(|index| {
            Ok(fft.run(&plane(&work.input, index)?, &plane(&work.output, index)?, Direction::Forward)?)
        })
    })
}

/// Far more transforms than any cache holds.
struct FftWorkload {
    size: [usize; 2],
    count: usize,
    input: Buffer<Complex32>,
    output: Buffer<Complex32>,
}

impl FftWorkload {
    fn new(compute: &Compute, size: [usize; 2]) -> Result<Self> {
        let (target, points) = (&compute.target, size[0] * size[1]);
        let affordable = target.limits.allocation_bytes.min(target.limits.global_memory_bytes / 4) as usize / 8;
        let count = ((target.points_per_launch() / 2).max(1 << 24).min(affordable) / points).max(1);
        let pattern: Vec<_> = test_samples(1 << 20).map(|z| Complex32::new(z.re as f32, z.im as f32)).collect();
        let (pattern, input) = (compute.table(&pattern)?, compute.buffer(count * points)?);
        for start in (0..input.len()).step_by(pattern.len()) {
            compute.queue.copy(&pattern, 0..pattern.len().min(input.len() - start), &input, start)?;
        }
        Ok(Self { size, count, output: compute.queue.zeros(input.len())?, input })
    }

    fn time(&self, compute: &Compute, transform: impl Fn() -> Result<()>) -> Result<Vec<f64>> {
        transform()?;
        self.check_last(compute)?;
        rates(compute, self.input.len(), transform)
    }

    /// Holds a tone's bin and two of noise against the definition.
    fn check_last(&self, compute: &Compute) -> Result<()> {
        let [width, height] = self.size;
        let last = self.input.len() - width * height..self.input.len();
        let (input, output) = (compute.queue.read(&self.input, last.clone())?, compute.queue.read(&self.output, last)?);
        let wide = |z: &Complex32| Complex64::new(z.re.into(), z.im.into());
        let turn = |step: usize, period: usize| Complex64::cis(-TAU * (step % period) as f64 / period as f64);
        let usual = input.iter().map(|z| wide(z).norm_sqr()).sum::<f64>().sqrt();
        for [x, y] in [[(TONE_FREQUENCY * width as f64) as usize, 0], [width / 3, height / 2], [width - 1, height / 8]]
        {
            let turns: Vec<_> = (0..width).map(|n| turn(n * x, width)).collect();
            let row_sum = |row: &[Complex32]| row.iter().zip(&turns).map(|(z, turn)| wide(z) * turn).sum::<Complex64>();
            let exact: Complex64 =
                input.chunks(width).enumerate().map(|(n, row)| row_sum(row) * turn(n * y, height)).sum();
            let found = wide(&output[y * width + x]);
            ensure!(
                (found - exact).norm() <= 1e-5 * exact.norm().max(usual),
                "a bin of {exact} read {found}, so this device is not timed"
            );
        }
        Ok(())
    }
}
