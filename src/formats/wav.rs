//! The header of a WAV file or stream. Audio crates decode samples and trust the stated sizes;
//! we need only where the samples are, also in recordings that were never finished.

use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result, bail, ensure};
use jiff::civil::DateTime;

use super::recording::DataPiece;
use crate::dsp::sample::{CENTERS, Encoding, RATES, SampleFormat};

/// Enough bytes for `is_wav`.
pub const MAGIC_BYTES: usize = 12;
/// More than any `fmt `, `ds64`, `auxi` or `guan` chunk needs.
const LONGEST_READ_CHUNK: u64 = 1 << 16;
/// Real files have a few dozen, and each costs a seek.
const MOST_CHUNKS: usize = 10_000;
/// A week of a KiwiSDR's blocks.
const MOST_BLOCKS: usize = 16_000_000;
/// In Wave64, each chunk's name is WAV's followed by these bytes.
const WAVE64_TAIL: &[u8] = b"\xf3\xac\xd3\x11\x8c\xd1\x00\xc0\x4f\x8e\xdb\x8a";
const JOINED: &str = "it is several files joined end to end. Join them with sox or ffmpeg";
const UNKNOWN_SIZE: u64 = u32::MAX as u64;

#[derive(Clone, Debug, PartialEq)]
pub struct Wav {
    /// It is always real, as only the caller knows whether two channels are I and Q.
    pub format: SampleFormat,
    /// The bits in use, for integers that do not fill their bytes.
    pub bits: Option<u32>,
    /// Whether the header leaves open how 24 bits lie in 32.
    pub is_alignment_unknown: bool,
    pub rate: f64,
    pub data_start: u64,
    /// The size of the samples, or `None` for a stream that does not state it.
    pub data_bytes: Option<u64>,
    /// The pieces of the samples, if they come in many chunks.
    pub pieces: Vec<DataPiece>,
    pub radio: Option<RadioChunk>,
    pub warning: Option<String>,
}

/// What a radio program wrote in the `auxi` chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RadioChunk {
    pub center: Option<f64>,
    pub start: Option<DateTime>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "its samples (format {tag:#06x}, {bits} bits) are not plain PCM or float. \
     Convert it on the way in: `ffmpeg -i FILE -f wav - | wavefall -`"
)]
pub struct NotPlain {
    tag: u64,
    bits: u64,
}

impl NotPlain {
    /// Whether it is Microsoft's ADPCM or IMA's, which there is a decoder for.
    pub fn is_decoded(&self) -> bool {
        [0x02, 0x11].contains(&self.tag)
    }
}

pub fn is_wave64(start: &[u8]) -> bool {
    start.starts_with(b"riff") && start.get(24..40).is_some_and(|name| name == [b"wave", WAVE64_TAIL].concat())
}

pub fn is_wav(start: &[u8]) -> bool {
    start.len() >= 12 && matches!(&start[..4], b"RIFF" | b"RIFX" | b"RF64" | b"BW64") && &start[8..12] == b"WAVE"
}

/// Numbers in a chunk. Past its end they read as zero.
#[derive(Clone, Copy)]
struct Fields<'a> {
    bytes: &'a [u8],
    big_endian: bool,
}

impl Fields<'_> {
    fn number(self, at: usize, size: usize) -> u64 {
        let bytes = self.bytes.get(at..at + size).unwrap_or_default().iter();
        let append = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        if self.big_endian { bytes.fold(0, append) } else { bytes.rfold(0, append) }
    }
}

