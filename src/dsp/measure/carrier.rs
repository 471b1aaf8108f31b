//! Following a carrier as it drifts, and turning it to 0 Hz.

use std::f64::consts::TAU;
use std::ops::Range;

use num_complex::{Complex32, Complex64};

use super::frames::Framer;
use crate::dsp::axis::{Band, Bins};
use crate::dsp::fourier::{mean, parabolic_offset, quantile, widen};
use crate::dsp::window::Window;

/// The shortest frames, which follow the fastest drift, are this many to the samples. Weak carriers need longer ones.
const MOST_FRAMES: usize = 512;
const SHORTEST_FRAME: usize = 64;
const FEWEST_HOPS: usize = 6;
/// The bins that a carrier may move from one frame to the next.
const MOST_STEP: i64 = 2;
/// A carrier's bin is this many times the median of those around it.
const OVER_NOISE: f64 = 30.0;
/// DC and a mirror image must lie this many bins away.
const CLEAR_BINS: f64 = 6.0;

/// Where a carrier is expected. All are in absolute hertz.
#[derive(Clone, Copy, Debug)]
pub struct CarrierPlace {
    /// Frequencies that it passes through. They may be one.
    pub near: Band,
    /// Its distance from DC or its own mirror image, which must not be taken for it.
    pub clearance: f64,
    /// In IQ there is no mirror image, and what lies at DC may be the carrier itself.
    pub may_touch_dc: bool,
    /// Where its sidebands can be seen.
    pub span: Band,
    /// It is known to be a tone, so its level need not be steady.
    pub is_tone: bool,
}

pub(super) struct Carrier {
    /// The samples in which it is present, turned back by `phase`.
    pub turned: Vec<Complex64>,
    /// Its phase at each of them, as far as the frames show it.
    pub phase: Vec<f64>,
    /// The samples in one of those frames.
    pub frame: usize,
    /// The frequencies that it passes through, in absolute hertz.
    pub covered: Band,
}

/// A carrier's frequency, in cycles a sample, in each of some frames that overlap by half.
struct Track {
    framer: Framer,
    first_frame: usize,
    frequencies: Vec<f64>,
}

impl Carrier {
    /// Of `bins`, only the rate and the centre matter.
    pub fn follow(samples: &[Complex32], bins: Bins, place: CarrierPlace) -> Option<Self> {
        let shortest = (samples.len() / MOST_FRAMES).max(SHORTEST_FRAME).next_power_of_two();
        let sizes = std::iter::successors(Some(shortest), |size| Some(2 * size));
        let sizes = sizes.take_while(|size| (FEWEST_HOPS + 2) * size <= 2 * samples.len());
        let mut best: Option<Track> = None;
        let (clear, others): (Vec<_>, Vec<_>) =
            sizes.partition(|&size| place.clearance * size as f64 >= CLEAR_BINS * bins.rate);
        for size in clear.into_iter().chain(others.into_iter().filter(|_| place.may_touch_dc)) {
            let track = Track::of(samples, Bins { fft_size: size, ..bins }, place);
            let to_beat = best.as_ref().map_or(0, |best| 3 * best.samples().len() / 2);
            best = track.filter(|track| track.samples().len() > to_beat).or(best);
            if best.as_ref().is_some_and(|best| 3 * best.samples().len() > 2 * samples.len()) {
                break;
            }
        }
        best.map(|track| track.carrier(samples, bins))
    }
}

