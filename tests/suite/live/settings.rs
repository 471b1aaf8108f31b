//! What the window remembers of radios, and two windows that save at once.

use std::sync::Barrier;
use std::thread;

use wavefall::settings::{Preferences, ViewerSettings};
use wavefall::source::live::Branch;
use wavefall::source::{Gain, Handle, InputOptions, RadioSettings};

use super::serve;
use crate::program::Desk;
use crate::sources::{open, raw};

/// A radio that is never started.
fn radio(address: &str, gain: Option<f64>) -> Handle {
    open(
        format!("rtl_tcp://{address}"),
        InputOptions { radio: RadioSettings { gain, ..Default::default() }, is_for_window: true, ..Default::default() },
    )
    .handle
}

/// Opens the source as a window does, with settings of its own.
fn window(desk: &Desk, handle: &Handle) -> (Preferences, ViewerSettings) {
    let mut preferences = Preferences::load_from(desk.path("settings.toml"));
    let settings = preferences.recall(handle);
    preferences.note_source(handle);
    preferences.save();
    (preferences, settings)
}

fn calibration_at(desk: &Desk, address: &str, gain: Option<f64>) -> String {
    window(desk, &radio(address, gain)).1.controls.axis.levels.calibration.to_string()
}

#[test]
fn a_calibration_comes_back_only_at_its_own_gain() {
    let (desk, address) = (Desk::new(), serve(|_, _| Ok(())));
    for (gain, calibration) in [(20.0, "-10 dBm"), (30.0, "-19 dBm")] {
        let handle = radio(&address, Some(gain));
        let (mut preferences, before) = window(&desk, &handle);
        let mut now = before;
        now.controls.axis.levels.calibration = calibration.parse().unwrap();
        preferences.remember(&handle, Gain::Fixed(gain), &before, &now);
        preferences.save();
    }
    let found = [Some(20.0), Some(25.0), None, Some(30.0)].map(|gain| calibration_at(&desk, &address, gain));
    assert_eq!(found, ["-10 dBm", "0 dBFS", "0 dBFS", "-19 dBm"]);
}

#[test]
fn a_recent_radio_keeps_its_path_and_its_converter() {
    let (desk, spec) = (Desk::new(), format!("rtl_tcp://{}", serve(|_, _| Ok(()))));
    let options = InputOptions {
        radio: RadioSettings { direct_sampling: Some(Branch::Q), offset: -1e6, ..Default::default() },
        is_for_window: true,
        ..Default::default()
    };
    window(&desk, &open(&spec, options).handle);
    let kept = Preferences::load_from(desk.path("settings.toml")).request_for(&spec).unwrap().options;
    assert_eq!((kept.radio.direct_sampling, kept.radio.offset, kept.center), (Some(Branch::Q), -1e6, Some(8.1e6)));
}

#[test]
fn one_that_names_no_gain_belongs_to_the_gain_last_used() {
    let (desk, address) = (Desk::new(), serve(|_, _| Ok(())));
    for (last_used, at_28) in [("gain = 28.0", "-12.5 dBm"), ("", "0 dBFS")] {
        let source = format!("\"rtl_tcp://{address}\"");
        let text = format!(
            "version = 1\n[[recent]]\nsource = {source}\n{last_used}\n[calibration]\n{source} = \"-12.5 dBm\"\n"
        );
        desk.write("settings.toml", text);
        let found = [40.0, 40.0, 28.0, 28.0].map(|gain| calibration_at(&desk, &address, Some(gain)));
        assert_eq!(found, ["0 dBFS", "0 dBFS", at_28, at_28]);
    }
}

#[test]
fn a_calibration_is_refused_under_automatic_gain() {
    let (desk, address) = (Desk::new(), serve(|_, _| Ok(())));
    for command in ["", "spectrum", "measure --gain auto", "render -o x.png"] {
        desk.run(&format!("{command} rtl_tcp://{address} --calibration=-10dBm")).fails(2, &["--gain", "automatic"]);
    }
}

#[test]
fn windows_that_save_at_once_keep_each_others_settings_and_recent_sources() {
    let (desk, start) = (Desk::new(), Barrier::new(8));
    let handles: Vec<_> = (0..8)
        .map(|number| {
            desk.write(&number.to_string(), [0; 40]);
            open(desk.path(&number.to_string()), raw("ci16", 1e3)).handle
        })
        .collect();
    let load = || Preferences::load_from(desk.path("new/settings.toml"));
    thread::scope(|scope| {
        for handle in &handles {
            scope.spawn(|| {
                let mut preferences = load();
                let before = preferences.recall(handle);
                let mut now = before;
                now.controls.axis.levels.calibration = "3 dBm".parse().unwrap();
                preferences.remember(handle, Gain::Unknown, &before, &now);
                preferences.note_source(handle);
                start.wait();
                preferences.save();
            });
        }
    });
    let mut saved = load();
    assert_eq!(saved.recent().len(), 8);
    assert!(handles.iter().all(|handle| saved.calibration(handle, Gain::Unknown) == "3 dBm".parse().ok()));
    assert_eq!(std::fs::read_dir(desk.path("new")).unwrap().count(), 1);
}
