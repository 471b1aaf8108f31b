//! The newest rows with every bin, for a waterfall whose columns are warped.
//!
//! A tone is told from noise by the bins around it, once the detector has folded them in time.

use super::resample::{Lines, Resampler};
use crate::dsp::fold::Fold;
use crate::dsp::spans::{Columns, Span};
use crate::fft::Compute;
use crate::gpu::Result;
use crate::gpu::opencl::Buffer;

const MOST_CELLS: usize = 1 << 22;

#[derive(Clone)]
pub(super) struct FullRows {
    /// A ring of `slots` rows.
    pub cells: Buffer<f32>,
    pub slots: usize,
    /// Column edges that give each bin a column of its own.
    pub edges: Buffer<u32>,
    spans: Buffer<Span>,
    resampler: Resampler,
}

impl FullRows {
    pub fn new(compute: &Compute, columns: &Columns, resampler: &Resampler) -> Result<Self> {
        let bins = columns.bins().count();
        let slots = (MOST_CELLS / bins).max(1);
        let span = |pair: &[u32]| Span { first: pair[0], count: pair[1] - pair[0], blend: 0.0 };
        Ok(Self {
            cells: compute.buffer(slots * bins)?,
            slots,
            edges: compute.table(&(0..=bins as u32).collect::<Vec<_>>())?,
            spans: compute.table(&columns.edges.windows(2).map(span).collect::<Vec<_>>())?,
            resampler: resampler.clone(),
        })
    }

    /// Folds `count` rows from slot `first` into `waterfall`, from its slot `target` on.
    pub fn fold(&self, first: usize, count: usize, waterfall: &Buffer<f32>, target: usize) -> Result<()> {
        let rows = Lines::of_powers(&self.cells, self.edges.len() - 1, first, count, Fold::SampleOrTone);
        self.resampler.fold(Lines { target, ..rows }, &self.spans, waterfall)
    }
}
