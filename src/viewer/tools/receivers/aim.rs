//! Where a click means to tune: the signal under the pointer, at the roundest frequency that fits it.

use crate::dsp::axis::Band;
use crate::dsp::demod::Mode;

/// As ratios of power: how far a signal stands over the noise, and where its edges are, over the noise and under its peak.
const STANDS_OUT: f32 = 4.0;
const EDGE_OVER_NOISE: f32 = 2.5;
const EDGE_UNDER_PEAK: f32 = 1e-3;
/// In hertz: nothing narrower is taken for broadcast FM, and a voice begins about this far from its absent carrier.
const NARROWEST_BROADCAST: f64 = 45e3;
const VOICE_START: f64 = 200.0;

/// A signal as the spectrum shows it.
#[derive(Clone, Copy)]
pub struct SeenSignal {
    band: Band,
    peak: f64,
    /// How finely frequencies can be told apart there.
    resolution: f64,
}

impl SeenSignal {
    /// The strongest within `reach` columns of `column`. `frequency_of` gives the frequency of a column's left edge.
    pub fn near(
        powers: &[f32],
        column: usize,
        reach: usize,
        bin_spacing: f64,
        frequency_of: impl Fn(f64) -> f64,
    ) -> Option<Self> {
        // A column of which nothing is known is negative.
        let mut sorted: Vec<_> = powers.iter().copied().filter(|&power| power >= 0.0).collect();
        sorted.sort_by(f32::total_cmp);
        let noise = *sorted.get(sorted.len() / 4)?;
        let near = column.saturating_sub(reach)..(column + reach + 1).min(powers.len());
        let peak = near.max_by(|&a, &b| powers[a].total_cmp(&powers[b]))?;
        let edge = (noise * EDGE_OVER_NOISE).max(powers[peak] * EDGE_UNDER_PEAK);
        let is_outside = |power: &f32| *power < edge;
        let first = powers[..peak].iter().rposition(is_outside).map_or(0, |outside| outside + 1);
        let end = powers[peak..].iter().position(is_outside).map_or(powers.len(), |length| peak + length);
        let strongest = (first..end).max_by(|&a, &b| powers[a].total_cmp(&powers[b]))? as f64;
        (powers[peak] > noise * STANDS_OUT).then(|| Self {
            band: Band { low: frequency_of(first as f64), high: frequency_of(end as f64) },
            peak: frequency_of(strongest + 0.5),
            resolution: (frequency_of(strongest + 1.0) - frequency_of(strongest)).max(bin_spacing),
        })
    }

    /// `usual`, unless the signal's width says otherwise. A coarse picture makes any signal look wide.
    pub fn likely_mode(&self, usual: Mode) -> Mode {
        match self.band.width() - 4.0 * self.resolution {
            width if width >= NARROWEST_BROADCAST => Mode::Wfm,
            _ if usual == Mode::Wfm && self.resolution < NARROWEST_BROADCAST / 4.0 => Mode::Nfm,
            _ => usual,
        }
    }

    /// Stations lie on round frequencies, so the roundest that the picture allows is the best guess.
    pub fn frequency(&self, mode: Mode) -> f64 {
        let (estimate, doubt) = match mode {
            Mode::Wfm | Mode::Nfm => (self.band.middle(), self.band.width().min(mode.usual_width()) / 8.0),
            Mode::Am | Mode::Cw => (self.peak, 0.0),
            Mode::Usb => (self.band.low + self.resolution - VOICE_START, VOICE_START + self.resolution),
            Mode::Lsb => (self.band.high - self.resolution + VOICE_START, VOICE_START + self.resolution),
        };
        let steps = [100e3, 25e3, mode.step().max(5e3), 5e3, 1e3, 100.0, 10.0, 1.0];
        let mut rounded = steps.into_iter().map(|step| (estimate / step).round() * step);
        rounded.find(|round| (round - estimate).abs() <= doubt.max(self.resolution)).unwrap_or(estimate)
    }
}
