//! Finds the regions of a spectrogram that may hold packets, from the strongest down, and has each read.

mod bursts;
mod byproducts;
mod calls;
mod explained;
mod neighbours;
mod outline;
mod regions;

use std::ops::Range;

use self::calls::{calls, read_call};
use self::regions::{read_uncut, tone_pairs};
use super::baseband::Baseband;
use super::choice::{distinct, shared_time, weight_by_time};
use super::eye::SURE;
use super::{Hints, Modulation, Packet, Spectrogram, region};
use crate::dsp::axis::Band;
use crate::dsp::fourier::quantile;

/// The noise bandwidth of a Hann window.
const HANN_BINS: f64 = 1.5;
/// The product of the length and the band of an excerpt, which holds tens of symbols however wide the signal.
const EXCERPT: f64 = 16_384.0;
/// No more signals that are always on are tried than this.
const MOST_STEADY: usize = 24;
/// The ratio of powers from which two packets cannot be read with one threshold.
const FAR_WEAKER: f64 = 8.0;

/// What is to be cut out of the signal, and read.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub samples: Range<usize>,
    pub band: Band,
    /// The power that the noise there would have over the whole sample rate, or 0 if it is unknown.
    pub noise: f64,
}

impl Region {
    /// Whether it takes the samples as they are.
    pub fn is_whole_band(&self) -> bool {
        self.band.width() >= 1.0
    }
}

/// The packets of the signal that `spectrogram` shows, in the order of their starts. `cut` down-converts a region of it.
pub fn search<E>(
    spectrogram: &Spectrogram,
    hints: &Hints,
    mut cut: impl FnMut(&Region) -> Result<Baseband, E>,
) -> Result<Vec<Packet>, E> {
    let calls = if hints.is_real && spectrogram.rows() > 0 { calls(spectrogram, hints, &mut cut)? } else { Vec::new() };
    let mut read_one = |region: &Region| Ok(region::read(cut(region)?, region, hints));
    let mut read = |region: &Region| {
        if region.band.width() * (region.samples.len() as f64) < 8.0 {
            return Ok(Vec::new());
        }
        let mut packets = read_one(region)?;
        // A real signal that reaches 0 Hz may be two levels, or tones.
        if hints.is_real && region.band.low < 0.0 {
            packets.extend(read_one(&Region { band: Band { low: 0.0, ..region.band }, ..region.clone() })?);
        }
        Ok(packets)
    };
    let mut packets = Vec::new();
    let span = Band { low: if hints.is_real { 0.0 } else { -0.5 }, high: 0.5 };
    // A band so narrow holds only a few samples.
    if hints
        .band
        .is_some_and(|band| band.overlap(span).is_none_or(|band| band.width() * (spectrogram.samples as f64) < 8.0))
    {
        return Ok(packets);
    }
    if spectrogram.rows() > 0 {
        let quiet = spectrogram.quiet_powers();
        packets = Search::new(spectrogram, hints, quiet.clone()).run(None, packets, &mut read)?;
        // What is always on is part of that floor, and is found against the quieter frequencies.
        let base = quantile(quiet.iter().map(|&power| power.into()), 0.25) as f32;
        let steady: Vec<_> = quiet.iter().map(|&power| power > 4.0 * base).collect();
        if steady.contains(&true) {
            let floor = quiet.iter().map(|&power| power.min(1.5 * base)).collect();
            let mut read = |region: &Region| Ok(lasting(read(region)?, region.samples.len()));
            let mut search = Search::new(spectrogram, hints, floor);
            let is_whole =
                |packet: &&Packet| packet.score() > 4.0 * SURE && packet.modulation() != Some(Modulation::Ook);
            packets.iter().filter(is_whole).for_each(|packet| search.explain_packet(packet));
            packets = search.run(Some(&steady), packets, &mut read)?;
        }
        packets = distinct(packets);
        let noise = f64::from(base) * spectrogram.bins as f64 / HANN_BINS;
        for mut region in tone_pairs(&packets, spectrogram.samples, noise).collect::<Vec<_>>() {
            region.band = region.band.overlap(hints.band.unwrap_or(span)).unwrap_or(region.band);
            let found = read_uncut(region, spectrogram.samples, &mut read)?;
            packets.extend(found.into_iter().filter(|packet| packet.modulation() == Some(Modulation::Fsk)));
        }
    }
    let known = packets.len();
    for call in &calls {
        packets.extend(read_call(call, &mut read)?);
    }
    // The sound is an FM receiver's, then, and what lies between its calls is hiss.
    if packets.len() > known {
        let is_call = |time: f64| calls.iter().any(|call| call.samples.contains(&(time as usize)));
        packets.retain(|packet| packet.symbols.is_some() || is_call(packet.start.midpoint(packet.end)));
    }
    // So few samples may be all packet, and have no floor to stand over.
    if spectrogram.samples < 4096 && !hints.is_real {
        let band = hints.band.unwrap_or(Band { low: -0.5, high: 0.5 });
        packets
            .extend(lasting(read(&Region { samples: 0..spectrogram.samples, band, noise: 0.0 })?, spectrogram.samples));
    }
    // A region may reach round an end of the band.
    packets.iter_mut().filter(|_| !hints.is_real).for_each(|packet| packet.frequency -= packet.frequency.round());
    Ok(distinct(packets))
}

