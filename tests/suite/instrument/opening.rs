//! Opening sources in the window, and what it remembers.

use std::fs;

use super::dropping::drop_file;
use crate::program::{Desk, parse_table};
use crate::session::Session;
use crate::sources::ci16_tone;
use crate::tabs::{Tabs, alone, alone_at};
use crate::vita::captures::pcap;
use crate::vita::sender::Emitter;

fn peak(csv: &str) -> [f64; 2] {
    let rows = parse_table::<4>(csv);
    rows.iter().max_by(|a, b| a[1].total_cmp(&b[1])).map(|row| [row[0], row[1]]).unwrap()
}

const QUESTION: Option<&str> = Some("What are these samples?");

#[test]
fn managed_a_dropped_raw_file_is_asked_about_and_opened() {
    let desk = Desk::new().with_display();
    desk.write("été x.bin", ci16_tone(0.25, 0.5, 20_000));
    let session = Session::start(desk, "demo --duration 0.01 --fft 256");
    drop_file(&session.desk.variable("DISPLAY"), session.id(), &session.desk.path("été x.bin"));
    session.wait_for_dialog(QUESTION);
    session.fill_in("Type", "ci16");
    session.wait_for_title("été x.bin");
    session.find("été x.bin - Wavefall");
}

#[test]
fn the_picker_and_the_question_say_what_is_wrong_and_stay_open() {
    alone(|desk| {
        desk.write("x.bin", ci16_tone(0.25, 0.5, 20_000));
        let mut tabs = Tabs::start("x.bin");
        tabs.wait_for_dialog(QUESTION);
        tabs.enter("Type", "nonsense");
        tabs.read("Type: ");
        tabs.choose("Common types", "cu8: RTL-SDR");
        assert_eq!(tabs.value("Type"), "cu8");
        tabs.enter("Rate", "fast");
        tabs.read("Rate: ");
        tabs.wait_for_focus("Rate");
        tabs.click("Cancel");
        tabs.wait_for_dialog(None);
        tabs.read("Drop a recording here");

        tabs.press("ctrl+l");
        tabs.wait_for_dialog(Some("Open a source"));
        tabs.enter("Path or address", "missing.wav");
        tabs.wait("the objection", |tabs| tabs.dialog().filter(|_| tabs.names().concat().contains("missing.wav")));
        assert_eq!(tabs.value("Path or address"), "missing.wav");
        tabs.wait("the lists", |tabs| (!tabs.has("Looking…")).then_some(()));
        let scene = tabs.read("A radio scene");
        tabs.click(&scene);
        tabs.find("Waterfall");
        assert_eq!((tabs.dialog(), tabs.title()), (None, "demo".into()));
    });
}

#[test]
fn another_stream_of_a_capture_is_picked_in_the_question() {
    alone(|desk| {
        let stream = |(id, frequency, samples)| {
            let mut emitter = Emitter { id, rate: 100_000, ..Emitter::default() };
            [emitter.context(), emitter.data(&ci16_tone(frequency, 0.5, samples))]
        };
        desk.write("x.pcap", pcap([(1, 0.125, 2000), (2, 0.25, 1000)].map(stream).as_flattened()));
        let mut tabs = Tabs::start("x.pcap --fft 256");
        tabs.click("Source");
        tabs.click("Type, rate and centre…");
        tabs.wait_for_dialog(QUESTION);
        assert_eq!(tabs.value("Stream"), "1");
        tabs.enter("Stream", "2");
        tabs.wait_for_dialog(None);
        // The first stream stays on show, ended, until the other has opened.
        tabs.wait("the other stream to open", |tabs| tabs.has("10.0 ms of 10.0 ms").then_some(()));
        tabs.wait("the other stream", |tabs| {
            (tabs.has("ended") && peak(&tabs.export("ctrl+t", "a.csv")) == [1_950_025_000.0, -6.021]).then_some(())
        });
    });
}

/// The machine's own zenity would open a real dialog.
fn desk_with_no_file_dialog() -> Desk {
    let desk = Desk::new().without_sound().without_radios();
    std::os::unix::fs::symlink("/bin/false", desk.path("zenity")).unwrap();
    let path = format!("{}:{}", desk.path("").display(), std::env::var("PATH").unwrap());
    desk.env("PATH", path)
}

#[test]
fn a_raw_file_is_asked_about_once_and_settings_last() {
    alone_at(desk_with_no_file_dialog, |desk| {
        desk.write("été x.bin", ci16_tone(0.25, 0.5, 20_000));
        desk.write("other_1M_200k.ci16", ci16_tone(-0.25, 0.25, 20_000));
        fs::create_dir(desk.path("config")).unwrap();
        desk.write("config/settings.toml", "version = 1\nmine = 'kept'\n[analysis]\nfft = 256\n");
        let wait_until_played = |tabs: &mut Tabs, name: &str| {
            tabs.wait(name, |tabs| (tabs.title() == name && tabs.has(name) && tabs.has("ended")).then_some(()));
        };
        let mut tabs = Tabs::start("demo --duration 0.01");
        tabs.press("ctrl+l");
        tabs.enter("Path or address", "été x.bin");
        for (field, text, key) in [("Type", "ci16", "Tab"), ("Rate", "100k", "Tab"), ("Centre", "7.1M", "Enter")] {
            tabs.wait_for_focus(field);
            tabs.type_text(text);
            tabs.press(key);
        }
        wait_until_played(&mut tabs, "été x.bin");
        assert_eq!(peak(&tabs.export("ctrl+t", "a.csv")), [7_125_000.0, -6.021]);

        // With no file dialog on this desktop, Open falls back to the picker.
        tabs.press("ctrl+o");
        tabs.read("This desktop has no file dialog");
        tabs.enter("Path or address", "other_1M_200k.ci16");
        wait_until_played(&mut tabs, "other_1M_200k.ci16");
        assert_eq!(peak(&tabs.export("ctrl+t", "b.csv")), [950_000.0, -12.041]);
        tabs.choose("File", "été x.bin");
        wait_until_played(&mut tabs, "été x.bin");
        tabs.click("Remove DC");

        tabs.close();
        let saved = fs::read_to_string(desk.path("config/settings.toml")).unwrap();
        for line in ["mine = 'kept'", "fft = 256", "remove_dc = true", "center = 7100000.0"] {
            assert!(saved.lines().any(|saved| saved == line), "{line} in {saved}");
        }
        // A headless result owes nothing to them.
        assert_eq!(desk.run("spectrum other_1M_200k.ci16").rows().len(), 4096);
    });
}
