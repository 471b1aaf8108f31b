//! What Wavefall saves and reads back: a doctor's report as a baseline, or else the settings.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use wavefall::app::Preferences;
use wavefall::doctor::Options;
use wavefall::doctor::report::Report;
use wavefall::dsp::sample::{Encoding, SampleFormat};
use wavefall::render::Look;
use wavefall::settings::Controls;
use wavefall::source::{Gain, Handle, Kind, Source};
use wavefall::spectrum::{FFT_SIZES, Framing};
use wavefall_fuzz::Scratch;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let scratch = Scratch::default();
    let path = scratch.write("saved", bytes);
    if bytes.starts_with(b"{") { baseline(&path) } else { settings(&path) }
});

fn baseline(path: &Path) {
    static TODAY: LazyLock<Report> =
        LazyLock::new(|| serde_json::from_str(include_str!("../seeds/saved/report.json")).unwrap());
    let Ok(old) = Report::open(path) else { return };
    let mut today = TODAY.clone();
    today.compare_with(&old, &Options::default());
    assert!(today.text(true).chars().all(|c| !c.is_control() || "\n\t\x1b".contains(c)));
    let again: Report = serde_json::from_str(&serde_json::to_string(&today).unwrap()).unwrap();
    assert_eq!(again.exit_status(), today.exit_status());
}

fn settings(path: &Path) {
    let sound = Source::looping("demo", vec![0; 2], SampleFormat::real(Encoding::I16), 8000.0).unwrap().handle;
    let mut preferences = Preferences::load_from(path.into());
    let before = recall(&mut preferences, &sound);
    assert!(FFT_SIZES.contains(&before.0.framing.fft_size) && before.0.framing.hop() > 0);
    assert!(preferences.recent().iter().all(|spec| preferences.wish_for(spec).is_some()));

    let mut now = before;
    now.0.framing.remove_dc ^= true;
    now.0.levels.calibration = "3 dBm".parse().unwrap();
    now.1.persistence ^= true;
    now.1.levels = now.0.levels;
    preferences.remember(&sound, Gain::Unknown, &before, &now);
    let mut radio = sound.clone();
    radio.kind = Kind::Live;
    preferences.note_source(&radio);
    preferences.save();

    let mut reloaded = Preferences::load_from(path.into());
    assert_eq!(reloaded.notices(), [""; 0], "saving spoilt the file");
    assert_eq!(recall(&mut reloaded, &sound), now);
    assert_eq!(reloaded.recent().first(), Some(&"demo"));
}

fn recall(preferences: &mut Preferences, source: &Handle) -> (Controls, Look) {
    let framing = preferences.framing(Framing::default(), &|_| false);
    let (mut controls, mut look) = (Controls::suited_to(&source.info, framing), Look::default());
    preferences.recall(source, &mut controls, &mut look, &|_| false);
    (controls, look)
}
