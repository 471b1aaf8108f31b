//! Any number of receivers on one stream.

use std::collections::HashMap;
use std::panic::resume_unwind;
use std::thread;

use super::{Channel, ChannelBank, ChannelSamples, Detector};
use crate::dsp::axis::Band;
pub use crate::dsp::demod::MOST_RECEIVERS;
use crate::dsp::demod::{Heard, Mode, Receiver, ReceiverSettings, ReceiverStatus, SOUND_RATE, Surroundings};
use crate::fft::Compute;
use crate::gpu::Result;
use crate::stream::{Consumer, DeviceBlock, Discontinuity, Needs, Signal};

/// AM, SSB and CW are cut from a channel at least this wide, in hertz. A narrower one's frames would delay the sound,
/// and would leave no noise beside the signal for the squelch to go by.
const NARROWEST_CHANNEL: f64 = 8e3;
/// The channels of SSB and CW are centred on multiples of this many hertz.
const CHANNEL_GRID: f64 = 2e3;
/// Fewer open squelches than this are not worth a thread.
const OPEN_FOR_A_THREAD: usize = 32;

/// In seconds: how long the sound of a live source waits for a squelch to decide.
const LIVE_WAIT: f64 = 0.016;

/// The device cuts out each receiver's channel. The host meters them all, and demodulates those whose squelch is open.
pub struct Receivers {
    bank: ChannelBank,
    receivers: Vec<Receiver>,
    /// Each receiver's channel, and the receivers just below and above it.
    places: Vec<(Channel, [Option<usize>; 2])>,
    /// The number of the source's next sample.
    position: i64,
    heard_until: i64,
    /// In seconds: the most by which an undecided squelch holds `heard_until` back.
    longest_wait: f64,
    /// What was heard outside `drain`, and waits for it.
    waiting: Vec<Heard>,
    cores: usize,
}

impl Receivers {
    /// `origin` is the number of the first sample. Each passband must be one that its mode allows.
    pub fn new(
        compute: &Compute,
        signal: Signal,
        settings: &[ReceiverSettings],
        block_samples: usize,
        origin: i64,
    ) -> Result<Self> {
        let bank = ChannelBank::new(compute, signal, &[], block_samples, origin)?;
        let (receivers, places, waiting) = Default::default();
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let mut new = Self {
            bank,
            receivers,
            places,
            position: origin,
            heard_until: 0,
            longest_wait: f64::INFINITY,
            waiting,
            cores,
        };
        new.heard_until = new.frame();
        new.set(settings)?;
        Ok(new)
    }

    /// For a speaker that plays a live source, where delay matters more than a signal's first few milliseconds.
    /// Those are still given, though after `heard_until` has passed them.
    pub fn favour_low_delay(&mut self) {
        self.longest_wait = LIVE_WAIT;
    }

    /// Replaces the list. A receiver whose settings are still in it goes on unbroken, at any place. So does one that
    /// has changed in its place, but for its mode. Call `drain` first, as places may change.
    pub fn set(&mut self, settings: &[ReceiverSettings]) -> Result<()> {
        let mut old: Vec<_> = self.receivers.drain(..).map(Some).collect();
        let mut by_frequency = HashMap::<_, Vec<_>>::new();
        for (place, receiver) in old.iter().flatten().enumerate() {
            by_frequency.entry(receiver.settings().frequency.to_bits()).or_default().push(place);
        }
        let take_same = |new: &ReceiverSettings| {
            let mut places = by_frequency.get(&new.frequency.to_bits())?.iter();
            places.find_map(|&place| old[place].take_if(|receiver| receiver.settings() == new))
        };
        let same: Vec<_> = settings.iter().map(take_same).collect();
        let span = self.span();
        for (place, (same, &new)) in same.into_iter().zip(settings).enumerate() {
            let receiver = same.or_else(|| {
                let mut receiver = old.get_mut(place)?.take_if(|receiver| receiver.can_become(&new))?;
                receiver.change(new, channel_for(&new, span).band);
                Some(receiver)
            });
            self.receivers.push(receiver.unwrap_or_else(|| Receiver::new(new)));
        }
        old.iter_mut().flatten().for_each(|gone| gone.end_transmission(&mut |heard| self.waiting.push(heard)));
        self.tune()
    }