/// Reads a header, and fails with `NotPlain` if the samples are coded. `length` is the file's. A stream has none, only
/// seeks forward, and is left at its first sample.
pub fn read_header(reader: &mut (impl Read + Seek), length: Option<u64>) -> Result<Wav> {
    let mut riff = [0; 12];
    reader.read_exact(&mut riff).ok().filter(|()| is_wav(&riff)).context("it does not start like a WAV file")?;
    let big_endian = &riff[..4] == b"RIFX";
    let (mut format, mut data, mut radio, mut warning, mut long_size) = (None, None, None, None, None);

    let (mut head, mut true_rate, mut is_in_blocks) = ([0; 8], None, false);
    let (mut position, mut chunks) = (12, 0);
    while reader.read_exact(&mut head).is_ok() && head[..4].iter().all(|byte| (b' '..=b'~').contains(byte)) {
        chunks += 1;
        if chunks > MOST_CHUNKS {
            // Too many chunks after a whole recording are no reason to refuse it.
            ensure!(format.is_some() && data.is_some(), "its header has more than the limit of {MOST_CHUNKS} chunks");
            break;
        }
        position += 8;
        let mut size = Fields { bytes: &head, big_endian }.number(4, 4);
        let mut body = Vec::new();
        if matches!(&head[..4], b"fmt " | b"ds64" | b"auxi" | b"guan") {
            reader.by_ref().take(size.min(LONGEST_READ_CHUNK)).read_to_end(&mut body)?;
        }
        let fields = Fields { bytes: &body, big_endian };
        match &head[..4] {
            b"fmt " => format = Some(read_format(fields)?),
            b"ds64" => long_size = Some(fields.number(8, 8)),
            b"auxi" => radio = Some(read_radio(&body)),
            b"guan" => true_rate = Some(read_guano(&String::from_utf8_lossy(&body))),
            b"kiwi" => is_in_blocks = true,
            b"data" if is_in_blocks && data.is_none() => {
                let length = length.context("a KiwiSDR's WAV comes in blocks, so open it as a file")?;
                return read_blocks(reader, format.context("it has no `fmt ` chunk")?, [position, size], length);
            }
            b"data" if data.is_none() => {
                let stated = long_size.filter(|_| size == UNKNOWN_SIZE).unwrap_or(size);
                let Some(length) = length else {
                    // Programs that write to a pipe cannot go back, so they state 0 or about 2 or 4 GiB.
                    data = Some((position, Some(stated).filter(|stated| (1..0x7000_0000).contains(stated))));
                    break;
                };
                size = true_size(stated, length.saturating_sub(position), long_size.is_some());
                if size == stated && overruns_stated_size(reader, position + size, length)? {
                    size = length - position;
                }
                if size != stated {
                    warning = Some(wrong_size(stated, size));
                }
                data = Some((position, Some(size)));
            }
            _ => {}
        }
        position += size + size % 2;
        reader.seek(SeekFrom::Start(position))?;
    }
    let format = format.context("it has no `fmt ` chunk")?;
    let (data_start, data_bytes) = data.context("it has no `data` chunk")?;
    let rate = true_rate.and_then(|[expansion, rate]: [Option<f64>; 2]| {
        expansion.filter(|&expansion| expansion != 1.0).map(|expansion| rate.unwrap_or(expansion * format.rate))
    });
    Ok(Wav {
        rate: rate.filter(|rate| RATES.contains(rate)).unwrap_or(format.rate),
        data_start,
        data_bytes,
        radio,
        warning,
        ..format
    })
}

/// Indexes a KiwiSDR's file, which has a chunk with the time before each few hundred samples of IQ. `first` holds the
/// start and the size of the first block.
fn read_blocks(reader: &mut (impl Read + Seek), format: Wav, first: [u64; 2], length: u64) -> Result<Wav> {
    let ([data_start, mut size], mut head) = (first, *b"data\0\0\0\0");
    let (mut position, mut bytes, mut pieces) = (data_start, 0, Vec::new());
    for chunks in 0.. {
        ensure!(chunks < 2 * MOST_BLOCKS, "it has more than the limit of {MOST_BLOCKS} blocks");
        ensure!(!head.starts_with(b"RIFF"), JOINED);
        if head.starts_with(b"data") {
            pieces.push(DataPiece { offset: bytes, skipped: position - data_start - bytes });
            bytes += size.min(length - position);
        }
        reader.seek_relative((size + size % 2) as i64)?;
        position += size + size % 2;
        if reader.read_exact(&mut head).is_err() || !starts_trailer(&head) {
            break;
        }
        (position, size) = (position + 8, Fields { bytes: &head, big_endian: false }.number(4, 4));
    }
    let warning =
        (position.abs_diff(length) > 8).then(|| "it is cut short or damaged; reading the samples before that".into());
    Ok(Wav { data_start, data_bytes: Some(bytes), pieces, radio: Some(RadioChunk::default()), warning, ..format })
}

