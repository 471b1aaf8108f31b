//! Sound files, in which radio programs keep IQ too.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Result, ensure};

use super::{Contents, Stated, Storage};
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::formats::compressed::Decoder;
use crate::formats::wav::{self, NotPlain, Wav};

/// How many bytes are examined to see how 24 bits lie in 32.
const PROBE_BYTES: u64 = 1 << 20;

impl Stated {
    pub fn by_wav(wav: &Wav) -> Self {
        Self {
            format: Some(wav.format),
            rate: Some(wav.rate).filter(|&rate| rate > 0.0),
            center: wav.radio.and_then(|radio| radio.center),
            start_time: wav.radio.and_then(|radio| radio.start),
            is_utc: false,
            may_be_iq: true,
            is_from_radio: wav.radio.is_some(),
            origin: Some("header"),
            coding: wav.bits.map(|bits| ("pcm", Some(bits))),
            ..Self::default()
        }
    }
}

pub(super) fn read_wav(path: &Path, file: File) -> Result<Contents> {
    match wav::read_header(&mut BufReader::new(&file), Some(file.metadata()?.len())) {
        Err(error) if error.downcast_ref().is_some_and(NotPlain::is_decoded) => read_compressed(path, file),
        header => contents_of(header?, &file),
    }
}

pub(super) fn read_wave64(_: &Path, file: File) -> Result<Contents> {
    contents_of(wav::read_wave64_header(&mut BufReader::new(&file), file.metadata()?.len())?, &file)
}

fn contents_of(mut wav: Wav, file: &File) -> Result<Contents> {
    let bytes = wav.data_bytes.unwrap_or(0);
    if wav.is_alignment_unknown {
        wav.format.encoding = alignment_of(&wav, file, bytes)?;
    }
    Ok(Contents {
        stated: Stated::by_wav(&wav),
        data: wav.data_start..wav.data_start + bytes,
        storage: if wav.pieces.is_empty() { Storage::InPlace } else { Storage::InPieces(wav.pieces.into()) },
        warnings: wav.warning.into_iter().collect(),
        ..Contents::default()
    })
}

/// ALSA puts 24 bits at the bottom of 32, others put them at the top, and Cool Edit stores a float there.
fn alignment_of(wav: &Wav, mut file: &File, bytes: u64) -> Result<Encoding> {
    let mut stored = Vec::new();
    // A recording may open with silence.
    file.seek(SeekFrom::Start(wav.data_start + bytes.saturating_sub(PROBE_BYTES) / 8 * 4))?;
    file.take(bytes.min(PROBE_BYTES)).read_to_end(&mut stored)?;
    let value = if wav.format.big_endian { i32::from_be_bytes } else { i32::from_le_bytes };
    let mut values = stored.as_chunks().0.iter().copied().map(value);
    if values.clone().all(|value| value << 8 >> 8 == value) {
        return Ok(Encoding::Q23);
    }
    ensure!(
        values.all(|value| value & 0xff == 0),
        "it holds Cool Edit's floats, which Wavefall does not read. \
         Convert it on the way in: `ffmpeg -i FILE -c:a pcm_f32le -f wav - | wavefall -`"
    );
    Ok(Encoding::I32)
}

pub(super) fn read_compressed(path: &Path, _: File) -> Result<Contents> {
    let survey = Decoder::survey(path)?;
    let format = SampleFormat { channels: survey.channels, ..SampleFormat::real(Encoding::F32) };
    Ok(Contents {
        stated: Stated {
            format: Some(format),
            rate: Some(survey.rate.into()),
            may_be_iq: true,
            origin: Some("header"),
            coding: Some((survey.codec, survey.bits)),
            ..Stated::default()
        },
        data: 0..survey.samples.min(1 << 48) * format.stride_bytes() as u64,
        storage: Storage::Compressed(survey),
        warnings: Vec::from_iter(
            survey.is_cut.then(|| "it is cut short or damaged, and is read up to where it breaks off".into()),
        ),
        ..Contents::default()
    })
}