/// Where the floor is in doubt, what is unsure and fills little of the `samples` is noise. Were it a packet, it would
/// stand over the rest of them.
fn lasting(mut packets: Vec<Packet>, samples: usize) -> Vec<Packet> {
    let filled: f64 = packets.iter().map(|packet| packet.end - packet.start).sum();
    packets.retain(|packet| packet.score() > SURE || filled > 0.35 * samples as f64);
    packets
}

/// Whether `known` is sure, and `other` has the same modulation and rate, so that reading it again would add nothing.
fn is_alike(known: &Packet, other: &Packet) -> bool {
    known.symbols.as_ref().zip(other.symbols.as_ref()).is_some_and(|(known, other)| {
        known.score > SURE && known.modulation == other.modulation && (known.period / other.period - 1.0).abs() < 0.02
    })
}

/// A tile of the spectrogram that stands over the floor.
struct Seed {
    rows: Range<usize>,
    bins: Range<usize>,
    excess: f32,
}

/// The bins and the runs of rows that were taken for one signal, and its packets.
struct Attempt {
    hump: Range<usize>,
    /// With the other humps that may be part of it.
    whole: Range<usize>,
    pulses: Vec<Range<usize>>,
    found: Vec<Packet>,
}

struct Search<'a> {
    spectrogram: &'a Spectrogram,
    hints: &'a Hints,
    floor: Vec<f32>,
    /// The rows and the bins that may be looked at.
    rows: Range<usize>,
    allowed: Range<usize>,
    /// For each cell, the power that the signals found so far may account for.
    explained: Vec<f32>,
    /// The regions that have been read, each with the power of its strongest row.
    tried: Vec<(Region, f32)>,
}

impl<'a> Search<'a> {
    fn new(spectrogram: &'a Spectrogram, hints: &'a Hints, floor: Vec<f32>) -> Self {
        let Band { low, high } = hints.band.unwrap_or(Band { low: -0.5, high: 0.5 });
        let bin =
            |frequency: f64| (((frequency + 0.5) * spectrogram.bins as f64).round() as usize).min(spectrogram.bins - 1);
        let allowed = bin(if hints.is_real { low.max(0.0) } else { low })..bin(high) + 1;
        Self {
            spectrogram,
            hints,
            floor,
            rows: 0..spectrogram.rows(),
            allowed,
            explained: vec![0.0; spectrogram.powers.len()],
            tried: Vec::new(),
        }
    }

