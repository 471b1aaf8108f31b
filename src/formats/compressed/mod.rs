//! FLAC, MP3, Ogg Vorbis, AAC and their kin, through symphonia, as interleaved floats.

mod untagged;

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_MP3, CODEC_ID_VORBIS};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, SeekMode, SeekTo, Track, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;
use symphonia::core::units::Timestamp;

use self::untagged::Untagged;
use super::contained::contained;

pub const EXTENSIONS: [&str; 13] =
    ["flac", "mp3", "ogg", "oga", "opus", "aac", "m4a", "m4b", "mp4", "mov", "aif", "aiff", "aifc"];
const CONVERT: &str = "Convert it on the way in: `ffmpeg -i FILE -f wav - | wavefall -`";
/// A lossy packet leans on those before it, so decoding starts this many samples early.
const RUN_UP: u64 = 32_768;
/// No encoder pads a stream by more samples.
const MOST_PADDING: u64 = 8192;
/// Decoding this far ahead is no slower than seeking.
const NEAR: u64 = 4 * RUN_UP;

pub fn has_compressed_name(path: &Path) -> bool {
    path.extension().is_some_and(|found| EXTENSIONS.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}

pub fn starts_compressed(start: &[u8]) -> bool {
    [&b"fLaC"[..], b"OggS", b"ID3"].iter().any(|magic| start.starts_with(magic)) || start.get(4..8) == Some(b"ftyp")
}

/// What a look through a file has found.
#[derive(Clone, Copy, Debug)]
pub struct Survey {
    pub rate: u32,
    pub channels: usize,
    /// Of one channel.
    pub samples: u64,
    /// It goes on past the end that its first header gives or suggests: files were joined, or the bit rate varies.
    pub overruns: bool,
}

pub struct Decoder {
    path: PathBuf,
    reader: Box<dyn FormatReader>,
    codec: Box<dyn AudioDecoder>,
    track: u32,
    /// The timestamp of sample 0, and the samples in one tick.
    clock: (i64, f64),
    rate: u32,
    channels: usize,
    overruns: bool,
    /// Where the last packet that was taken ends.
    packets_end: u64,
    /// The last packet, and the number of its first sample.
    decoded: Vec<f32>,
    decoded_start: u64,
    has_jumped: bool,
    /// Whether some packet could not be decoded, and was read as silence.
    pub was_damaged: bool,
}

/// Calls symphonia.
fn guarded<T>(call: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    contained(call).unwrap_or(Err(Error::DecodeError("it holds values that the decoder cannot use")))
}

fn sound_track(reader: &dyn FormatReader) -> Result<(&Track, Box<dyn AudioDecoder>)> {
    let track = reader.default_track(TrackType::Audio).context("it has no sound track")?;
    let parameters = track.codec_params.as_ref().and_then(|parameters| parameters.audio());
    let parameters = parameters.with_context(|| format!("its codec is unknown. {CONVERT}"))?;
    let codec =
        guarded(|| symphonia::default::get_codecs().make_audio_decoder(parameters, &AudioDecoderOptions::default()))
            .map_err(|error| {
                anyhow!("it is damaged, or its codec is not one that Wavefall reads ({error}). {CONVERT}")
            })?;
    Ok((track, codec))
}

impl Decoder {
    /// Lossy streams may be longer or shorter than they say, so their packets are counted, though not decoded.
    pub fn survey(path: &Path) -> Result<Survey> {
        let mut counter = Self::open(path, true)?;
        let (track, codec) = (sound_track(&*counter.reader)?.0, counter.codec.codec_params().codec);
        // Without an encoder's own header, MP3 and AAC give only an estimate from their first frames.
        let is_estimate = [CODEC_ID_MP3, CODEC_ID_AAC].contains(&codec) && track.padding.is_none();
        let stated = track.num_frames.filter(|&count| count > 0 && !is_estimate);
        let survey = Survey { rate: counter.rate, channels: counter.channels, samples: 0, overruns: false };
        if let Some(samples) = stated.filter(|_| ![CODEC_ID_MP3, CODEC_ID_VORBIS].contains(&codec)) {
            return Ok(Survey { samples, ..survey });
        }
        while counter.next_packet()?.is_some() {}
        Ok(match stated.filter(|&stated| counter.packets_end <= stated + MOST_PADDING) {
            Some(samples) => Survey { samples, ..survey },
            None => Survey { samples: counter.packets_end, overruns: codec != CODEC_ID_AAC, ..survey },
        })
    }

    /// `overruns` is as the survey found.
    pub fn open(path: &Path, overruns: bool) -> Result<Self> {
        let stream = MediaSourceStream::new(Box::new(Untagged::open(path)?), Default::default());
        let probe = symphonia::default::get_probe();
        let reader = guarded(|| probe.probe(&Hint::new(), stream, Default::default(), Default::default()))
            .map_err(|error| anyhow!("it is damaged, or no FLAC, MP3, Ogg Vorbis or AAC file ({error})"))?;
        let (track, codec) = sound_track(&*reader)?;
        let time_base = track.time_base;
        let mut decoder = Self {
            path: path.into(),
            track: track.id,
            clock: (0, 1.0),
            rate: 0,
            channels: 0,
            overruns,
            packets_end: 0,
            decoded: Vec::new(),
            decoded_start: 0,
            has_jumped: false,
            was_damaged: false,
            codec,
            reader,
        };

        // Only a decoded packet is sure of the rate and the channels.
        while decoder.decoded.is_empty() {
            let packet = decoder.next_packet()?.context("it holds no samples that can be decoded")?;
            if let Ok(audio) = guarded(|| decoder.codec.decode(&packet)) {
                (decoder.rate, decoder.channels) = (audio.spec().rate(), audio.num_planes());
                audio.copy_to_vec_interleaved(&mut decoder.decoded);
                decoder.clock.0 = packet.pts.get().saturating_add_unsigned(packet.trim_start.get());
            }
        }
        ensure!(decoder.rate > 0, "its sample rate is 0");
        if let Some(base) = time_base {
            decoder.clock.1 = f64::from(decoder.rate) * f64::from(base.numer.get()) / f64::from(base.denom.get());
        }
        decoder.packets_end = decoder.decoded_end();
        Ok(decoder)
    }

    /// Fills `room` with values from sample `position` on, and returns how many. Only the end gives fewer.
    pub fn read(&mut self, mut position: u64, room: &mut [f32]) -> Result<usize> {
        if position < self.decoded_start || position > self.decoded_end() + NEAR {
            self.seek(position.saturating_sub(RUN_UP))?;
        }
        let mut filled = 0;
        while filled < room.len() {
            if position >= self.decoded_end() {
                let Some(packet) = self.next_packet()? else { break };
                self.decode(&packet);
                continue;
            }
            let rest = &mut room[filled..];
            let count = match position.checked_sub(self.decoded_start) {
                Some(skipped) => {
                    let values = &self.decoded[skipped as usize * self.channels..];
                    let count = values.len().min(rest.len());
                    rest[..count].copy_from_slice(&values[..count]);
                    count
                }
                // Packets are missing here.
                None => {
                    let missing = (self.decoded_start - position).saturating_mul(self.channels as u64);
                    let count = missing.min(rest.len() as u64) as usize;
                    rest[..count].fill(0.0);
                    self.was_damaged = true;
                    count
                }
            };
            filled += count;
            position += (count / self.channels) as u64;
        }
        Ok(filled)
    }

    fn seek(&mut self, sample: u64) -> Result<()> {
        let ts = Timestamp::new(self.clock.0.saturating_add((sample as f64 / self.clock.1) as i64));
        let to = SeekTo::Timestamp { ts, track_id: self.track };
        // The reader knows nothing past the stated end. Going through the packets always gets there.
        if sample == 0 || self.overruns || guarded(|| self.reader.seek(SeekMode::Accurate, to)).is_err() {
            *self = Self { was_damaged: self.was_damaged, ..Self::open(&self.path, self.overruns)? };
            if sample <= self.packets_end {
                return Ok(());
            }
            while self.packets_end < sample && self.next_packet()?.is_some() {}
        }
        self.codec.reset();
        self.decoded.clear();
        (self.decoded_start, self.has_jumped) = (0, true);
        Ok(())
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        let mut is_new_link = false;
        let mut packet = loop {
            match guarded(|| self.reader.next_packet()) {
                Ok(Some(packet)) if packet.track_id != self.track => {}
                Ok(Some(packet)) => break packet,
                // The next link of a chained Ogg stream.
                Err(Error::ResetRequired) => {
                    let (track, codec) = sound_track(&*self.reader)?;
                    let rate = codec.codec_params().sample_rate;
                    ensure!(rate == Some(self.rate), "it joins streams of different rates. {CONVERT}");
                    (self.track, self.codec, is_new_link) = (track.id, codec, true);
                }
                Err(Error::IoError(error)) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error.into()),
                // The end, perhaps cut or garbled.
                Ok(None) | Err(_) => return Ok(None),
            }
        };
        if is_new_link {
            let start = packet.pts.get().saturating_add_unsigned(packet.trim_start.get());
            self.clock.0 = start.saturating_sub((self.packets_end as f64 / self.clock.1) as i64);
        }
        if self.overruns && self.codec.codec_params().codec == CODEC_ID_MP3 {
            // The reader marks everything past the stated end as padding.
            packet.trim_end = Default::default();
        }
        self.packets_end = self.start_of(&packet).max(0) as u64 + self.length_of(&packet);
        Ok(Some(packet))
    }

    fn decode(&mut self, packet: &Packet) {
        let (expected, stated, length) =
            (self.decoded_end(), self.start_of(packet).max(0) as u64, self.length_of(packet));
        match guarded(|| self.codec.decode(packet)) {
            Ok(audio) if audio.num_planes() == self.channels => audio.copy_to_vec_interleaved(&mut self.decoded),
            _ => {
                self.decoded = vec![0.0; length.min(RUN_UP) as usize * self.channels];
                // The run-up after a seek is expected to fail.
                self.was_damaged |= !self.has_jumped;
            }
        }
        // Timestamps may be coarser than samples, so they count only where the stream has jumped.
        let has_skipped = stated > expected + self.clock.1.ceil() as u64 + length / 2;
        self.decoded_start = if self.has_jumped || has_skipped { stated } else { expected };
        self.has_jumped &= self.decoded.iter().all(|&value| value == 0.0);
    }

    fn start_of(&self, packet: &Packet) -> i64 {
        let ticks = packet.pts.get().saturating_add_unsigned(packet.trim_start.get()).saturating_sub(self.clock.0);
        ((ticks as f64 * self.clock.1).round() as i64).min(1 << 48)
    }

    fn length_of(&self, packet: &Packet) -> u64 {
        ((packet.dur.get() as f64 * self.clock.1).round() as u64).min(1 << 32)
    }

    fn decoded_end(&self) -> u64 {
        self.decoded_start + (self.decoded.len() / self.channels) as u64
    }
}
