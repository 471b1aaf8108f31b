//! One receiver: its samples, its squelch and its transmissions.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use num_complex::Complex32;

use super::demodulator::{Cutout, Demodulator};
use super::gate::{Gate, GateChange, GateTimes, hang};
use super::meter::{ChannelMeter, Presence, TickReading};
use super::{Heard, Mode, ReceiverSettings, ReceiverStatus, SOUND_RATE, Squelch, Transmission};
use crate::dsp::axis::Band;
use crate::dsp::level::decibels;

/// The frames over which sound starts, stops or gives way to that of new settings.
pub(super) const FADE: usize = 96;
/// The seconds of samples that are kept behind the sound, from which new filters settle.
const CONTEXT: f64 = 0.06;
/// The time constant of the level that is shown, in seconds.
const LEVEL_TIME: f64 = 0.05;
/// A carrier that leans this far towards a stronger neighbour is that neighbour's sideband.
const LEAN_TO_NEIGHBOUR: f32 = 0.55;
/// One that leans this far is in the next channel, whether a receiver is there or not.
const LEAN_TO_EDGE: f32 = 0.9;
/// Noise draws a mixed signal's mean frequency to the middle, so it may lean only this far.
const LEAN_OF_MIXED: f32 = 0.5;
/// Between two neighbours that are this many times stronger, a mixed signal is their sidebands.
const OVERSHADOWED: f32 = 100.0;
/// Just before and after an FM call, samples under this share of its power are noise, which would be at full scale.
const NOISE_SHARE: f32 = 0.25;
/// Under this share of the strongest receiver's power, a signal may be its leak through the down-converter.
const DYNAMIC_RANGE: f32 = 3e-9;
/// Under -140 dBFS there is only rounding.
const FAINTEST: f32 = 1e-14;
/// A squelch at a level shuts this far under it, in decibels.
const HYSTERESIS: f64 = 2.0;

/// What the other receivers hear meanwhile.
#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    /// The receivers on the next channel down and up.
    pub neighbours: [Option<&'a Receiver>; 2],
    /// The highest `Receiver::strongest` of all.
    pub strongest: f32,
}

/// For each block, call `take`, then `judge` once all receivers have taken theirs, then `play`.
pub struct Receiver {
    settings: ReceiverSettings,
    stretch: Option<ChannelStretch>,
    level: Option<f32>,
    /// Its frames end where the sound that has been given does.
    transmission: Option<Transmission>,
    /// No frame is given twice, even if the samples go back a little.
    given_until: i64,
}

/// Samples with no gap in them, and what has been made of them.
struct ChannelStretch {
    cutout: Cutout,
    meter: ChannelMeter,
    times: GateTimes,
    /// The samples that may yet be needed, and the number of the first.
    samples: Vec<Complex32>,
    first: i64,
    /// Each with the sample at which it ends. The first `judged` are from earlier blocks.
    readings: Vec<(i64, TickReading)>,
    judged: usize,
    read_until: i64,
    gate: Gate,
    sound: Option<OpenSound>,
}

/// The sound of an open squelch, on its way out.
struct OpenSound {
    demodulator: Demodulator,
    /// Made but not given yet. They end at the demodulator's next frame.
    frames: Vec<[f32; 2]>,
    /// The next frame to give.
    next: i64,
    /// What the first frames fade in from.
    fade_from: Option<[[f32; 2]; FADE]>,
    /// For FM under a squelch: the samples that are sure to hold the call, and its power at their start and end.
    call: Option<(Range<i64>, [f32; 2])>,
}

impl Receiver {
    pub fn new(settings: ReceiverSettings) -> Self {
        Self { settings, stretch: None, level: None, transmission: None, given_until: i64::MIN }
    }

    pub fn settings(&self) -> &ReceiverSettings {
        &self.settings
    }

    /// Whether it can take these settings and go on with its transmission.
    pub fn can_become(&self, new: &ReceiverSettings) -> bool {
        let is_always_open = new.squelch == Squelch::Open && self.settings.squelch == Squelch::Open;
        new.mode == self.settings.mode && (is_always_open || new.band().overlap(self.settings.band()).is_some())
    }