    /// Adds to the known `packets`. `steady` marks the bins that are always on, if only those are wanted.
    fn run<E>(
        mut self,
        steady: Option<&[bool]>,
        mut packets: Vec<Packet>,
        read: &mut impl FnMut(&Region) -> Result<Vec<Packet>, E>,
    ) -> Result<Vec<Packet>, E> {
        let mut tries = 0;
        for seed in self.seeds(steady) {
            if self.is_explained(&seed) {
                continue;
            }
            tries += 1;
            if steady.is_some() && tries > MOST_STEADY {
                break;
            }
            let mut attempt = self.attempt(&seed, &packets, read)?;
            if let Some(rows) = self.between_packets(&seed, &attempt, &packets) {
                let own = Seed {
                    rows: seed.rows.start.max(rows.start)..seed.rows.end.min(rows.end),
                    bins: seed.bins.clone(),
                    ..seed
                };
                let all = std::mem::replace(&mut self.rows, rows);
                let again = self.attempt(&own, &packets, read)?;
                self.rows = all;
                let is_new = |packet: &Packet| {
                    self.rows_of(packet).start < own.rows.end && self.rows_of(packet).end > own.rows.start
                };
                attempt.found.retain(is_new);
                attempt = Attempt { found: distinct([attempt.found, again.found].concat()), ..again };
            }
            let Attempt { hump, whole, mut pulses, mut found } = attempt;
            found.retain(|packet| !self.is_sideband(packet) && !self.is_overtone(packet) && !self.is_one_tone(packet));
            // What is far weaker than a packet was read by that one's levels, so it gets a turn of its own.
            let strongest = found.iter().map(|packet| packet.power).fold(0.0, f64::max);
            if !found.is_empty() {
                let peak = |pulse: &Range<usize>| pulse.clone().map(|row| self.power(row, &hump)).fold(0.0, f32::max);
                let top = pulses.iter().map(peak).fold(0.0, f32::max);
                pulses.retain(|pulse| {
                    f64::from(top / peak(pulse)) < FAR_WEAKER
                        || pulse.start < seed.rows.end && pulse.end > seed.rows.start
                });
            }
            self.explain_pulses(&pulses, &(hump.start.min(seed.bins.start)..hump.end.max(seed.bins.end)));
            found
                .iter()
                .filter(|packet| strongest / packet.power < FAR_WEAKER)
                .for_each(|packet| self.explain_packet(packet));
            let hump = if self.is_slice(&pulses, &hump) { whole } else { hump };
            if !self.is_slice(&pulses, &hump) {
                packets.extend(self.unread_bursts(&pulses, &hump, &found));
            }
            found.retain(|weak| !packets.iter().any(|strong| self.is_sidelobe(weak, strong)));
            packets.extend(found);
        }
        for strong in distinct(packets.clone()) {
            let found = self.neighbours(&strong, &packets, read)?;
            packets.extend(found);
        }
        Ok(packets)
    }

    /// Finds the band and the pulses of the signal that `seed` is part of, and reads them.
    fn attempt<E>(
        &mut self,
        seed: &Seed,
        known: &[Packet],
        read: &mut impl FnMut(&Region) -> Result<Vec<Packet>, E>,
    ) -> Result<Attempt, E> {
        let hump = self.hump(&self.excess(seed.rows.clone()), seed.bins.clone());
        let pulses = self.pulses(&hump, &seed.rows);
        let excess = self.excess(pulses.iter().cloned().flatten());
        let hump = self.hump(&excess, seed.bins.clone());
        let pulses = self.pulses(&hump, &seed.rows);
        // A receiver that clips gives each packet tens of harmonics.
        let depth = self.depth_within(known, &pulses, &hump);
        let mut found = if depth > 100.0 { Vec::new() } else { self.read(&pulses, &hump, None, read)? };

        // The other tone of FSK, or a sideband, may be a hump of its own.
        let whole = self.with_partners(&hump, &pulses);
        if whole != hump && depth < FAR_WEAKER {
            let (band, best) = (self.band(&hump), found.iter().map(weight_by_time).fold(0.0, f64::max));
            let is_better = |packet: &Packet| {
                (packet.frequency - band.middle()).abs() < 0.6 * (packet.width + band.width())
                    && weight_by_time(packet) > 1.2 * best
                    && !found.iter().any(|known| is_alike(known, packet))
            };
            // The wider band has more noise, which may hide the ends of a weak packet.
            let span = |pulses: &&Vec<Range<usize>>| pulses[pulses.len() - 1].end - pulses[0].start;
            let own = self.pulses(&whole, &seed.rows);
            let longer = std::cmp::max_by_key(&pulses, &own, span);
            let mut together = self.read(longer, &whole, Some(&is_better), read)?;
            // In the amplitude of two signals together, the dips of one pass for pulses of the other.
            let is_keyed = |packet: &&Packet| packet.score() > SURE && packet.modulation() != Some(Modulation::Ook);
            together.retain(|new| {
                let mut keyed = known.iter().chain(&found).filter(is_keyed);
                new.modulation() != Some(Modulation::Ook)
                    || !keyed.any(|old| shared_time(old, new) > 0.9 * (new.end - new.start))
            });
            found = distinct([found, together].concat());
        }
        Ok(Attempt { hump, whole, pulses, found })
    }

