//! Compressed audio. Each recording in `compressed/` is the same 12 s at 16 kHz, encoded by ffmpeg: on the left a
//! sine of amplitude 0.5 that steps from 1 to 2 kHz at 11 s, and on the right 3 kHz at 0.25.
//! The MP2 files alone differ: they hold 0.12 s of the first sine. `sweep` describes its own files.

mod containers;
mod opus;
mod sweep;
mod timing;

use std::f64::consts::TAU;
use std::path::PathBuf;

use num_complex::Complex64;
use wavefall::formats::compressed::{Decoder, FileSurvey};
use wavefall::source::InputOptions;

use crate::program::Desk;
use crate::sources::{open, take};

const KINDS: [&str; 6] = ["flac", "mp3", "ogg", "m4a", "aac", "webm"];
/// The sample at which the left sine steps up.
const STEP: u64 = 176_000;

fn file(kind: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("tests/suite/compressed/steps.{kind}"))
}

fn bytes(kind: &str) -> Vec<u8> {
    std::fs::read(file(kind)).unwrap()
}

fn mp2(name: &str) -> Vec<u8> {
    std::fs::read(file("mp2").with_file_name(format!("{name}.mp2"))).unwrap()
}

/// The length of the bare AAC frame that `start` begins.
fn adts_length(start: &[u8]) -> usize {
    usize::from(start[3] & 3) << 11 | usize::from(start[4]) << 3 | usize::from(start[5] >> 5)
}

fn position(bytes: &[u8], mark: &[u8]) -> usize {
    bytes.windows(mark.len()).position(|found| found == mark).unwrap()
}

/// A file of given contents, opened by the decoder itself.
struct Opened {
    survey: FileSurvey,
    decoder: Decoder,
    _desk: Desk,
}

impl Opened {
    fn try_new(contents: &[u8]) -> anyhow::Result<Self> {
        let desk = Desk::new();
        desk.write("sound", contents);
        let survey = Decoder::survey(&desk.path("sound"))?;
        Ok(Self { survey, decoder: Decoder::open(&desk.path("sound"), survey)?, _desk: desk })
    }

    fn new(contents: &[u8]) -> Self {
        Self::try_new(contents).unwrap()
    }

    fn read(&mut self, position: u64, samples: usize) -> Vec<f32> {
        let mut values = vec![f32::NAN; samples * self.survey.channels];
        let count = self.decoder.read(position, &mut values).unwrap();
        values.truncate(count);
        values
    }

    /// Checks that the left sine steps up at sample `expected`. The phase after the step would show an error of less
    /// than a period, and the frequencies one of more.
    #[track_caller]
    fn steps_at(&mut self, expected: u64) {
        let values = self.read(expected - 64, 128);
        let mut original = Self::new(&bytes("flac"));
        let original = original.read(STEP - 64, 128);
        let worst = values.iter().zip(&original).step_by(2).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        // One sample off would be 0.38.
        assert!(values.len() == 256 && worst < 0.15, "{worst}");
    }
}

fn refusal(contents: &[u8]) -> String {
    format!("{:#}", Opened::try_new(contents).err().expect("it was opened"))
}

fn floats(bytes: Vec<u8>) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(&bytes)
}

fn amplitude(values: &[f32], channel: usize, frequency: f64) -> f64 {
    let turned = values.iter().skip(channel).step_by(2).zip(0..);
    let sum: Complex64 =
        turned.map(|(&value, n)| Complex64::from_polar(value.into(), TAU * frequency * f64::from(n) / 16e3)).sum();
    4.0 * sum.norm() / values.len() as f64
}

