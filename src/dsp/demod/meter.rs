//! A channel's level, and how clearly it holds a signal.
//!
//! No reading needs a quiet moment before it, nor depends on the scale of the samples. So a signal is found even if it
//! has always been there, and a change of gain means nothing.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::demodulator::Cutout;
use super::side_floors::SideFloors;
use super::{Mode, ReceiverSettings};
use crate::dsp::axis::Band;
use crate::dsp::window::Window;

/// The shortest time between two readings, in seconds.
const TICK: f64 = 0.008;
/// The independent samples from which FM's envelope is judged.
const ENVELOPE_SAMPLES: f64 = 100.0;
/// The mean squared power over the squared mean power is 2 for noise, and 1 for FM. These are FM that is 6 dB and
/// 2.4 dB over the noise.
const CLEAR_KURTOSIS: f32 = 1.36;
const FAINT_KURTOSIS: f32 = 1.6;
/// Beyond this it is a click.
const CLICK_KURTOSIS: f32 = 5.0;
/// The frequency of noise strays from a channel's middle by 0.22 of its width, as an RMS weighted by power. That of two
/// calls, or of a call on a spur, stays within this share even when they beat.
const CALLS_SPREAD: f64 = 0.14;
/// A passband's power over that of its noise alone, for a signal that is 6 dB and 2 dB over the noise.
const CLEAR_RATIO: f32 = 5.0;
const FAINT_RATIO: f32 = 2.6;
/// A quarter of the bins of noise lie under this share of its mean.
const LOWER_QUARTILE: f32 = 0.2877;
/// A sixteenth lie under this share, which is divided by 3 as so few bins swing widely.
const LOWEST_SIXTEENTH: f32 = 0.0645 / 3.0;
/// The noise bandwidth of the Blackman-Harris window, in bins.
const WINDOW_BINS: f32 = 2.0;
const LANES: usize = 8;

thread_local! {
    static PLANNER: RefCell<FftPlanner<f32>> = RefCell::new(FftPlanner::new());
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Absent,
    /// Enough to keep a squelch open.
    Faint,
    /// Enough to open it if that lasts: FM that is weak, or shares its channel with another signal.
    Mixed,
    /// Enough to open it.
    Clear,
}