    /// Changes over with no break in the sound. `band` is as in `take`.
    pub fn change(&mut self, settings: ReceiverSettings, band: Band) {
        let old = std::mem::replace(&mut self.settings, settings);
        let Some(stretch) = &mut self.stretch else { return };
        stretch.cutout.band = band.shifted(-settings.frequency);
        stretch.meter = ChannelMeter::new(&settings, stretch.cutout);
        stretch.times = GateTimes::new(settings.mode, &stretch.meter, stretch.cutout.rate);
        let Some(sound) = &mut stretch.sound else { return };
        sound.call.take_if(|_| settings.squelch == Squelch::Open);
        if old.squelch == Squelch::Open {
            stretch.gate = Gate::opened(stretch.first + stretch.samples.len() as i64);
        }
        let is_same_station = (old.frequency, old.deemphasis) == (settings.frequency, settings.deemphasis);
        if settings.mode == Mode::Wfm && is_same_station {
            sound.demodulator.set_cutout(stretch.cutout);
        } else if old != (ReceiverSettings { squelch: old.squelch, ..settings }) {
            sound.fade_from = sound.fade_from.or(sound.frames.first_chunk().copied());
            sound.frames.clear();
            sound.demodulator = Demodulator::new(&settings, stretch.cutout, stretch.first, self.level.unwrap_or(0.0));
        }
    }

    /// Whether samples from number `first` on follow those that it has. If not, call `end_stretch` before `take`.
    pub fn is_continued_by(&self, rate: f64, first: i64) -> bool {
        self.stretch.as_ref().is_none_or(|stretch| stretch.cutout.rate == rate && stretch.end() == first)
    }

    /// Takes and meters a channel's samples: the discriminator's for FM, and I and Q otherwise. They are flat over
    /// `band`, which is in absolute hertz and has its middle at their 0 Hz.
    pub fn take(&mut self, band: Band, rate: f64, first: i64, samples: &[Complex32]) {
        let cutout = Cutout { rate, band: band.shifted(-self.settings.frequency) };
        let stretch = self.stretch.get_or_insert_with(|| ChannelStretch::new(&self.settings, cutout, first));
        stretch.samples.extend_from_slice(samples);
        while stretch.read_until + stretch.meter.tick as i64 <= stretch.end() {
            stretch.read_until += stretch.meter.tick as i64;
            let until = (stretch.read_until - stretch.first) as usize;
            if let Some(from) = until.checked_sub(stretch.meter.length()) {
                stretch.readings.push((stretch.read_until, stretch.meter.read(&stretch.samples[from..until])));
            }
        }
    }

    /// The highest power among the latest readings.
    pub fn strongest(&self) -> f32 {
        self.stretch.iter().flat_map(|stretch| &stretch.readings).map(|(_, reading)| reading.power).fold(0.0, f32::max)
    }

    /// Whether each new reading shows a signal that is this receiver's own.
    pub fn judge(&self, surroundings: Surroundings<'_>) -> Vec<Presence> {
        let Some(stretch) = &self.stretch else { return Vec::new() };
        let judge = |&(end, TickReading { power, presence, lean }): &(i64, TickReading)| {
            let presence = match self.settings.squelch {
                Squelch::Open => return Presence::Clear,
                Squelch::Auto if power < FAINTEST.max(DYNAMIC_RANGE * surroundings.strongest) => Presence::Absent,
                Squelch::Auto => presence,
                Squelch::Level(level) => {
                    let over = decibels(power.into()) - level;
                    Presence::of(over > -HYSTERESIS, over > 0.0)
                }
            };
            let exceeds = |neighbour: Option<&Receiver>, power: f32| {
                neighbour.is_some_and(|neighbour| neighbour.power_at(end as f64 / stretch.cutout.rate) > power)
            };
            let is_between = || surroundings.neighbours.iter().all(|&one| exceeds(one, OVERSHADOWED * power));
            let leans_away =
                || lean.abs() > LEAN_TO_NEIGHBOUR && exceeds(surroundings.neighbours[usize::from(lean > 0.0)], power);
            match presence {
                Presence::Absent => presence,
                _ if leans_away() => Presence::Absent,
                _ if lean.abs() > LEAN_TO_EDGE => Presence::Faint,
                Presence::Mixed if lean.abs() > LEAN_OF_MIXED || is_between() => Presence::Faint,
                _ => presence,
            }
        };
        stretch.readings[stretch.judged..].iter().map(judge).collect()
    }

