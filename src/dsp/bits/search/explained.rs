//! The power that the signals found so far may account for, so that their sidelobes are not searched.

use std::ops::Range;

use super::Search;
use crate::dsp::bits::Packet;

impl Search<'_> {
    /// Notes that the `pulses` have been tried, with the sidelobes that they may have.
    pub(super) fn explain_pulses(&mut self, pulses: &[Range<usize>], bins: &Range<usize>) {
        let spectrogram = self.spectrogram;
        let power = |row: usize| spectrogram.row(row)[bins.clone()].iter().sum::<f32>();
        for pulse in pulses {
            for row in pulse.start.saturating_sub(1)..(pulse.end + 1).min(spectrogram.rows()) {
                let near = (row.saturating_sub(1)..(row + 2).min(spectrogram.rows())).map(power).fold(0.0, f32::max);
                self.explain_row(row, bins, near * bins.len() as f32 / 40.0);
            }
        }
    }

    pub(super) fn explain_packet(&mut self, packet: &Packet) {
        let (spectrogram, bins) = (self.spectrogram, self.bins_of(packet));
        let row = |time: f64| (time / spectrogram.hop() as f64) as usize;
        let rate = packet.symbols.as_ref().map_or(0.0, |symbols| spectrogram.bins as f64 / symbols.period).max(1.0);
        for row in row(packet.start).saturating_sub(2)..(row(packet.end) + 2).min(spectrogram.rows()) {
            self.explain_row(row, &bins, (packet.power * rate) as f32);
        }
    }

    /// Keying has sidelobes that fall with the square of the distance, and are `skirt` at one bin.
    fn explain_row(&mut self, row: usize, bins: &Range<usize>, skirt: f32) {
        let count = self.spectrogram.bins;
        for (bin, explained) in self.explained[row * count..][..count].iter_mut().enumerate() {
            let distance = (bin as f32 - (bins.start + bins.end - 1) as f32 / 2.0).abs();
            let distance = distance.min(count as f32 - distance);
            *explained = if bins.contains(&bin) { f32::INFINITY } else { explained.max(skirt / (distance * distance)) };
        }
    }
}
