//! The window as a table on the device.

use super::SpectrumMethod;
use crate::dsp::sample::SampleFormat;
use crate::dsp::window::{Window, noise_bandwidth};
use crate::fft::Compute;
use crate::gpu::Result;
use crate::gpu::opencl::Buffer;

/// The window, scaled so that a full-scale tone comes out with a power of 1.
pub(super) struct WindowTable {
    pub values: Buffer<f32>,
    pub length: usize,
    pub noise_bandwidth: f64,
}

impl WindowTable {
    pub fn new(
        compute: &Compute,
        method: &dyn SpectrumMethod,
        format: &SampleFormat,
        window: Window,
        length: usize,
        padded: usize,
    ) -> Result<Self> {
        let exact = window.values(length);
        // A real sine puts half of its amplitude at the negative frequency, which is not shown.
        let sides = if format.complex { 1.0 } else { 2.0 };
        let scale = sides / (exact.iter().sum::<f64>() * format.encoding.full_scale());
        let mut values: Vec<_> = exact.iter().map(|value| (value * scale) as f32).collect();
        values.resize(padded, 0.0);
        Ok(Self {
            values: compute.table(&method.arrange_window(values))?,
            length,
            noise_bandwidth: noise_bandwidth(&exact),
        })
    }
}
