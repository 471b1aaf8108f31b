//! Checks a driver's arithmetic against a known answer before it is trusted.
//!
//! A compiler may get one program wrong and a similar one right, so the check runs the very programs that will be used.

use std::sync::Arc;

use num_complex::{Complex32, Complex64};

use super::{Compute, Direction, Fft, Layout};
use crate::dsp::fourier::{transform, widen};
use crate::gpu::opencl::{ProgramCache, View, without_counting_readback};
use crate::gpu::{Error, Result};

/// A proof transforms about this many points, or one line if that is longer.
const PROOF_POINTS: usize = 1 << 16;
/// More than one vector's lanes or one work-group's lines, and a multiple of neither.
const MOST_PROOF_LINES: usize = 19;
/// The largest error, as a share of a bin's typical magnitude. Rounding stays a hundred times below it.
const TOLERANCE: f64 = 1e-4;

impl Compute {
    /// Returns what `build` makes, in a shape that gives a known answer on this driver. Fails with `WrongResults` if no
    /// shape does.
    ///
    /// `is_right` consumes one result of `build` to test it, unless the verdict on these programs is remembered. `work`
    /// names the job for the user, and tells apart different uses of the same programs.
    pub fn proven<T>(
        &self,
        work: &str,
        build: impl Fn(&Self) -> Result<T>,
        is_right: impl Fn(&Self, T) -> Result<bool>,
    ) -> Result<T> {
        if !self.needs_proof {
            return self.clone().build_to_fit(build);
        }
        let (context, mut wrong, mut suspects) = (self.context(), None, Vec::new());
        for shape in [self.target.shape].into_iter().chain(self.other_shape) {
            let mut compute = Self { other_shape: None, ..self.clone() };
            compute.target.shape = shape;
            let built = match compute.build_to_fit(&build) {
                Err(Error::WrongResults { .. }) => None,
                built => Some(built?),
            };
            let sources = compute.built.take().map(|built| built.sources()).unwrap_or_default();
            let subject = context.proof_subject(work, &sources)?;
            let trusted = match (built, context.verdict(&subject)) {
                (Some(built), Some(true)) => Some(built),
                (Some(built), None) => {
                    let has_passed = without_counting_readback(|| is_right(&compute, built))?;
                    has_passed.then(|| build(&compute)).transpose()?.inspect(|_| context.keep_verdict(&subject, true))
                }
                _ => None,
            };
            if let Some(outer) = &self.built {
                sources.iter().for_each(|source| outer.note(source));
            }
            match (trusted, &wrong) {
                (Some(trusted), None) => return Ok(trusted),
                (Some(trusted), Some(wrong)) => {
                    // The failure is stored only once another shape has passed, so that a device that was failing as a
                    // whole is tried again.
                    if context.verdict(wrong).is_none() {
                        context.keep_verdict(wrong, false);
                    }
                    context.set_caution(format!(
                        "the driver of {} computes wrong results for {work} with the {} kernels, so the {shape} \
                         kernels are used, which gave the right answer. `wavefall doctor` says more",
                        context.device().name,
                        self.target.shape
                    ));
                    return Ok(trusted);
                }
                (None, _) => wrong = Some(subject),
            }
            suspects.extend(sources);
        }
        // The driver may be mended without a change of its version.
        if let Some(cache) = ProgramCache::for_user() {
            suspects.iter().for_each(|source| cache.discard(context.device(), source));
        }
        Err(Error::WrongResults { device: Box::new(context.device().clone()), work: work.to_owned() })
    }

    /// Builds again with smaller work-groups for as long as a compiled kernel allows less than was planned.
    fn build_to_fit<T>(&mut self, build: impl Fn(&Self) -> Result<T>) -> Result<T> {
        loop {
            self.built = Some(Arc::default());
            let planned = self.target.limits.work_group_size;
            match build(self) {
                Err(Error::GroupTooLarge { allowed, .. }) if (1..planned).contains(&allowed) => {
                    self.target.limits.work_group_size = 1 << allowed.ilog2();
                }
                built => return built,
            }
        }
    }
}

/// How many lines of `length` points a proof takes.
pub fn proof_lines(length: usize) -> usize {
    (PROOF_POINTS / length).clamp(1, MOST_PROOF_LINES)
}

/// Whether each of `errors` is small enough to be rounding, for values whose mean square is `power`. NaN is not.
pub fn is_rounding(mut errors: impl Iterator<Item = f64>, power: f64) -> bool {
    errors.all(|error| error.abs() <= TOLERANCE * power.sqrt())
}

/// Transforms noise, so that every point and every twiddle factor shows in the result.
pub(super) fn transforms_right(compute: &Compute, fft: &Fft, layout: Layout) -> Result<bool> {
    let (length, mut random) = (fft.length, fastrand::Rng::with_seed(1));
    let lines = proof_lines(length).min(fft.most_lines);
    let noise: Vec<_> = (0..lines * length).map(|_| Complex32::new(random.f32() - 0.5, random.f32() - 0.5)).collect();
    let buffer = compute.table(&noise)?;
    let (view, strides) = match layout {
        Layout::Rows => (View::packed(&buffer, lines, length)?, [length, 1]),
        Layout::Columns => (View::packed(&buffer, length, lines)?.transposed(), [1, lines]),
    };
    fft.run(&view, &view, Direction::Forward)?;
    let spectra = compute.queue.read_all(&buffer)?;
    Ok((0..lines).all(|line| {
        let places = (0..length).map(|point| line * strides[0] + point * strides[1]);
        let expected = transform(places.clone().map(|place| widen(noise[place])), length);
        let power = expected.iter().map(Complex64::norm_sqr).sum::<f64>() / length as f64;
        is_rounding(places.zip(&expected).map(|(place, bin)| (widen(spectra[place]) - bin).norm()), power)
    }))
}
