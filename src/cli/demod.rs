//! `wavefall demod`: receivers, to a WAV file, a pipe, the speaker, or a file for each transmission.

mod reception;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::reception::Reception;
use super::Usage;
use super::input::{InputArguments, source_help};
use super::options::DeviceArguments;
use super::receivers::{ReceiverArguments, check_reach, input_options};
use super::stdout::write_result;
use crate::audio::{Pacing, Speaker};
use crate::dsp::demod::Squelch;
use crate::export::{GrowingWav, TransmissionFolder, encode_sound, wav_header};
use crate::formats::file_type::FileType;
use crate::formats::output::Output;
use crate::source::Kind;
use crate::stream::Signal;

#[derive(clap::Args)]
#[command(mut_arg("at", |at| at.required(true)))]
pub struct Arguments {
    #[arg(help = source_help())]
    source: OsString,
    /// F.wav, - for standard output, or a FOLDER for a file for each transmission [default: play it]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    receivers: ReceiverArguments,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    device: DeviceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let ranges = &arguments.receivers.at;
    let is_several = ranges.len() > 1 || ranges.iter().any(|range| range.step.is_some());
    let folder = folder_named_by(arguments.output.as_deref(), is_several)?;
    let is_scan = is_several || folder.is_some();
    let settings = arguments.receivers.channels(if is_scan { Squelch::Auto } else { Squelch::Open })?;

    let options = input_options(&arguments.source, arguments.input.options(), &settings);
    let mut source = arguments.input.open_finite_with(&arguments.source, options)?;
    check_reach(&source, &settings)?;
    if let [only] = &settings[..]
        && !source.handle.has_mixed_centers()
        && only.band().overlap(Signal::of(&source.info).bins(2).span()) != Some(only.band())
    {
        super::warn(["the passband reaches beyond the signal's edge, so the sound may be distorted"]);
    }
    let (channels, kind) = (settings[0].mode.channels(), source.kind);
    let file = match arguments.output.as_deref() {
        Some(path) if folder.is_none() && path != "-" => Some(Output::new(path, &source.handle.inputs())?),
        _ => None,
    };
    file.as_ref().map(|file| file.file_type(&[FileType::Wav])).transpose()?;
    let folder = folder.map(|folder| TransmissionFolder::new(folder, None)).transpose()?;
    let reception = Reception::new(&arguments.device, &mut source, &settings)?;

    match (folder, file) {
        (Some(folder), _) => reception.record(folder)?,
        // A stream cannot be had again, so its file must not wait for the end.
        (_, Some(file)) if !kind.can_seek() && !file.is_stream() => grow_file(reception, &file, channels)?,
        (_, Some(file)) => file.write(|out| {
            stream_wav(reception, channels, |bytes| Ok(out.write_all(bytes).and_then(|()| out.flush())?))
        })?,
        _ if arguments.output.is_some() => {
            stream_wav(reception, channels, |bytes| write_result(|out| out.write_all(bytes)))?;
        }
        _ => {
            let mut speaker = Speaker::open().map_err(|error| error.context("cannot play. Give -o to write a file"))?;
            let pacing = match kind {
                Kind::File | Kind::Generated => Pacing::File,
                Kind::Pipe => Pacing::Pipe,
                Kind::Live => Pacing::Live,
            };
            reception.mix(is_scan, false, |frames| speaker.play(frames, pacing))?;
            speaker.drain()?;
        }
    }
    source.handle.check_losses()
}

/// The output, if it is to get a file for each transmission.
fn folder_named_by(output: Option<&Path>, is_several: bool) -> Result<Option<&Path>, Usage> {
    let Some(path) = output else { return Ok(None) };
    let is_new_and_bare = !path.exists() && path.extension().is_none();
    if path != "-" && (path.is_dir() || is_new_and_bare || path.to_string_lossy().ends_with(std::path::is_separator)) {
        return Ok(Some(path));
    }
    let is_wav = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wav"));
    if is_several && (path == "-" || is_wav || path.exists()) {
        return Err(Usage(format!(
            "several channels need a folder for their files, and {} is not one",
            path.display()
        )));
    }
    Ok(is_several.then_some(path))
}

/// Gives `write` a whole WAV in order. The header of a stream's says that the length is unknown.
fn stream_wav(reception: Reception<'_>, channels: usize, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut bytes = wav_header(channels, reception.frames());
    reception.mix(false, true, |frames| {
        encode_sound(frames, channels, &mut bytes);
        write(&std::mem::take(&mut bytes))
    })?;
    write(&bytes)
}

/// An old file stays until the first sound comes.
fn grow_file(reception: Reception<'_>, file: &Output, channels: usize) -> Result<()> {
    let mut wav = None;
    let begin = || {
        file.write(|out| Ok(out.write_all(&GrowingWav::empty(channels))?))?;
        anyhow::Ok(GrowingWav::new(file.name(), channels))
    };
    let received = reception.mix(false, true, |frames| {
        let growing = wav.take().map_or_else(begin, Ok)?;
        wav.insert(growing).write(frames)
    });
    match &mut wav {
        Some(wav) => received.and(wav.flush()),
        None => received.and_then(|()| begin().map(drop)),
    }
}
