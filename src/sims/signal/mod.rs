//! The live signal that a user's kernels can read: its newest samples and their spectrum, on the device.

mod newest;

use std::sync::Arc;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;
use parking_lot::{Mutex, MutexGuard};

pub use self::newest::Newest;
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::dsp::window::Window;
use crate::fft::Compute;
use crate::gpu::opencl::{Buffer, Kernel};
use crate::kernel_file;
use crate::source::{Handle, InputOptions, Source};
use crate::spectrum::{Analyzer, Framing, Settings};
use crate::stream::{Signal, stored_noise, with_decoder};

/// An open source, and the user's choices for its spectrum. Clones share the source, which so outlives a failed device.
#[derive(Clone)]
pub struct SignalInput {
    pub handle: Arc<Handle>,
    /// It wins over the size in the file's directive.
    pub fft_size: Option<usize>,
    pub window: Window,
    newest: Arc<Mutex<Newest>>,
}

impl SignalInput {
    /// Fails if `source` holds sweeps.
    pub fn new(source: Source, fft_size: Option<usize>, window: Window) -> Result<Self> {
        source.handle.require_samples()?;
        Ok(Self {
            handle: source.handle.clone().into(),
            fft_size,
            window,
            newest: Arc::new(Mutex::new(Newest::new(source))),
        })
    }

    /// What a file gets when no source is named.
    pub(super) fn demo() -> Result<Self> {
        Self::new(Source::open("demo".as_ref(), &InputOptions::default())?, None, Framing::default().window)
    }

    /// Stands in for the source during a trial, as a radio or a pipe cannot be opened twice.
    pub(super) fn noise(is_complex: bool, rate: f64, fft_size: Option<usize>) -> Result<Self> {
        let format = SampleFormat { complex: is_complex, ..SampleFormat::real(Encoding::F32) };
        let source = Source::looping("noise", stored_noise(&format, 1 << 16), format, rate)?;
        Self::new(source, fft_size, Framing::default().window)
    }

    pub fn newest(&self) -> MutexGuard<'_, Newest> {
        self.newest.lock()
    }

    /// The device's memory that frames of `fft_size` need, and the largest buffer among it.
    pub(super) fn bytes_for(&self, fft_size: usize) -> [u64; 2] {
        let stored = self.handle.info.delivered_format().stride_bytes() as u64;
        [stored + 96, stored.max(32)].map(|bytes| bytes * fft_size as u64)
    }
}

/// The layout must match the end of `Sim` in `kernels/sims/user.cl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct SignalScalars {
    fft_size: i32,
    bins: i32,
    rate: f32,
    first_hz: f32,
    bin_hz: f32,
}

pub(super) struct SignalFeed {
    pub input: SignalInput,
    pub fft_size: usize,
    /// In dBFS, from the lowest frequency up.
    pub spectrum: Buffer<f32>,
    /// From the oldest, with full scale as 1. A little slack follows them.
    pub samples: Buffer<Complex32>,
    pub scalars: SignalScalars,
    compute: Compute,
    stored: Buffer<u8>,
    decode: Kernel,
    take_levels: Kernel,
    analyzer: Analyzer,
}

impl SignalFeed {
    /// Compiles the kernels, and starts with silence.
    pub fn new(compute: &Compute, input: &SignalInput, fft_size: usize) -> Result<Self> {
        let signal = input.newest().begin();
        // The analyser reads the decoded pairs. To it, the empty half of a real sample is a second channel.
        let pairs = match signal.format.complex {
            true => SampleFormat::complex(Encoding::F32),
            false => SampleFormat { channels: 2, ..SampleFormat::real(Encoding::F32) },
        };
        let decoded = Signal { format: pairs, ..signal };
        let framing = Framing { fft_size, window: input.window, ..Framing::default() };
        let source = with_decoder(compute.scalar_source(), &signal.format)?.define("FRAME", fft_size);
        let program = compute.build(&source.file(kernel_file!("sims/signal.cl")))?;
        let mut feed = Self {
            input: input.clone(),
            fft_size,
            spectrum: compute.buffer(signal.bins(fft_size).count())?,
            samples: compute.queue.zeros(decoded.buffer_bytes(fft_size) / size_of::<Complex32>())?,
            scalars: SignalScalars::zeroed(),
            compute: compute.clone(),
            stored: compute.queue.zeros(signal.buffer_bytes(fft_size))?,
            decode: program.kernel("decode_newest")?,
            take_levels: program.kernel("take_levels")?,
            analyzer: Analyzer::new(compute, decoded, Settings { framing, ..Settings::default() }, fft_size, 0)?,
        };
        feed.analyse(signal, &[], 0)?;
        Ok(feed)
    }

    /// Goes back to a file's start, and to the silence before it.
    pub fn rewind(&mut self) -> Result<()> {
        let signal = self.input.newest().rewind();
        self.analyse(signal, &[], 0)
    }

    /// Moves on by `seconds` of signal.
    pub fn advance(&mut self, seconds: f64) -> Result<()> {
        let shared = self.input.newest.clone();
        let mut newest = shared.lock();
        newest.advance(seconds, self.fft_size)?;
        let (bytes, first) = newest.frame(self.fft_size);
        self.analyse(newest.signal(), bytes, first)
    }

    /// The samples in `bytes` take the frame's places from `first` on.
    fn analyse(&mut self, signal: Signal, bytes: &[u8], first: usize) -> Result<()> {
        let (Self { compute, .. }, bins) = (&*self, signal.bins(self.fft_size));
        if !bytes.is_empty() {
            compute.queue.write(&self.stored, 0, bytes)?;
        }
        let placing = [first, bytes.len() / signal.format.stride_bytes()].map(|count| count as u32);
        let scale = signal.format.encoding.full_scale().recip() as f32;
        let launch = self.decode.launch(compute.grid(self.fft_size, 1)).scalars(placing).scalars(scale);
        compute.queue.run(launch.arg(&self.stored).arg(&self.samples))?;
        self.analyzer.analyse(&self.samples.cast(), 0, 1)?;
        let launch = self.take_levels.launch(self.compute.grid(bins.count(), 1)).scalars(bins.count() as u32);
        self.compute.queue.run(launch.arg(self.analyzer.live_trace()).arg(&self.spectrum))?;
        self.scalars = SignalScalars {
            fft_size: self.fft_size as i32,
            bins: bins.count() as i32,
            rate: signal.rate as f32,
            first_hz: bins.frequency(0) as f32,
            bin_hz: bins.spacing() as f32,
        };
        Ok(())
    }
}