    /// Acts on what `judge` gave. `index` is this receiver's, for the sound that `hear` is given.
    pub fn play(&mut self, presences: &[Presence], index: usize, hear: &mut impl FnMut(Heard)) {
        let Some(mut stretch) = self.stretch.take() else { return };
        let is_always_open = self.settings.squelch == Squelch::Open;
        if is_always_open && stretch.sound.is_none() {
            let from = stretch.first;
            self.open(&mut stretch, from, 0.0, hear);
        }
        let share = (stretch.meter.tick as f64 / stretch.cutout.rate / LEVEL_TIME).min(1.0) as f32;
        for (place, &presence) in (stretch.judged..).zip(presences) {
            let (now, TickReading { power, .. }) = stretch.readings[place];
            self.level = Some(self.level.map_or(power, |level| level + share * (power - level)));
            match stretch.gate.step(stretch.times, now, presence).filter(|_| !is_always_open) {
                Some(GateChange::Opens { from }) => self.open(&mut stretch, from, power, hear),
                Some(GateChange::Shuts { at }) => self.give(&mut stretch, at, true, index, hear),
                None => {}
            }
            let call = stretch.sound.as_mut().and_then(|sound| sound.call.as_mut());
            if let Some((sure, powers)) = call.filter(|_| presence > Presence::Absent) {
                (sure.end, powers[1]) = (now - stretch.meter.tick as i64, power);
            }
            if let Some(transmission) = self.transmission.as_mut().filter(|_| stretch.sound.is_some()) {
                transmission.peak = transmission.peak.max(decibels(power.into()));
            }
        }
        let open_until = if is_always_open { Some(stretch.end()) } else { stretch.gate.open_until(stretch.times) };
        match open_until {
            Some(until) => self.give(&mut stretch, until, false, index, hear),
            None => self.wait_until(stretch.cutout.frame_at(stretch.earliest_start()), hear),
        }
        stretch.forget_the_past();
        self.stretch = Some(stretch);
    }

    /// Gives the rest of the sound, as no more samples follow these. The transmission may go on after a short gap.
    pub fn end_stretch(&mut self, index: usize, hear: &mut impl FnMut(Heard)) {
        self.play(&self.judge(Surroundings::default()), index, hear);
        let Some(mut stretch) = self.stretch.take() else { return };
        // The source may end anywhere within the last sample.
        let until = stretch.end() - 1;
        self.give(&mut stretch, until, true, index, hear);
        self.level = None;
    }

    /// Ends the transmission if the squelch has been shut for long enough by this frame.
    pub fn wait_until(&mut self, frame: i64, hear: &mut impl FnMut(Heard)) {
        let hang = (hang(self.settings.mode) * SOUND_RATE) as i64;
        if self.settings.squelch != Squelch::Open && frame.saturating_sub(self.given_until) > hang {
            self.end_transmission(hear);
        }
    }

    pub fn end_transmission(&mut self, hear: &mut impl FnMut(Heard)) {
        self.transmission.take().filter(|ended| !ended.frames.is_empty()).map(Heard::Ended).map(hear);
    }

    /// The frame before which all sound has been given, but for the start of a signal that is faint, or whose squelch
    /// takes more than `longest_wait` seconds to open. `None` with no samples.
    pub fn heard_until(&self, longest_wait: f64) -> Option<i64> {
        let stretch = self.stretch.as_ref()?;
        let lag = stretch.times.lag().min((longest_wait * stretch.cutout.rate) as i64);
        let decided = stretch.cutout.frame_at(stretch.read_until - lag);
        Some(match &stretch.sound {
            Some(sound) if self.settings.squelch == Squelch::Open => sound.next,
            Some(sound) => sound.next.min(decided),
            None => decided,
        })
    }

    pub fn is_open(&self) -> bool {
        self.stretch.as_ref().is_some_and(|stretch| stretch.sound.is_some())
    }

    pub fn status(&self) -> ReceiverStatus {
        let sound = self.stretch.as_ref().and_then(|stretch| stretch.sound.as_ref());
        ReceiverStatus {
            level: self.level.map(|power| decibels(power.into())),
            is_open: sound.is_some(),
            ..sound.map(|sound| sound.demodulator.status()).unwrap_or_default()
        }
    }

    /// The power of the reading that covers this time in seconds, or else of the latest.
    fn power_at(&self, time: f64) -> f32 {
        let Some(ChannelStretch { readings, cutout, .. }) = &self.stretch else { return 0.0 };
        let place = readings.partition_point(|&(end, _)| (end as f64 / cutout.rate) < time);
        readings.get(place).or(readings.last()).map_or(0.0, |(_, reading)| reading.power)
    }

    fn open(&mut self, stretch: &mut ChannelStretch, from: i64, power: f32, hear: &mut impl FnMut(Heard)) {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let from = from.max(stretch.first);
        let next = stretch.cutout.frame_at(from).max(self.given_until);
        self.wait_until(next, hear);
        self.transmission.get_or_insert_with(|| Transmission {
            number: NUMBERS.fetch_add(1, Ordering::Relaxed),
            frequency: self.settings.frequency,
            mode: self.settings.mode,
            frames: next..next,
            peak: decibels(0.0),
        });
        let demodulator = Demodulator::new(&self.settings, stretch.cutout, from, power);
        let is_call = self.settings.mode.is_fm() && self.settings.squelch != Squelch::Open;
        let call = is_call.then_some((from + stretch.times.lead..i64::MAX, [power; 2]));
        stretch.sound =
            Some(OpenSound { call, demodulator, frames: Vec::new(), next, fade_from: Some([[0.0; 2]; FADE]) });
    }

