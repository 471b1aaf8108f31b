//! Running `demod`'s receivers over a source, and reporting what they hear.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use crate::channels::Receivers;
use crate::cli::options::DeviceArguments;
use crate::cli::progress::progress_bar;
use crate::cli::stdout::write_result;
use crate::cli::warn;
use crate::dsp::demod::{
    Heard, LOOK_BACK, ReceiverSettings, ReceiverStatus, SOUND_RATE, Soundtrack, Squelch, Transmission,
};
use crate::export::{Recorded, TransmissionFolder};
use crate::source::{Handle, Kind, Segment, Source};
use crate::stream::{DeviceStream, Signal};

/// The seconds in a block of a stream, where they delay the sound.
const STREAM_BLOCK: f64 = 0.02;
/// The most seconds in a block of a file, which bounds the memory for the samples of many channels.
const FILE_BLOCK: f64 = 0.1;

pub struct Reception<'a> {
    source: &'a mut Source,
    stream: DeviceStream<Receivers>,
    settings: &'a [ReceiverSettings],
}

/// What the receivers have come to.
enum News {
    Heard(Heard),
    /// As `Receivers::heard_until`, after each block.
    Until(i64),
}

impl<'a> Reception<'a> {
    pub fn new(device: &DeviceArguments, source: &'a mut Source, settings: &'a [ReceiverSettings]) -> Result<Self> {
        let stream = device.analyse(source, |compute, source| {
            source.choose_channel();
            let (signal, origin) = (Signal::of(&source.info), source.position() as i64);
            let seconds = if source.kind.can_seek() { FILE_BLOCK } else { STREAM_BLOCK };
            // A CPU does best on blocks that stay in its cache, and a GPU on few transfers.
            let most = if compute.target.is_cpu { 4 << 20 } else { 32 << 20 } / signal.format.stride_bytes();
            let block = ((seconds * signal.rate) as usize).min(most).max(1);
            let receivers = Receivers::new(compute, signal, settings, block, origin)?;
            Ok(DeviceStream::new(compute, signal, block, origin, receivers)?)
        })?;
        Ok(Self { source, stream, settings })
    }

    /// How many frames `mix` will give, if that is known.
    pub fn frames(&self) -> Option<u64> {
        let (source, extent) = (&self.source, self.source.handle.extent());
        let frame = |sample: u64| (sample as f64 * SOUND_RATE / source.info.playback_rate()).round() as u64;
        (source.kind.can_seek() && source.info.samples.is_some()).then(|| frame(extent.end) - frame(extent.start))
    }

    /// Gives `take` the sum of all receivers, for the source's whole length. With `lists`, it prints a row for each
    /// transmission. If it `may_wait`, even a signal that is slow to open its squelch is given from its start.
    pub fn mix(mut self, lists: bool, may_wait: bool, mut take: impl FnMut(&[[f32; 2]]) -> Result<()>) -> Result<()> {
        let (first, handle) = (self.stream.consumer.heard_until(), self.source.handle.clone());
        if !may_wait && self.source.kind == Kind::Live {
            self.stream.consumer.favour_low_delay();
        }
        let end = self.frames().map(|frames| first + frames as i64);
        let waits = may_wait && self.settings[0].squelch != Squelch::Open;
        let (lag, mut soundtrack) = (if waits { (LOOK_BACK * SOUND_RATE) as i64 } else { 0 }, Soundtrack::new(first));
        let mut give = |soundtrack: &mut Soundtrack, until: i64| {
            std::iter::from_fn(|| soundtrack.take(until.min(end.unwrap_or(until)))).try_for_each(|frames| take(&frames))
        };
        if lists {
            print_heading()?;
        }
        let last = self.run(|news| match news {
            News::Heard(Heard::Sound { first, frames, .. }) => {
                soundtrack.add(first, frames);
                Ok(())
            }
            News::Heard(Heard::Ended(ended)) if lists => print_row(&handle, &ended, Path::new("")),
            News::Heard(_) => Ok(()),
            News::Until(until) => give(&mut soundtrack, until - lag),
        })?;
        give(&mut soundtrack, end.unwrap_or(last))
    }

