//! Decodes FLAC, MP3, Vorbis, Opus, AAC and similar formats, through symphonia, to interleaved floats.
//!
//! A [`Decoder`] lays spans end to end: one for each file that was joined (`joins`), or for each edit of an MP4
//! (`edits`). A span is read from a `stream`, which decodes packets that `bare`, `matroska`, `ogg` or `container`
//! has timed.

mod bare;
mod boxes;
mod chunks;
mod codecs;
mod container;
mod edits;
mod excerpt;
mod fragments;
mod frame;
mod joins;
mod layer2;
mod lengths;
mod matroska;
mod ogg;
mod opus;
mod pages;
mod reader;
mod runs;
mod stream;
mod tags;

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use self::excerpt::FileExcerpt;
use self::stream::Stream;

pub const EXTENSIONS: [&str; 19] = [
    "flac", "mp3", "mp2", "mp1", "ogg", "oga", "opus", "aac", "m4a", "m4b", "mp4", "mov", "aif", "aiff", "aifc", "caf",
    "mka", "mkv", "webm",
];
const CONVERT: &str = "Convert it on the way in: `ffmpeg -i FILE -f wav - | wavefall -`";
/// Sample numbers are held below this, so that sums of them cannot overflow.
const MOST_SAMPLES: u64 = 1 << 48;
/// A joined part smaller than this that cannot be opened counts as the header of a recording that never began.
const STUB_BYTES: u64 = 16 << 10;

pub fn has_compressed_name(path: &Path) -> bool {
    super::input::ends_in(path, &EXTENSIONS)
}

/// Whether a file's first 12 bytes or more show a format that is read here. Bare MPEG audio and AAC are not recognised
/// by their frames, which raw samples can resemble.
pub fn starts_compressed(start: &[u8]) -> bool {
    start.starts_with(b"ID3") || ContainerKind::of(start).is_some_and(|kind| kind != ContainerKind::Wav)
}

/// The containers, which unlike bare streams have a header.
#[derive(Clone, Copy, PartialEq)]
enum ContainerKind {
    Aiff,
    Caf,
    Flac,
    Matroska,
    Mp4,
    Ogg,
    Wav,
}

impl ContainerKind {
    fn of(start: &[u8]) -> Option<Self> {
        Some(match (start.get(..4)?, start.get(4..8)?, start.get(8..12)?) {
            (b"FORM", _, b"AIFF" | b"AIFC") => Self::Aiff,
            (b"caff", [0, 1, ..], _) => Self::Caf,
            (b"fLaC", ..) => Self::Flac,
            (b"\x1a\x45\xdf\xa3", ..) => Self::Matroska,
            (_, b"ftyp", _) => Self::Mp4,
            (b"OggS", ..) => Self::Ogg,
            (b"RIFF", _, b"WAVE") => Self::Wav,
            _ => return None,
        })
    }
}

/// A file's format and length, as found by [`Decoder::survey`].
#[derive(Clone, Copy, Debug)]
pub struct FileSurvey {
    pub rate: u32,
    pub channels: usize,
    /// How many samples each channel has.
    pub samples: u64,
    /// The codec's name in lower case, such as "flac", "mp3" or "pcm".
    pub codec: &'static str,
    /// The bit depth, or `None` for a lossy codec.
    pub bits: Option<u32>,
    /// Whether the file is cut short. If so, `samples` counts only what comes before the cut.
    pub is_cut: bool,
    /// If there is just one span, the sample of the stream at which it begins. That saves a second search.
    only_span_from: Option<u64>,
}

impl FileSurvey {
    /// Fails if `next` cannot follow this sound as one recording.
    fn check_join(&self, next: &Self) -> Result<()> {
        let (rates, channels) = ((self.rate, next.rate), (self.channels, next.channels));
        ensure!(rates.0 == rates.1, "it joins streams of different rates, {} and {} Hz. {CONVERT}", rates.0, rates.1);
        ensure!(channels.0 == channels.1, "it joins streams of {} and {} channels. {CONVERT}", channels.0, channels.1);
        Ok(())
    }
}

/// A stretch of the recording that is read from one stream in order.
struct StreamSpan {
    /// Its place in the recording.
    samples: Range<u64>,
    /// Where the stream lies in the file.
    bytes: Range<u64>,
    /// The sample of the stream at which it begins, or `None` for a pause that an edit asks for.
    from: Option<u64>,
}

