//! Offset and strided windows on a buffer.
//!
//! A view reaches a kernel as the whole buffer and a few numbers. It is never a sub-buffer,
//! so any offset is allowed, whatever alignment the device asks for.

use bytemuck::Pod;

use super::Buffer;
use crate::gpu::{Error, Result};

/// `len` elements, each `stride` elements after the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub len: usize,
    pub stride: usize,
}

/// Element `(line, point)` is at `offset + line * lines.stride + point * points.stride`.
#[derive(Clone)]
pub struct View<T> {
    buffer: Buffer<T>,
    offset: usize,
    lines: Extent,
    points: Extent,
}

impl<T: Pod> View<T> {
    pub fn new(buffer: &Buffer<T>, offset: usize, lines: Extent, points: Extent) -> Result<Self> {
        let reach = |extent: Extent| extent.len.checked_sub(1)?.checked_mul(extent.stride);
        let last = reach(lines).zip(reach(points)).and_then(|(a, b)| offset.checked_add(a)?.checked_add(b));
        // Kernels index with 32 bits.
        if last.is_none_or(|last| last >= buffer.len() || last > u32::MAX as usize) {
            return Err(Error::OutOfBounds(format!(
                "a view of {} lines (stride {}) of {} points (stride {}) at offset {offset} does not fit a buffer of {}",
                lines.len,
                lines.stride,
                points.len,
                points.stride,
                buffer.len()
            )));
        }
        Ok(Self { buffer: buffer.clone(), offset, lines, points })
    }

    /// `lines` rows of `points`, packed from the buffer's start.
    pub fn packed(buffer: &Buffer<T>, lines: usize, points: usize) -> Result<Self> {
        Self::new(buffer, 0, Extent { len: lines, stride: points }, Extent { len: points, stride: 1 })
    }

    /// The same elements, with columns as lines.
    pub fn transposed(&self) -> Self {
        Self { lines: self.points, points: self.lines, ..self.clone() }
    }

    /// `count` of the lines, from line `first`.
    pub fn slice_lines(&self, first: usize, count: usize) -> Result<Self> {
        if first >= self.lines.len || count > self.lines.len - first {
            return Err(Error::OutOfBounds(format!(
                "{count} lines from {first} pass the end of a view of {}",
                self.lines.len
            )));
        }
        Self::new(
            &self.buffer,
            self.offset + first * self.lines.stride,
            Extent { len: count, ..self.lines },
            self.points,
        )
    }

    pub fn buffer(&self) -> &Buffer<T> {
        &self.buffer
    }

    pub fn lines(&self) -> Extent {
        self.lines
    }

    pub fn points(&self) -> Extent {
        self.points
    }

    /// Offset, line stride and point stride, as kernels take them.
    pub fn addressing(&self) -> [u32; 3] {
        [self.offset as u32, self.lines.stride as u32, self.points.stride as u32]
    }
}