    /// How many times weaker `bins` are than the sure packets that their `pulses` keep within and mostly span, or 0 if
    /// they do not.
    fn depth_within(&self, known: &[Packet], pulses: &[Range<usize>], bins: &Range<usize>) -> f64 {
        let holder = |pulse: &Range<usize>| {
            known.iter().find(|packet| {
                let rows = self.rows_of(packet);
                packet.score() > SURE && rows.start <= pulse.start + 1 && pulse.end <= rows.end + 1
            })
        };
        let depth = |pulses: &[Range<usize>]| {
            let (packet, span) = (holder(&pulses[0])?, pulses[pulses.len() - 1].end - pulses[0].start);
            let power = quantile(pulses.iter().cloned().flatten().map(|row| self.power(row, bins).into()), 0.5);
            (2 * span > self.rows_of(packet).len()).then_some(packet.power * HANN_BINS / power)
        };
        let start = |pulse: &Range<usize>| holder(pulse).map(|packet| packet.start);
        pulses.chunk_by(|a, b| start(a) == start(b)).map(|pulses| depth(pulses).unwrap_or(0.0)).fold(f64::MAX, f64::min)
    }

    /// The rows about `seed` that are free of the `known` packets, if `attempt` ran into one and is not sure of the seed.
    fn between_packets(&self, seed: &Seed, attempt: &Attempt, known: &[Packet]) -> Option<Range<usize>> {
        let unexplained = |row: &usize| -> f32 {
            let cells = seed.bins.clone().map(|bin| row * self.spectrogram.bins + bin);
            cells.map(|cell| (self.spectrogram.powers[cell] - self.explained[cell]).max(0.0)).sum()
        };
        let own = seed.rows.clone().max_by(|a, b| unexplained(a).total_cmp(&unexplained(b)))?;
        let reached = || attempt.pulses.iter().cloned().chain(attempt.found.iter().map(|packet| self.rows_of(packet)));
        let is_met = |rows: &Range<usize>| reached().any(|pulse| pulse.start < rows.end && rows.start < pulse.end);
        let met = known.iter().filter(|packet| packet.symbols.is_some() && is_met(&self.rows_of(packet)));
        // Beside a far stronger packet, even a sure reading may be only a part, or one tone of two.
        let least = met.clone().map(|packet| packet.power).fold(0.0, f64::max) / FAR_WEAKER;
        let is_sure = |packet: &&Packet| packet.score() > SURE && packet.power > least;
        if attempt.found.iter().filter(is_sure).any(|packet| self.rows_of(packet).contains(&own)) {
            return None;
        }
        let met = met.map(|packet| self.rows_of(packet));
        let start = met.clone().map(|rows| rows.end).filter(|&end| end <= own).max().unwrap_or(0);
        let end = met.map(|rows| rows.start).filter(|&start| start > own).min().unwrap_or(self.rows.end);
        Some(start..end).filter(|rows| *rows != self.rows)
    }

    /// The rows that hold any of `packet`.
    fn rows_of(&self, packet: &Packet) -> Range<usize> {
        let row = |time: f64| (time / self.spectrogram.hop() as f64) as usize;
        row(packet.start).saturating_sub(1)..(row(packet.end) + 1).min(self.spectrogram.rows())
    }

    /// The bins that hold the main lobe of `packet`.
    fn bins_of(&self, packet: &Packet) -> Range<usize> {
        let count = self.spectrogram.bins;
        let bin = |side: f64| {
            (((packet.frequency + side * packet.width + 0.5) * count as f64).round() as usize).min(count - 1)
        };
        bin(-1.0).saturating_sub(1)..(bin(1.0) + 2).min(count)
    }

    fn power(&self, row: usize, bins: &Range<usize>) -> f32 {
        self.spectrogram.row(row)[bins.clone()].iter().sum()
    }

