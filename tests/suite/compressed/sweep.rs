//! Each `sweep` file is the same 1.5 s, encoded by ffmpeg with libopus: a sine of amplitude 0.5 that rises from 1 kHz
//! by 2 kHz a second. Pages and fragments hold 0.2 s, and the plain MP4 has its index first.
//! `trimmed.opus` is cut at 0.7 s with `-c copy`.

use std::f64::consts::TAU;

use super::{Opened, file};

pub(super) const SAMPLES: u64 = 72_000;

pub(super) fn sweep(kind: &str) -> Vec<u8> {
    std::fs::read(file("").with_file_name(format!("sweep.{kind}"))).unwrap()
}

/// Checks 1,000 samples from sample `from` of a sweep that begins at sample `start` of the file.
#[track_caller]
pub(super) fn follows_sweep(file: &mut Opened, start: u64, from: u64) {
    let values = file.read(start + from, 1000);
    let expected =
        (from..).map(|sample| sample as f64 / 48e3).map(|time| 0.5 * (TAU * 1e3 * time * (1.0 + time)).sin());
    let worst = values.iter().zip(expected).map(|(&a, b)| (f64::from(a) - b).abs()).fold(0.0, f64::max);
    // From 0.5 s on, one sample off would be 0.13 or more.
    assert!(values.len() == 1000 && worst < 0.08, "{worst}");
}
