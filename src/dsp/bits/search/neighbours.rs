//! Weaker packets that are on at once with a strong one, and lie among its sidelobes. Those are alike on both sides of
//! it, so the mirror image of its spectrum is the floor for what else is there.

use std::ops::Range;

use super::byproducts::highest_sidelobe;
use super::regions::read_uncut;
use super::{HANN_BINS, Region, Search};
use crate::dsp::axis::Band;
use crate::dsp::bits::choice::is_same;
use crate::dsp::bits::eye::SURE;
use crate::dsp::bits::{Modulation, Packet, Symbols};

/// What is weaker than a packet by more than this may be the receiver's image of it.
const DEEPEST: f64 = 200.0;
/// The spectrum is the mean over this many of the strong packet's symbols, and at least the second number of rows.
const BLOCK_SYMBOLS: f64 = 48.0;
const FEWEST_ROWS: usize = 8;
/// The sidelobes on one side may be this many times those on the other.
const ASYMMETRY: f32 = 2.0;
/// No more neighbours are tried at one time than this.
const MOST_NEIGHBOURS: usize = 4;

impl Search<'_> {
    /// The packets that are on with `strong`, and are not among the `known`.
    pub(super) fn neighbours<E>(
        &mut self,
        strong: &Packet,
        known: &[Packet],
        read: &mut impl FnMut(&Region) -> Result<Vec<Packet>, E>,
    ) -> Result<Vec<Packet>, E> {
        let (rows, noise) = (self.rows_of(strong), self.floor.clone());
        let Some(symbols) = strong.symbols.as_ref().filter(|symbols| symbols.score > SURE && !rows.is_empty()) else {
            return Ok(Vec::new());
        };
        let is_met =
            |packet: &&Packet| packet.symbols.is_some() && packet.start < strong.end && strong.start < packet.end;
        let known: Vec<_> = known.iter().filter(is_met).collect();
        let mut taken: Vec<_> = known.iter().map(|packet| (self.rows_of(packet), self.bins_of(packet))).collect();
        let height =
            ((BLOCK_SYMBOLS * symbols.period) as usize / self.spectrogram.hop()).max(FEWEST_ROWS).min(rows.len());
        let mut packets = Vec::new();
        for first in rows.clone().step_by(height).map(|first| first.min(rows.end - height)) {
            let block = first..first + height;
            let mean = self.spectrogram.mean(block.clone());
            self.floor.clone_from(&noise);
            known.iter().for_each(|packet| self.allow_for_sidelobes(packet, &mean));
            for _ in 0..MOST_NEIGHBOURS {
                for (_, bins) in taken.iter().filter(|(rows, _)| rows.start < block.end && block.start < rows.end) {
                    bins.clone().for_each(|bin| self.floor[bin] = self.floor[bin].max(mean[bin]));
                }
                let Some(hump) = self.clear_hump(&block, strong) else { break };
                let pulses = self.pulses(&hump, &block);
                let region = clear_of(self.region(&pulses, &hump), strong);
                let mut found = read_uncut(region.clone(), self.spectrogram.samples, read)?;
                let is_part = |weak: &Packet| {
                    known.iter().any(|strong| {
                        is_same(weak, strong) || self.is_sidelobe(weak, strong) || is_grouped(weak, strong)
                    })
                };
                found.retain(|weak| is_clear(weak, region.noise) && !is_part(weak));
                taken.push((pulses[0].start..pulses[pulses.len() - 1].end, hump));
                taken.extend(found.iter().map(|packet| (self.rows_of(packet), self.bins_of(packet))));
                packets.extend(found);
            }
        }
        self.floor = noise;
        Ok(packets)
    }

    /// Raises the floor to what `packet` may give in each bin, by the `mean` powers on its other side.
    fn allow_for_sidelobes(&mut self, packet: &Packet, mean: &[f32]) {
        for bin in 0..mean.len() {
            let offset = self.spectrogram.frequency(bin as f64) - packet.frequency;
            let mirrored = ASYMMETRY * self.power_about(mean, packet.frequency - offset, 0.0) / 3.0;
            // Any more than this is some other signal.
            self.floor[bin] = self.floor[bin].max(mirrored.min(highest_sidelobe(packet, offset) as f32));
        }
    }

    /// The highest hump in `rows`, if it is well over the floor and may be more than an image of `strong`.
    fn clear_hump(&self, rows: &Range<usize>, strong: &Packet) -> Option<Range<usize>> {
        let excess = self.excess(rows.clone());
        let peak = self.allowed.clone().max_by(|&a, &b| excess[a].total_cmp(&excess[b]))?;
        let hump = self.hump(&excess, peak..peak + 1);
        let [power, floor] = [&excess, &self.floor].map(|powers| f64::from(powers[hump.clone()].iter().sum::<f32>()));
        (power > 2.0 * floor && power / HANN_BINS > strong.power / DEEPEST).then_some(hump)
    }
}

/// `region` without the main lobe of `strong`.
fn clear_of(mut region: Region, strong: &Packet) -> Region {
    let reach = 1.3 * strong.width;
    let beside = if region.band.middle() > strong.frequency {
        Band { low: strong.frequency + reach, high: strong.frequency + 1.0 - reach }
    } else {
        Band { low: strong.frequency - 1.0 + reach, high: strong.frequency - reach }
    };
    region.band = region.band.overlap(beside).unwrap_or(region.band);
    region
}

/// Whether `weak` stands so far over the `noise` that FSK's other tone would have been seen too.
fn is_clear(weak: &Packet, noise: f64) -> bool {
    let is_faint =
        |symbols: &Symbols| symbols.modulation == Modulation::Ook && weak.power * symbols.period < 25.0 * noise;
    weak.score() > SURE / 2.0 && !weak.symbols.iter().any(is_faint)
}

/// Whether `weak` lasts just as long as `strong`, and has one symbol for each few of that one's. A code's splatter does.
fn is_grouped(weak: &Packet, strong: &Packet) -> bool {
    weak.symbols.as_ref().zip(strong.symbols.as_ref()).is_some_and(|(own, theirs)| {
        let (apart, multiple) =
            ((weak.start - strong.start).abs() + (weak.end - strong.end).abs(), own.period / theirs.period);
        apart < 0.15 * (strong.end - strong.start)
            && multiple > 1.5
            && (multiple / multiple.round() - 1.0).abs() < 0.005
    })
}
