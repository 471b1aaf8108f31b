//! What Wavefall saves and reads back: a doctor's report as a baseline, or else the settings. Other programs'
//! bookmarks go through the settings too.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use wavefall::doctor::Options;
use wavefall::doctor::report::Report;
use wavefall::dsp::sample::{Encoding, SampleFormat};
use wavefall::formats::bookmarks::{Bookmark, import};
use wavefall::settings::{BookmarkEdit, Preferences};
use wavefall::source::{Gain, Kind, Source};
use wavefall::spectrum::FFT_SIZES;
use wavefall_fuzz::Scratch;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let scratch = Scratch::default();
    let path = scratch.write("saved", bytes);
    bookmarks(&path);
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

fn bookmarks(path: &Path) {
    let Ok(mut imported) = import(path).map(|imported| imported.bookmarks) else { return };
    let stored = path.with_extension("toml");
    let mut preferences = Preferences::load_from(stored.clone());
    if preferences.edit_bookmarks(BookmarkEdit::Add(imported.clone())).is_ok() {
        preferences.save();
        imported.sort_by(Bookmark::order);
        imported.dedup();
        assert_eq!(Preferences::load_from(stored).bookmarks(), imported);
    }
}

fn settings(path: &Path) {
    let sound = Source::looping("demo", vec![0; 2], SampleFormat::real(Encoding::I16), 8000.0).unwrap().handle;
    let mut preferences = Preferences::load_from(path.into());
    let before = preferences.recall(&sound);
    assert!(FFT_SIZES.contains(&before.controls.framing.fft_size) && before.controls.framing.hop() > 0);
    assert!(preferences.recent().iter().all(|spec| preferences.request_for(spec).is_some()));

    let mut now = before;
    now.controls.framing.remove_dc ^= true;
    now.controls.axis.levels.calibration = "3 dBm".parse().unwrap();
    now.style.persistence ^= true;
    preferences.remember(&sound, Gain::Unknown, &before, &now);
    let mut radio = sound.clone();
    radio.kind = Kind::Live;
    preferences.note_source(&radio);
    let all = preferences.bookmarks();
    preferences.edit_bookmarks(BookmarkEdit::Remove(all)).unwrap();
    preferences.save();

    let mut reloaded = Preferences::load_from(path.into());
    assert_eq!(reloaded.notices(), [""; 0], "saving spoilt the file");
    assert_eq!(reloaded.recall(&sound), now);
    assert_eq!(reloaded.bookmarks(), []);
    assert_eq!(reloaded.recent().first(), Some(&"demo"));
}
