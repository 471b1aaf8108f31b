//! Listening to a sound card, or to what the system plays.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{BufferSize, Device, ErrorKind, Host, StreamConfig, SupportedBufferSize};

use super::{Speaker, host};
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::source::describe::Stated;
use crate::source::live::{Endpoint, Flow, Link, Offer, POLL};
use crate::source::{BadOption, InputOptions};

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

pub(in crate::source::live) fn offers() -> Result<Vec<Offer>> {
    let host = host::usual();
    let inputs = inputs(&host)?;
    let offer = |spec: String, label: String| Offer { spec, label };
    let has_default = host.default_input_device().is_some_and(|device| device.default_input_config().is_ok());
    let usual = has_default.then(|| offer("mic".into(), "The default input".into()));
    let output = system_output(&host).ok().map(|_| offer(format!("mic:{OUTPUT}"), "What the system is playing".into()));
    let each = inputs.iter().map(|device| offer(format!("mic:{}", id(device)), label(device)));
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
fn configuration(device: &Device, rate: Option<f64>) -> Result<(StreamConfig, cpal::SampleFormat)> {
    let own = device.default_input_config().or_else(|error| device.default_output_config().map_err(|_| error));
    let own =
        own.map_err(|error| anyhow!("there is no usable sound input ({error}). `wavefall sources` lists them"))?;
    let sample_rate = rate.map_or(own.sample_rate(), |rate| rate.round() as u32);
    if sample_rate < DELIVERIES_PER_SECOND {
        return Err(BadOption("that --rate is too low for a sound card".into()).into());
    }
    let buffer_size = match *own.buffer_size() {
        SupportedBufferSize::Range { min, max } => {
            BufferSize::Fixed((sample_rate / DELIVERIES_PER_SECOND).min(max).max(min))
        }
        SupportedBufferSize::Unknown => BufferSize::Default,
    };
    let kind = match own.sample_format() {
        kind if encoding_of(kind).is_some() => kind,
        // This holds 24-bit samples exactly.
        _ => cpal::SampleFormat::I32,
    };
    Ok((StreamConfig { channels: own.channels(), sample_rate, buffer_size }, kind))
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

struct SoundLink {
    deliveries: Receiver<Result<Vec<u8>, cpal::Error>>,
    /// The defaults from before the stream was opened, if it records the system's output through a monitor.
    defaults: Option<Defaults>,
    /// Whether it delivers only while something plays, as an output does on Windows.
    may_pause: bool,
    /// Plays silence on such an output, so that it goes on delivering samples in quiet times.
    _silence: Option<Speaker>,
    _stream: cpal::Stream,
}

impl SoundLink {
    fn open(host: Host, name: &str, config: StreamConfig, kind: cpal::SampleFormat) -> Result<Box<dyn Link>> {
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
        Ok(Box::new(Self { deliveries, defaults, may_pause, _silence, _stream: stream }))
    }
}

impl Link for SoundLink {
    fn receive(&mut self, bytes: &mut Vec<u8>) -> Result<Flow> {
        match self.deliveries.recv_timeout(POLL) {
            // This is checked after the delivery, so that no samples from after a change get through.
            Ok(Ok(_)) if self.defaults.as_ref().is_some_and(Defaults::have_changed) => {
                bail!("the system's sound devices have changed")
            }
            Ok(Ok(delivery)) => bytes.extend(delivery),
            Ok(Err(error)) if matches!(error.kind(), ErrorKind::Xrun | ErrorKind::DeviceChanged) => {
                return Ok(Flow::AfterLoss);
            }
            Ok(Err(error)) if error.kind() == ErrorKind::RealtimeDenied => {}
            Ok(Err(error)) => return Err(error).context("the sound card is gone"),
            Err(mpsc::RecvTimeoutError::Disconnected) => bail!("the sound card is gone"),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
        }
        Ok(Flow::Unbroken)
    }

    fn longest_silence(&self) -> Option<Duration> {
        (!self.may_pause).then_some(TIMEOUT)
    }
}

pub(in crate::source::live) fn reach(name: &str, options: &InputOptions) -> Result<Endpoint> {
    if options.format.is_some() {
        return Err(BadOption("a sound card gives its own type, so --format does not apply".into()).into());
    }
    let host = host::usual();
    let device = find(&host, name)?;
    let (config, kind) = configuration(&device, options.rate)?;
    let format = encoding_of(kind).map(|encoding| SampleFormat {
        channels: config.channels.into(),
        big_endian: cfg!(target_endian = "big"),
        ..SampleFormat::real(encoding)
    });
    let stated = Stated { format, rate: Some(config.sample_rate.into()), ..Stated::default() };
    // Only the same sound system will do: while a server restarts, ALSA must not take its card.
    let (name, system) = (name.to_owned(), host.id());
    let link = SoundLink::open(host, &name, config, kind)?;
    let connect = move || SoundLink::open(host::with_id(system)?, &name, config, kind);
    Ok(Endpoint { link: Some(link), ..Endpoint::new(label(&device), stated, connect) })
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
