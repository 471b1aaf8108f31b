//! The part of a source that a selection or a view covers.

use std::ops::Range;

use crate::dsp::axis::Band;
use crate::dsp::sample::SampleFormat;
use crate::source::Handle;

/// A stretch of time and a band within a source.
#[derive(Clone)]
pub struct Clip {
    pub handle: Handle,
    /// The source's format, with the chosen channel.
    pub format: SampleFormat,
    pub samples: Range<u64>,
    /// In absolute hertz.
    pub band: Band,
}
