//! The sound track of a container, through symphonia's reader for it.

use std::io;

use anyhow::{Context, Result, anyhow, bail, ensure};
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, SeekMode, SeekTo, Track, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;
use symphonia::core::units::Timestamp;

use super::chunks::{self, Header};
use super::codecs::{self, guarded};
use super::excerpt::FileExcerpt;
use super::{CONVERT, ContainerKind, FileSurvey, MOST_SAMPLES, edits, fragments, opus, pages};

/// If symphonia cannot identify a codec, its name is looked for in this many bytes at the start.
const NAME_BYTES: usize = 8192;

pub(super) struct Reader {
    pub file: FileExcerpt,
    format: Box<dyn FormatReader>,
    pub header: Header,
    pub track: Track,
    pub parameters: AudioCodecParameters,
    pub survey: FileSurvey,
    /// Whether the packets ended in the middle of the file's structure.
    pub is_cut: bool,
}

impl Reader {
    /// Opens the sound track. It decodes one packet, as only that gives the rate and the channels reliably, and then
    /// rewinds.
    pub fn open(mut file: FileExcerpt, kind: Option<ContainerKind>) -> Result<Self> {
        let header = match kind {
            Some(kind @ (ContainerKind::Aiff | ContainerKind::Caf | ContainerKind::Wav)) => {
                chunks::repair(&mut file, kind)?
            }
            Some(ContainerKind::Mp4) => fragments::repair(&mut file)?,
            _ => Header { codec: codec_named_in(file.at(0, NAME_BYTES)?), ..Header::default() },
        };
        if kind == Some(ContainerKind::Ogg) {
            pages::repair(&mut file)?;
        }
        let mut format = probe(&file);
        if format.is_err() && kind == Some(ContainerKind::Matroska) {
            // A cut file has lost the index at its end.
            file.is_seekable = false;
            format = probe(&file);
        }
        let format = format.map_err(|error| match (&error, &header.codec) {
            (Error::Unsupported(_), Some(codec)) if kind != Some(ContainerKind::Matroska) => {
                anyhow!("it holds {codec} in a form that Wavefall does not read ({error}). {CONVERT}")
            }
            (_, Some(codec)) if kind == Some(ContainerKind::Ogg) => codecs::refusal(codec),
            _ => anyhow!("it is damaged, or no sound file of a kind that Wavefall reads ({error}). {CONVERT}"),
        })?;
        let track = match edits::track_id(&mut file)? {
            Some(id) => format.tracks().iter().find(|track| track.id == id),
            None => format.default_track(TrackType::Audio),
        };
        let parameters = track.and_then(|track| track.codec_params.as_ref()?.audio());
        let (track, parameters) = match (track.zip(parameters), &header.codec) {
            (Some((track, parameters)), codec) if codec.is_none() || codecs::is_known(parameters.codec) => {
                (track.clone(), parameters.clone())
            }
            (_, Some(codec)) => return Err(codecs::refusal(codec)),
            _ => bail!("it has no sound track, or none with a codec that Wavefall reads. {CONVERT}"),
        };

        // CAF has its own ways to state a delay and a mapping.
        ensure!(kind != Some(ContainerKind::Caf) || parameters.codec != CODEC_ID_OPUS, codecs::refusal("Opus in CAF"));
        let mut codec = codecs::decoder(&parameters)?;
        let survey = codecs::survey(parameters.codec, 0, 0, codecs::stated_bits(codec.codec_params()));
        let mut reader = Self { file, format, header, track, parameters, survey, is_cut: false };
        while reader.survey.channels == 0 {
            let packet = reader.next()?.context("it holds no samples that can be decoded")?;
            if let Ok(audio) = guarded(|| codec.decode(&packet))
                && audio.frames() > 0
            {
                (reader.survey.rate, reader.survey.channels) = (audio.spec().rate(), audio.num_planes());
            }
        }
        ensure!(reader.survey.rate > 0, "its sample rate is 0");
        reader.rewind()?;
        Ok(reader)
    }

    pub fn rewind(&mut self) -> Result<()> {
        (self.format, self.is_cut) = (probe(&self.file)?, false);
        Ok(())
    }

    /// Goes to a packet near `ticks`. If that fails it goes to the start, from which every packet can be reached.
    pub fn seek(&mut self, ticks: i64) -> Result<()> {
        let to = SeekTo::Timestamp { ts: Timestamp::new(ticks), track_id: self.track.id };
        match guarded(|| self.format.seek(SeekMode::Accurate, to)) {
            Ok(_) => Ok(()),
            Err(_) => self.rewind(),
        }
    }

    pub fn next(&mut self) -> Result<Option<Packet>> {
        loop {
            match guarded(|| self.format.next_packet()) {
                Ok(Some(packet)) if packet.track_id != self.track.id => {}
                Ok(packet) => return Ok(packet),
                Err(Error::IoError(error)) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error.into()),
                Err(error) => {
                    // A file that was written as a stream states no duration, and has no other way to end.
                    self.is_cut = !matches!(error, Error::IoError(_)) || self.duration().is_some();
                    return Ok(None);
                }
            }
        }
    }

    /// The length of the whole file in samples, if it states one.
    pub fn duration(&self) -> Option<i64> {
        let info = self.format.media_info();
        let (ticks, base) = (info.duration?.get() as f64, info.time_base?);
        Some((ticks * f64::from(self.survey.rate) * f64::from(base.numer.get()) / f64::from(base.denom.get())) as i64)
    }

    /// The samples in one tick of the track's clock.
    pub fn tick(&self) -> f64 {
        let rate = f64::from(self.survey.rate);
        self.track.time_base.map_or(1.0, |base| rate * f64::from(base.numer.get()) / f64::from(base.denom.get()))
    }

    pub fn in_samples(&self, ticks: i64) -> i64 {
        ((ticks as f64 * self.tick()).round() as i64).clamp(-(MOST_SAMPLES as i64), MOST_SAMPLES as i64)
    }
}

fn probe(file: &FileExcerpt) -> Result<Box<dyn FormatReader>, Error> {
    let stream = MediaSourceStream::new(Box::new(file.clone()), Default::default());
    guarded(|| symphonia::default::get_probe().probe(&Hint::new(), stream, Default::default(), Default::default()))
}

/// The codec that the start of an Ogg or Matroska file names.
fn codec_named_in(start: &[u8]) -> Option<String> {
    (0..start.len()).find_map(|at| match &start[at..] {
        rest if rest.starts_with(b"Speex   ") => Some("Speex".into()),
        rest if rest.starts_with(b"OpusHead") && rest.get(18).is_some_and(|&family| family > 1) => {
            Some(opus::OTHER_MAPPING.into())
        }
        // A CodecID element, with a size of one byte.
        [0x86, size @ 0x83..=0xa0, name @ ..] if name.starts_with(b"A_") => {
            name.get(..usize::from(size - 0x80)).map(codecs::name_of_mark)
        }
        _ => None,
    })
}
