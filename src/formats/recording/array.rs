//! Samples in a NumPy array, which has one dimension, or two for several channels.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use half::f16;
use npyz::{Endianness, Order, TypeChar};

use super::{Contents, NO_COPY, Stated, Storage};
use crate::dsp::decode::LARGEST_VALUE;
use crate::dsp::sample::{Encoding, MOST_CHANNELS, SampleFormat};
use crate::formats::npy::{number_type, read_header};
use crate::formats::table::without_times;

/// How many bytes are interleaved at a time.
const BLOCK_BYTES: u64 = 4 << 20;

/// A type that no recorder writes, whose values are taken as they are, as a table's would be. For 64-bit integers,
/// which are NumPy's default, the type's full scale would put any signal near -300 dBFS.
struct Plain {
    codec: &'static str,
    bytes: usize,
    value: fn(u64) -> f64,
}

impl Plain {
    fn of(kind: (TypeChar, u64)) -> Option<Self> {
        let (codec, value): (_, fn(u64) -> f64) = match kind {
            (TypeChar::Int, 8) => ("pcm", |bits| bits as i64 as f64),
            (TypeChar::Uint, 8) | (TypeChar::Bool, 1) => ("pcm", |bits| bits as f64),
            (TypeChar::Float, 2) => ("float", |bits| f16::from_bits(bits as u16).into()),
            _ => return None,
        };
        Some(Self { codec, bytes: kind.1 as usize, value })
    }

    /// The next `count` values of `file`, as 32-bit floats in a temporary file.
    fn to_floats(&self, file: File, count: u64, big_endian: bool) -> Result<File> {
        let (mut file, mut copy) = (BufReader::new(file), BufWriter::new(tempfile::tempfile().context(NO_COPY)?));
        let mut stored = vec![0; self.bytes];
        for _ in 0..count {
            file.read_exact(&mut stored)?;
            if !big_endian {
                stored.reverse();
            }
            let value = (self.value)(stored.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
            // As in any file of floats, NaN and infinity are counted when they are read.
            ensure!(
                value.abs() <= LARGEST_VALUE || !value.is_finite(),
                "it holds {value:e}, and the limit is {LARGEST_VALUE:e}. Divide it by its full scale"
            );
            copy.write_all(&(value as f32).to_le_bytes()).context(NO_COPY)?;
        }
        copy.into_inner().context(NO_COPY)
    }
}

pub(super) fn read(_: &Path, mut file: File) -> Result<Contents> {
    let header = read_header(&mut file)?;
    let type_name = number_type(&header)?;
    let kind = (type_name.type_char(), type_name.size_field());
    let plain = Plain::of(kind);
    let (complex, encoding) = match kind {
        _ if plain.is_some() => (false, Encoding::F32),
        (TypeChar::Complex, 8) => (true, Encoding::F32),
        (TypeChar::Complex, 16) => (true, Encoding::F64),
        (TypeChar::Float, 4) => (false, Encoding::F32),
        (TypeChar::Float, 8) => (false, Encoding::F64),
        (TypeChar::Int, 1) => (false, Encoding::I8),
        (TypeChar::Int, 2) => (false, Encoding::I16),
        (TypeChar::Int, 4) => (false, Encoding::I32),
        (TypeChar::Uint, 1) => (false, Encoding::U8),
        (TypeChar::Uint, 2) => (false, Encoding::U16),
        (TypeChar::Uint, 4) => (false, Encoding::U32),
        _ => bail!("its type {type_name} is not one that samples have. Convert it with astype('float32')"),
    };
    // The longer side is time, as some libraries keep a channel to each row.
    let (samples, channels, is_planar) = match *header.shape() {
        [samples] => (samples, 1, false),
        [rows, columns] => (rows.max(columns), rows.min(columns), (rows < columns) == (header.order() == Order::C)),
        ref shape => bail!("it must have one dimension or two, but its shape is {shape:?}"),
    };
    ensure!(channels > 0, "it holds no samples: its shape is {:?}", header.shape());
    ensure!(channels <= MOST_CHANNELS as u64, "it has {channels} channels, and the limit is {MOST_CHANNELS}");
    let big_endian = type_name.endianness() == Endianness::Big;
    let format = SampleFormat {
        complex,
        big_endian: big_endian && plain.is_none(),
        channels: channels as usize,
        ..SampleFormat::real(encoding)
    };
    let coding = plain.as_ref().map(|plain| (plain.codec, Some(8 * plain.bytes as u32)));
    let is_unbounded = matches!(encoding, Encoding::F32 | Encoding::F64);
    let stated = Stated {
        format: Some(format),
        may_be_iq: true,
        origin: Some("header"),
        coding,
        is_unbounded,
        ..Stated::default()
    };

    let start = file.stream_position()?;
    let (needed, present) = (samples.saturating_mul(channels * kind.1), file.metadata()?.len() - start);
    let shortfall = (present < needed).then(|| format!("it is cut short: it needs {needed} bytes, and has {present}"));
    let is_planar = is_planar && channels > 1;
    if let Some(shortfall) = shortfall.as_ref().filter(|_| is_planar) {
        bail!("{shortfall}");
    }
    let mut data = start..start + needed.min(present);
    if let Some(plain) = &plain {
        let count = needed.min(present) / kind.1;
        (file, data) = (plain.to_floats(file, count, big_endian)?, 0..4 * count);
    }
    if is_planar {
        (file, data) = (interleaved(file, data.start, samples, &format).context(NO_COPY)?, 0..data.end - data.start);
    }
    let contents = Contents { stated, data, warnings: shortfall.into_iter().collect(), ..Contents::default() };
    if let Some(timed) = without_times(&contents, &file)? {
        return Ok(timed);
    }
    let storage = if is_planar || plain.is_some() { Storage::Converted(file.into()) } else { Storage::InPlace };
    Ok(Contents { storage, ..contents })
}

/// Interleaves the channels that `file` holds one after another from byte `start`, into a temporary file.
fn interleaved(mut file: File, start: u64, samples: u64, format: &SampleFormat) -> Result<File> {
    let (stride, mut copy) = (format.stride_bytes(), BufWriter::new(tempfile::tempfile()?));
    let (size, step) = (stride / format.channels, (BLOCK_BYTES / stride as u64).max(1));
    for first in (0..samples).step_by(step as usize) {
        let count = step.min(samples - first) as usize;
        let (mut line, mut block) = (vec![0; count * size], vec![0; count * stride]);
        for channel in 0..format.channels {
            file.seek(SeekFrom::Start(start + (channel as u64 * samples + first) * size as u64))?;
            file.read_exact(&mut line)?;
            for (sample, value) in block.chunks_mut(stride).zip(line.chunks(size)) {
                sample[channel * size..][..size].copy_from_slice(value);
            }
        }
        copy.write_all(&block)?;
    }
    Ok(copy.into_inner()?)
}
