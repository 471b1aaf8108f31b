//! Readings that are only a faint part of something else in the spectrogram.

use super::Search;
use crate::dsp::bits::Packet;
use crate::dsp::bits::chords::is_foretold;
use crate::dsp::bits::eye::SURE;

impl Search<'_> {
    /// Whether `packet` is unsure, and lies close beside something far stronger, as a syllable on AM does.
    pub(super) fn is_sideband(&self, packet: &Packet) -> bool {
        let (spectrogram, reach) = (self.spectrogram, (4.0 * packet.width).max(4.0 / self.spectrogram.bins as f64));
        let is_near = |bin: usize| (spectrogram.frequency(bin as f64) - packet.frequency).abs() < reach;
        let is_stronger = |(bin, &power): (usize, &f32)| is_near(bin) && f64::from(power) > 8.0 * packet.power;
        packet.score() < SURE / 2.5 && spectrogram.mean(self.rows_of(packet)).iter().enumerate().any(is_stronger)
    }

    /// Whether `packet` is the lesser part of a sound, and says little. A note's overtones beat with their aliases.
    pub(super) fn is_overtone(&self, packet: &Packet) -> bool {
        let spectrogram = self.spectrogram;
        let is_faint = || {
            let (mean, reach) = (spectrogram.mean(self.rows_of(packet)), packet.width + 1.5 / spectrogram.bins as f64);
            let sign = |bin: usize| (reach - (spectrogram.frequency(bin as f64) - packet.frequency).abs()).signum();
            // A steady level is in the first two bins.
            let bins = self.allowed.clone().filter(|&bin| bin >= spectrogram.bins / 2 + 2 || sign(bin) > 0.0);
            bins.map(|bin| sign(bin) * f64::from(mean[bin] - self.floor[bin])).sum::<f64>() < 0.0
        };
        self.hints.is_real && self.hints.modulation.is_none() && packet.symbols.iter().any(is_foretold) && is_faint()
    }
}
