//! Opening sources in the window, and what it remembers.

use std::fs;

use wavefall::analyzer::{Detector, Framing};
use wavefall::app::Preferences;
use wavefall::dsp::window::Window;
use wavefall::engine::Controls;
use wavefall::views::Look;

use super::dropping::drop_file;
use crate::program::{Desk, parse_table};
use crate::session::Session;
use crate::sources::{ci16_tone, open};

fn peak(csv: &str) -> [f64; 2] {
    let rows = parse_table::<4>(csv);
    rows.iter().max_by(|a, b| a[1].total_cmp(&b[1])).map(|row| [row[0], row[1]]).unwrap()
}

#[test]
fn managed_a_dropped_raw_file_is_asked_about_once_and_settings_last() {
    let desk = Desk::new().with_display().without_sound().without_radios();
    // The machine's own zenity would open a real dialog.
    std::os::unix::fs::symlink("/bin/false", desk.path("zenity")).unwrap();
    let path = format!("{}:{}", desk.path("").display(), std::env::var("PATH").unwrap());
    let desk = desk.env("PATH", path);
    desk.write("été x.bin", ci16_tone(0.25, 0.5, 20_000));
    desk.write("other_1M_200k.ci16", ci16_tone(-0.25, 0.25, 20_000));
    fs::create_dir(desk.path("config")).unwrap();
    desk.write("config/settings.toml", "version = 1\nmine = 'kept'\n[analysis]\nfft = 256\n");
    let session = Session::start(desk, "demo --duration 0.01");
    drop_file(&session.desk.variable("DISPLAY"), session.id(), &session.desk.path("été x.bin"));
    session.wait_for_dialog(true);
    for (text, key) in [("ci16", "Tab"), ("100k", "Tab"), ("7.1M", "Return")] {
        session.act(&format!("type {text}"));
        session.act(&format!("key {key} sleep 0.3"));
    }
    session.wait_for_title("été x.bin");
    session.wait_until_still();
    assert_eq!(peak(&session.export("ctrl+t", "a.csv")), [7_125_000.0, -6.021]);

    // With no file dialog on this desktop, Open falls back to the picker.
    session.answer("ctrl+o", "other_1M_200k.ci16");
    session.wait_for_title("other_1M_200k.ci16");
    session.wait_until_still();
    assert_eq!(peak(&session.export("ctrl+t", "b.csv")), [950_000.0, -12.041]);
    // The second of the recent files, and then Remove DC.
    session.click(123, 17);
    session.click(150, 150);
    session.wait_for_title("été x.bin");
    session.click(782, 223);

    let desk = session.close();
    let saved = fs::read_to_string(desk.path("config/settings.toml")).unwrap();
    for line in ["mine = 'kept'", "fft = 256", "remove_dc = true", "center = 7100000.0"] {
        assert!(saved.lines().any(|saved| saved == line), "{line} in {saved}");
    }
    // A headless result owes nothing to them.
    assert_eq!(desk.run("spectrum other_1M_200k.ci16").rows().len(), 4096);
}

#[test]
fn kept_settings_open_whole_and_an_option_wins_over_them() {
    let mut preferences =
        Preferences::load_from(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/kept/settings-v1.toml").into());
    let stored = Framing { fft_size: 1024, window: Window::Kaiser(20.0), overlap: 75.0, remove_dc: true };
    assert_eq!(preferences.framing(Framing::default(), &|name| name == "fft"), Framing { fft_size: 4096, ..stored });
    assert_eq!(preferences.framing(Framing::default(), &|_| false), stored);

    let mut recalled = |spec: &str, complex| {
        let source = open(spec, wavefall::source::InputOptions { complex, center: Some(0.0), ..Default::default() });
        let (mut controls, mut look) = (Controls::suited_to(&source.info, stored), Look::default());
        preferences.recall(&source.handle, &mut controls, &mut look, &|_| false);
        assert_eq!(
            (controls.detector, look.traces, look.persistence, look.split),
            (Detector::Average, [false, true, false, true], false, 0.25)
        );
        format!(
            "{:?} {:?} {} {}",
            look.colormap,
            controls.scale,
            look.levels.label(),
            look.levels.calibration.full_scale
        )
    };
    assert_eq!(recalled("demo", None), "Viridis Linear dBm/Hz -12.5");
    assert_eq!(recalled("demo", Some(false)), "Viridis Log dBm(A)/Hz -12.5");
    let options = preferences.wish_for("/data/capture.bin").unwrap().options;
    assert!(
        options.format.is_some()
            && (options.rate, options.center) == (Some(2e6), Some(1090e6))
            && preferences.notices().is_empty()
    );
}
