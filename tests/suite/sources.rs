//! Reading a source through the library, with no device.

use std::ffi::OsStr;
use std::time::Duration;

use wavefall::source::{InputOptions, Source};

use crate::program::wait_for;

pub fn open(spec: impl AsRef<OsStr>, options: InputOptions) -> Source {
    Source::open(spec.as_ref(), &options).unwrap_or_else(|error| panic!("{error:#}"))
}

/// Options for raw samples of this type, at this rate.
pub fn raw(format: &str, rate: f64) -> InputOptions {
    InputOptions { format: wavefall::formats::raw::parse_format(format).ok(), rate: Some(rate), ..Default::default() }
}

/// The stored bytes of the next `count` samples, or of all up to the end. It crosses no transition.
pub fn take(source: &mut Source, count: usize) -> Vec<u8> {
    let stride = source.info.format.stride_bytes();
    let (mut bytes, mut filled) = (vec![0; count * stride], 0);
    wait_for("samples", || {
        filled += stride * source.read_stored(&mut bytes[filled..], Some(Duration::from_millis(20))).unwrap();
        (filled == bytes.len() || source.has_ended()).then_some(())
    });
    bytes.truncate(filled);
    bytes
}

/// Bytes in which no stretch repeats.
pub fn pattern(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// A tone as ci16, in cycles a sample.
pub fn ci16_tone(frequency: f64, amplitude: f64, length: usize) -> Vec<u8> {
    as_ci16(&crate::support::tone(frequency, amplitude, length))
}

pub fn as_ci16(samples: &[num_complex::Complex32]) -> Vec<u8> {
    samples.iter().flat_map(|z| [z.re, z.im]).flat_map(|part| ((part * 32768.0).round() as i16).to_le_bytes()).collect()
}