/// Reads a Wave64 header. It has WAV's chunks, with names of 16 bytes, and sizes of 8 that include those 24.
pub fn read_wave64_header(reader: &mut (impl Read + Seek), length: u64) -> Result<Wav> {
    let (mut position, mut head, mut format) = (40, [0; 24], None);
    for _ in 0..MOST_CHUNKS {
        reader.seek(SeekFrom::Start(position))?;
        reader.read_exact(&mut head).ok().context("it has no `data` chunk")?;
        let size = Fields { bytes: &head, big_endian: false }.number(16, 8).saturating_sub(24);
        position += 24;
        match head.strip_suffix(&head[16..]).and_then(|name| name.strip_suffix(WAVE64_TAIL)) {
            Some(b"fmt ") => {
                let mut body = Vec::new();
                reader.by_ref().take(size.min(LONGEST_READ_CHUNK)).read_to_end(&mut body)?;
                format = Some(read_format(Fields { bytes: &body, big_endian: false })?);
            }
            Some(b"data") => {
                let there = if size == 0 { length - position } else { size.min(length - position) };
                let mut next = Vec::new();
                reader.seek(SeekFrom::Start(position + there))?;
                reader.by_ref().take(48).read_to_end(&mut next)?;
                ensure!(!(0..8).any(|padding| next.get(padding..).is_some_and(is_wave64)), JOINED);
                let warning = (there != size).then(|| wrong_size(size, there));
                let format = format.context("it has no `fmt ` chunk")?;
                return Ok(Wav { data_start: position, data_bytes: Some(there), warning, ..format });
            }
            _ => {}
        }
        position += size.min(length).next_multiple_of(8);
    }
    bail!("its header has more than the limit of {MOST_CHUNKS} chunks")
}

fn wrong_size(stated: u64, size: u64) -> String {
    format!("the header gives {stated} bytes of samples, but {size} are there; reading those")
}

/// Whether samples go on past `end`, as they do when a recorder dies between two updates of its header.
fn overruns_stated_size(reader: &mut (impl Read + Seek), end: u64, length: u64) -> Result<bool> {
    /// Fewer bytes may be padding, or a tag that has no name at its start.
    const FEWEST_BYTES: u64 = 512;
    if length - end <= FEWEST_BYTES {
        return Ok(false);
    }
    let mut next = Vec::new();
    reader.seek(SeekFrom::Start(end))?;
    reader.take(LONGEST_READ_CHUNK).read_to_end(&mut next)?;
    ensure!(!is_wav(&next) && !is_wav(&next[1..]), JOINED);
    let is_padding = length - end < LONGEST_READ_CHUNK && next.iter().all(|&byte| byte == 0);
    // Samples may look like a chunk's name, but hardly have a size that fits the file as well.
    let is_chunk = |head: &[u8]| {
        let fits =
            [false, true].iter().any(|&big_endian| Fields { bytes: head, big_endian }.number(4, 4) < length - end);
        starts_trailer(head) && (fits || is_tag(head) || head.starts_with(b"LIST") || head.starts_with(b"id3 "))
    };
    // Writers disagree on whether a padding byte comes first.
    Ok(!is_padding && !is_chunk(&next) && !is_chunk(&next[1..]))
}