    /// Gives what has been heard since the last call. Call it after each block, and after the stream is finished.
    pub fn drain(&mut self, mut hear: impl FnMut(Heard)) -> Result<()> {
        self.waiting.drain(..).for_each(&mut hear);
        self.listen(&mut hear);
        Ok(())
    }

    /// The frame before which every receiver has given its sound. Only the start of a signal that was at first too
    /// faint to open its squelch comes later, by at most `LOOK_BACK`. It starts anew after a seek or a new rate.
    pub fn heard_until(&self) -> i64 {
        self.heard_until
    }

    pub fn status(&self, receiver: usize) -> ReceiverStatus {
        self.receivers.get(receiver).map(Receiver::status).unwrap_or_default()
    }

    fn span(&self) -> Band {
        self.bank.signal().bins(2).span()
    }

    /// The frame of sound that the source has reached.
    fn frame(&self) -> i64 {
        (self.position as f64 * SOUND_RATE / self.bank.signal().rate).round() as i64
    }

    fn tune(&mut self) -> Result<()> {
        let (span, band) = (self.span(), |place: usize| self.receivers[place].settings().band());
        self.places = self.receivers.iter().map(|one| (channel_for(one.settings(), span), [None; 2])).collect();
        let mut rising: Vec<_> = (0..self.receivers.len()).collect();
        rising.sort_by(|&a, &b| band(a).middle().total_cmp(&band(b).middle()));
        for pair in rising.windows(2) {
            let (lower, upper) = (band(pair[0]), band(pair[1]));
            if upper.low - lower.high <= lower.width().max(upper.width()) && upper.middle() > lower.middle() {
                (self.places[pair[0]].1[1], self.places[pair[1]].1[0]) = (Some(pair[1]), Some(pair[0]));
            }
        }
        for (place, receiver) in self.receivers.iter_mut().enumerate() {
            if !span.contains(self.places[place].0.band.middle()) {
                receiver.end_stretch(place, &mut |heard| self.waiting.push(heard));
            }
        }
        self.bank.set_channels(&self.places.iter().map(|&(channel, _)| channel).collect::<Vec<_>>())
    }

    fn listen(&mut self, hear: &mut impl FnMut(Heard)) {
        let mut has_samples = false;
        self.bank.drain(|ChannelSamples { channel, rate, first, samples }| {
            let receiver = &mut self.receivers[channel];
            if !receiver.is_continued_by(rate, first) {
                receiver.end_stretch(channel, hear);
            }
            receiver.take(self.places[channel].0.band, rate, first, samples);
            has_samples = true;
        });
        if has_samples {
            self.play(hear);
        }

        let (span, now) = (self.span(), self.frame());
        let mut heard_until = now;
        for (receiver, (channel, _)) in self.receivers.iter_mut().zip(&self.places) {
            if span.contains(channel.band.middle()) {
                heard_until = heard_until.min(receiver.heard_until(self.longest_wait).unwrap_or(self.heard_until));
            } else {
                receiver.wait_until(now, hear);
            }
        }
        self.heard_until = self.heard_until.max(heard_until);
    }