    /// Gives the sound before sample `until`, as far as it can be made. If that `is_end`, it all comes and fades out.
    fn give(
        &mut self,
        stretch: &mut ChannelStretch,
        until: i64,
        is_end: bool,
        index: usize,
        hear: &mut impl FnMut(Heard),
    ) {
        let (Some(sound), Some(transmission)) = (&mut stretch.sound, &mut self.transmission) else { return };
        let until_frame = stretch.cutout.frame_at(until);
        while sound.demodulator.next_frame() < until_frame {
            let next = sound.demodulator.next_sample();
            let wanted = ((until - next).max(0) as usize).max(stretch.meter.tick);
            match stretch.samples.get((next - stretch.first) as usize..).unwrap_or_default() {
                [] if is_end => sound.demodulator.feed(&vec![Complex32::ZERO; wanted], &mut sound.frames),
                [] => break,
                rest => sound.feed(&rest[..wanted.min(rest.len())]),
            }
        }
        let (first, frames) = (sound.next, sound.take(until_frame, is_end));
        if !frames.is_empty() {
            (transmission.frames.end, self.given_until) = (sound.next, sound.next);
            hear(Heard::Sound { receiver: index, transmission: transmission.clone(), first, frames });
        }
        stretch.sound.take_if(|_| is_end);
    }
}

impl ChannelStretch {
    fn new(settings: &ReceiverSettings, cutout: Cutout, first: i64) -> Self {
        let meter = ChannelMeter::new(settings, cutout);
        Self {
            cutout,
            times: GateTimes::new(settings.mode, &meter, cutout.rate),
            meter,
            samples: Vec::new(),
            first,
            readings: Vec::new(),
            judged: 0,
            read_until: first,
            gate: Gate::default(),
            sound: None,
        }
    }

    fn end(&self) -> i64 {
        self.first + self.samples.len() as i64
    }

    fn earliest_start(&self) -> i64 {
        self.gate.earliest_start(self.times, self.read_until)
    }

    fn forget_the_past(&mut self) {
        let needed = match &self.sound {
            Some(sound) => {
                let behind = ((sound.next as f64 / SOUND_RATE - CONTEXT) * self.cutout.rate) as i64;
                behind.min(sound.demodulator.next_sample())
            }
            None => self.earliest_start(),
        };
        let old = (needed.min(self.read_until - self.meter.length() as i64) - self.first).max(0);
        self.samples.drain(..old as usize);
        self.first += old;
        // A neighbour's samples may come a little later, and be judged against the last of these.
        self.readings.drain(..self.readings.len().saturating_sub(4));
        self.judged = self.readings.len();
    }
}

impl OpenSound {
    fn feed(&mut self, samples: &[Complex32]) {
        let Some((sure, powers)) = &self.call else { return self.demodulator.feed(samples, &mut self.frames) };
        let hush = |(&sample, number): (&Complex32, i64)| {
            let least = NOISE_SHARE * powers[usize::from(number >= sure.start)];
            let is_noise = sample.im < least && !sure.contains(&number);
            if is_noise { Complex32::new(sample.re * sample.im / least, sample.im) } else { sample }
        };
        let hushed: Vec<_> = samples.iter().zip(self.demodulator.next_sample()..).map(hush).collect();
        self.demodulator.feed(&hushed, &mut self.frames);
    }

    /// Takes out the frames before `until`. Unless that `is_end`, enough stay behind to fade out with.
    fn take(&mut self, until: i64, is_end: bool) -> Vec<[f32; 2]> {
        let made_from = self.demodulator.next_frame() - self.frames.len() as i64;
        self.frames.drain(..((self.next - made_from).max(0) as usize).min(self.frames.len()));
        let ready = ((until - self.next).max(0) as usize).min(self.frames.len());
        let count = if is_end { ready } else { ready.saturating_sub(FADE) };
        if !is_end && count < FADE {
            return Vec::new();
        }
        let rest = self.frames.split_off(count);
        let mut frames = std::mem::replace(&mut self.frames, rest);
        let rising = (0..FADE).map(|frame| (frame as f32 + 0.5) / FADE as f32);
        for ((frame, old), share) in frames.iter_mut().zip(self.fade_from.take().iter().flatten()).zip(rising.clone()) {
            *frame = [0, 1].map(|side| old[side] + share * (frame[side] - old[side]));
        }
        for (frame, share) in frames.iter_mut().rev().zip(rising).filter(|_| is_end) {
            *frame = frame.map(|sample| sample * share);
        }
        self.next += count as i64;
        frames
    }
}
