//! Finding the tone in samples that are on the host, and its spectrum at the resolution that its length allows.

use std::ops::Range;

use num_complex::{Complex32, Complex64};

use super::envelope::Envelope;
use super::{CLEAN_WINDOW, Distribution, Line, Peak, Spectrum, ToneShape, UniformPower};
use crate::dsp::audio::Weighting;
use crate::dsp::axis::{Band, Bins};
use crate::dsp::fourier::{bin_powers, rotations, transform, widen};
use crate::dsp::window::Window;

/// Fewer samples than this leave no bins beside a tone's lobe.
pub const SHORTEST_TONE: usize = 64;
/// A tone may drift across this share of the span, and in real input this share of its frequency. More is a sweep.
const WIDEST_DRIFT: [f64; 2] = [0.005, 0.05];

/// The spectrum of one window over all of some samples.
pub struct Periodogram {
    pub bins: Bins,
    pub window: Window,
    shape: ToneShape,
    powers: Vec<f64>,
    weighting: Weighting,
}

impl Periodogram {
    pub fn spectrum(&self) -> Spectrum<'_> {
        Spectrum { bins: self.bins, whole: None, shape: &self.shape, powers: &self.powers, weighting: self.weighting }
    }
}

pub struct Tone {
    /// The samples of the excerpt in which it is steady.
    pub samples: Range<usize>,
    pub line: Line,
    pub periodogram: Periodogram,
}

impl Tone {
    fn energy(&self) -> f64 {
        self.line.peak.power * self.samples.len() as f64
    }
}

/// Samples without a gap, and the options for measuring them.
#[derive(Clone, Copy)]
pub struct Excerpt<'a> {
    pub samples: &'a [Complex32],
    /// Only the rate, the centre and whether they are complex matter.
    pub bins: Bins,
    pub band: Band,
    pub weighting: Weighting,
    pub removes_dc: bool,
}