impl Track {
    fn of(samples: &[Complex32], bins: Bins, place: CarrierPlace) -> Option<Self> {
        let (framer, size) = (Framer::new(Window::BlackmanHarris, bins.fft_size), bins.fft_size);
        let powers = |frame: &[Complex32]| -> Vec<f64> {
            framer.spectrum(frame.iter().copied().map(widen)).iter().map(Complex64::norm_sqr).collect()
        };
        let rows: Vec<_> = samples.windows(size).step_by(size / 2).map(powers).collect();
        let at = |frame: usize, bin: i64| rows[frame][bin.rem_euclid(size as i64) as usize];
        // The frame, the bin and the power of a line that stands between two bins.
        let line = |frame: usize, [low, high]: [i64; 2]| {
            let top = (low..=high).max_by(|&a, &b| at(frame, a).total_cmp(&at(frame, b)))?;
            let around = (5..32).flat_map(|by| [at(frame, top - by), at(frame, top + by)]);
            let is_top = at(frame, top - 1).max(at(frame, top + 1)) <= at(frame, top);
            (is_top && at(frame, top) > OVER_NOISE * quantile(around, 0.5)).then(|| (frame, top, at(frame, top)))
        };
        let bin_of = |frequency: f64| ((frequency - bins.center) / bins.spacing()).round() as i64;
        let near = [bin_of(place.near.low) - 1, bin_of(place.near.high) + 1];
        let seen: Vec<_> = (0..rows.len()).filter_map(|frame| line(frame, near)).collect();
        let usual = quantile(seen.iter().map(|line| line.2), 0.75);
        let is_usual = |line: &(usize, i64, f64)| (0.1 * usual..10.0 * usual).contains(&line.2);

        let (mut longest, mut reached, frames) = (Vec::new(), 0, rows.len());
        for &start in seen.iter().filter(|line| is_usual(line)) {
            if start.0 < reached {
                continue;
            }
            let onwards = |step: isize| {
                std::iter::successors(Some(start), move |&(frame, bin, _)| {
                    let next = frame.checked_add_signed(step).filter(|&next| next < frames)?;
                    line(next, [bin - MOST_STEP, bin + MOST_STEP]).filter(is_usual)
                })
            };
            let mut run: Vec<_> = onwards(-1).skip(1).collect();
            run.reverse();
            run.extend(onwards(1));
            reached = run[run.len() - 1].0 + 1;
            longest = if run.len() > longest.len() { run } else { longest };
        }
        // The frames at a break have only a part of it.
        let spare = |is_at_end: bool| if is_at_end { 0 } else { 2 };
        let [before, after] = [spare(longest.first()?.0 == 0), spare(longest.last()?.0 + 1 == rows.len())];
        let run = longest.get(before..longest.len().saturating_sub(after)).filter(|run| run.len() > FEWEST_HOPS)?;
        let [weak, strong] = [0.05, 0.95].map(|share| quantile(run.iter().map(|line| line.2), share));
        if !place.is_tone && (strong > 3.0 * weak || 2 * run.len() < seen.len()) {
            return None;
        }
        let frequency = |&(frame, bin, _): &(usize, i64, f64)| {
            (bin as f64 + parabolic_offset([bin - 1, bin, bin + 1].map(|bin| at(frame, bin)))) / size as f64
        };
        Some(Self { first_frame: run[0].0, frequencies: run.iter().map(frequency).collect(), framer })
    }

    /// The samples that its frames cover.
    fn samples(&self) -> Range<usize> {
        let hop = self.framer.size / 2;
        self.first_frame * hop..(self.first_frame + self.frequencies.len() + 1) * hop
    }

    fn carrier(&self, samples: &[Complex32], bins: Bins) -> Carrier {
        let (samples, size, hop) = (&samples[self.samples()], self.framer.size, self.framer.size / 2);
        // Joins the values at the frames' middles by lines.
        let between = |values: &[f64], sample: usize| {
            let place = (sample as f64 / hop as f64 - 1.0).clamp(0.0, (values.len() - 1) as f64);
            let frame = (place as usize).min(values.len() - 2);
            values[frame] + (values[frame + 1] - values[frame]) * (place - frame as f64)
        };
        // The sum leaves out the mean frequency, which would cost it digits.
        let usual = mean(self.frequencies.iter().copied());
        let advance = |phase: &mut f64, sample: usize| {
            *phase += TAU * (between(&self.frequencies, sample) - usual);
            Some(*phase)
        };
        let mut phase: Vec<_> = (0..samples.len()).scan(0.0, advance).collect();
        let turn = |(n, (&sample, phase)): (usize, (&Complex32, &f64))| {
            widen(sample) * Complex64::cis(-phase - TAU * (usual * n as f64).fract())
        };
        let mut turned: Vec<_> = samples.iter().zip(&phase).enumerate().map(turn).collect();

        // Frequencies leave the phase wandering, so each frame's own phase is taken out as well.
        let level = |frame: &[Complex64]| frame.iter().zip(&self.framer.weights).map(|(a, b)| a * b).sum();
        let wander = unwrapped(turned.windows(size).step_by(hop).map(level));
        for (sample, (value, phase)) in turned.iter_mut().zip(&mut phase).enumerate() {
            let more = between(&wander, sample);
            (*value, *phase) = (*value * Complex64::cis(-more), *phase + more);
        }
        let [low, high] =
            [0.0, 1.0].map(|share| bins.center + bins.rate * quantile(self.frequencies.iter().copied(), share));
        let inner = hop..samples.len() - hop;
        Carrier {
            turned: turned[inner.clone()].to_vec(),
            phase: phase[inner].to_vec(),
            frame: size,
            covered: Band { low, high },
        }
    }
}

/// The phase of each value, with no jumps of a whole turn.
pub(super) fn unwrapped(values: impl Iterator<Item = Complex64>) -> Vec<f64> {
    let follow = |last: &mut f64, value: Complex64| {
        let phase = value.arg();
        *last = phase + TAU * ((*last - phase) / TAU).round();
        Some(*last)
    };
    values.scan(0.0, follow).collect()
}
