//! Compressed audio. Each file in `compressed/` is the same 12 s at 16 kHz, encoded by ffmpeg: on the left a
//! sine of amplitude 0.5 that steps from 1 to 2 kHz at 11 s, and on the right 3 kHz at 0.25.

use std::f64::consts::TAU;
use std::path::PathBuf;

use num_complex::Complex64;
use wavefall::source::InputOptions;

use crate::program::Desk;
use crate::sources::{open, take};

const KINDS: [&str; 5] = ["flac", "mp3", "ogg", "m4a", "aac"];

fn file(kind: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("tests/suite/compressed/steps.{kind}"))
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
        // AAC has no record of its encoder's delay.
        assert!(
            (192_000..=if kind.contains('a') && kind != "flac" { 194_048 } else { 192_000 })
                .contains(&(values.len() / 2)),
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
