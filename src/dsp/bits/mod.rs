//! Finds packets in a signal and reads their bits, with nothing known beforehand.
//!
//! `search` finds regions of time and frequency in a `spectrogram`, and has each cut out as `baseband`. `region` tries
//! `ook`, `fsk` and `psk` on it. Each of those filters at many scales, finds the `edges` of what it gets, fits a `grid`
//! to them, follows the `clock`, and scores the `eye`. `choice` keeps the best reading of each transmission
//! that passes the `checks`, and `proof` says whether it is data.
//!
//! Times are in samples, where sample `n` is taken at time `n`. Frequencies are in cycles a sample.

mod analogue;
mod baseband;
mod checks;
mod choice;
mod chords;
mod clock;
mod clues;
mod codes;
mod drift;
mod edges;
mod emphasis;
mod eye;
mod fading;
mod fsk;
mod grid;
mod joiner;
mod jumps;
mod lengths;
mod lookalikes;
mod ook;
mod proof;
mod psk;
mod purity;
mod region;
mod search;
mod settling;
mod spectrogram;
mod stretches;
mod timing;
mod wave;

use std::convert::Infallible;

use num_complex::Complex32;

pub use self::baseband::Baseband;
pub use self::codes::{Manchester, binary, differential, hexadecimal, manchester, manchester_offset, pulse_widths};
pub use self::joiner::Joiner;
pub use self::search::{Region, search};
pub use self::spectrogram::Spectrogram;
pub use self::wave::{Grid, Trace, Wave};
use super::axis::Band;

/// A pause of this many symbols ends a packet.
pub const PAUSE: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Modulation {
    Ook,
    Fsk,
    Bpsk,
    Qpsk,
}

impl Modulation {
    pub const ALL: [Self; 4] = [Self::Ook, Self::Fsk, Self::Bpsk, Self::Qpsk];

    /// As the command spells it.
    pub fn name(self) -> &'static str {
        ["ook", "fsk", "bpsk", "qpsk"][self as usize]
    }

    pub fn bits_per_symbol(self) -> usize {
        if self == Self::Qpsk { 2 } else { 1 }
    }

    fn is_psk(self) -> bool {
        matches!(self, Self::Bpsk | Self::Qpsk)
    }

    /// The bits of soft symbols: 1 where I is over `threshold`, and for QPSK then the same for Q.
    pub fn decide(self, soft: &[Complex32], threshold: f32) -> Vec<bool> {
        let parts = soft.iter().flat_map(|symbol| [symbol.re, symbol.im].into_iter().take(self.bits_per_symbol()));
        parts.map(|part| part > threshold).collect()
    }
}

/// What the user knows. The rest is found.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hints {
    pub modulation: Option<Modulation>,
    /// The samples in a symbol. The clock is still tracked, within a few percent of this.
    pub period: Option<f64>,
    /// Where to look, in cycles a sample.
    pub band: Option<Band>,
    /// The samples have no imaginary part, so only positive frequencies count.
    pub is_real: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Packet {
    /// From the start of its first symbol to the end of its last.
    pub start: f64,
    pub end: f64,
    /// The carrier, or the middle between FSK's tones.
    pub frequency: f64,
    /// The width of the band that holds most of its power.
    pub width: f64,
    /// The mean power while the carrier is on.
    pub power: f64,
    /// `None` for a burst that could not be read.
    pub symbols: Option<Symbols>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Symbols {
    pub modulation: Modulation,
    /// The mean number of samples in a symbol.
    pub period: f64,
    /// The middle of each symbol, by the tracked clock.
    pub instants: Vec<f64>,
    /// The constellation: `trace` at each instant.
    pub soft: Vec<Complex32>,
    /// The signal that was sliced, for an eye diagram. Its threshold is 0, and its levels are -1 and 1.
    pub trace: Trace,
    /// One for each symbol, or two for QPSK. Carrier on, or the higher frequency, is 1. PSK starts with 1.
    pub bits: Vec<bool>,
    /// The evidence for this reading. It grows with the number of transitions and the opening of the eye.
    pub score: f64,
}

impl Symbols {
    /// The even grid that has the same first and last instants.
    pub fn grid(&self) -> Grid {
        Grid { first: self.instants[0], period: self.period, count: self.instants.len() }
    }

    /// The middle of each run of ones, for symbols of one bit.
    fn high_middles(&self) -> Vec<f64> {
        let each: Vec<_> = self.bits.iter().zip(&self.instants).collect();
        let highs = each.chunk_by(|a, b| a.0 == b.0).filter(|run| *run[0].0);
        highs.map(|run| run[0].1.midpoint(*run[run.len() - 1].1)).collect()
    }
}

impl Packet {
    /// Converts it to the times and frequencies of a signal in which this one's sample 0 is at `first`, its samples are
    /// `step` apart, and its 0 Hz is at `center`.
    pub fn placed(mut self, first: f64, step: f64, center: f64) -> Self {
        let time = |time: f64| first + time * step;
        (self.start, self.end) = (time(self.start), time(self.end));
        (self.frequency, self.width) = (center + self.frequency / step, self.width / step);
        if let Some(Symbols { period, instants, trace, .. }) = &mut self.symbols {
            (*period, trace.first, trace.step) = (*period * step, time(trace.first), trace.step * step);
            instants.iter_mut().for_each(|instant| *instant = time(*instant));
        }
        self
    }

    pub fn modulation(&self) -> Option<Modulation> {
        self.symbols.as_ref().map(|symbols| symbols.modulation)
    }

    fn score(&self) -> f64 {
        self.symbols.as_ref().map_or(0.0, |symbols| symbols.score)
    }
}

/// The packets in `samples`, in the order of their starts. Time and memory grow with the length, so give it at most a
/// few million samples, and call it off the window's thread.
pub fn find_packets(samples: &[Complex32], hints: &Hints) -> Vec<Packet> {
    let cut = |region: &Region| Ok::<_, Infallible>(Baseband::cut(samples, region));
    let Ok(packets) = search(&Spectrogram::of(samples), hints, cut);
    packets
}

/// The signal to slice by hand where no packet was found, for a carrier at `frequency` and symbols of about `period`
/// samples. It is scaled as `Symbols::trace` is.
pub fn trace_for(samples: &[Complex32], modulation: Modulation, frequency: f64, period: f64) -> Trace {
    let samples: Vec<_> = samples.iter().copied().map(super::fourier::widen).collect();
    let sums = wave::Sums::mixed(&samples, frequency);
    match modulation {
        Modulation::Ook => edges::centred(ook::envelope(&sums, period / 2.0)).to_trace(),
        Modulation::Fsk => edges::centred(fsk::discriminate(&sums, period / 4.0)).to_trace(),
        Modulation::Bpsk | Modulation::Qpsk => psk::corrected_trace(&sums, modulation, period),
    }
}
