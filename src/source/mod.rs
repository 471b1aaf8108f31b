//! Files, pipes and the demo, as blocks of samples in their own format. Nothing here knows of a device.

mod demo;
mod describe;
mod file;
mod memory;
mod open;
mod pipe;

use std::io;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::civil::DateTime;

pub use describe::InputOptions;

use crate::dsp::sample::{Encoding, SampleFormat};

/// What is known of a source's samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Info {
    pub format: SampleFormat,
    pub rate: Option<f64>,
    pub center: Option<f64>,
    /// Of one channel, within `--start` and `--duration`.
    pub samples: Option<u64>,
    /// When sample 0 was taken.
    pub start_time: Option<DateTime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Can go back, and has an end.
    File,
    /// Can go back, and never ends by itself.
    Generated,
    /// Arrives when its writer pleases, and only once.
    Pipe,
}

/// Sample data as bytes, from sample 0.
trait Bytes: Send {
    /// Fills `room` with whole samples of `stride` bytes, from byte `offset`. Only the end, or a pipe
    /// that has run out of `patience`, gives less.
    fn read(&mut self, offset: u64, room: &mut [u8], stride: usize, patience: Option<Duration>) -> io::Result<Filled>;
}

struct Filled {
    /// At the end this may include part of a sample.
    bytes: usize,
    ended: bool,
}

pub struct Source {
    pub name: String,
    pub kind: Kind,
    pub info: Info,
    bytes: Box<dyn Bytes>,
    first: u64,
    end: Option<u64>,
    position: u64,
    /// Holds 64-bit floats before they are narrowed.
    wide: Vec<f64>,
    warnings: Vec<String>,
}

impl Source {
    /// The format in which `read` delivers. Devices may lack doubles, so those become floats.
    pub fn delivered_format(&self) -> SampleFormat {
        match self.info.format {
            format @ SampleFormat { encoding: Encoding::F64, .. } => {
                SampleFormat { encoding: Encoding::F32, big_endian: false, ..format }
            }
            format => format,
        }
    }

    /// Fills `room` with whole samples, and returns how many. With `patience`, a pipe returns
    /// after that long with whatever has arrived.
    pub fn read(&mut self, room: &mut [u8], patience: Option<Duration>) -> Result<usize> {
        let (stored, delivered) = (self.info.format.stride_bytes(), self.delivered_format().stride_bytes());
        let left = self.end.map_or(u64::MAX, |end| end - self.position);
        let wanted = left.min((room.len() / delivered) as u64) as usize;
        let narrows = stored != delivered;
        if narrows {
            self.wide.resize(wanted * stored / size_of::<f64>(), 0.0);
        }
        let target = if narrows { bytemuck::cast_slice_mut(&mut self.wide) } else { &mut room[..wanted * stored] };
        let filled = self
            .bytes
            .read(self.position * stored as u64, target, stored, patience)
            .with_context(|| format!("cannot read {}", self.name))?;
        if narrows {
            for (narrow, &wide) in room.as_chunks_mut().0.iter_mut().zip(&self.wide) {
                let value =
                    if self.info.format.big_endian { f64::from_bits(wide.to_bits().swap_bytes()) } else { wide };
                *narrow = (value as f32).to_le_bytes();
            }
        }
        let samples = filled.bytes / stored;
        self.position += samples as u64;
        if filled.ended {
            if self.kind == Kind::File {
                self.warnings.push(format!("{} got shorter while it was open", self.name));
            } else if filled.bytes % stored > 0 {
                self.warnings.push(partial_sample_warning(&self.name, filled.bytes % stored));
            }
            self.end = Some(self.position);
        }
        Ok(samples)
    }

    pub fn has_ended(&self) -> bool {
        self.end == Some(self.position)
    }

    /// The first sample that `--start` leaves.
    pub fn first(&self) -> u64 {
        self.first
    }

    /// The next sample, counted from the very start of the source.
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn can_rewind(&self) -> bool {
        self.kind != Kind::Pipe
    }

    /// Goes back to `sample`, or as near as `--start` allows. A pipe stays where it is.
    pub fn rewind(&mut self, sample: u64) {
        if self.can_rewind() {
            self.position = sample.clamp(self.first, self.position);
        }
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Warnings since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }
}

fn partial_sample_warning(name: &str, bytes: usize) -> String {
    format!("{name} ends inside a sample; the last {bytes} byte{} left out", if bytes == 1 { " is" } else { "s are" })
}
