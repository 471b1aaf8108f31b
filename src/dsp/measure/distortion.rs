//! A tone against everything else: its harmonics, the noise and the largest spur.

use std::ops::RangeInclusive;

use super::evening::{EvenPower, Evening};
use super::lines::{FLOOR_REACHES, SPUR, noise_floor};
use super::{Line, Spectrum};
use crate::dsp::axis::Band;
use crate::dsp::level::decibels;

const HARMONICS: RangeInclusive<u8> = 2..=6;
/// Harmonics are told from the noise under them down to this share of it.
const FAINTEST: f64 = 0.01;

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
    /// In all of them, relative to full scale.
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

    /// `even` is of the same stretch, and corrects for a window that favours its middle.
    pub fn distortion(&self, band: Band, tone: &Line, even: Option<&EvenPower>) -> Distortion {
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
        let (signal, mut harmonics) = (Claim::over_noise(&claims[1..2]), Claim::over_noise(&claims[2..]));
        let under: f64 = claims.iter().map(|claim| claim.noise).sum();
        let mut noise = noise_bins().map(|bin| self.powers[bin]).sum::<f64>() / self.shape.noise_bins + under;
        let mut harmonic_peaks: Vec<_> = claims[2..].iter().map(|claim| self.peak_of(claim)).collect();
        let other = self.highest(noise_bins()).map(|(_, peak)| peak);
        let mut spur = other.map(|peak| peak.power);
        if let Some(even) = even {
            let lobes: Vec<_> = claims.iter().map(|claim| self.band_of(claim)).collect();
            let evening = Evening::new(self, even, band, &lobes, [signal, noise]);
            noise = evening.noise(noise);
            for ((claim, lobe), peak) in claims[2..].iter().zip(&lobes[2..]).zip(&mut harmonic_peaks) {
                let own = (claim.power - claim.noise).max(0.0);
                let [evened, beside] = evening.harmonic(*lobe, own);
                if evened != own {
                    (harmonics, *peak) = ((harmonics + evened - own).max(evened), evened);
                }
                noise = (noise + beside).max(under);
            }
            spur = other.map(|peak| evening.spur(peak.frequency, peak.power));
        }
        let (noise, below_signal) = (noise_bins().next().map(|_| noise), |power: f64| -decibels(power / signal));
        Distortion {
            snr: noise.map(below_signal),
            thd: claims.get(2).map(|_| decibels(harmonics / signal)),
            sinad: noise.map(|noise| below_signal(noise + harmonics)),
            sfdr: harmonic_peaks.into_iter().chain(spur).reduce(f64::max).map(|spur| -decibels(spur / tone.peak.power)),
        }
    }

    fn peak_of(&self, claim: &Claim) -> f64 {
        let peak = self.highest(claim.bins.iter().copied()).map_or(0.0, |(_, peak)| peak.power);
        // A harmonic of a tone that drifts is spread over several lobes.
        if claim.power > SPUR * claim.noise { peak.max(claim.power - claim.noise) } else { peak }
    }

    /// DC's claim is empty where the band leaves it out.
    fn band_of(&self, claim: &Claim) -> Band {
        let [low, high] = [claim.bins.iter().min(), claim.bins.iter().max()]
            .map(|bin| bin.map_or(self.bins.center, |&bin| self.bins.frequency(bin)));
        Band { low, high }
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
        // A weighting applies at the tone's own frequency, and not across the lobe that the window gives it.
        let plain = |bin: usize| self.powers[bin] / self.weighting.gain(self.bins.frequency(bin));
        let sum: f64 = bins.iter().map(|&bin| plain(bin)).sum();
        let moment: f64 = bins.iter().map(|&bin| plain(bin) * self.bins.frequency(bin)).sum();
        let power = if sum > 0.0 { sum * self.weighting.gain(moment / sum) } else { 0.0 };
        Claim { power: power / self.shape.noise_bins, noise: floor * bins.len() as f64 / self.shape.noise_bins, bins }
    }
}
