//! Receivers in the window. Those that need a sound card are in `live/sound.rs`.

use std::f64::consts::TAU;
use std::fs;

use egui::Modifiers;
use num_complex::Complex64;

use crate::program::Desk;
use crate::support::{narrow, noise};
use crate::tabs::{Tabs, alone};

const RATE: f64 = 240e3;
pub const AIR: &str = "--format cf32 --rate 240k --center 100M --fft 256";

/// NFM at 100.05 MHz and -20 dBFS, with 1 kHz and a CTCSS tone, and AM at 99.925 MHz. Even seconds join up.
pub fn stations(seconds: usize) -> Vec<u8> {
    let sample = |(n, noise): (usize, num_complex::Complex32)| {
        let wave = |hertz: f64| (TAU * hertz * n as f64 / RATE).sin();
        let carrier = |hertz: f64, phase: f64| Complex64::cis(TAU * hertz * n as f64 / RATE + phase);
        let fm = 0.1 * carrier(50e3, 2.0 * wave(1e3) + 4.0 * wave(88.5));
        narrow(fm + 0.01 * (1.0 + 0.5 * wave(600.0)) * carrier(-75e3, 0.0)) + noise * 1e-3
    };
    let samples: Vec<_> = noise(1, seconds * RATE as usize).into_iter().enumerate().map(sample).collect();
    bytemuck::cast_slice(&samples).to_vec()
}

fn across(frequency: f64) -> f32 {
    (0.5 + (frequency - 100e6) / RATE) as f32
}

fn hertz(tabs: &mut Tabs, field: &str) -> f64 {
    wavefall::dsp::units::parse_frequency(&tabs.value(field)).unwrap()
}

fn record(tabs: &mut Tabs, folder: &str) {
    tabs.press("ctrl+u");
    tabs.wait_for_focus("File name");
    tabs.type_text(folder);
    tabs.press("Enter");
    tabs.wait_for_dialog(None);
}

