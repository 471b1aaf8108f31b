//! Fourier transforms on the device, of any length, on offset and strided views.
//!
//! Scaling and order are NumPy's: the forward transform is unscaled with `exp(-2 pi i k n / N)`,
//! the inverse divides by `N`, and bin 0 comes first.

mod bluestein;
mod compute;
mod plan;
mod planar;
mod proof;
mod real;
mod stages;
mod tables;
mod tile;

use num_complex::Complex32;

pub use compute::Compute;
pub use plan::{LARGEST_LENGTH, Layout, Plan, Shape, Target};
pub use planar::Fft2d;
pub use proof::{is_rounding, proof_lines};
pub use real::RealFft;
pub use stages::Stages;
pub use tables::{chirp, chirp_filter, pass_twiddles, real_turns, residue_twiddles, roots, tile_twiddles};
pub use tile::{Seating, Tile};

use crate::gpu::opencl::View;
use crate::gpu::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Inverse,
}

impl Direction {
    /// The factors for the input's imaginary part, and for the output's real and imaginary parts. They make the
    /// inverse, which is the forward transform between two conjugations.
    fn factors(self, length: usize) -> [f32; 3] {
        let scale = (1.0 / length as f64) as f32;
        match self {
            Self::Forward => [1.0; 3],
            Self::Inverse => [-1.0, scale, -scale],
        }
    }
}

/// A batched one-dimensional complex transform.
pub struct Fft {
    length: usize,
    most_lines: usize,
    lines_at_once: usize,
    method: Method,
}

enum Method {
    Stages(stages::Stages),
    Bluestein(Box<bluestein::Bluestein>),
}

impl Fft {
    /// Plans up to `most_lines` transforms of `length` points, compiles their kernels and proves them. They are
    /// fastest on views laid out as `layout`. It fails if the driver gives a wrong answer in every shape.
    pub fn new(compute: &Compute, length: usize, most_lines: usize, layout: Layout) -> Result<Self> {
        Error::check_limit("an FFT", "FFT length", length as u64, LARGEST_LENGTH as u64)?;
        if length == 0 {
            return Err(Error::OutOfBounds("an FFT needs at least one point".into()));
        }
        let across = if layout == Layout::Columns { " down columns" } else { "" };
        compute.proven(
            &format!("an FFT of {length} points{across}"),
            |compute| Self::unproven(compute, length, most_lines, layout),
            |compute, fft| proof::transforms_right(compute, &fft, layout),
        )
    }

    fn unproven(compute: &Compute, length: usize, most_lines: usize, layout: Layout) -> Result<Self> {
        let plan = Plan::new(length, layout, &compute.target);
        let is_padded = plan.padded_length() != length;
        let target = &compute.target;
        let needs_scratch = plan.stages.len() > 1 || (is_padded && !bluestein::is_one_kernel(&plan, target));
        let most_points = if needs_scratch { target.scratch_points() } else { target.points_per_launch() };
        let lines_at_once = (most_points / plan.padded_length()).min(most_lines).max(1);
        let method = if is_padded {
            Method::Bluestein(Box::new(bluestein::Bluestein::new(compute, length, lines_at_once, &plan)?))
        } else {
            Method::Stages(stages::Stages::new(compute, &plan, lines_at_once)?)
        };
        Ok(Self { length, most_lines, lines_at_once, method })
    }

    /// Transforms each line of `from` into the same line of `to`. The two must be the same view or have no element in
    /// common. Fails if their sizes differ from each other or do not fit the plan.
    pub fn run(&self, from: &View<Complex32>, to: &View<Complex32>, direction: Direction) -> Result<()> {
        let lines = from.lines().len;
        if [from, to].iter().any(|view| view.points().len != self.length || view.lines().len != lines)
            || lines > self.most_lines
        {
            return Err(Error::OutOfBounds(format!(
                "an FFT for up to {} lines of {} points was given {lines} x {} and {} x {}",
                self.most_lines,
                self.length,
                from.points().len,
                to.lines().len,
                to.points().len
            )));
        }
        for first in (0..lines).step_by(self.lines_at_once) {
            let count = self.lines_at_once.min(lines - first);
            let (from, to) = (from.slice_lines(first, count)?, to.slice_lines(first, count)?);
            match &self.method {
                Method::Stages(stages) => stages.run(&from, &to, direction)?,
                Method::Bluestein(bluestein) => bluestein.run(&from, &to, direction)?,
            }
        }
        Ok(())
    }
}
