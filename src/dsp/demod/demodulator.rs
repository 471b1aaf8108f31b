//! From a channel's samples to sound at 48 kHz, in each mode.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};

use super::agc::Agc;
use super::broadcast::BroadcastDecoder;
use super::ctcss::Ctcss;
use super::resample::{Decimator, Interpolator, Smoother};
use super::{CW_PITCH, Mode, ReceiverSettings, ReceiverStatus, SOUND_RATE};
use crate::dsp::axis::Band;
use crate::dsp::fourier::rotations;

/// Full modulation of a broadcast, in hertz.
const WFM_DEVIATION: f64 = 75e3;
/// What that, and an AGC's peak in SSB or CW, come out as. It leaves room for overmodulation and for mixing.
const LOUDNESS: f32 = 0.5;
/// An AGC's peak in AM, of which the carrier takes half or more.
const AM_LOUDNESS: f32 = 0.9;
/// The time constant with which AM's carrier is taken out, in seconds.
const CARRIER_TIME: f64 = 0.005;

/// How a receiver's samples were cut out of the source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cutout {
    pub rate: f64,
    /// The band in which they are flat, in hertz from the receiver's frequency. Its middle is at 0 Hz in them.
    pub band: Band,
}

impl Cutout {
    /// The first frame of sound at or after a sample.
    pub fn frame_at(self, sample: i64) -> i64 {
        (sample as f64 * SOUND_RATE / self.rate).ceil() as i64
    }
}

pub struct Demodulator {
    cutout: Cutout,
    chain: Chain,
    /// For left and right, for I and Q, or only the first.
    interpolators: [Interpolator; 2],
    deemphasis: Option<Smoother>,
    next_sample: i64,
    next_frame: i64,
}

enum Chain {
    Wfm(Box<BroadcastDecoder>),
    Nfm {
        filter: Decimator,
        ctcss: Ctcss,
        /// The deviation that comes out as 1, in hertz.
        full_scale: f32,
    },
    Am(Passband, Smoother),
    /// With the pitch at which the passband's middle is heard, in cycles a frame.
    Sideband(Passband, f64),
}

/// The sharp filter and the AGC of the modes that are not FM.
struct Passband {
    /// Brings the passband's middle to 0 Hz, in cycles a sample.
    shift: f64,
    filters: [Decimator; 2],
    /// With the peak that it gives.
    agc: Option<(Agc, f32)>,
}

impl Demodulator {
    /// It will be fed from sample `origin` on, and gives frames from `cutout.frame_at(origin)` on. `power` is the signal's.
    pub fn new(settings: &ReceiverSettings, cutout: Cutout, origin: i64, power: f32) -> Self {
        let (ReceiverSettings { mode, passband, .. }, rate) = (*settings, cutout.rate);
        let chain = match mode {
            Mode::Wfm => Chain::Wfm(Box::new(BroadcastDecoder::new(rate, settings.deemphasis))),
            Mode::Nfm => {
                // FM's noise rises with pitch, so the sound is no wider than the channel was meant for.
                // De-emphasis means speech, which can do with less than data can.
                let share = if settings.deemphasis.is_some() { 5.0 / 6.0 } else { 1.0 };
                let pass = share * (0.24 * passband.width()).clamp(3e3, 15e3).min(0.375 * rate) / rate;
                let stop = 1.2 * pass;
                let filter = Decimator::after_discriminator(pass, stop, Decimator::step_for(stop));
                let full_scale = passband.width().max(Mode::Nfm.usual_width()) as f32 / 2.0;
                Chain::Nfm { ctcss: Ctcss::new(rate / filter.step as f64), filter, full_scale }
            }
            Mode::Am => Chain::Am(Passband::new(settings, cutout, power), Smoother::new(CARRIER_TIME * SOUND_RATE)),
            Mode::Usb | Mode::Lsb | Mode::Cw => {
                let pitch = passband.middle() + if mode == Mode::Cw { CW_PITCH } else { 0.0 };
                Chain::Sideband(Passband::new(settings, cutout, power), pitch / SOUND_RATE)
            }
        };
        let (step, delay) = match &chain {
            Chain::Wfm(decoder) => (rate / decoder.output_rate(), decoder.delay()),
            Chain::Nfm { filter, .. } => (filter.step as f64, 0),
            Chain::Am(passband, _) | Chain::Sideband(passband, _) => (passband.filters[0].step as f64, 0),
        };
        let next_frame = cutout.frame_at(origin);
        // A discriminator's sample tells of the time since the one before.
        let lag = if mode.is_fm() { 0.5 } else { 0.0 };
        let first = ((next_frame as f64 * rate / SOUND_RATE - origin as f64 + lag) / step).max(0.0) + delay as f64;
        let interpolator = Interpolator::new(first, rate / step / SOUND_RATE);
        let deemphasis = settings.deemphasis.filter(|_| mode != Mode::Wfm);
        Self {
            cutout,
            chain,
            interpolators: [interpolator.clone(), interpolator],
            deemphasis: deemphasis.map(|seconds| Smoother::new(seconds * SOUND_RATE)),
            next_sample: origin,
            next_frame,
        }
    }

    pub fn next_sample(&self) -> i64 {
        self.next_sample
    }

