//! Samples in a NumPy array: a line of them, or a channel to each column.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, Order, TypeChar};

use super::{Contents, Stated, Storage};
use crate::dsp::sample::{Encoding, MOST_CHANNELS, SampleFormat};
use crate::formats::npy::read_header;

/// This much is interleaved at a time.
const BLOCK_BYTES: u64 = 4 << 20;

pub(super) fn read(_: &Path, mut file: File) -> Result<Contents> {
    let header = read_header(&mut file)?;
    let DType::Plain(type_name) = header.dtype() else { bail!("it holds records, not plain numbers") };
    let (complex, encoding) = match (type_name.type_char(), type_name.size_field()) {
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
    let format = SampleFormat { complex, big_endian, channels: channels as usize, ..SampleFormat::real(encoding) };
    let stated = Stated { format: Some(format), may_be_iq: true, origin: Some("header"), ..Stated::default() };

    let start = file.stream_position()?;
    let (needed, present) = (samples.saturating_mul(format.stride_bytes() as u64), file.metadata()?.len() - start);
    let shortfall = (present < needed).then(|| format!("it is cut short: it needs {needed} bytes, and has {present}"));
    if !is_planar || channels == 1 {
        let (data, warnings) = (start..start + needed.min(present), shortfall.into_iter().collect());
        return Ok(Contents { stated, data, warnings, ..Contents::default() });
    }
    shortfall.map_or(Ok(()), |shortfall| Err(anyhow::Error::msg(shortfall)))?;
    let copy = interleaved(file, start, samples, &format).context("cannot copy it to the temporary folder")?;
    Ok(Contents { stated, storage: Storage::Converted(copy.into()), data: 0..needed, ..Contents::default() })
}

/// `file` holds each channel whole, one after the other, from byte `start`.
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
