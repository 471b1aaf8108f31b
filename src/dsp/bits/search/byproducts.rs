//! Readings that are only a faint part of something else in the spectrogram.

use std::f64::consts::PI;

use super::Search;
use crate::dsp::bits::choice::shared_time;
use crate::dsp::bits::chords::is_foretold;
use crate::dsp::bits::eye::SURE;
use crate::dsp::bits::proof::LONGEST_CODE;
use crate::dsp::bits::timing::Timing;
use crate::dsp::bits::{Modulation, PAUSE, Packet};

/// The most power that sharp keying can put into a band at `offset` from `packet`: a few lines of a square wave.
pub(super) fn highest_sidelobe(packet: &Packet, offset: f64) -> f64 {
    let period = packet.symbols.as_ref().map_or(1.0, |symbols| symbols.period);
    let beyond = (offset.abs() - (packet.width - 1.0 / period) / 2.0).max(0.0);
    3.0 * packet.power / ((PI * beyond).sin() * period).powi(2)
}

impl Search<'_> {
    /// Whether `packet` is unsure, and lies close beside something far stronger, as a syllable on AM does.
    pub(super) fn is_sideband(&self, packet: &Packet) -> bool {
        let (spectrogram, reach) = (self.spectrogram, (4.0 * packet.width).max(4.0 / self.spectrogram.bins as f64));
        let is_near = |bin: usize| (spectrogram.frequency(bin as f64) - packet.frequency).abs() < reach;
        let is_stronger = |(bin, &power): (usize, &f32)| is_near(bin) && f64::from(power) > 8.0 * packet.power;
        packet.score() < SURE / 2.5 && spectrogram.mean(self.rows_of(packet)).iter().enumerate().any(is_stronger)
    }

    /// Whether `weak` is a sidelobe of `strong`. Sharp keying has those on both sides, and they keep its time.
    pub(super) fn is_sidelobe(&self, weak: &Packet, strong: &Packet) -> bool {
        let Some((own, theirs)) = weak.symbols.as_ref().zip(strong.symbols.as_ref()) else { return false };
        let (offset, multiple) = (weak.frequency - strong.frequency, own.period / theirs.period);
        let is_faint = weak.power < highest_sidelobe(strong, offset).min(strong.power / 4.0);
        let is_in_step = (multiple / multiple.round() - 1.0).abs() < 0.01;
        let is_mirrored = || {
            let mean = self.spectrogram.mean(self.rows_of(weak));
            let power = |frequency: f64| self.power_about(&mean, frequency, weak.width / 2.0);
            (0.4..2.5).contains(&(power(strong.frequency - offset) / power(weak.frequency)))
        };
        shared_time(weak, strong) > 0.9 * (weak.end - weak.start) && is_faint && is_in_step && is_mirrored()
    }

    /// Whether `packet` mostly repeats a cycle, and another carrier comes and goes with it. A square wave on FM is two
    /// tones, and each is keyed on and off.
    pub(super) fn is_one_tone(&self, packet: &Packet) -> bool {
        let (spectrogram, rows) = (self.spectrogram, self.rows_of(packet));
        let Some(symbols) = packet.symbols.as_ref().filter(|_| self.hints.modulation.is_none()) else { return false };
        let timing = Timing::of(packet, symbols);
        if symbols.modulation == Modulation::Fsk || timing.is_varied {
            return false;
        }
        let excess = self.excess(rows.clone());
        // Keying's own sidebands are alike on both sides.
        let mirrored = |bin: usize| excess[self.bin_of(2.0 * packet.frequency - spectrogram.frequency(bin as f64))];
        let mut others: Vec<_> = (0..excess.len()).map(|bin| (excess[bin] - 2.0 * mirrored(bin)).max(0.0)).collect();
        // A remote's carrier may chirp, and then spreads to one side.
        if timing.runs < LONGEST_CODE {
            let own = self.bin_of(packet.frequency);
            let is_near = |bin: &usize| (bin.abs_diff(own) as f64) < 5.0 * packet.width * excess.len() as f64;
            self.hump(&excess, own..own + 1).filter(is_near).for_each(|bin| others[bin] = 0.0);
        }
        let peak = (0..others.len()).max_by(|&a, &b| others[a].total_cmp(&others[b])).unwrap_or(0);
        let other = |powers: &[f32]| self.power_about(powers, spectrogram.frequency(peak as f64), packet.width / 2.0);
        let pause = ((PAUSE - 2.0) * symbols.period / spectrogram.hop() as f64).ceil() as usize;
        let pauses =
            [rows.start.saturating_sub(pause)..rows.start, rows.end..(rows.end + pause).min(spectrogram.rows())];
        let quiet = pauses.into_iter().filter(|pause| other(&self.excess(pause.clone())) < other(&excess) / 4.0);
        other(&others) > self.power_about(&excess, packet.frequency, packet.width / 2.0) / 6.0
            && quiet.count() >= if timing.is_cyclic { 1 } else { 2 }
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