#[test]
fn each_kind_decodes_to_its_tones_and_its_stated_length() {
    for kind in KINDS {
        let mut source = open(file(kind), InputOptions::default());
        assert_eq!((source.info.rate, source.info.format.channels, source.info.format.complex), (Some(16e3), 2, false));
        let values = floats(take(&mut source, 300_000));
        assert_eq!((source.info.samples, source.warnings()), (Some(values.len() as u64 / 2), &[][..]), "{kind}");
        // Bare AAC has no record of its encoder's delay, nor this WebM file of its padding.
        assert!(
            (192_000..=if matches!(kind, "aac" | "webm") { 194_048 } else { 192_000 }).contains(&(values.len() / 2)),
            "{kind}"
        );
        for (second, channel, frequency, expected) in
            [(5.0, 0, 1e3, 0.5), (11.3, 0, 2e3, 0.5), (11.3, 0, 1e3, 0.0), (5.0, 1, 3e3, 0.25)]
        {
            let found = amplitude(&values[(second * 32e3) as usize..][..16_000], channel, frequency);
            assert!(
                (found - expected).abs() < if kind == "flac" { 3e-5 } else { 0.03 },
                "{kind} at {second} s: {found}"
            );
        }
    }
}

#[test]
fn a_seek_lands_on_the_very_sample() {
    for kind in KINDS {
        let mut source = open(file(kind), InputOptions::default());
        let whole = floats(take(&mut source, 300_000));
        for sample in [175_003, 1, 170_000, 40_001] {
            source.seek(sample as u64);
            let found = floats(take(&mut source, 3000));
            let worst = found.iter().zip(&whole[2 * sample..]).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            // One sample off would be 0.19. AAC fills empty bands with random noise.
            assert!(
                found.len() == 6000 && worst < if kind == "flac" { 1e-9 } else { 0.01 },
                "{kind} at {sample}: {worst}"
            );
        }
    }
}

#[test]
fn damage_is_reported_and_the_rest_keeps_its_place() {
    let (desk, mut bytes) = (Desk::new(), std::fs::read(file("flac")).unwrap());
    let whole = take(&mut open(file("flac"), InputOptions::default()), 300_000);
    let middle = bytes.len() / 2;
    desk.write("cut.FLAC", &bytes[..middle]);
    let mut cut = open(desk.path("cut.FLAC"), InputOptions::default());
    let start = take(&mut cut, 300_000);
    assert!(start.len() > whole.len() / 4 && whole.starts_with(&start) && cut.warnings()[0].contains("cut short"));

    bytes[middle..middle + 100].fill(0x55);
    // It is known by its first bytes, whatever its name.
    desk.write("holed", &bytes);
    let mut holed = open(desk.path("holed"), InputOptions::default());
    assert!(
        take(&mut holed, 300_000).ends_with(&whole[whole.len() * 3 / 4..]) && holed.warnings()[0].contains("damaged")
    );
}

#[test]
fn a_stream_is_read_to_its_true_end_and_no_further() {
    let desk = Desk::new();
    let length_and_tone = |name: &str, contents: &[u8], second: f64| {
        desk.write(name, contents);
        let mut source = open(desk.path(name), InputOptions::default());
        let whole = floats(take(&mut source, 999_999));
        source.seek((second * 16e3) as u64);
        assert!((amplitude(&floats(take(&mut source, 8000)), 0, 2e3) - 0.5).abs() < 0.03, "{name}");
        assert!(!source.warnings().iter().any(|warning| warning.contains("early")), "{name}");
        (whole.len() as f64 / 32e3).round()
    };
    assert_eq!(length_and_tone("joined.ogg", &bytes("ogg").repeat(2), 23.3), 24.0);
    assert_eq!(length_and_tone("joined.mp3", &bytes("mp3").repeat(2), 23.3), 24.0);

    // With its header spoilt, the length can only be guessed from the first frames. And behind it lies cover art.
    let mut bare = bytes("mp3");
    let header = bare.windows(4).position(|word| word == b"Xing").unwrap();
    bare[header..header + 200].fill(0);
    let art = bare.clone();
    let footer = [&b"APETAGEX\xd0\x07\0\0"[..], &(art.len() as u32 + 32).to_le_bytes(), &[0; 16]].concat();
    assert_eq!(length_and_tone("bare.mp3", &[bare, art, footer].concat(), 11.3), 12.0);
}