fn is_tag(head: &[u8]) -> bool {
    [&b"ID3\x02"[..], b"ID3\x03", b"ID3\x04", b"APETAGEX"].iter().any(|name| head.starts_with(name))
}

/// Whether these eight bytes or more look like a chunk or a tag, and not like samples.
pub fn starts_trailer(head: &[u8]) -> bool {
    let is_name = head[..4].iter().all(|byte| byte.is_ascii_alphanumeric() || b" _".contains(byte));
    // The top byte of a chunk's size is at one end or the other.
    (is_name && head[4].min(head[7]) < 4) || is_tag(head) || head.starts_with(b"TAG")
}

fn true_size(stated: u64, available: u64, has_long_size: bool) -> u64 {
    if stated == 0 || stated == UNKNOWN_SIZE || stated > available {
        return available;
    }
    // A 32-bit size has lost whole multiples of 4 GiB.
    let wrapped = if has_long_size { 0 } else { (available - stated) >> 32 << 32 };
    // No trailing chunk is this long, so the copy was cut as well.
    let is_cut = !has_long_size && available >> 32 > 0 && available - stated - wrapped > 16 << 20;
    if is_cut { available } else { stated + wrapped }
}

/// What the `fmt ` chunk says, with no samples yet.
fn read_format(fields: Fields<'_>) -> Result<Wav> {
    const EXTENSIBLE: u64 = 0xFFFE;
    ensure!(fields.bytes.len() >= 16, "its `fmt ` chunk is cut short");
    let tag = match fields.number(0, 2) {
        // The real tag opens a GUID, whose first field is a 32-bit number.
        EXTENSIBLE => Some(fields.number(24, 2)).filter(|&tag| tag != 0).unwrap_or(fields.number(24, 4)),
        tag => tag,
    };
    let (channels, block, bits) = (fields.number(2, 2), fields.number(12, 2), fields.number(14, 2));
    ensure!(channels > 0, "it has zero channels");
    // Samples sit at the top of their container, so 12 bits in 16 read as 16.
    let container =
        if block.is_multiple_of(channels) { (block / channels).max(bits.div_ceil(8)) } else { bits.div_ceil(8) };
    let encoding = match (tag, container) {
        (1, 1) => Encoding::U8,
        (1, 2) => Encoding::I16,
        (1, 3) => Encoding::I24,
        (1, 4) => Encoding::I32,
        (3, 4) => Encoding::F32,
        (3, 8) => Encoding::F64,
        (6, 1) => Encoding::ALaw,
        (7, 1) => Encoding::MuLaw,
        _ => bail!(NotPlain { tag, bits }),
    };
    let format =
        SampleFormat { big_endian: fields.big_endian, channels: channels as usize, ..SampleFormat::real(encoding) };
    let is_extensible = fields.number(0, 2) == EXTENSIBLE;
    let valid = Some(fields.number(18, 2)).filter(|&valid| is_extensible && valid > 0).unwrap_or(bits);
    Ok(Wav {
        format,
        bits: (tag == 1 && (1..8 * container).contains(&valid)).then_some(valid as u32),
        is_alignment_unknown: !is_extensible && (tag, bits, container) == (1, 24, 4),
        rate: fields.number(4, 4) as f64,
        data_start: 0,
        data_bytes: None,
        pieces: Vec::new(),
        radio: None,
        warning: None,
    })
}

/// Reads a bat detector's GUANO notes: the factor by which it slowed the sound, and the original rate.
fn read_guano(text: &str) -> [Option<f64>; 2] {
    let pairs = text.trim_end_matches('\0').lines().filter_map(|line| line.split_once(':'));
    ["TE", "Samplerate"].map(|wanted| pairs.clone().find(|(key, _)| key.trim() == wanted)?.1.trim().parse().ok())
}

