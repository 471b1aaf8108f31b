//! FLAC, MP3, Ogg Vorbis, AAC and their kin, through symphonia, as interleaved floats.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_MP3};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, SeekMode, SeekTo, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;
use symphonia::core::units::Timestamp;

const EXTENSIONS: [&str; 13] =
    ["flac", "mp3", "ogg", "oga", "opus", "aac", "m4a", "m4b", "mp4", "mov", "aif", "aiff", "aifc"];
const CONVERT: &str = "Convert it on the way in: `ffmpeg -i FILE -f wav - | wavefall -`";
/// A lossy packet leans on those before it, so decoding starts this many samples early.
const RUN_UP: u64 = 32_768;
/// Decoding this far ahead is no slower than seeking.
const NEAR: u64 = 4 * RUN_UP;

pub fn has_compressed_name(path: &Path) -> bool {
    path.extension().is_some_and(|found| EXTENSIONS.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}

pub fn starts_compressed(start: &[u8]) -> bool {
    [&b"fLaC"[..], b"OggS", b"ID3"].iter().any(|magic| start.starts_with(magic)) || start.get(4..8) == Some(b"ftyp")
}

pub struct Decoder {
    path: PathBuf,
    reader: Box<dyn FormatReader>,
    codec: Box<dyn AudioDecoder>,
    track: u32,
    /// The timestamp of sample 0, and the samples in one tick.
    clock: (i64, f64),
    pub rate: u32,
    pub channels: usize,
    /// What the header says, where that can be trusted.
    stated_samples: Option<u64>,
    /// The last packet, and the number of its first sample.
    decoded: Vec<f32>,
    decoded_start: u64,
    has_jumped: bool,
    /// Whether some packet could not be decoded, and was read as silence.
    pub was_damaged: bool,
}

impl Decoder {
    pub fn open(path: &Path) -> Result<Self> {
        let stream = MediaSourceStream::new(Box::new(File::open(path)?), Default::default());
        let reader = symphonia::default::get_probe()
            .probe(&Hint::new(), stream, Default::default(), Default::default())
            .map_err(|error| anyhow!("it is damaged, or no FLAC, MP3, Ogg Vorbis or AAC file ({error})"))?;
        let track = reader.default_track(TrackType::Audio).context("it has no sound track")?;
        let parameters = track.codec_params.as_ref().and_then(|parameters| parameters.audio());
        let parameters = parameters.with_context(|| format!("its codec is unknown. {CONVERT}"))?;
        let codec = symphonia::default::get_codecs()
            .make_audio_decoder(parameters, &AudioDecoderOptions::default())
            .map_err(|error| anyhow!("its codec is not one that Wavefall reads ({error}). {CONVERT}"))?;
        // Without an encoder's own header, MP3 and AAC give only an estimate from their first frames.
        let is_estimate = [CODEC_ID_MP3, CODEC_ID_AAC].contains(&parameters.codec) && track.padding.is_none();
        let (time_base, stated) = (track.time_base, track.num_frames.filter(|&count| count > 0 && !is_estimate));
        let mut decoder = Self {
            path: path.into(),
            track: track.id,
            clock: (0, 1.0),
            rate: 0,
            channels: 0,
            stated_samples: stated,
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
            if let Ok(audio) = decoder.codec.decode(&packet) {
                (decoder.rate, decoder.channels) = (audio.spec().rate(), audio.num_planes());
                audio.copy_to_vec_interleaved(&mut decoder.decoded);
                decoder.clock.0 = packet.pts.get().saturating_add_unsigned(packet.trim_start.get());
            }
        }
        ensure!(decoder.rate > 0, "its sample rate is 0");
        if let Some(base) = time_base {
            decoder.clock.1 = f64::from(decoder.rate) * f64::from(base.numer.get()) / f64::from(base.denom.get());
        }
        Ok(decoder)
    }

    /// Of one channel. Where the header does not say, the packets are counted without being decoded.
    pub fn count_samples(&self) -> Result<u64> {
        if let Some(samples) = self.stated_samples {
            return Ok(samples);
        }
        let mut counter = Self::open(&self.path)?;
        let mut end = counter.decoded_end();
        while let Some(packet) = counter.next_packet()? {
            end = counter.start_of(&packet).max(0) as u64 + counter.length_of(&packet);
        }
        Ok(end)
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
        if sample > 0 && self.reader.seek(SeekMode::Accurate, SeekTo::Timestamp { ts, track_id: self.track }).is_ok() {
            self.codec.reset();
            self.decoded.clear();
            (self.decoded_start, self.has_jumped) = (0, true);
        } else {
            // Decoding from the start always gets there.
            *self = Self { was_damaged: self.was_damaged, ..Self::open(&self.path)? };
        }
        Ok(())
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        loop {
            match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track => {}
                Ok(packet) => return Ok(packet),
                Err(Error::IoError(error)) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error.into()),
                // A cut or garbled end, or the next link of a chained Ogg stream.
                Err(_) => return Ok(None),
            }
        }
    }

    fn decode(&mut self, packet: &Packet) {
        let (expected, stated, length) =
            (self.decoded_end(), self.start_of(packet).max(0) as u64, self.length_of(packet));
        match self.codec.decode(packet) {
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