impl Excerpt<'_> {
    pub fn part(&self, samples: Range<usize>) -> Self {
        Self { samples: &self.samples[samples], ..*self }
    }

    pub fn periodogram(&self, window: Window) -> Periodogram {
        let (length, values) = (self.samples.len(), window.values(self.samples.len()));
        let (bins, gain) =
            (Bins { fft_size: length.next_power_of_two().max(16), ..self.bins }, values.iter().sum::<f64>());
        let windowed = |dc: Complex64| {
            self.samples.iter().zip(&values).map(move |(&sample, weight)| (widen(sample) - dc) * weight)
        };
        let dc = if self.removes_dc { windowed(Complex64::ZERO).sum::<Complex64>() / gain } else { Complex64::ZERO };
        let mut powers = bin_powers(&transform(windowed(dc), bins.fft_size), bins.complex, 1.0 / (gain * gain));
        self.weighting.apply(&bins, &mut powers);
        Periodogram {
            bins,
            window,
            shape: ToneShape::new(window, length, bins.fft_size),
            powers,
            weighting: self.weighting,
        }
    }

    /// Finds the tone with the most energy. If there is none, the error holds the periodogram of all the samples.
    ///
    /// One long window gives its ends almost no weight. To find a tone there, pass as `hint` the highest peak of a
    /// spectrum that weighs all samples alike, with its mean power.
    pub fn tone(&self, hint: Option<Peak>) -> Result<Tone, Box<Periodogram>> {
        let whole = self.periodogram(CLEAN_WINDOW);
        let highest = whole.spectrum().highest_line(self.band);
        if let Some(tone) = highest.as_ref().and_then(|line| self.resolve_beat(line)) {
            return Ok(tone);
        }
        let stretch_of =
            |frequency: f64| self.steady_stretch(frequency).filter(|stretch| stretch.len() >= SHORTEST_TONE);
        let mut stretches: Vec<_> = highest.iter().filter_map(|line| stretch_of(line.peak.frequency)).collect();
        let is_stronger =
            |hint: &Peak| highest.as_ref().is_none_or(|line| !line.is_tone || hint.power > 2.0 * line.peak.power);
        stretches.extend(hint.filter(is_stronger).and_then(|hint| stretch_of(hint.frequency)));
        stretches.dedup();

        let all = 0..self.samples.len();
        let of_all = highest.filter(|_| stretches.contains(&all)).and_then(|line| self.as_tone(line, &whole));
        let of_parts = stretches.into_iter().filter(|samples| *samples != all).filter_map(|samples| {
            let part = self.part(samples.clone());
            let periodogram = part.periodogram(CLEAN_WINDOW);
            let line = part.as_tone(periodogram.spectrum().highest_line(self.band)?, &periodogram)?;
            Some(Tone { samples, line, periodogram }).filter(|tone| !self.is_symbol(tone))
        });
        match (of_parts.max_by(|a, b| a.energy().total_cmp(&b.energy())), of_all) {
            (Some(part), Some(line)) if part.energy() > line.peak.power * all.len() as f64 => Ok(part),
            (_, Some(line)) => Ok(Tone { samples: all, line, periodogram: whole }),
            (part, None) => part.ok_or_else(|| whole.into()),
        }
    }

    /// Whether `tone` is only a run of one symbol in a data signal: it is one of many at its frequency, and the power
    /// goes on without a pause when it ends. A beep has silence beside it.
    fn is_symbol(&self, tone: &Tone) -> bool {
        let (Range { start, end }, frequency) = (tone.samples.clone(), tone.line.peak.frequency);
        let power_of = |samples: &[Complex32]| {
            let mean = samples.iter().copied().map(widen).sum::<Complex64>() / samples.len() as f64;
            samples.iter().map(|&sample| (widen(sample) - mean).norm_sqr()).sum::<f64>() / samples.len() as f64
        };
        let period = (self.bins.rate / (frequency - self.bins.center).abs()) as usize;
        let (length, envelope) = (end - start, self.envelope(frequency));
        let frame = (length / 256).max(period.saturating_mul(4)).clamp(SHORTEST_TONE, length);
        let around = &self.samples[start.saturating_sub(length / 2)..(end + length / 2).min(self.samples.len())];
        let own = tone.line.peak.power / self.weighting.gain(frequency) * if self.bins.complex { 1.0 } else { 0.5 };
        let with_others = power_of(&self.samples[start..end]);
        own > 0.1 * with_others
            && envelope.share_in(start..end) < 0.125
            && around.chunks_exact(frame).all(|frame| power_of(frame) > with_others - 0.6 * own)
    }

    /// The samples in which a tone at `frequency` is steadiest.
    pub fn steady_stretch(&self, frequency: f64) -> Option<Range<usize>> {
        if self.samples.len() < SHORTEST_TONE {
            return None;
        }
        let envelope = self.envelope(frequency);
        let stretch = envelope.steady_stretch()?;
        // A short stretch is searched again with shorter cells, to find its ends more exactly.
        let margin = stretch.len() + 16 * envelope.step;
        let around = stretch.start.saturating_sub(margin)..(stretch.end + margin).min(self.samples.len());
        if 4 * around.len() > self.samples.len() {
            return Some(stretch);
        }
        let closer = self.part(around.clone()).steady_stretch(frequency)?;
        Some(around.start + closer.start..around.start + closer.end)
    }

    /// Whether a longer window could show no more of `tone`: nothing hides in its lobe, or in DC's.
    pub fn is_resolved(&self, tone: &Tone) -> bool {
        /// Hum and the lowest notes lie above this, in hertz.
        const LOWEST_SIGNAL: f64 = 16.0;
        let spectrum = tone.periodogram.spectrum();
        let dc_may_hide = spectrum.shape.reach() as f64 * spectrum.bins.spacing() > LOWEST_SIGNAL && spectrum.has_dc();
        tone.samples.len() == self.samples.len()
            && !dc_may_hide
            && !spectrum.is_near_dc(&tone.line)
            && self.envelope(tone.line.peak.frequency).is_pure()
    }

    /// The power of these samples in coarse bins, without DC and a steady tone at `frequency`, which would hide what is near.
    pub fn uniform_power(&self, frequency: f64) -> Option<UniformPower> {
        let length = self.samples.len();
        let size = Some(1 << (length / 16).checked_ilog2()?.min(16)).filter(|&size| size >= 256)?;
        let (bins, window) = (Bins { fft_size: size, ..self.bins }, Window::Complementary.values(size));
        let rest = self.without_tone(frequency);
        let hops = (length - size).div_ceil(size / 2);
        let (mut total, scale) = (Distribution::empty(bins), 2.0 / (size * size * (hops + 1)) as f64);
        for frame in (0..=hops).map(|hop| &rest[hop * (length - size) / hops..]) {
            let spectrum = transform(frame.iter().zip(&window).map(|(sample, weight)| sample * weight), size);
            total.add(&Distribution { bins, values: bin_powers(&spectrum, bins.complex, scale) });
        }
        Some(UniformPower { powers: total.weighted(self.weighting), resolution: bins.spacing() })
    }

    fn without_tone(&self, frequency: f64) -> Vec<Complex64> {
        let (window, cycles) =
            (CLEAN_WINDOW.values(self.samples.len()), (frequency - self.bins.center) / self.bins.rate);
        let gain: f64 = window.iter().sum();
        let amplitude_at = |cycles: f64| {
            let terms = self.samples.iter().zip(&window).zip(rotations(Complex64::ONE, -cycles));
            terms.map(|((&sample, weight), turn)| widen(sample) * weight * turn).sum::<Complex64>() / gain
        };
        let (dc, tone) = (amplitude_at(0.0), rotations(amplitude_at(cycles), cycles));
        let whole = |tone: Complex64| if self.bins.complex { tone } else { tone + tone.conj() };
        self.samples.iter().zip(tone).map(|(&sample, tone)| widen(sample) - dc - whole(tone)).collect()
    }

    /// Measures `line` again with a narrower window, if it is several tones too close for `CLEAN_WINDOW` to resolve.
    fn resolve_beat(&self, line: &Line) -> Option<Tone> {
        let window =
            (self.samples.len() >= SHORTEST_TONE).then(|| self.envelope(line.peak.frequency).resolving_window())??;
        let periodogram = self.periodogram(window);
        let line = periodogram.spectrum().highest_line(self.band).filter(|line| line.is_tone)?;
        Some(Tone { samples: 0..self.samples.len(), line, periodogram })
    }

    fn envelope(&self, frequency: f64) -> Envelope {
        let clearance = (frequency - self.band.low).min(self.band.high - frequency).max(0.0);
        Envelope::of(self.samples, (frequency - self.bins.center) / self.bins.rate, clearance / self.bins.rate)
    }

    /// `line` if it is a steady tone, or all of the tone that it is part of if that drifts.
    fn as_tone(&self, line: Line, periodogram: &Periodogram) -> Option<Line> {
        if line.is_tone {
            return Some(line);
        }
        let offsets = self.envelope(line.peak.frequency).drift()?;
        let [low, mean, high] = offsets.map(|offset| line.peak.frequency + offset * self.bins.rate);
        let of_frequency = if self.bins.complex { f64::INFINITY } else { WIDEST_DRIFT[1] * (mean - self.bins.center) };
        let widest = of_frequency.min(WIDEST_DRIFT[0] * self.bins.span().width());
        let swept = periodogram.spectrum().swept_line(Band { low, high }, mean);
        (high - low <= widest && self.band.contains(mean) && swept.peak.power > 0.5 * line.peak.power).then_some(swept)
    }
}
