//! The header of a WAV file or stream. Audio crates decode samples and trust the stated sizes;
//! we need only where the samples are, also in recordings that were never finished.

use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result, bail, ensure};
use jiff::civil::DateTime;

use crate::dsp::sample::{CENTERS, Encoding, SampleFormat};

/// More than any `fmt `, `ds64` or `auxi` chunk needs.
const LONGEST_READ_CHUNK: u64 = 1 << 16;
/// Real files have a few dozen, and each costs a seek.
const MOST_CHUNKS: usize = 10_000;
const UNKNOWN_SIZE: u64 = u32::MAX as u64;

#[derive(Clone, Debug, PartialEq)]
pub struct Wav {
    /// Always real: only the caller knows whether two channels are I and Q.
    pub format: SampleFormat,
    pub rate: u32,
    pub data_start: u64,
    /// `None` for a stream that does not say.
    pub data_bytes: Option<u64>,
    pub radio: Option<Radio>,
    pub warning: Option<String>,
}

/// What a radio program wrote in the `auxi` chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Radio {
    pub center: Option<f64>,
    pub start: Option<DateTime>,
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

/// `length` is the file's. A stream has none, only seeks forward, and is left at its first sample.
pub fn read_header(reader: &mut (impl Read + Seek), length: Option<u64>) -> Result<Wav> {
    let mut riff = [0; 12];
    reader.read_exact(&mut riff).ok().filter(|()| is_wav(&riff)).context("it does not start like a WAV file")?;
    let big_endian = &riff[..4] == b"RIFX";
    let (mut format, mut data, mut radio, mut warning, mut long_size) = (None, None, None, None, None);

    let mut head = [0; 8];
    let (mut position, mut chunks) = (12, 0);
    while reader.read_exact(&mut head).is_ok() && head[..4].iter().all(|byte| (b' '..=b'~').contains(byte)) {
        chunks += 1;
        if chunks > MOST_CHUNKS {
            // What follows a whole recording must not cost the user that recording.
            ensure!(format.is_some() && data.is_some(), "its header has more than the limit of {MOST_CHUNKS} chunks");
            break;
        }
        position += 8;
        let mut size = Fields { bytes: &head, big_endian }.number(4, 4);
        let mut body = Vec::new();
        if matches!(&head[..4], b"fmt " | b"ds64" | b"auxi") {
            reader.by_ref().take(size.min(LONGEST_READ_CHUNK)).read_to_end(&mut body)?;
        }
        let fields = Fields { bytes: &body, big_endian };
        match &head[..4] {
            b"fmt " => format = Some(read_format(fields)?),
            b"ds64" => long_size = Some(fields.number(8, 8)),
            b"auxi" => radio = Some(read_radio(&body)),
            b"data" if data.is_none() => {
                let stated = long_size.filter(|_| size == UNKNOWN_SIZE).unwrap_or(size);
                let Some(length) = length else {
                    // Programs that write to a pipe cannot go back, so they state 0 or about 2 or 4 GiB.
                    data = Some((position, Some(stated).filter(|stated| (1..0x7000_0000).contains(stated))));
                    break;
                };
                size = true_size(stated, length.saturating_sub(position), long_size.is_some());
                if size == stated && is_outgrown(reader, position + size, length)? {
                    size = length - position;
                }
                if size != stated {
                    warning = Some(format!(
                        "the header gives {stated} bytes of samples, but {size} are there; reading those"
                    ));
                }
                data = Some((position, Some(size)));
            }
            _ => {}
        }
        position += size + size % 2;
        reader.seek(SeekFrom::Start(position))?;
    }
    let (format, rate) = format.context("it has no `fmt ` chunk")?;
    let (data_start, data_bytes) = data.context("it has no `data` chunk")?;
    Ok(Wav { format, rate, data_start, data_bytes, radio, warning })
}

/// Whether samples go on past `end`, as they do when a recorder dies between two updates of its header.
fn is_outgrown(reader: &mut (impl Read + Seek), end: u64, length: u64) -> Result<bool> {
    // Less may be padding, or a tag that has no name at its start.
    if length - end <= LONGEST_READ_CHUNK {
        return Ok(false);
    }
    let mut next = [0; 9];
    reader.seek(SeekFrom::Start(end))?;
    reader.read_exact(&mut next)?;
    // Writers disagree on whether a padding byte comes first.
    Ok(!starts_trailer(&next) && !starts_trailer(&next[1..]))
}

/// Whether these eight bytes or more look like a chunk or a tag, and not like samples.
pub fn starts_trailer(head: &[u8]) -> bool {
    let is_chunk = head[..4].iter().all(|byte| byte.is_ascii_alphanumeric() || b" _".contains(byte));
    is_chunk || head.starts_with(b"TAG") || head.starts_with(b"ID3")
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

fn read_format(fields: Fields<'_>) -> Result<(SampleFormat, u32)> {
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
        _ => bail!(
            "its samples (format {tag:#06x}, {bits} bits) are not plain PCM or float. Convert it, for example with sox"
        ),
    };
    let format =
        SampleFormat { big_endian: fields.big_endian, channels: channels as usize, ..SampleFormat::real(encoding) };
    Ok((format, fields.number(4, 4) as u32))
}

fn read_radio(bytes: &[u8]) -> Radio {
    let positive = |center: &f64| CENTERS.contains(center) && *center > 0.0;
    // SDR Console writes UTF-16 XML where others write numbers.
    if bytes.starts_with(b"<\0?\0") {
        let text: String = bytes.iter().step_by(2).map(|&byte| char::from(byte)).collect();
        let center = text.split_once("RadioCenterFreq=\"").and_then(|(_, rest)| rest.split('"').next()?.parse().ok());
        return Radio { center: center.filter(positive), start: None };
    }
    let fields = Fields { bytes, big_endian: false };
    let [year, month, day, hour, minute, second, millisecond] = [0, 2, 6, 8, 10, 12, 14].map(|at| fields.number(at, 2));
    let start =
        format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{millisecond:03}").parse().ok();
    Radio { center: Some(fields.number(32, 4) as f64).filter(positive), start }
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
        assert_eq!((wav.data_start, wav.data_bytes, wav.rate, wav.warning), (32, Some(5), 8000, None));
        assert_eq!((wav.format.encoding, wav.format.channels), (Encoding::I16, 2));
        assert_eq!(
            wav.radio,
            Some(Radio { center: Some(7.1e6), start: Some(jiff::civil::datetime(2024, 1, 2, 3, 4, 5, 0)) })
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
