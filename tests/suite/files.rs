//! Every stored form of a sample reads at the right level.

mod recorders;
mod tables;

use num_complex::Complex64;
use wavefall::spectrum::Framing;

use crate::program::{Desk, Ran};
use crate::reference::{self, assert_levels_match};
use crate::support::scene;

const FFT: usize = 32;

/// Stores a value, and gives back the bytes and what they mean by `docs/levels.md`.
fn store(value: f32, number: &str, complex: bool, big_endian: bool) -> (Vec<u8>, f64) {
    let (bits, value): (i32, f64) = (number[1..].parse().unwrap(), value.into());
    let (mut bytes, meaning) = match (&number[..1], bits) {
        ("f", 32) => ((value as f32).to_le_bytes().to_vec(), value),
        ("f", _) => (value.to_le_bytes().to_vec(), value),
        (sign, _) => {
            let scale = 2_f64.powi(bits - 1);
            let zero = if sign == "u" { scale - if complex { 0.5 } else { 0.0 } } else { 0.0 };
            let code = (value * scale + zero).round();
            ((code as i64).to_le_bytes()[..bits as usize / 8].to_vec(), (code - zero) / scale)
        }
    };
    if big_endian {
        bytes.reverse();
    }
    (bytes, meaning)
}

fn encode(number: &str, complex: bool, big_endian: bool) -> (Vec<u8>, Vec<Complex64>) {
    let (mut bytes, mut samples) = (Vec::new(), Vec::new());
    for sample in scene(1, 1001) {
        let mut parts = [0.0; 2];
        for (part, value) in parts.iter_mut().zip([sample.re, sample.im]).take(1 + usize::from(complex)) {
            let (stored, meaning) = store(value, number, complex, big_endian);
            bytes.extend(stored);
            *part = meaning;
        }
        samples.push(Complex64::new(parts[0], parts[1]));
    }
    (bytes, samples)
}

pub fn wav(tag: u16, channels: u16, bits: u16, rate: u32, data: &[u8]) -> Vec<u8> {
    let block = channels * bits / 8;
    let fmt = [
        &tag.to_le_bytes()[..],
        &channels.to_le_bytes(),
        &rate.to_le_bytes(),
        &[0; 4],
        &block.to_le_bytes(),
        &bits.to_le_bytes(),
    ]
    .concat();
    [b"RIFF\0\0\0\0WAVEfmt \x10\0\0\0", &fmt[..], b"data", &(data.len() as u32).to_le_bytes(), data].concat()
}

#[track_caller]
fn check(ran: &Ran, samples: &[Complex64], complex: bool, what: &str) {
    let expected =
        reference::average(&reference::spectra(samples, complex, &Framing { fft_size: FFT, ..Framing::default() }));
    let actual: Vec<_> = ran.rows().iter().map(|(_, level)| 10_f64.powf(level / 10.0)).collect();
    assert_levels_match(&actual, &expected, what);
}

fn raw_types(shape: &str) {
    let desk = Desk::new().env("WAVEFALL_KERNEL_SHAPE", shape);
    for name in [
        "cu8", "ci8", "ci16_le", "cu16_be", "cu32_le", "ci32_be", "cf32_be", "cf64_be", "ru8", "ri16_le", "ri24_be",
        "rf64_le",
    ] {
        let complex = name.starts_with('c');
        let (bytes, samples) = encode(name[1..].split('_').next().unwrap(), complex, name.ends_with("_be"));
        desk.write("x.bin", bytes);
        check(&desk.run(&format!("spectrum x.bin --format {name} --rate 1k --fft {FFT}")), &samples, complex, name);
    }
}

#[test]
fn raw_types_in_groups() {
    raw_types("groups");
}

#[test]
fn raw_types_in_lanes() {
    raw_types("lanes");
}