    /// The packets in `bins` during `pulses`, unless much the same region has been read. With `is_wanted`, a large
    /// region is read only if an excerpt has such a packet.
    fn read<E>(
        &mut self,
        pulses: &[Range<usize>],
        bins: &Range<usize>,
        is_wanted: Option<&dyn Fn(&Packet) -> bool>,
        read: &mut impl FnMut(&Region) -> Result<Vec<Packet>, E>,
    ) -> Result<Vec<Packet>, E> {
        let (region, hop) = (self.region(pulses, bins), self.spectrogram.hop());
        let (Band { low, high }, times) = (region.band, pulses[0].start * hop..pulses[pulses.len() - 1].end * hop);
        let top = pulses.iter().cloned().flatten().map(|row| self.power(row, bins)).fold(0.0, f32::max);
        let covers = |(old, old_top): &(Region, f32)| {
            let is_alike = (old.band.low - low).abs() + (old.band.high - high).abs() < 0.3 * (high - low);
            let is_free = self.rows.start * hop <= old.samples.start && old.samples.end <= self.last_sample();
            let is_within = old.samples.start <= times.start && times.end <= old.samples.end;
            is_alike && is_free && is_within && f64::from(old_top / top) < FAR_WEAKER
        };
        if self.tried.iter().any(covers) || self.is_slice(pulses, bins) {
            return Ok(Vec::new());
        }
        self.tried.push((region.clone(), top));
        // Speech, a broadcast or noise is known from an excerpt, and would be slow to read in full.
        let longest = pulses.iter().max_by_key(|pulse| pulse.len()).unwrap_or(&pulses[0]);
        let is_unbroken = 2 * longest.len() * hop > times.len();
        let usual = quantile(pulses.iter().map(|pulse| (pulse.len() * hop) as f64), 0.5);
        let reach = (EXCERPT / 2.0 / (high - low)).max(if is_unbroken { 0.0 } else { 8.0 * usual }) as usize;
        if (is_unbroken || is_wanted.is_some()) && times.len() > 6 * reach {
            let is_good = |packet: &Packet| {
                (packet.score() > SURE || packet.end - packet.start > 0.3 * reach as f64)
                    && is_wanted.is_none_or(|is_wanted| is_wanted(packet))
            };
            let mut is_good_at = |row: usize| {
                let middle = (row * hop).clamp(times.start + reach, times.end - reach);
                Ok(read(&Region { samples: middle - reach..middle + reach, ..region })?.iter().any(is_good))
            };
            // The middle may be all preamble.
            let last = longest.end.saturating_sub(reach / hop);
            if !is_good_at(longest.start.midpoint(longest.end))? && !is_good_at(last)? {
                return Ok(Vec::new());
            }
        }
        read_uncut(region, self.spectrogram.samples, read)
    }

    /// The end of the samples that may be looked at.
    fn last_sample(&self) -> usize {
        let spectrogram = self.spectrogram;
        if self.rows.end < spectrogram.rows() { self.rows.end * spectrogram.hop() } else { spectrogram.samples }
    }

    fn band(&self, bins: &Range<usize>) -> Band {
        let edge = |bin: usize| self.spectrogram.frequency(bin as f64 - 0.5);
        Band { low: edge(bins.start), high: edge(bins.end) }
    }

    fn region(&self, pulses: &[Range<usize>], bins: &Range<usize>) -> Region {
        let spectrogram = self.spectrogram;
        let (rows, hop) = (pulses[0].start..pulses[pulses.len() - 1].end, spectrogram.hop());
        let margin = 3 + rows.len() / 8;
        let samples = rows.start.saturating_sub(margin).max(self.rows.start) * hop
            ..((rows.end + margin + 1) * hop).min(self.last_sample());
        let core = self.band(bins);
        let least = self.hints.period.map_or(0.0, |period| 1.5 / period).max(3.0 / spectrogram.bins as f64);
        let reach = (0.75 * core.width()).max(least);
        let mut band = Band { low: core.middle() - reach, high: core.middle() + reach };
        if self.hints.is_real {
            // Levels that are keyed with no carrier have both halves of their spectrum about 0.
            let is_bare = core.low <= 0.0;
            band = Band { low: if is_bare { -band.high } else { band.low.max(0.0) }, high: band.high };
            band = Band { low: band.low.max(-0.5), high: band.high.min(0.5) };
        }
        let given = self.hints.band.filter(|given| !(self.hints.is_real && given.low <= 0.0));
        let band = match given {
            Some(given) => band.overlap(given).unwrap_or(given),
            None if band.width() > 0.8 => Band { low: -0.5, high: 0.5 },
            None => band,
        };
        let floor = quantile(self.floor[bins.clone()].iter().map(|&floor| floor.into()), 0.3);
        Region { samples, band, noise: floor * spectrogram.bins as f64 / HANN_BINS }
    }
}
