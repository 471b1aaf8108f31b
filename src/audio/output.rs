//! The default sound output, which takes its frames from a queue.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{BufferSize, ErrorKind, FromSample, SampleFormat, SizedSample, StreamConfig, SupportedBufferSize};

use super::SoundQueue;

/// The sound system holds two buffers. They add to the delay, and one is how late a busy machine may refill the other.
const BUFFERS_PER_SECOND: u32 = 50;

struct Shared {
    queue: Mutex<SoundQueue>,
    fault: OnceLock<String>,
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, SoundQueue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Plays for as long as it exists.
pub struct Output {
    shared: Arc<Shared>,
    _stream: cpal::Stream,
}

fn start<T: SizedSample + FromSample<f32>>(
    device: &cpal::Device,
    config: StreamConfig,
    shared: &Arc<Shared>,
) -> Result<cpal::Stream, cpal::Error> {
    let (frames, faults, channels) = (shared.clone(), shared.clone(), usize::from(config.channels));
    let fill = move |buffer: &mut [T], _: &_| {
        let mut queue = frames.queue();
        let sound = queue.pull(buffer.len() / channels);
        for (frame, [left, right]) in buffer.chunks_mut(channels).zip(sound) {
            // Any further channels are silent, as the first two are the front pair.
            let values = if channels == 1 { [(left + right) / 2.0; 2] } else { [left, right] };
            frame.fill(T::EQUILIBRIUM);
            frame.iter_mut().zip(values).for_each(|(sample, value)| *sample = T::from_sample(value.clamp(-1.0, 1.0)));
        }
    };
    let on_fault = move |error: cpal::Error| {
        if !matches!(error.kind(), ErrorKind::Xrun | ErrorKind::DeviceChanged | ErrorKind::RealtimeDenied) {
            faults.fault.get_or_init(|| error.to_string());
        }
    };
    device.build_output_stream(config, fill, on_fault, Some(Duration::from_secs(4)))
}

impl Output {
    /// Starts the default output at its own rate. It fails if there is no usable one.
    pub fn open() -> Result<Self> {
        let device = super::host::usual().default_output_device().context("there is no sound output")?;
        let own = device.default_output_config().context("there is no usable sound output")?;
        let mut config = own.config();
        if let SupportedBufferSize::Range { min, max } = *own.buffer_size() {
            config.buffer_size = BufferSize::Fixed((config.sample_rate / BUFFERS_PER_SECOND).min(max).max(min));
        }
        let shared =
            Arc::new(Shared { queue: Mutex::new(SoundQueue::new(config.sample_rate.into())), fault: OnceLock::new() });
        let stream = match own.sample_format() {
            SampleFormat::I16 => start::<i16>(&device, config, &shared),
            SampleFormat::I32 => start::<i32>(&device, config, &shared),
            _ => start::<f32>(&device, config, &shared),
        }?;
        stream.play()?;
        Ok(Self { shared, _stream: stream })
    }

    /// Fails once the output has failed. The card waits while this is held.
    pub fn queue(&self) -> Result<MutexGuard<'_, SoundQueue>> {
        match self.shared.fault.get() {
            Some(fault) => bail!("the sound output failed: {fault}"),
            None => Ok(self.shared.queue()),
        }
    }
}