impl Presence {
    pub fn of(is_faint: bool, is_clear: bool) -> Self {
        match (is_faint, is_clear) {
            (_, true) => Self::Clear,
            (true, _) => Self::Faint,
            _ => Self::Absent,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TickReading {
    /// In the passband, where 1 is 0 dBFS.
    pub power: f32,
    pub presence: Presence,
    /// Where the carrier lies: 0 at the receiver's frequency, and -1 and 1 at the passband's edges.
    pub lean: f32,
}

pub struct ChannelMeter {
    /// The samples between two readings.
    pub tick: usize,
    /// How many ticks a reading looks at.
    pub ticks: usize,
    cutout: Cutout,
    passband: Band,
    /// FM needs none.
    spectrum: Option<ChannelSpectrum>,
}

struct ChannelSpectrum {
    fft: Arc<dyn Fft<f32>>,
    /// It is scaled so that the bins add up to the power.
    window: Vec<f32>,
    /// Bins are numbered from 0 Hz, and may be negative.
    flat_bins: Range<isize>,
    passband_bins: Range<isize>,
    has_carrier: bool,
    /// Sidebands that lie side by side leave only narrow strips of noise between them.
    may_be_crowded: bool,
    /// AM needs none, as noise has no carrier.
    sides: Option<SideFloors>,
}

impl ChannelMeter {
    pub fn new(settings: &ReceiverSettings, cutout: Cutout) -> Self {
        let (mode, passband) = (settings.mode, settings.passband);
        let (ticks, cycles) = match mode {
            Mode::Wfm | Mode::Nfm => (1, ENVELOPE_SAMPLES),
            Mode::Am => (2, 8.0),
            Mode::Usb | Mode::Lsb | Mode::Cw => (4, 1.5),
        };
        let tick = (TICK.max(cycles / passband.width()) * cutout.rate).ceil() as usize;
        let tick = tick.next_multiple_of(if mode.is_fm() { LANES } else { 2 * LANES });
        let spectrum = (!mode.is_fm()).then(|| {
            let (length, window) = (ticks * tick, Window::BlackmanHarris.values(ticks * tick));
            let scale = (length as f64 * window.iter().map(|weight| weight * weight).sum::<f64>()).sqrt();
            let bin = |hertz: f64| ((hertz - cutout.band.middle()) / cutout.rate * length as f64).round() as isize;
            let bins = |band: Band| bin(band.low.max(cutout.band.low))..bin(band.high.min(cutout.band.high)) + 1;
            ChannelSpectrum {
                fft: PLANNER.with_borrow_mut(|planner| planner.plan_fft_forward(length)),
                window: window.iter().map(|weight| (weight / scale) as f32).collect(),
                flat_bins: bins(cutout.band),
                passband_bins: bins(passband),
                has_carrier: mode == Mode::Am,
                may_be_crowded: matches!(mode, Mode::Usb | Mode::Lsb),
                sides: (mode != Mode::Am).then(SideFloors::default),
            }
        });
        Self { tick, ticks, cutout, passband, spectrum }
    }

    /// The samples that a reading looks at.
    pub fn length(&self) -> usize {
        self.ticks * self.tick
    }

    pub fn read(&mut self, samples: &[Complex32]) -> TickReading {
        let spread = (CALLS_SPREAD * self.cutout.band.width() / self.cutout.rate) as f32;
        let (power, presence, carrier) =
            self.spectrum.as_mut().map_or_else(|| read_fm(samples, spread), |own| own.read(samples));
        let hertz = carrier.map_or(0.0, |carrier| f64::from(carrier) * self.cutout.rate + self.cutout.band.middle());
        let lean = hertz / if hertz < 0.0 { -self.passband.low } else { self.passband.high };
        TickReading { power, presence, lean: if carrier.is_some() { lean as f32 } else { 0.0 } }
    }
}

/// FM's envelope is steady, and that of noise, clicks or a neighbour's splatter is not. Also gives the mean frequency,
/// in cycles a sample, which `spread` is in too.
fn read_fm(samples: &[Complex32], spread: f32) -> (f32, Presence, Option<f32>) {
    let mut sums = [[0.0; LANES]; 4];
    for group in samples.as_chunks::<LANES>().0 {
        for (lane, &Complex32 { re: frequency, im: power }) in group.iter().enumerate() {
            sums[0][lane] += power;
            sums[1][lane] += power * power;
            sums[2][lane] += power * frequency;
            sums[3][lane] += power * frequency * frequency;
        }
    }
    let [power, square, moment, second_moment] = sums.map(|lanes| lanes.iter().sum::<f32>() / samples.len() as f32);
    let is_under = |kurtosis: f32| square < kurtosis * power * power;
    let presence = match Presence::of(is_under(FAINT_KURTOSIS), is_under(CLEAR_KURTOSIS)) {
        Presence::Faint => Presence::Mixed,
        Presence::Absent if is_under(CLICK_KURTOSIS) && second_moment < spread * spread * power => Presence::Faint,
        other => other,
    };
    (power, presence, (power > 0.0).then(|| moment / power))
}

impl ChannelSpectrum {
    /// Takes the noise from the weakest bins of the channel, which is wider than a sideband. Also gives the frequency of
    /// AM's carrier, in cycles a sample.
    fn read(&mut self, samples: &[Complex32]) -> (f32, Presence, Option<f32>) {
        let mut spectrum: Vec<_> = samples.iter().zip(&self.window).map(|(sample, weight)| sample * weight).collect();
        self.fft.process(&mut spectrum);
        let length = spectrum.len() as isize;
        let at = |bin: isize| spectrum[if bin < 0 { bin + length } else { bin } as usize].norm_sqr();
        let mut flat: Vec<_> = self.flat_bins.clone().map(at).collect();
        let [low, high] = [self.passband_bins.start, self.passband_bins.end]
            .map(|bin| (bin - self.flat_bins.start).clamp(0, flat.len() as isize) as usize);
        let beside = self.sides.as_mut().and_then(|sides| sides.higher_floor([&flat[..low], &flat[high..]]));
        let quarter = flat.len() / 4;
        let bins = self.passband_bins.len() as f32;
        let (lower, &mut quartile, _) = flat.select_nth_unstable_by(quarter, f32::total_cmp);
        let mut noise = quartile / LOWER_QUARTILE * bins;
        if self.may_be_crowded && quarter > 0 {
            noise = noise.min(*lower.select_nth_unstable_by(quarter / 4, f32::total_cmp).1 / LOWEST_SIXTEENTH * bins);
        }
        noise = noise.max(beside.unwrap_or(0.0) * bins);
        let power: f32 = self.passband_bins.clone().map(at).sum();

        // The noise of a few bins swings widely, so a narrow passband needs a higher ratio.
        let swing = WINDOW_BINS / bins;
        let is_over = |ratio: f32, margin: f32| power > noise * ratio.max(1.0 + margin * swing);
        let presence = Presence::of(is_over(FAINT_RATIO, 20.0), is_over(CLEAR_RATIO, 30.0));
        if !self.has_carrier || presence == Presence::Absent {
            return (power, presence, None);
        }
        let peak = self.passband_bins.clone().max_by(|&a, &b| at(a).total_cmp(&at(b))).unwrap_or(0);
        // A carrier has two thirds of AM's power or more. A neighbour's sideband has none.
        let is_carrier = (peak - 2..=peak + 2).map(at).sum::<f32>() > 0.35 * power;
        (power, if is_carrier { presence } else { Presence::Absent }, Some(peak as f32 / length as f32))
    }
}
