//! Playing one channel of sound through the default output.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{BufferSize, ErrorKind, FromSample, SampleFormat, SizedSample, StreamConfig, SupportedBufferSize};

const BUFFERS_PER_SECOND: u32 = 30;

#[derive(Default)]
struct OutputQueue {
    samples: VecDeque<f32>,
    fault: Option<String>,
}

/// The default sound output, with a queue of samples to play.
pub struct Speaker {
    queue: Arc<Mutex<OutputQueue>>,
    rate: f64,
    _stream: cpal::Stream,
}

fn lock(queue: &Mutex<OutputQueue>) -> MutexGuard<'_, OutputQueue> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

fn start<T: SizedSample + FromSample<f32>>(
    device: &cpal::Device,
    config: StreamConfig,
    queue: &Arc<Mutex<OutputQueue>>,
) -> Result<cpal::Stream, cpal::Error> {
    let (samples, faults) = (queue.clone(), queue.clone());
    let fill = move |buffer: &mut [T], _: &_| {
        let mut queue = lock(&samples);
        for frame in buffer.chunks_mut(config.channels.into()) {
            frame.fill(T::from_sample(queue.samples.pop_front().unwrap_or(0.0).clamp(-1.0, 1.0)));
        }
    };
    let on_fault = move |error: cpal::Error| {
        if !matches!(error.kind(), ErrorKind::Xrun | ErrorKind::DeviceChanged | ErrorKind::RealtimeDenied) {
            lock(&faults).fault = Some(error.to_string());
        }
    };
    device.build_output_stream(config, fill, on_fault, Some(Duration::from_secs(4)))
}

impl Speaker {
    /// Starts the default output at its own rate. It fails if there is no usable one.
    pub fn open() -> Result<Self> {
        let device = super::host::usual().default_output_device().context("there is no sound output")?;
        let own = device.default_output_config().context("there is no usable sound output")?;
        let mut config = own.config();
        if let SupportedBufferSize::Range { min, max } = *own.buffer_size() {
            config.buffer_size = BufferSize::Fixed((config.sample_rate / BUFFERS_PER_SECOND).min(max).max(min));
        }
        let queue = Arc::default();
        let stream = match own.sample_format() {
            SampleFormat::I16 => start::<i16>(&device, config, &queue),
            SampleFormat::I32 => start::<i32>(&device, config, &queue),
            _ => start::<f32>(&device, config, &queue),
        }?;
        stream.play()?;
        Ok(Self { queue, rate: config.sample_rate.into(), _stream: stream })
    }

    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// How many samples have yet to be played. It fails once the output has failed.
    pub fn waiting(&self) -> Result<usize> {
        let queue = lock(&self.queue);
        queue.fault.as_ref().map_or(Ok(queue.samples.len()), |fault| Err(anyhow!("the sound output failed: {fault}")))
    }

    /// Queues samples, which are clipped to ±1 and played on every channel.
    pub fn play(&self, samples: &[f32]) {
        lock(&self.queue).samples.extend(samples);
    }

    /// Drops the samples that have not been played.
    pub fn clear(&self) {
        lock(&self.queue).samples.clear();
    }
}