    pub fn next_frame(&self) -> i64 {
        self.next_frame
    }

    /// Goes on as it is with a broadcast whose passband has changed, which keeps its stereo and its RDS.
    pub fn set_cutout(&mut self, cutout: Cutout) {
        self.cutout = cutout;
    }

    pub fn feed(&mut self, samples: &[Complex32], frames: &mut Vec<[f32; 2]>) {
        let ([first, second], old_length) = (&mut self.interpolators, frames.len());
        let (rate, offset) = (self.cutout.rate as f32, self.cutout.band.middle() as f32);
        let deviations = samples.iter().map(|sample| sample.re * rate + offset);
        let mut mono = match &mut self.chain {
            Chain::Wfm(decoder) => {
                let mut sound = Vec::new();
                decoder.feed(&deviations.map(|hertz| hertz / WFM_DEVIATION as f32).collect::<Vec<_>>(), &mut sound);
                let side = |side: usize| sound.iter().map(move |frame| frame[side] * LOUDNESS);
                frames.extend(first.feed(side(0)).into_iter().zip(second.feed(side(1))).map(<[f32; 2]>::from));
                Vec::new()
            }
            Chain::Nfm { filter, ctcss, full_scale } => {
                let sound = filter.feed(deviations);
                ctcss.feed(&sound);
                first.feed(sound.iter().map(|hertz| hertz / *full_scale))
            }
            Chain::Am(passband, carrier) => {
                let signal = passband.feed(samples, self.next_sample);
                let mut sound = first.feed(signal.iter().map(|sample| sample.norm_sqr().sqrt()));
                sound.iter_mut().for_each(|envelope| *envelope -= carrier.follow(*envelope));
                sound
            }
            Chain::Sideband(passband, pitch) => {
                let signal = passband.feed(samples, self.next_sample);
                let (re, im) = (first.feed(signal.iter().map(|z| z.re)), second.feed(signal.iter().map(|z| z.im)));
                let parts = re.into_iter().zip(im).zip(oscillator(*pitch, self.next_frame));
                parts.map(|((re, im), turn)| re * turn.re - im * turn.im).collect()
            }
        };
        if let Some(deemphasis) = &mut self.deemphasis {
            mono.iter_mut().for_each(|sample| *sample = deemphasis.follow(*sample));
        }
        frames.extend(mono.into_iter().map(|sample| [sample; 2]));
        self.next_sample += samples.len() as i64;
        self.next_frame += (frames.len() - old_length) as i64;
    }

    /// What it knows besides the sound.
    pub fn status(&self) -> ReceiverStatus {
        match &self.chain {
            Chain::Wfm(decoder) => {
                let status = decoder.status();
                ReceiverStatus {
                    is_stereo: status.is_stereo,
                    station: status.name,
                    text: status.text,
                    ..Default::default()
                }
            }
            Chain::Nfm { ctcss, .. } => ReceiverStatus { ctcss: ctcss.tone(), ..Default::default() },
            _ => ReceiverStatus::default(),
        }
    }
}

impl Passband {
    fn new(settings: &ReceiverSettings, Cutout { rate, band }: Cutout, power: f32) -> Self {
        let (passband, is_am) = (settings.passband, settings.mode == Mode::Am);
        let half = passband.width() / 2.0;
        // A sideband that starts at 100 Hz has stopped by 100 Hz on the other side.
        let slope = if is_am { (half / 4.0).max(200.0) } else { half.clamp(50.0, 200.0) };
        // An envelope reaches as far as the carrier is from an edge, and a low rate would slow the AGC.
        let highest = if is_am { passband.high.max(-passband.low) } else { half.max(1500.0) } + slope;
        let filter = Decimator::new(half / rate, (half + slope) / rate, Decimator::step_for(highest / rate));
        let agc = Agc::new(rate / filter.step as f64, power.sqrt());
        Self {
            shift: (band.middle() - passband.middle()) / rate,
            filters: [filter.clone(), filter],
            agc: settings.agc.then_some((agc, if is_am { AM_LOUDNESS } else { LOUDNESS })),
        }
    }

    /// `first` is the number of the first sample.
    fn feed(&mut self, samples: &[Complex32], first: i64) -> Vec<Complex32> {
        let mixed: Vec<_> =
            samples.iter().zip(oscillator(self.shift, first)).map(|(sample, turn)| sample * turn).collect();
        let re = self.filters[0].feed(mixed.iter().map(|z| z.re));
        let im = self.filters[1].feed(mixed.iter().map(|z| z.im));
        let filtered = re.into_iter().zip(im).map(|(re, im)| Complex32::new(re, im));
        match &mut self.agc {
            Some((agc, peak)) => filtered.filter_map(|sample| Some(agc.follow(sample)? * *peak)).collect(),
            None => filtered.collect(),
        }
    }
}

/// A tone of `frequency` cycles a sample, from sample `first` on. Its phase depends only on a sample's number, so a
/// demodulator that takes over from another goes on in step.
fn oscillator(frequency: f64, first: i64) -> impl Iterator<Item = Complex32> {
    let start = Complex64::cis(TAU * (frequency * first as f64).fract());
    rotations(start, frequency).map(|turn| Complex32::new(turn.re as f32, turn.im as f32))
}
