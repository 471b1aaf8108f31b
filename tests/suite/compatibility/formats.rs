//! A sample of each stored format opens, and nothing in it is passed over.

use std::fs;

use num_complex::Complex64;
use serde_json::Value;
use wavefall::doctor::report::Report;
use wavefall::dsp::window::Window;
use wavefall::formats::raw::format_name;
use wavefall::settings::{Preferences, ViewerSettings};
use wavefall::source::live::Branch;
use wavefall::source::{Gain, InputOptions, Transition};
use wavefall::spectrum::{Detector, Framing};

use super::kept;
use crate::arrays::{read_npy, wavenumber};
use crate::program::Desk;
use crate::reference::{fft2, inverse_fft2, relative_rms};
use crate::sources::{open, take};

#[test]
fn settings_open_whole_and_an_option_wins_over_them() {
    // A copy, as a file that seems damaged is set aside.
    let desk = Desk::new();
    fs::copy(kept("settings-v1.toml"), desk.path("settings.toml")).unwrap();
    let mut preferences = Preferences::load_from(desk.path("settings.toml"));
    let stored = Framing { fft_size: 1024, window: Window::Kaiser(20.0), overlap: 75.0, remove_dc: true };
    let demo = open("demo", InputOptions::default()).handle;
    let under_option = preferences.recall_under(&demo, &["fft"], |settings| settings.controls.framing.fft_size = 512);
    assert_eq!(under_option.controls.framing, Framing { fft_size: 512, ..stored });
    assert_eq!(preferences.recall(&demo).controls.framing, stored);

    let mut recalled = |complex| {
        let source = open("demo", InputOptions { complex, center: Some(0.0), ..Default::default() });
        let ViewerSettings { controls, style } = preferences.recall(&source.handle);
        assert_eq!(
            (controls.traces.detector, style.traces, style.persistence, style.split),
            (Detector::Average, [false, true, false, true], false, 0.25)
        );
        let levels = controls.axis.levels;
        format!(
            "{:?} {:?} {} {}",
            style.colormap,
            controls.picture.scale,
            levels.label(),
            levels.calibration.full_scale
        )
    };
    assert_eq!(recalled(None), "Viridis Linear dBm/Hz -12.5");
    assert_eq!(recalled(Some(false)), "Viridis Log dBm(A)/Hz -12.5");

    let [file, radio] =
        ["/data/capture.bin", "rtl_tcp://radio.invalid"].map(|spec| preferences.request_for(spec).unwrap().options);
    assert_eq!((format_name(&file.format.unwrap()), file.rate, file.center), ("cu8".into(), Some(2e6), Some(1090e6)));
    assert_eq!((radio.complex, radio.radio.gain, radio.radio.ppm), (Some(true), Some(28.0), -1.5));
    assert_eq!(preferences.notices(), [""; 0]);
}

#[test]
fn settings_with_a_radios_front_end_and_linear_calibrations_open_whole() {
    let desk = Desk::new();
    fs::copy(kept("settings-radios-v1.toml"), desk.path("settings.toml")).unwrap();
    let mut preferences = Preferences::load_from(desk.path("settings.toml"));
    let [logger, dongle, radio] = ["/data/logger.bin", "rtl_tcp://radio.invalid", "soapy:driver=lime"]
        .map(|spec| preferences.request_for(spec).unwrap().options);
    assert_eq!((logger.channels, logger.rate), (Some(3), Some(6400.0)));
    assert_eq!((dongle.radio.direct_sampling, dongle.center), (Some(Branch::Q), Some(7.1e6)));
    assert_eq!(
        (radio.radio.offset, radio.radio.antenna, radio.radio.bandwidth, radio.channel),
        (-9750e6, Some("LNAW"), Some(1.5e6), 1)
    );
    assert_eq!(radio.radio.stages.iter().collect::<Vec<_>>(), [("TIA", 9.0), ("LNA", 20.0), ("PGA", -3.5)]);

    // What a full-scale tone reads: a real one's RMS is 3 dB under its peak.
    for (complex, expected) in [(true, "19.83 dB re 1 m/s2 rms"), (false, "16.82 dB re 1 m/s2 rms")] {
        let source = open("demo", InputOptions { complex: Some(complex), ..Default::default() });
        let levels = preferences.recall(&source.handle).controls.axis.levels;
        assert_eq!(format!("{:.2} {}", levels.level(1.0, 1.0), levels.label()), expected);
    }
    let mut handle = open("demo", InputOptions::default()).handle;
    for (spec, gain, expected) in [
        ("rtl_tcp://radio.invalid", Gain::Fixed(28.0), "-12.5 dBm"),
        ("rtl_tcp://radio.invalid", Gain::Described("direct sampling of Q"), "0.5 V"),
        ("soapy:driver=lime", Gain::Described("TIA=9,LNA=20,PGA=-3.5, channel 2, antenna LNAW, converter"), "-41 dBm"),
        ("mic", Gain::Unknown, "120 dB SPL"),
    ] {
        handle.spec = spec.into();
        assert_eq!(preferences.calibration(&handle, gain).unwrap().to_string(), expected);
    }
    assert_eq!(preferences.notices(), [""; 0]);
}