#[test]
fn wav_channels_are_picked_or_paired() {
    let desk = Desk::new();
    for (tag, number) in [(1, "i16"), (1, "i24"), (3, "f32")] {
        let (bytes, samples) = encode(number, true, false);
        let file = wav(tag, 2, number[1..].parse().unwrap(), 8000, &bytes);
        desk.write("x.wav", &file);
        let second: Vec<Complex64> = samples.iter().map(|sample| sample.im.into()).collect();
        check(&desk.run(&format!("spectrum x.wav --fft {FFT} --channel 2")), &second, false, number);
        check(&desk.pipe(&format!("spectrum - --fft {FFT} --iq"), &file), &samples, true, number);
        check(
            &desk.pipe(&format!("spectrum - --fft {FFT} --format r{number} --channel 2"), &file),
            &second,
            false,
            number,
        );
    }
    desk.run("spectrum x.wav --channel 3").fails(1, &["2 channels", "--channel 3"]);
}

#[test]
fn companded_wav_reads_its_standard_values() {
    let desk = Desk::new();
    // From the G.711 tables. Two codes in turn put half their sum at DC, and half their difference at the top.
    for (tag, codes, values) in [(7, [0x80, 0x4a], [32124.0, -1244.0]), (6, [0xaa, 0x51], [32256.0, -72.0_f64])] {
        desk.write("x.wav", wav(tag, 1, 8, 8000, &codes.repeat(100)));
        let rows = desk.run(&format!("spectrum x.wav --fft {FFT}")).rows();
        for (row, amplitude) in [(rows[0], values[0] + values[1]), (rows[FFT / 2], values[0] - values[1])] {
            assert!((row.1 - 20.0 * (amplitude / 65536.0).log10() - 3.0103).abs() < 0.002, "tag {tag}: {row:?}");
        }
    }
}

#[test]
fn only_iq_takes_facts_from_its_name() {
    let desk = Desk::new();
    let facts = |name: &str, options: &str| {
        desk.write(name, if name.ends_with("wav") { wav(1, 2, 16, 48000, &[0; 400]) } else { vec![0; 400] });
        let info = desk.run(&format!("info {name} --json {options}")).json();
        ["sample_rate", "center_frequency", "channels", "complex", "samples"].map(|key| info[key].to_string()).join(" ")
    };
    assert_eq!(facts("g003_868.3M_1024k.CU8", ""), "1024000 868300000 1 true 200");
    assert_eq!(facts("g003_868.3M_1024k.cu8", "--rate 2M --center 1 --format ci16"), "2000000 1 1 true 100");
    assert_eq!(facts("x.cf32", ""), "null null 1 true 50");
    assert_eq!(facts("tone_1000Hz.wav", ""), "48000 null 2 false 100");
    assert_eq!(facts("SDRSharp_20240102_030405Z_7100000Hz_IQ.wav", ""), "48000 7100000 1 true 100");
    assert_eq!(facts("SDRSharp_20240102_030405Z_7100000Hz_IQ.wav", "--audio --start 1ms"), "48000 null 2 false 52");
}

#[test]
fn a_piped_wav_ends_where_its_samples_do() {
    let desk = Desk::new();
    let recorded = |name: &str, stream: &[u8]| {
        let ran = desk.pipe(&format!("spectrum - --fft {FFT} --iq --record {name}"), stream);
        ran.text();
        (desk.path(&format!("{name}.sigmf-data")).metadata().unwrap().len(), ran.errors())
    };
    let file = wav(1, 2, 16, 8000, &[1; 4000]);
    assert_eq!(recorded("tagged", &[&file[..], b"LIST\x04\0\0\0INFO"].concat()), (4000, String::new()));
    let (wrapped, cut) = (recorded("wrapped", &[&file[..], &[1; 4000]].concat()), recorded("cut", &file[..2044]));
    assert!(wrapped.0 == 8000 && wrapped.1.contains("goes on past") && cut.0 == 2000 && cut.1.contains("ended before"));
    assert_eq!(recorded("wide", &wav(1, 2, 24, 8000, &[1; 600])).0, 800);
}