/// Reads a compressed sound file from any sample on.
pub struct Decoder {
    path: PathBuf,
    channels: usize,
    spans: Vec<StreamSpan>,
    /// The stream that was last read, and where it starts in the file.
    stream: Option<(u64, Stream)>,
    /// Whether some packet was missing or could not be decoded, and was read as silence.
    pub was_damaged: bool,
}

impl Decoder {
    /// Finds the format and the true length. Where no header can be trusted for that, packets are counted, though
    /// not decoded. Fails if the codec is not read, or if the rate or the channels change along the way.
    pub fn survey(path: &Path) -> Result<FileSurvey> {
        Ok(lay_out(path)?.0)
    }

    /// Opens the file that `survey` was made of.
    pub fn open(path: &Path, survey: FileSurvey) -> Result<Self> {
        let spans = match survey.only_span_from {
            from @ Some(_) => {
                vec![StreamSpan { samples: 0..survey.samples, bytes: FileExcerpt::whole(path)?.bytes(), from }]
            }
            None => lay_out(path)?.1,
        };
        Ok(Self { path: path.into(), channels: survey.channels, spans, stream: None, was_damaged: false })
    }

    /// Fills `buffer` with values from sample `position` on, and returns how many. Only the end gives fewer.
    pub fn read(&mut self, mut position: u64, buffer: &mut [f32]) -> Result<usize> {
        let mut filled = 0;
        let first = self.spans.partition_point(|span| span.samples.end <= position);
        for (index, span) in self.spans.iter().enumerate().skip(first) {
            let samples = (span.samples.end - position).min(((buffer.len() - filled) / self.channels) as u64);
            if samples == 0 {
                break;
            }
            let rest = &mut buffer[filled..][..samples as usize * self.channels];
            let mut count = 0;
            if let Some(from) = span.from {
                let stream = match &mut self.stream {
                    Some((start, stream)) if *start == span.bytes.start => stream,
                    slot => &mut slot.insert((span.bytes.start, Stream::open(&self.path, span.bytes.clone())?)).1,
                };
                ensure!(stream.survey.channels == self.channels, "it was replaced while it was open");
                count = stream.read(from + (position - span.samples.start), rest)?;
                self.was_damaged |= stream.was_damaged;
                if count < rest.len() && index + 1 == self.spans.len() {
                    return Ok(filled + count);
                }
                self.was_damaged |= count < rest.len();
            }
            rest[count..].fill(0.0);
            filled += rest.len();
            position += samples;
        }
        Ok(filled)
    }
}

/// Surveys every stream in the file, and places their spans, none of which is empty.
fn lay_out(path: &Path) -> Result<(FileSurvey, Vec<StreamSpan>)> {
    let parts = joins::parts(&mut FileExcerpt::whole(path)?)?;
    let (mut whole, mut spans, mut end) = (None::<FileSurvey>, Vec::new(), 0);
    for bytes in &parts {
        let stream = match (Stream::open(path, bytes.clone()), &mut whole) {
            (Err(_), Some(whole)) if bytes.end - bytes.start < STUB_BYTES => {
                whole.is_cut = true;
                continue;
            }
            (stream, _) => stream?,
        };
        let pre_skip = opus::pre_skip(&stream.parameters);
        let part = stream.measure()?;
        let whole = whole.get_or_insert(part);
        whole.check_join(&part)?;
        whole.is_cut |= part.is_cut;
        whole.bits = whole.bits.max(part.bits);
        for edit in edits::of(&mut FileExcerpt::open(path, bytes.clone())?, part.rate, part.samples, pre_skip)? {
            let samples = end..(end + edit.samples).min(MOST_SAMPLES);
            end = samples.end;
            spans.extend((!samples.is_empty()).then(|| StreamSpan { samples, bytes: bytes.clone(), from: edit.from }));
        }
    }
    let whole = whole.filter(|_| end > 0).context("it holds no samples that can be decoded")?;
    let only_span_from = spans[0].from.filter(|_| parts.len() == 1 && spans.len() == 1);
    Ok((FileSurvey { samples: end, only_span_from, ..whole }, spans))
}
