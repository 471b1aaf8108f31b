//! An array of floats whose first column is time, as `numpy.column_stack([t, x])` makes.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result};

use super::clock::Clock;
use super::headings::{Heading, unit_since_1970};
use super::times::since_1970;
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::formats::recording::{Contents, NO_COPY, Stated, Storage};

/// Fewer rows may rise by chance.
const FEWEST_ROWS: u64 = 16;
/// How many rows are examined to see whether the column is time.
const HEAD_ROWS: u64 = 20_000;

/// Returns `contents` without its first channel, if that holds times. `file` holds its samples, interleaved.
pub fn without_times(contents: &Contents, file: &File) -> Result<Option<Contents>> {
    let is_of_floats =
        |format: &SampleFormat| !format.complex && matches!(format.encoding, Encoding::F32 | Encoding::F64);
    let Some(format) = contents.stated.format.filter(is_of_floats) else { return Ok(None) };
    let count = (contents.data.end - contents.data.start) / format.stride_bytes() as u64;
    if format.channels < 2 || count < FEWEST_ROWS {
        return Ok(None);
    }
    let (mut rows, mut row) = (BufReader::new(file), vec![0; format.stride_bytes()]);
    let time_bytes = row.len() / format.channels;
    let time_in = |row: &[u8]| float(&row[..time_bytes], format.big_endian);

    rows.seek(SeekFrom::Start(contents.data.start))?;
    let mut first: Vec<f64> = Vec::new();
    for _ in 0..count.min(HEAD_ROWS) {
        rows.read_exact(&mut row)?;
        let time = time_in(&row);
        if !time.is_finite() || first.last().is_some_and(|&last| time <= last) {
            return Ok(None);
        }
        first.push(time);
    }

    rows.seek(SeekFrom::Start(contents.data.start))?;
    let (mut clock, mut copy) = (Clock::new(&first), BufWriter::new(tempfile::tempfile().context(NO_COPY)?));
    let mut last = first[0];
    for _ in 0..count {
        rows.read_exact(&mut row)?;
        let time = time_in(&row);
        // With no heading to say otherwise, a column that turns back is a slow signal.
        if !time.is_finite() || time < last {
            return Ok(None);
        }
        clock.tick(time - first[0])?;
        copy.write_all(&row[time_bytes..]).context(NO_COPY)?;
        last = time;
    }
    let (step, captures) = clock.finish().context("its first column rises, as time does")?;
    let (start, mean_step) = (first[0], (first[first.len() - 1] - first[0]) / (first.len() - 1) as f64);
    let unit = Heading::new("").likely_unit(start, mean_step, first.iter().all(|time| time.fract() == 0.0));
    let start_time = unit_since_1970(start, mean_step).and_then(|unit| since_1970(start * unit));
    let format = SampleFormat { channels: format.channels - 1, ..format };
    Ok(Some(Contents {
        stated: Stated {
            format: Some(format),
            rate: step.zip(unit).and_then(|(step, unit)| step.rate(unit)),
            start_time,
            is_utc: start_time.is_some(),
            origin: Some("time column"),
            ..contents.stated
        },
        storage: Storage::Converted(copy.into_inner().context(NO_COPY)?.into()),
        data: 0..count * format.stride_bytes() as u64,
        captures,
        warnings: contents.warnings.clone(),
        ..Contents::default()
    }))
}

/// Reads a float of 4 or 8 bytes.
fn float(bytes: &[u8], big_endian: bool) -> f64 {
    let join = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
    let bits = if big_endian { bytes.iter().fold(0, join) } else { bytes.iter().rev().fold(0, join) };
    if bytes.len() == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}