/// The samples of each 16-bit WAV in `folder`, in the order of their names.
fn recordings(desk: &Desk, folder: &str) -> Vec<Vec<f64>> {
    let mut paths: Vec<_> = fs::read_dir(desk.path(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let samples = |bytes: Vec<u8>| {
        let data = bytes.windows(4).position(|name| name == b"data").unwrap();
        assert_eq!(u32::from_le_bytes(bytes[data + 4..][..4].try_into().unwrap()) as usize, bytes.len() - data - 8);
        bytes[data + 8..].as_chunks().0.iter().map(|&pair| f64::from(i16::from_le_bytes(pair)) / 32768.0).collect()
    };
    paths.into_iter().map(|path| samples(fs::read(path).unwrap())).collect()
}

#[test]
fn a_click_tunes_to_the_signal_and_the_passband_is_dragged() {
    alone(|desk| {
        desk.write("air.raw", stations(4));
        let mut tabs = Tabs::start(&format!("air.raw {AIR}"));
        tabs.press("l");
        tabs.wait_for_signal();
        // Away from the receivers' page, the spectrum is still the markers'.
        let beside = tabs.place("Spectrum", across(100.052e6), 0.5);
        tabs.click_at(beside, 1);
        assert!(!tabs.has("Tuned to"));

        let beside = tabs.place("Waterfall", across(100.052e6), 0.2);
        tabs.click_at(beside, 1);
        assert_eq!([tabs.value("Tuned to"), tabs.value("Mode"), tabs.value("Squelch")], ["100.05 MHz", "NFM", "auto"]);
        for shown in ["Meter: -20 dBFS, squelch open", "CTCSS 88.5 Hz", "No sound: "] {
            tabs.read(shown);
        }

        let [from, to] = [100.051e6, 100.021e6].map(|frequency| tabs.place("Spectrum", across(frequency), 0.5));
        tabs.drag(from, to, Modifiers::NONE);
        assert!((hertz(&mut tabs, "Tuned to") - 100.02e6).abs() < 500.0);
        tabs.read("squelch shut");
        let [from, to] = [100.02625e6, 100.03e6].map(|frequency| tabs.place("Spectrum", across(frequency), 0.5));
        tabs.drag(from, to, Modifiers::NONE);
        assert!((hertz(&mut tabs, "Width") - 20e3).abs() < 1e3);

        tabs.press("a w");
        let beside = tabs.place("Spectrum", across(99.926e6), 0.5);
        tabs.click_at(beside, 1);
        assert_eq!([tabs.value("Tuned to"), tabs.value("Mode")], ["99.925 MHz", "AM"]);
        tabs.read("Meter: -39 dBFS, squelch open");
        tabs.press("]");
        assert_eq!(tabs.value("Tuned to"), "99.926 MHz");
        tabs.enter("Tuned to", "7M");
        tabs.read("is outside this source");
        tabs.press("x");
        assert_eq!(tabs.value("Mode"), "NFM");
        tabs.click("Remove");
        tabs.read("Click a signal to hear it");
        tabs.close();
    });
}

#[test]
fn a_range_lights_and_records_the_channels_that_speak() {
    alone(|desk| {
        desk.write("air.raw", stations(2));
        let mut tabs = Tabs::start(&format!("air.raw {AIR} --at 99.95M:100.1M:12.5k --mode nfm"));
        tabs.press("l");
        tabs.wait_for_signal();
        tabs.enter("Step", "10");
        tabs.read("the limit is 4096");
        record(&mut tabs, "calls");
        tabs.read("SPEAKING (1 OF 13)");
        let is_whole = |entry: &fs::DirEntry| entry.metadata().is_ok_and(|file| file.len() > 2 * 90_000);
        tabs.wait("a whole lap", |_| fs::read_dir("calls").ok()?.flatten().find(is_whole));
        let line = tabs.read("88.5 Hz");
        tabs.click(&line);
        assert_eq!(tabs.value("Tuned to"), "100.05 MHz");
        tabs.press("v");
        tabs.click("Stop recording the sound");
        tabs.read("Recorded to ");
        tabs.close();
        assert!(recordings(&desk, "calls").iter().any(|sound| sound.len() > 90_000));
    });
}

#[test]
fn a_recording_that_cannot_be_written_stops_and_is_a_failure() {
    alone(|desk| {
        desk.write("air.raw", stations(1));
        let mut tabs = Tabs::start(&format!("air.raw {AIR} --at 100.05M --mode nfm"));
        tabs.find("ended");
        record(&mut tabs, "calls");
        tabs.read("Recording to");
        fs::remove_dir("calls").unwrap();
        desk.write("calls", "");
        tabs.click("Replay");
        tabs.read("has stopped");
        tabs.find("Record the sound");
        tabs.press("ctrl+q");
        assert!(format!("{:#}", tabs.outcome().unwrap_err()).contains("calls has stopped"));
    });
}

#[test]
fn no_setting_or_pause_breaks_or_repeats_the_sound() {
    alone(|desk| {
        desk.write("air.raw", stations(6));
        let mut tabs = Tabs::start(&format!("air.raw {AIR} --at 100.05M --mode nfm --squelch off"));
        tabs.wait_for_signal();
        tabs.read("Meter: -20");
        // A slow file cannot end before the changes do, however busy the machine is.
        tabs.choose("Playback speed", "0.01×");
        tabs.press("Home");
        record(&mut tabs, "sound");
        tabs.read("receivers are heard at speeds from");
        let middle = tabs.place("Waterfall", 0.7, 0.5);
        tabs.zoom(middle, 3);
        tabs.click("View");
        tabs.choose("FFT size", "1024");
        tabs.press("0");
        assert!(tabs.has("Pause"));
        tabs.press("Space");
        tabs.choose("Playback speed", "4×");
        tabs.choose("FFT size", "256");
        tabs.press("Space");
        tabs.find("Play");
        tabs.close();

        let [sound] = &recordings(&desk, "sound")[..] else { panic!("it is not one file") };
        assert!((5 * 48_000..=6 * 48_000).contains(&sound.len()), "{}", sound.len());
        // The tone keeps its level and its phase, which a lost or repeated piece would move.
        let tone = |piece: &[f64]| -> Complex64 {
            piece.iter().zip(0..).map(|(value, n)| value * Complex64::cis(TAU * f64::from(n) / 48.0)).sum()
        };
        let tones: Vec<_> = sound[4800..sound.len() - 4800].chunks_exact(4800).map(tone).collect();
        assert!(tones.iter().all(|tone| (tone / tones[0] - 1.0).norm() < 0.02), "{tones:?}");
    });
}

#[test]
fn receivers_on_the_command_line_are_checked() {
    let desk = Desk::new();
    desk.write("air.raw", [0; 8000]);
    desk.run(&format!("air.raw {AIR} --at 7M --mode am")).fails(2, &["--at 7000000 lies outside"]);
    desk.run(&format!("air.raw {AIR} --at 100M")).fails(2, &["--mode"]);
    desk.run(&format!("air.raw {AIR} --squelch off")).fails(2, &["--at"]);
}
