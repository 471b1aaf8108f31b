//! SDRangel's `.sdriq`: a header of 32 little-endian bytes, and then IQ.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Contents, Stated};
use crate::dsp::sample::{CENTERS, Encoding, SampleFormat};

const HEADER_BYTES: usize = 32;
/// A start that is smaller than this is in seconds, as older versions wrote it. Otherwise it is in milliseconds.
const LATEST_SECOND: i64 = 100_000_000_000;

/// Recognises the header by the checksum at its end, as it has no signature.
pub(super) fn starts(start: &[u8]) -> bool {
    start.get(28..HEADER_BYTES).is_some_and(|sum| *sum == crc32fast::hash(&start[..28]).to_le_bytes())
}

pub(super) fn read(_: &Path, mut file: File) -> Result<Contents> {
    let mut header = [0; HEADER_BYTES];
    file.read_exact(&mut header)?;
    let number =
        |at: usize, size: usize| header[at..at + size].iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
    let encoding = match number(20, 4) {
        16 => Encoding::I16,
        24 => Encoding::Q23,
        bits => bail!("its header gives {bits} bits a sample, and SDRangel writes 16 or 24"),
    };
    let start = Some(number(12, 8) as i64).filter(|&start| start > 0);
    let start = start.map(|start| if start < LATEST_SECOND { start * 1000 } else { start });
    let stated = Stated {
        format: Some(SampleFormat::complex(encoding)),
        rate: Some(number(0, 4) as f64).filter(|&rate| rate > 0.0),
        center: Some(number(4, 8) as f64).filter(|center| CENTERS.contains(center)),
        start_time: start
            .and_then(|start| Timestamp::from_millisecond(start).ok())
            .map(|time| TimeZone::UTC.to_datetime(time)),
        is_utc: true,
        origin: Some("header"),
        ..Stated::default()
    };
    Ok(Contents { stated, data: HEADER_BYTES as u64..file.metadata()?.len(), ..Contents::default() })
}
