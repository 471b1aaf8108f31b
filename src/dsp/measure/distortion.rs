//! A tone against everything else: its harmonics, the noise and the largest spur.

use std::ops::RangeInclusive;

use super::distribution::bins_in;
use super::lines::{FLOOR_REACHES, SPUR, noise_floor};
use super::{Distribution, Line, Spectrum};
use crate::dsp::axis::Band;
use crate::dsp::fourier::quantile;
use crate::dsp::level::decibels;

const HARMONICS: RangeInclusive<u8> = 2..=6;
/// Harmonics are told from the noise under them down to this share of it.
const FAINTEST: f64 = 0.01;
/// This many bins from a tone, the power-complementary window leaks less than -150 dB.
const CLEAR_BINS: f64 = 48.0;
/// Noise this far under the tone may be the rounding of a transform on the device.
const ROUNDING: f64 = 1e-12;

/// In decibels, relative to the fundamental.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Distortion {
    pub snr: Option<f64>,
    /// `None` if no harmonic lies in the band.
    pub thd: Option<f64>,
    pub sinad: Option<f64>,
    pub sfdr: Option<f64>,
}

/// The bins that DC, the tone or one harmonic has taken.
struct Claim {
    /// In all of them.
    power: f64,
    /// The noise under it, which is taken to be as it is on either side.
    noise: f64,
    bins: Vec<usize>,
}

impl Claim {
    fn over_noise(claims: &[Self]) -> f64 {
        let (power, noise) = claims.iter().fold((0.0, 0.0), |sum, claim| (sum.0 + claim.power, sum.1 + claim.noise));
        (power - noise).max(FAINTEST * noise)
    }
}

