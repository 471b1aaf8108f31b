//! Listening to a sound card, or to what the system plays.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{BufferSize, Device, ErrorKind, Host, HostId, StreamConfig, SupportedBufferSize};

use super::{InputInfo, RateTooLow, Speaker, host};
use crate::dsp::sample::{Encoding, SampleFormat};

/// The name that stands for whatever the system is playing.
const OUTPUT: &str = "output";
/// Windows and macOS record an output itself. PulseAudio and PipeWire give it a monitor.
const HAS_MONITORS: bool = !cfg!(any(windows, target_os = "macos"));
/// Without a stated size, PulseAudio delivers every two seconds.
const DELIVERIES_PER_SECOND: u32 = 25;
const TIMEOUT: Duration = Duration::from_secs(4);
/// ALSA lists its converters and its null device among the inputs.
const NOT_CARDS: [&str; 9] =
    ["null", "lavrate", "samplerate", "speexrate", "speex", "upmix", "vdownmix", "oss", "jack"];

fn id(device: &Device) -> String {
    device.id().map(|id| id.id().to_owned()).unwrap_or_default()
}

fn label(device: &Device) -> String {
    device.description().map_or_else(|_| id(device), |description| description.name().to_owned())
}

fn inputs(host: &Host) -> Result<Vec<Device>> {
    Ok(host
        .input_devices()
        .context("cannot list the sound cards")?
        .filter(|device| !NOT_CARDS.contains(&id(device).as_str()))
        .collect())
}

fn system_output(host: &Host) -> Result<Device> {
    let output = host.default_output_device();
    if !HAS_MONITORS {
        return recordable(output.context("there is no sound output")?, Device::supports_input);
    }
    let monitor = output.and_then(|output| {
        inputs(host).ok()?.into_iter().find(|input| id(input) == format!("{}.monitor", id(&output)))
    });
    monitor.context("the system's output can be heard only through PulseAudio or PipeWire")
}

/// cpal records what a device plays only if it has no input. Of a headset it would record the microphone.
fn recordable<D>(output: D, has_input: impl Fn(&D) -> bool) -> Result<D> {
    ensure!(
        !has_input(&output),
        "the system's output also has an input, which would be recorded in its place. Play through a device that has none, such as the built-in speakers"
    );
    Ok(output)
}

/// Lists each input's name for `Input::open` and its label. The default input has no name.
pub fn list_inputs() -> Result<Vec<(Option<String>, String)>> {
    let host = host::usual();
    let inputs = inputs(&host)?;
    let has_default = host.default_input_device().is_some_and(|device| device.default_input_config().is_ok());
    let usual = has_default.then(|| (None, "The default input".into()));
    let output = system_output(&host).ok().map(|_| (Some(OUTPUT.into()), "What the system is playing".into()));
    let each = inputs.iter().map(|device| (Some(id(device)), label(device)));
    Ok(usual.into_iter().chain(output).chain(each).collect())
}

fn find(host: &Host, name: &str) -> Result<Device> {
    let wanted = name.to_lowercase();
    match wanted.as_str() {
        "" => {
            return host
                .default_input_device()
                .context("there is no sound input. Plug one in, or start the sound server");
        }
        OUTPUT => return system_output(host),
        _ => {}
    }
    let mut devices = inputs(host)?;
    let names = |device: &Device| [id(device), label(device)].map(|text| text.to_lowercase());
    let exact = devices.iter().position(|device| names(device).contains(&wanted));
    let found =
        exact.or_else(|| devices.iter().position(|device| names(device).iter().any(|text| text.contains(&wanted))));
    match found {
        Some(index) => Ok(devices.swap_remove(index)),
        None => bail!("no sound input has {name:?} in its name. `wavefall sources` lists them"),
    }
}

/// Picks the card's own channels, its own rate unless one is given, and its own type if Wavefall supports it.
fn configuration(device: &Device, rate: Option<f64>) -> Result<(StreamConfig, cpal::SampleFormat, Encoding)> {
    let own = device.default_input_config().or_else(|error| device.default_output_config().map_err(|_| error));
    let own =
        own.map_err(|error| anyhow!("there is no usable sound input ({error}). `wavefall sources` lists them"))?;
    let sample_rate = rate.map_or(own.sample_rate(), |rate| rate.round() as u32);
    ensure!(sample_rate >= DELIVERIES_PER_SECOND, RateTooLow);
    let buffer_size = match *own.buffer_size() {
        SupportedBufferSize::Range { min, max } => {
            BufferSize::Fixed((sample_rate / DELIVERIES_PER_SECOND).min(max).max(min))
        }
        SupportedBufferSize::Unknown => BufferSize::Default,
    };
    let (kind, encoding) = match encoding_of(own.sample_format()) {
        Some(encoding) => (own.sample_format(), encoding),
        // This holds 24-bit samples exactly.
        None => (cpal::SampleFormat::I32, Encoding::I32),
    };
    Ok((StreamConfig { channels: own.channels(), sample_rate, buffer_size }, kind, encoding))
}

fn encoding_of(kind: cpal::SampleFormat) -> Option<Encoding> {
    Some(match kind {
        cpal::SampleFormat::U8 => Encoding::U8,
        cpal::SampleFormat::I8 => Encoding::I8,
        cpal::SampleFormat::U16 => Encoding::U16,
        cpal::SampleFormat::I16 => Encoding::I16,
        cpal::SampleFormat::U32 => Encoding::U32,
        cpal::SampleFormat::I32 => Encoding::I32,
        cpal::SampleFormat::F32 => Encoding::F32,
        cpal::SampleFormat::F64 => Encoding::F64,
        _ => return None,
    })
}