fn read_radio(bytes: &[u8]) -> RadioChunk {
    let positive = |center: &f64| CENTERS.contains(center) && *center > 0.0;
    // SDR Console writes UTF-16 XML where others write numbers.
    if bytes.starts_with(b"<\0?\0") {
        let text: String = bytes.iter().step_by(2).map(|&byte| char::from(byte)).collect();
        let center = text.split_once("RadioCenterFreq=\"").and_then(|(_, rest)| rest.split('"').next()?.parse().ok());
        return RadioChunk { center: center.filter(positive), start: None };
    }
    let fields = Fields { bytes, big_endian: false };
    let [year, month, day, hour, minute, second, millisecond] = [0, 2, 6, 8, 10, 12, 14].map(|at| fields.number(at, 2));
    let start =
        format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{millisecond:03}").parse().ok();
    RadioChunk { center: Some(fields.number(32, 4) as f64).filter(positive), start }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    fn chunk(id: &[u8; 4], size: u32, body: &[u8]) -> Vec<u8> {
        [id, &size.to_le_bytes(), body, &[0][..body.len() % 2]].concat()
    }

    fn fmt(tag: u16, channels: u16, bits: u16) -> Vec<u8> {
        let words = [tag, channels, 8000, 0, 0, 0, channels * bits.div_ceil(8), bits];
        chunk(b"fmt ", 16, bytemuck::cast_slice(&words))
    }

    fn parse(chunks: &[Vec<u8>]) -> Result<Wav> {
        let file = [b"RIFF\0\0\0\0WAVE".to_vec(), chunks.concat()].concat();
        read_header(&mut Cursor::new(&file), Some(file.len() as u64))
    }

    #[test]
    fn chunks_come_in_any_order_with_padding() {
        let mut auxi = bytemuck::cast_slice(&[2024_u16, 1, 2, 2, 3, 4, 5, 0]).repeat(2);
        auxi.extend(7_100_000_u32.to_le_bytes());
        let wav =
            parse(&[chunk(b"LIST", 3, b"abc"), chunk(b"data", 5, &[1; 5]), fmt(1, 2, 12), chunk(b"auxi", 36, &auxi)])
                .unwrap();
        assert_eq!((wav.data_start, wav.data_bytes, wav.rate, wav.warning), (32, Some(5), 8000.0, None));
        assert_eq!((wav.format.encoding, wav.format.channels), (Encoding::I16, 2));
        assert_eq!(
            wav.radio,
            Some(RadioChunk { center: Some(7.1e6), start: Some(jiff::civil::datetime(2024, 1, 2, 3, 4, 5, 0)) })
        );
    }

    #[test]
    fn unfinished_and_cut_recordings_give_what_is_there() {
        for stated in [0, u32::MAX, 1000] {
            let wav = parse(&[fmt(1, 1, 16), chunk(b"data", stated, &[1; 40])]).unwrap();
            assert_eq!(wav.data_bytes, Some(40));
            assert!(wav.warning.is_some());
        }
        assert_eq!(true_size(100, (1 << 33) + 160, false), (1 << 33) + 100);
        assert_eq!(true_size(1 << 30, 9 << 29, false), 9 << 29);
        let long = chunk(b"ds64", 16, bytemuck::cast_slice(&[0_u64, 6]));
        assert_eq!(parse(&[long, fmt(1, 1, 16), chunk(b"data", u32::MAX, &[1; 40])]).unwrap().data_bytes, Some(6));
    }

    #[test]
    fn bad_headers_name_their_fault() {
        let data = chunk(b"data", 2, &[0; 2]);
        for (chunks, fault) in [
            (vec![fmt(1, 0, 16), data.clone()], "zero channels"),
            (vec![fmt(2, 1, 4), data.clone()], "0x0002"),
            (vec![data.clone()], "no `fmt `"),
            (vec![fmt(1, 1, 16)], "no `data`"),
            (vec![chunk(b"fmt ", 4, &[1; 4]), data], "cut short"),
        ] {
            assert!(parse(&chunks).unwrap_err().to_string().contains(fault), "{fault}");
        }
    }
}