#[test]
fn a_bad_setting_is_named_without_its_comment_and_the_others_hold() {
    let desk = Desk::new();
    fs::write(desk.path("settings.toml"), "[analysis]\nfft = 512\nwindow = \"hamm\" # the usual\n").unwrap();
    let mut preferences = Preferences::load_from(desk.path("settings.toml"));
    let settings = preferences.recall(&open("demo", InputOptions::default()).handle);
    assert_eq!(settings.controls.framing.fft_size, 512);
    assert_eq!(preferences.notices(), [r#"the setting analysis.window = "hamm" makes no sense, and is passed over"#]);
}

#[test]
fn a_recording_opens_whole() {
    let mut source = open(kept("recording-v1"), InputOptions::default());
    assert_eq!((format_name(&source.info.format), source.info.rate), ("cu8".into(), Some(250e3)));
    assert_eq!((source.info.samples, source.info.is_utc), (Some(6), true));
    for (transition, center, time, bytes) in [
        (None, 100e6, "2026-12-25T12:21:49.620216", b"abcd"),
        (Some(Transition::Gap), 100e6, "2026-12-25T12:21:56.178726", b"efgh"),
        (Some(Transition::Retune), 101e6, "2026-12-25T12:22:10.031892", b"ijkl"),
    ] {
        assert_eq!(source.cross().map(|crossing| crossing.transition), transition);
        assert_eq!((source.info.center, source.segment().time), (Some(center), Some(time.parse().unwrap())));
        assert_eq!(take(&mut source, 2), bytes);
    }
    assert!(source.has_ended() && source.take_warnings().is_empty());
}

#[test]
fn annotations_open_whole() {
    let annotations = open(kept("annotated-v1"), InputOptions::default()).handle.annotations.unwrap();
    let (burst, band) = annotations.get(0).map(|burst| (burst, burst.band.unwrap())).unwrap();
    assert_eq!((annotations.count(), &burst.samples, burst.label.as_str()), (1, &(48..144), "-6.0 dBFS"));
    assert_eq!((band.low, band.high), (7_005_500.0, 7_010_500.0));
}

/// A later release may add keys.
#[track_caller]
fn assert_holds(written: &Value, stored: &Value, path: &str) {
    match stored {
        Value::Object(entries) => {
            entries.iter().for_each(|(key, value)| assert_holds(&written[key], value, &format!("{path}.{key}")));
        }
        Value::Array(items) => {
            assert_eq!(written.as_array().map(Vec::len), Some(items.len()), "{path}");
            items.iter().enumerate().for_each(|(index, item)| assert_holds(&written[index], item, path));
        }
        _ => assert_eq!(written, stored, "{path}"),
    }
}

#[test]
fn the_doctors_reports_open_whole() {
    for name in ["report-v1.json", "report-changes-v1.json", "report-identity-v1.json"] {
        let written = serde_json::to_value(Report::open(&kept(name)).unwrap()).unwrap();
        assert_holds(&written, &serde_json::from_slice(&fs::read(kept(name)).unwrap()).unwrap(), name);
    }
}

const GRID: [usize; 2] = [61, 30];

/// `noise_at` is repeatable from release to release too.
fn noise_at(place: u32, seed: u32) -> f64 {
    let start = place.wrapping_mul(0x9e37_79b1).wrapping_add(seed.wrapping_mul(0x85eb_ca77)).wrapping_add(0x1656_67b1);
    f64::from((0..3).fold(start, |bits, _| (bits ^ (bits >> 15)).wrapping_mul(0x2c1b_3c6d)) >> 8) / 16_777_216.0
}

/// `kernel-v1.cl` in double precision.
fn state_after(steps: u32, gain: f64) -> Vec<Complex64> {
    let [width, height] = GRID;
    let cells = || (0..width * height).map(|cell| (cell, cell % width, cell / width));
    let mut state: Vec<Complex64> = cells().map(|(cell, ..)| noise_at(cell as u32, 7).into()).collect();
    let mut tally = vec![Complex64::ZERO; state.len()];
    for step in (0..steps).map(f64::from) {
        let (spectrum, clock) = (fft2(state, width), Complex64::new(1.0 + 0.25 * step, 1.0 + step));
        let tilt = |x, y| Complex64::cis(0.05 * wavenumber(x, width) + 0.03 * wavenumber(y, height));
        let tilted = inverse_fft2(cells().map(|(cell, x, y)| spectrum[cell] * tilt(x, y)).collect(), width);
        let stir = |(cell, x, y): (usize, usize, usize)| {
            let z = tilted[(y + height - 1) % height * width + (x + 1) % width];
            tally[cell] += 0.1 * Complex64::new(z.norm(), z.norm_sqr());
            let drive = Complex64::new(-0.5, clock.arg()).exp() + Complex64::cis(0.1 * x as f64);
            gain * z.conj() / clock + drive + tally[cell]
        };
        state = cells().map(stir).collect();
    }
    state.into_iter().map(|z| z.re.into()).collect()
}

#[test]
fn a_users_kernel_gives_the_same_result() {
    let desk = Desk::new();
    desk.run_on("sim --steps 3 --set gain=2 --dump end.npy -o end.png", &kept("kernel-v1.cl")).text();
    let expected = state_after(3, 2.0);
    let error = relative_rms(&read_npy(&desk, "end.npy", "<f4", GRID), &expected);
    assert!(error < 1e-5, "{error:e}");

    let picture = desk.picture("end.png");
    for ((x, y, pixel), z) in picture.enumerate_pixels().zip(&expected).skip(2 * GRID[0]) {
        let blue = (z.re / 4.0 * 255.0).round() as u8;
        assert!([pixel[0], pixel[1]] == [x as u8, y as u8] && pixel[2].abs_diff(blue) <= 1, "{x}, {y}: {pixel:?}");
    }
    // Both palettes make -1 cold, 0 dark and 1 warm. Their exact colours are no promise.
    for y in 0..2 {
        let [cold, dark, warm] = [0, 1, 2].map(|x| picture[(x, y)].0);
        assert!(cold[2] > cold[0] && dark.iter().all(|&channel| channel < 20) && warm[0] > warm[2], "row {y}");
    }
}
