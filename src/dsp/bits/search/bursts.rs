//! The bursts that are plainly there, though they could not be read.

use std::ops::Range;

use super::{HANN_BINS, Search};
use crate::dsp::bits::Packet;

impl Search<'_> {
    /// The bursts in what the `found` packets leave of `pulses`.
    pub(super) fn unread_bursts(&self, pulses: &[Range<usize>], bins: &Range<usize>, found: &[Packet]) -> Vec<Packet> {
        let mut is_read = vec![false; self.spectrogram.rows()];
        found.iter().for_each(|packet| is_read[self.rows_of(packet)].fill(true));
        let rows: Vec<_> = pulses.iter().cloned().flatten().collect();
        // A gap that would hold many symbols parts two pulses that are long enough to be packets.
        let many = (40.0 / (self.band(bins).width() * self.spectrogram.hop() as f64)).max(8.0) as usize;
        let mut bursts = Vec::new();
        for rows in rows.split(|&row| is_read[row]) {
            let left: Vec<_> = rows.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[run.len() - 1] + 1).collect();
            let groups = left.chunk_by(|a, b| (b.start - a.end).min(a.len()).min(b.len()) < many);
            bursts.extend(groups.filter_map(|pulses| self.burst(pulses, bins)));
        }
        bursts
    }

    fn burst(&self, pulses: &[Range<usize>], bins: &Range<usize>) -> Option<Packet> {
        let (spectrogram, band) = (self.spectrogram, self.band(bins));
        let rows = pulses[0].start..pulses[pulses.len() - 1].end;
        let excess = self.excess(pulses.iter().cloned().flatten());
        let (power, floor) = (excess[bins.clone()].iter().sum::<f32>(), self.floor[bins.clone()].iter().sum::<f32>());
        // Noise that grows louder fills the band, which a signal's sidelobes do only faintly.
        let peak = excess[bins.clone()].iter().copied().fold(0.0, f32::max);
        let filled = excess[bins.clone()].iter().filter(|&&excess| excess > peak / 30.0).count();
        let is_plain = power > floor * if rows.len() < 32 { 10.0 } else { 3.0 }
            && pulses.iter().map(Range::len).sum::<usize>() >= 6
            && 4 * filled < 3 * spectrogram.bins;
        // A steady carrier has no quiet on either side.
        let sides = [rows.start.saturating_sub(8)..rows.start, rows.end..(rows.end + 8).min(spectrogram.rows())];
        let is_quiet = |side: Range<usize>| {
            side.clone().map(|row| self.power(row, bins)).sum::<f32>() < (floor + power / 4.0) * side.len() as f32
        };
        let has_end = sides.into_iter().any(is_quiet);
        let middle = bins.clone().map(|bin| bin as f32 * excess[bin]).sum::<f32>() / power;
        let time = |row: usize| (row * spectrogram.hop() + spectrogram.bins / 4) as f64;
        (is_plain && has_end).then(|| Packet {
            start: time(rows.start),
            end: time(rows.end),
            frequency: spectrogram.frequency(middle.into()),
            width: band.width(),
            power: f64::from(power) / HANN_BINS,
            symbols: None,
        })
    }
}
