//! Reduces several bins to one power. `kernels/spectrum/resample.cl` does the same arithmetic on the device.

use super::fourier::mean;
use super::spans::Span;

/// The bins on each side that tell whether a peak stands out.
const FLANK: usize = 12;
const STEPS_IN_OCTAVE: f64 = 128.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Highest,
    Mean,
    Lowest,
    /// The mean power, so that noise reads true. A tone that stands out of the noise keeps its level.
    MeanOrTone,
    /// As `MeanOrTone`, but with the middle bin for the mean, so that noise looks as it does in single bins however it
    /// is then reduced in time.
    SampleOrTone,
}

impl Fold {
    /// Reduces the `powers` in `span`. A span that lies between two bins interpolates in decibels.
    pub fn of(self, powers: &[f64], span: Span) -> f64 {
        let (first, end) = (span.first as usize, (span.first + span.count) as usize);
        let (own, blend) = (powers[first..end].iter().copied(), f64::from(span.blend));
        match self {
            _ if span.count == 0 && span.blend == 0.0 => powers[first],
            _ if span.count == 0 => powers[first].powf(1.0 - blend) * powers[first + 1].powf(blend),
            Self::Highest => own.fold(0.0, f64::max),
            Self::Lowest => own.fold(f64::INFINITY, f64::min),
            Self::Mean => mean(own),
            Self::MeanOrTone | Self::SampleOrTone => {
                let noise = if self == Self::MeanOrTone { mean(own) } else { powers[usize::midpoint(first, end)] };
                let peak = Self::Highest.of(powers, span);
                let around = &powers[first.saturating_sub(FLANK)..(end + FLANK).min(powers.len())];
                // Users read the mean as a number, so noise must be mistaken for a tone less often there.
                let rarity = if self == Self::MeanOrTone { 3.5 } else { 2.5 };
                match prominence(peak, span.count, around, rarity) {
                    ..=0.0 => noise,
                    1.0.. => peak,
                    share => {
                        let [from, to] = [noise, peak].map(|power| f64::from((power as f32).to_bits()));
                        f32::from_bits((from + share * (to - from)) as u32).into()
                    }
                }
            }
        }
    }
}

/// The device's rough logarithm, so that a stored trace lies exactly on the live one that it was taken from.
fn steps(power: f64) -> f64 {
    ((power as f32).to_bits() >> 16).into()
}

fn octaves_in(ratio: f64) -> f64 {
    (steps(ratio) - steps(1.0)) / STEPS_IN_OCTAVE
}

/// How far `peak`, the highest of `count` bins, stands out. It is 0 or less if it could be noise like that `around` it,
/// and 1 or more if it cannot.
fn prominence(peak: f64, count: u32, around: &[f64], rarity: f64) -> f64 {
    let typical = mean(around.iter().map(|&power| steps(power))).floor();
    let scatter = mean(around.iter().map(|&power| (steps(power) - typical).abs()));
    let chances = std::f64::consts::LN_2 * octaves_in(count.into());
    // Tones add to the scatter, but no noise scatters more than that of one spectrum. Its typical
    // power is 0.56 of its mean, and its highest passes this limit once in e^rarity times.
    let limit = (scatter * (2.5 + 0.25 * chances)).min(STEPS_IN_OCTAVE * octaves_in((chances + rarity) / 0.56));
    (steps(peak) - typical - limit) / (0.35 * limit).max(f64::MIN_POSITIVE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::level::decibels;

    #[test]
    fn noise_keeps_its_level_and_a_tone_its_own() {
        let mut random = fastrand::Rng::with_seed(1);
        for (spectra, tone) in [(1, 100.0), (100, 2.5)] {
            let mut powers: Vec<_> =
                (0..60_000).map(|_| mean((0..spectra).map(|_| -(1.0 - random.f64()).ln()))).collect();
            powers[30_000] = tone;
            for count in [2, 10, 100] {
                let folded = |fold: Fold| -> Vec<_> {
                    let spans = (0..60_000).step_by(count as usize).map(|first| Span { first, count, blend: 0.0 });
                    let mut folded: Vec<_> = spans.map(|span| fold.of(&powers, span)).collect();
                    assert_eq!(folded.remove(30_000 / count as usize), tone, "{fold:?} of {count}");
                    folded
                };
                let error = decibels(mean(folded(Fold::MeanOrTone)));
                assert!(error.abs() < 0.3, "{spectra} spectra, {count} bins: {error} dB");
                let samples = powers.iter().skip(count as usize / 2).step_by(count as usize);
                let error = mean(folded(Fold::SampleOrTone).into_iter().map(decibels))
                    - mean(samples.map(|&power| decibels(power)));
                assert!(error.abs() < 0.5, "{spectra} spectra, {count} bins: {error} dB");
            }
        }
        let span = Span { first: 1, count: 2, blend: 0.0 };
        assert_eq!([0.0, 1.0].map(|power| Fold::SampleOrTone.of(&[power; 4], span)), [0.0, 1.0]);
    }
}