impl Spectrum<'_> {
    /// Whether `tone` lies so near DC that its lobe overlaps its harmonics'.
    pub fn is_near_dc(&self, tone: &Line) -> bool {
        (tone.peak.frequency - self.bins.center).abs() < 1.5 * self.shape.reach() as f64 * self.bins.spacing()
    }

    /// One long window favours the middle of its samples. `even` is the power of the same stretch with every moment
    /// weighing alike, in coarser bins, and gives the noise wherever those can tell it from the tones.
    pub fn distortion(&self, band: Band, tone: &Line, even: Option<&Distribution>) -> Distortion {
        if self.is_near_dc(tone) {
            return Distortion::default();
        }
        let mut is_noise = vec![false; self.powers.len()];
        is_noise[self.bins_in(band)].fill(true);
        let dc = self.dc_bins();
        // A narrow band may cut through the tone, which still has all of its power.
        let mut fundamental: Vec<_> =
            tone.lobe.clone().map(|at| self.fold(at)).filter(|bin| !dc.contains(bin)).collect();
        fundamental.sort_unstable();
        fundamental.dedup();
        fundamental.iter().for_each(|&bin| is_noise[bin] = false);
        let mut take = |lobe: RangeInclusive<i64>| {
            lobe.map(|at| self.fold(at)).filter(|&bin| std::mem::take(&mut is_noise[bin])).collect::<Vec<_>>()
        };
        let mut taken = vec![take(dc.start as i64..=dc.end as i64 - 1), fundamental];
        taken.extend(HARMONICS.map(|harmonic| take(self.lobe_of(tone, harmonic))).filter(|bins| !bins.is_empty()));
        let claims: Vec<_> = taken.into_iter().map(|bins| self.claim(bins, &is_noise)).collect();

        let noise_bins = || self.bins_in(band).filter(|&bin| is_noise[bin]);
        let (signal, harmonics) = (Claim::over_noise(&claims[1..2]), Claim::over_noise(&claims[2..]));
        let noise = noise_bins().next().map(|_| {
            let under: f64 = claims.iter().map(|claim| claim.noise).sum();
            let own = noise_bins().map(|bin| self.powers[bin]).sum::<f64>() + under;
            even.map_or(own, |even| self.evened_noise(own, band, &claims, even, signal))
        });
        let harmonic_peak = |claim: &Claim| {
            let peak = self.highest(claim.bins.iter().copied()).map_or(0.0, |(_, peak)| peak.power);
            // A harmonic of a tone that drifts is spread over several lobes.
            let is_clear = claim.power > SPUR * claim.noise;
            if is_clear { peak.max((claim.power - claim.noise) / self.shape.noise_bins) } else { peak }
        };
        let other = self.highest(noise_bins()).map(|(_, peak)| peak.power);
        let spur = claims[2..].iter().map(harmonic_peak).chain(other).reduce(f64::max);
        let below_signal = |power: f64| -decibels(power / signal);
        Distortion {
            snr: noise.map(below_signal),
            thd: claims.get(2).map(|_| decibels(harmonics / signal)),
            sinad: noise.map(|noise| below_signal(noise + harmonics)),
            sfdr: spur.map(|spur| -decibels(spur / tone.peak.power)),
        }
    }

    fn lobe_of(&self, tone: &Line, harmonic: u8) -> RangeInclusive<i64> {
        let Band { low, high } = tone.swept.unwrap_or(Band { low: tone.peak.frequency, high: tone.peak.frequency });
        let times = |frequency: f64| self.bins.center + f64::from(harmonic) * (frequency - self.bins.center);
        self.lobe_over(times(low), times(high))
    }

    fn claim(&self, bins: Vec<usize>, is_noise: &[bool]) -> Claim {
        let reach = FLOOR_REACHES * self.shape.reach() as i64;
        let sides = bins.first().zip(bins.last()).into_iter().flat_map(|(&first, &last)| {
            (1..=reach).flat_map(move |distance| [first as i64 - distance, last as i64 + distance])
        });
        let beside = sides.map(|at| self.fold(at)).filter(|&bin| is_noise[bin]).map(|bin| self.powers[bin]);
        let floor = noise_floor(beside.collect()).unwrap_or(0.0);
        Claim { power: bins.iter().map(|&bin| self.powers[bin]).sum(), noise: floor * bins.len() as f64, bins }
    }

    /// This spectrum's `noise`, plus as much as `even` has more. Near the claims and the edges of `band`, where its bins
    /// are too coarse to tell, the difference is taken to be what is usual elsewhere.
    fn evened_noise(&self, noise: f64, band: Band, claims: &[Claim], even: &Distribution, signal: f64) -> f64 {
        let (clear, span) = (CLEAR_BINS * even.bins.spacing(), self.bins.span());
        let ends = claims.iter().filter_map(|claim| claim.bins.iter().min().zip(claim.bins.iter().max()));
        let claimed = ends.map(|(&first, &last)| [self.bins.frequency(first), self.bins.frequency(last)]);
        let zones: Vec<_> = claimed.chain([[span.low, band.low], [band.high, span.high]]).collect();
        // The change from one to the other is gradual, so that a spur there counts once whatever its width in each.
        let share = |frequency: f64| {
            let distances = zones.iter().map(|[low, high]| (low - frequency).max(frequency - high));
            (distances.fold(f64::INFINITY, f64::min) / clear - 1.0).clamp(0.0, 1.0)
        };
        let mut own = Distribution::empty(even.bins);
        own.add(&self.distribution());
        let inside = bins_in(&even.bins, band).map(|bin| (bin, share(even.bins.frequency(bin))));
        let sum = |values: &dyn Fn(usize, f64) -> f64| {
            inside.clone().map(|(bin, share)| values(bin, share)).sum::<f64>() * self.shape.noise_bins
        };
        let evenly = sum(&|bin, share| share * even.values[bin]);
        if evenly <= ROUNDING * signal {
            return noise;
        }
        let missed = |bin: usize| even.values[bin] - own.values[bin];
        let clear: Vec<_> = inside.clone().filter(|&(_, share)| share > 0.0).map(|(bin, _)| missed(bin)).collect();
        let usual = quantile(clear.chunks(32).map(|part| part.iter().sum::<f64>() / part.len() as f64), 0.5);
        (noise + sum(&|bin, share| share * missed(bin) + (1.0 - share) * usual)).max(evenly)
    }
}