#[test]
fn a_wav_that_has_outgrown_its_header_is_read_whole_and_a_long_tag_is_not() {
    let (desk, stated) = (Desk::new(), wav(1, 1, 16, 8000, &[1; 2000]));
    let samples_with = |rest: &[u8]| {
        desk.write("x.wav", [&stated, rest].concat());
        let ran = desk.run("info x.wav --json");
        (ran.json()["samples"].as_u64().unwrap(), ran.errors().contains("the header gives 2000 bytes"))
    };
    assert_eq!(samples_with(&[1; 200_000]), (101_000, true));
    for start in [&b"id3 \x40\x0d\x03\0"[..], b"ID3\x04", b"\0LIST"] {
        assert_eq!(samples_with(&[start, &[1; 200_000]].concat()), (1000, false));
    }
    assert_eq!(samples_with(&[0; 4096]), (1000, false));
}

/// Four seconds of three channels at 8 kS/s: DC and a trace of noise, a weak 500 Hz, and 1 kHz in the third second.
fn three_channels(first_amplitude: f64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let sample = |n: u32| {
        let sine = |hertz: f64| (std::f64::consts::TAU * hertz * f64::from(n) / 8000.0).sin();
        let first = 0.3 + 1e-7 * random.f64() + first_amplitude * sine(250.0);
        [first, 1e-4 * sine(500.0), 0.8 * f64::from(n / 8000 == 2) * sine(1000.0)].map(|value| value as f32)
    };
    (0..32_000).flat_map(sample).flat_map(f32::to_le_bytes).collect()
}

#[test]
fn with_no_channel_named_a_first_that_is_40_db_down_gives_way_to_the_loudest() {
    let desk = Desk::new();
    let strongest = |ran: Ran| {
        let peak = ran.rows().into_iter().skip(3).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        (peak.0, ran.errors().split(" of ").next().unwrap().to_owned())
    };
    // The third channel's mean power is that of an amplitude of 0.4.
    for (first_amplitude, options, hertz, said) in [
        (0.0041, "", 250.0, ""),
        (0.0039, "", 1000.0, "warning: channel 3"),
        (0.0039, "--channel 1", 250.0, ""),
        (0.0039, "--duration 2", 250.0, ""),
        (0.0, "--start 3", 500.0, "warning: channel 2"),
    ] {
        let samples = three_channels(first_amplitude);
        let file = wav(3, 3, 32, 8000, &samples);
        desk.write("x.wav", &file);
        desk.write("x.sigmf-data", samples);
        let global = r#""core:datatype": "rf32_le", "core:sample_rate": 8000, "core:num_channels": 3"#;
        desk.write("x.sigmf-meta", format!(r#"{{"global": {{{global}}}}}"#));
        let run = |name: &str| desk.pipe(&format!("spectrum {name} --fft 256 {options}"), &file);
        for name in ["x.wav", "x.sigmf-meta", "-"] {
            assert_eq!(strongest(run(name)), (hertz, said.into()), "{name} {first_amplitude} {options}");
        }
    }
}

#[test]
fn every_command_takes_the_chosen_channel_and_a_pipe_loses_nothing_to_the_choice() {
    let desk = Desk::new();
    // The sound begins after more than a pipe usually reads ahead.
    let late = |n: u32| if n < 5_000_000 { 0 } else { [0_i16, 16384, 0, -16384][n as usize % 4] };
    let samples: Vec<_> = (0..6_000_000).flat_map(|n| [0, late(n)]).flat_map(i16::to_le_bytes).collect();
    let file = wav(1, 2, 16, 8000, &samples);
    desk.write("x.wav", &file);
    for (name, record) in [("x.wav", ""), ("-", "--record kept")] {
        let measured = desk.pipe(&format!("measure {name} --json {record}"), &file);
        assert!((measured.json()["peak_frequency_hz"].as_f64().unwrap() - 2000.0).abs() < 0.1);
        let detected = desk.pipe(&format!("detect {name} --above=-10"), &file);
        assert_eq!(detected.text().lines().count(), 2);
        for ran in [measured, detected, desk.pipe(&format!("render {name} -o x.png --size 320x240"), &file)] {
            assert_eq!(ran.errors().matches("was chosen, as channel 1 is silent").count(), 1, "{}", ran.errors());
        }
    }
    assert!(std::fs::read(desk.path("kept.sigmf-data")).unwrap() == samples);
    assert_eq!(desk.run("info x.wav").errors(), "");
}