    /// Writes a file for each transmission, and prints a row as each ends. After a failure, those cut short get one too.
    pub fn record(self, mut folder: TransmissionFolder) -> Result<()> {
        let handle = self.source.handle.clone();
        let print = |Recorded { transmission, path }: Recorded| print_row(&handle, &transmission, &path);
        print_heading()?;
        let received = self.run(|news| {
            let News::Heard(heard) = news else { return Ok(()) };
            if let Heard::Sound { transmission, first, .. } = &heard
                && transmission.frames.start == *first
            {
                folder.set_origin_time(segment_of(&handle, transmission).time_of(0));
            }
            folder.write(&heard)?.map_or(Ok(()), print)
        });
        let rest = folder.finish().unwrap_or_else(|_| folder.abandon());
        let printed = rest.into_iter().try_for_each(print);
        received.and(printed)
    }

    /// Returns the frame at which the source ended.
    fn run(mut self, mut take: impl FnMut(News) -> Result<()>) -> Result<i64> {
        let (progress, mut said) = (progress_bar(self.source.info.samples, "samples"), ReceiverStatus::default());
        self.source.handle.start();
        let dropped = self.stream.feed_to_end(self.source, &mut |receivers: &mut Receivers, samples| {
            progress(samples);
            let mut outcome = Ok(());
            receivers.drain(|heard| {
                if outcome.is_ok() {
                    outcome = take(News::Heard(heard));
                }
            })?;
            if self.settings.len() == 1 {
                say_what_is_new(receivers.status(0), &mut said);
            }
            outcome.and_then(|()| take(News::Until(receivers.heard_until())))
        })?;
        warn(self.source.take_warnings());
        warn(self.stream.bad_sample_note()?.into_iter().chain(self.stream.loss_note(dropped)));
        Ok(self.stream.consumer.heard_until())
    }
}

/// Tells standard error of the station's name, its text and its tone, whenever one changes.
fn say_what_is_new(status: ReceiverStatus, said: &mut ReceiverStatus) {
    fn say<T: PartialEq>(new: Option<T>, said: &mut Option<T>, words: impl Fn(&T) -> String) {
        if let Some(new) = new.filter(|new| said.as_ref() != Some(new)) {
            let _ = writeln!(io::stderr(), "{}", words(said.insert(new)).replace(char::is_control, " "));
        }
    }
    say(status.station, &mut said.station, |name| format!("RDS name: {name}"));
    say(status.text, &mut said.text, |text| format!("RDS text: {text}"));
    say(status.ctcss, &mut said.ctcss, |tone| format!("CTCSS: {tone:.1} Hz"));
}

fn segment_of(handle: &Handle, transmission: &Transmission) -> Segment {
    let sample = transmission.frames.start as f64 / SOUND_RATE * handle.info.playback_rate();
    handle.segments.at(sample.ceil() as u64)
}

fn print_heading() -> Result<()> {
    write_result(|out| writeln!(out, "start_s,end_s,frequency_hz,peak_dbfs,file"))
}

fn print_row(handle: &Handle, transmission: &Transmission, path: &Path) -> Result<()> {
    let Transmission { frames, frequency, peak, .. } = transmission;
    let offset = segment_of(handle, transmission).time_offset;
    let [start, end] = [frames.start, frames.end].map(|frame| frame as f64 / SOUND_RATE + offset);
    // A spreadsheet runs a cell that starts like a formula. The same file can be named in a way that does not.
    let is_risky = path.is_relative()
        && path.to_string_lossy().starts_with(|first: char| !first.is_alphanumeric() && first != '.');
    let path = if is_risky { Path::new(".").join(path) } else { path.to_owned() };
    let mut row = csv::Writer::from_writer(Vec::new());
    for number in [format!("{start:.6}"), format!("{end:.6}"), format!("{frequency:.3}"), format!("{peak:.3}")] {
        row.write_field(number)?;
    }
    row.write_record([path.as_os_str().as_encoded_bytes()])?;
    let row = row.into_inner()?;
    write_result(|out| out.write_all(&row))
}