    /// Lets each receiver judge its new samples against the others', and demodulate them.
    fn play(&mut self, hear: &mut impl FnMut(Heard)) {
        let strongest = self.receivers.iter().map(Receiver::strongest).fold(0.0, f32::max);
        let judge = |(receiver, (_, neighbours)): (&Receiver, &(Channel, [Option<usize>; 2]))| {
            let neighbours = neighbours.map(|place| Some(&self.receivers[place?]));
            receiver.judge(Surroundings { neighbours, strongest })
        };
        let presences: Vec<_> = self.receivers.iter().zip(&self.places).map(judge).collect();
        let open = self.receivers.iter().filter(|receiver| receiver.is_open()).count();
        let threads = (open / OPEN_FOR_A_THREAD).clamp(1, self.cores);
        // Dealt in turn, as busy channels lie together.
        let mut shares: Vec<_> = (0..threads).map(|_| Vec::new()).collect();
        for (place, (receiver, presences)) in self.receivers.iter_mut().zip(presences).enumerate() {
            shares[place % threads].push((place, receiver, presences));
        }
        let play = |share: Vec<(usize, &mut Receiver, Vec<_>)>| {
            let mut all = Vec::new();
            for (place, receiver, presences) in share {
                receiver.play(&presences, place, &mut |heard| all.push(heard));
            }
            all
        };
        thread::scope(|scope| {
            let others: Vec<_> = shares.drain(1..).map(|share| scope.spawn(move || play(share))).collect();
            let joined = others.into_iter().flat_map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)));
            shares.into_iter().flat_map(play).chain(joined).for_each(&mut *hear);
        });
    }

    /// Hears out the samples that have come. If that `is_final`, the transmissions end too.
    fn end_stretch(&mut self, is_final: bool) {
        let mut waiting = std::mem::take(&mut self.waiting);
        let hear = &mut |heard| waiting.push(heard);
        self.listen(hear);
        for (place, receiver) in self.receivers.iter_mut().enumerate() {
            receiver.end_stretch(place, hear);
            if is_final {
                receiver.end_transmission(hear);
                *receiver = Receiver::new(*receiver.settings());
            }
        }
        self.waiting = waiting;
    }
}

/// The channel from which a receiver is fed. It lies within the signal, or beyond it if the receiver can have none.
fn channel_for(settings: &ReceiverSettings, span: Band) -> Channel {
    let (passband, is_fm) = (settings.band(), settings.mode.is_fm());
    let about = |middle: f64| {
        let half = (passband.high - middle).max(middle - passband.low).max(NARROWEST_CHANNEL / 2.0);
        Band { low: middle - half, high: middle + half }
    };
    let band = match settings.mode {
        Mode::Wfm | Mode::Nfm => passband,
        // The envelope of a lopsided passband needs the rate of its longer side.
        Mode::Am => about(settings.frequency),
        // A channel that moves jumps in phase, which these modes would make heard. So fine tuning leaves it be.
        Mode::Usb | Mode::Lsb | Mode::Cw => about((settings.frequency / CHANNEL_GRID).round() * CHANNEL_GRID),
    };
    let band = if span.contains(passband.middle()) && span.width() >= *settings.mode.widths().start() {
        let inwards = if is_fm { 0.0 } else { (span.low - band.low).max(0.0) + (span.high - band.high).min(0.0) };
        Band { low: (band.low + inwards.min(0.0)).max(span.low), high: (band.high + inwards.max(0.0)).min(span.high) }
    } else {
        Band { low: span.high, high: span.high + passband.width() }
    };
    Channel { band, detector: if is_fm { Detector::Frequency } else { Detector::Baseband } }
}

impl Consumer for Receivers {
    fn needs(&self) -> Needs {
        self.bank.needs()
    }

    fn process(&mut self, block: &DeviceBlock<'_>) -> Result<()> {
        self.position = block.buffer_origin + block.samples.end as i64;
        self.bank.process(block)
    }

    fn resume_at(&mut self, end: &DeviceBlock<'_>, origin: u64, discontinuity: Discontinuity) -> Result<()> {
        self.bank.finish(end)?;
        // A recording's gap skips no sample numbers, and may have lasted for hours.
        let is_untimed = origin as i64 == self.position && discontinuity == Discontinuity::Gap;
        self.end_stretch(
            is_untimed || (origin as i64) < self.position || matches!(discontinuity, Discontinuity::NewRate { .. }),
        );
        self.bank.resume_at(end, origin, discontinuity)?;
        self.position = origin as i64;
        self.heard_until = self.frame();
        if discontinuity == Discontinuity::Gap { Ok(()) } else { self.tune() }
    }

    fn finish(&mut self, end: &DeviceBlock<'_>) -> Result<()> {
        self.bank.finish(end)?;
        self.end_stretch(true);
        self.heard_until = self.frame();
        Ok(())
    }
}
