//! Opening sources in the window, and what it remembers.

use std::fs;

use super::dropping::drop_file;
use crate::program::{Desk, parse_table};
use crate::session::Session;
use crate::sources::ci16_tone;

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