/// The default output and input at one time. When either changes, PulseAudio may move a stream from a
/// monitor to the default input, which is the microphone. cpal neither forbids nor reports that.
struct Defaults {
    host: Host,
    devices: [Option<Device>; 2],
}

impl Defaults {
    fn devices(host: &Host) -> [Option<Device>; 2] {
        [host.default_output_device(), host.default_input_device()]
    }

    fn note(host: Host) -> Self {
        Self { devices: Self::devices(&host), host }
    }

    fn have_changed(&self) -> bool {
        Self::devices(&self.host) != self.devices
    }
}

/// A sound input with the configuration that it was first opened with.
pub struct Input {
    name: String,
    system: HostId,
    config: StreamConfig,
    kind: cpal::SampleFormat,
}

impl Input {
    /// Starts recording from the input whose name contains `name`. An empty name is the default input, and `output` is
    /// what the system plays. It fails if there is none, or if it cannot record at `rate`, perhaps with `RateTooLow`.
    pub fn open(name: &str, rate: Option<f64>) -> Result<(Self, InputInfo, InputStream)> {
        let host = host::usual();
        let device = find(&host, name)?;
        let (config, kind, encoding) = configuration(&device, rate)?;
        let input = Self { name: name.into(), system: host.id(), config, kind };
        let stream = InputStream::open(host, name, config, kind)?;
        let (channels, big_endian) = (config.channels.into(), cfg!(target_endian = "big"));
        let format = SampleFormat { channels, big_endian, ..SampleFormat::real(encoding) };
        Ok((input, InputInfo { label: label(&device), format, rate: config.sample_rate.into() }, stream))
    }

    /// Starts a new stream through the same sound system, so that ALSA cannot take the card while a server restarts.
    pub fn reopen(&self) -> Result<InputStream> {
        InputStream::open(host::with_id(self.system)?, &self.name, self.config, self.kind)
    }
}

/// Records for as long as it exists.
pub struct InputStream {
    deliveries: Receiver<Result<Vec<u8>, cpal::Error>>,
    /// The defaults from before the stream was opened, if it records the system's output through a monitor.
    defaults: Option<Defaults>,
    /// Whether it delivers only while something plays, as an output does on Windows.
    may_pause: bool,
    /// Plays silence on such an output, so that it goes on delivering samples in quiet times.
    _silence: Option<Speaker>,
    _stream: cpal::Stream,
}

impl InputStream {
    fn open(host: Host, name: &str, config: StreamConfig, kind: cpal::SampleFormat) -> Result<Self> {
        let is_output = name.eq_ignore_ascii_case(OUTPUT);
        let (device, defaults) = if is_output && HAS_MONITORS {
            let defaults = Defaults::note(host);
            (find(&defaults.host, name)?, Some(defaults))
        } else {
            (find(&host, name)?, None)
        };
        let (sender, deliveries) = mpsc::channel();
        let faults = sender.clone();
        // Nobody listens once the link is closed.
        let on_data = move |data: &cpal::Data, _: &_| _ = sender.send(Ok(data.bytes().to_vec()));
        let on_fault = move |error| _ = faults.send(Err(error));
        let stream = device
            .build_input_stream_raw(config, kind, on_data, on_fault, Some(TIMEOUT))
            .with_context(|| format!("{} cannot record at {} Hz", label(&device), config.sample_rate))?;
        stream.play()?;
        let may_pause = is_output && cfg!(windows);
        let _silence = may_pause.then(Speaker::open).and_then(Result::ok);
        Ok(Self { deliveries, defaults, may_pause, _silence, _stream: stream })
    }

    /// Adds to `bytes` what arrives within `timeout`, and returns whether samples were lost instead.
    /// It fails if the card is gone, or if the system may have moved the stream to another device.
    pub fn receive(&self, bytes: &mut Vec<u8>, timeout: Duration) -> Result<bool> {
        match self.deliveries.recv_timeout(timeout) {
            // This is checked after the delivery, so that no samples from after a change get through.
            Ok(Ok(_)) if self.defaults.as_ref().is_some_and(Defaults::have_changed) => {
                bail!("the system's sound devices have changed")
            }
            Ok(Ok(delivery)) => bytes.extend(delivery),
            Ok(Err(error)) if matches!(error.kind(), ErrorKind::Xrun | ErrorKind::DeviceChanged) => {
                return Ok(true);
            }
            Ok(Err(error)) if error.kind() == ErrorKind::RealtimeDenied => {}
            Ok(Err(error)) => return Err(error).context("the sound card is gone"),
            Err(mpsc::RecvTimeoutError::Disconnected) => bail!("the sound card is gone"),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
        }
        Ok(false)
    }

    /// How long a time without deliveries means that the card is gone. `None` is for a stream that may pause.
    pub fn longest_silence(&self) -> Option<Duration> {
        (!self.may_pause).then_some(TIMEOUT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_that_has_a_microphone_is_not_recorded() {
        let has_input = |name: &&str| *name == "headset";
        assert_eq!(recordable("speakers", has_input).unwrap(), "speakers");
        assert!(recordable("headset", has_input).unwrap_err().to_string().contains("also has an input"));
    }
}
