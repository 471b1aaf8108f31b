//! Figures read from a trace. The window and `wavefall measure` both come here.

mod distortion;
mod peaks;

use std::ops::Range;

pub use distortion::Distortion;
pub use peaks::{Peak, ToneShape};

use super::audio::Octaves;
use super::axis::{Band, Bins};
use super::spans::Centers;
use super::window::Window;

/// Its leakage lies 150 dB down, below the transform's own error.
pub const CLEAN_WINDOW: Window = Window::Kaiser(20.0);
/// The share of the power that the occupied bandwidth holds.
const OCCUPIED: f64 = 0.99;

/// A trace, with all that is needed to read it.
#[derive(Clone, Copy)]
pub struct Spectrum<'a> {
    pub bins: Bins,
    pub shape: &'a ToneShape,
    /// Relative to full scale, one for each bin.
    pub powers: &'a [f64],
}

/// Powers are relative to full scale. What cannot be measured is `None`.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub peak: Option<Peak>,
    pub channel_power: f64,
    pub occupied: Option<Band>,
    pub distortion: Option<Distortion>,
}

impl Spectrum<'_> {
    /// `band` is in absolute hertz, and `None` is the whole span.
    pub fn figures(&self, band: Option<Band>) -> Figures {
        let band = band.unwrap_or(self.bins.span());
        Figures {
            peak: self.strongest(band),
            channel_power: self.power_in(band),
            occupied: self.occupied(band),
            distortion: self.distortion(band),
        }
    }

    /// Everything in `band` together. A bin on its edge counts in proportion.
    pub fn power_in(&self, band: Band) -> f64 {
        self.cells(band).map(|(_, power)| power).sum::<f64>() / self.shape.noise_bins
    }

    /// The middle, the power and the edges of each band that is at least a bin wide.
    pub fn octave_powers(&self, octaves: Octaves) -> impl Iterator<Item = (f64, f64, Band)> {
        let resolved = octaves.bands(self.bins.span().high).filter(|(_, band)| band.width() >= self.bins.spacing());
        resolved.map(|(middle, band)| (middle, self.power_in(band), band))
    }

    fn occupied(&self, band: Band) -> Option<Band> {
        let total = Some(self.cells(band).map(|(_, power)| power).sum::<f64>()).filter(|&total| total > 0.0)?;
        let frequency_at = |share: f64| {
            let mut left = share * total;
            self.cells(band).find_map(|(cell, power)| {
                left -= power;
                (left <= 0.0).then(|| cell.high + cell.width() * left / power)
            })
        };
        Some(Band { low: frequency_at((1.0 - OCCUPIED) / 2.0)?, high: frequency_at((1.0 + OCCUPIED) / 2.0)? })
    }

    /// The part of each bin that lies in `band`, and its power. The outermost bins end with the span.
    fn cells(&self, band: Band) -> impl Iterator<Item = (Band, f64)> {
        let (span, half) = (self.bins.span(), self.bins.spacing() / 2.0);
        let near = self.bins_in(Band { low: band.low - half, high: band.high + half });
        near.filter_map(move |bin| {
            let center = self.bins.frequency(bin);
            let whole = Band { low: center - half, high: center + half }.overlap(span)?;
            let part = whole.overlap(band)?;
            Some((part, self.powers[bin] * part.width() / whole.width()))
        })
    }

    /// Those whose centres lie in `band`.
    fn bins_in(&self, band: Band) -> Range<usize> {
        self.bins.count_below(band.low)..self.bins.count_below(band.high.next_up())
    }

    fn dc_bin(&self) -> usize {
        if self.bins.complex { self.bins.fft_size / 2 } else { 0 }
    }

    /// The bin that `position` falls in once it has aliased: IQ wraps around, and real input folds back.
    fn fold(&self, position: i64) -> usize {
        let size = self.bins.fft_size as i64;
        let wrapped = position.rem_euclid(size);
        (if self.bins.complex { wrapped } else { wrapped.min(size - wrapped) }) as usize
    }

    /// At the ends of real input a tone and its mirror image are one, and the power is halved.
    fn is_edge(&self, bin: usize) -> bool {
        !self.bins.complex && (bin == 0 || 2 * bin == self.bins.fft_size)
    }

    /// A bin's power on the same footing as its neighbours'.
    fn height(&self, bin: usize) -> f64 {
        self.powers[bin] * if self.is_edge(bin) { 2.0 } else { 1.0 }
    }

    /// The bins that DC reaches. They end where the slope turns up, so that a low tone is not taken for it.
    fn dc_bins(&self) -> Range<usize> {
        let (dc, reach) = (self.dc_bin(), self.shape.reach());
        let above = (dc + 1..self.powers.len()).take(reach).take_while(|&bin| self.height(bin) < self.height(bin - 1));
        let below = (0..dc).rev().take(reach).take_while(|&bin| self.height(bin) < self.height(bin + 1));
        dc - below.count()..dc + above.count() + 1
    }
}
