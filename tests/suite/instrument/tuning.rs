//! The large frequency, the Simulations menu and bookmarks, by their labels.

use std::fs;

use serde_json::json;

use crate::sigmf::meta;
use crate::sources::ci16_tone;
use crate::tabs::{Tabs, alone};

const FILE: &str = "x.ci16 --rate 1M --center 145M --fft 256";

fn start() -> Tabs {
    fs::write("x.ci16", ci16_tone(0.25, 0.5, 20_000)).unwrap();
    let mut tabs = Tabs::start(FILE);
    tabs.find("ended");
    tabs
}

#[test]
fn the_digits_turn_and_are_typed_within_a_files_band() {
    alone(|_| {
        let mut tabs = start();
        assert_eq!(tabs.value("Frequency"), "145 MHz");
        tabs.hover("Frequency");
        tabs.read("Turn the wheel over a digit");
        tabs.turn("100 kHz digit", 2.0);
        tabs.turn("1 kHz digit", -1.0);
        assert_eq!((tabs.value("Frequency"), tabs.value("10 kHz digit")), ("145.199 MHz".into(), "9".into()));
        tabs.turn("1 MHz digit", 1.0);
        // A touchpad's parts of a notch add up.
        (0..3).for_each(|_| tabs.turn("1 Hz digit", 0.5));
        assert_eq!(tabs.value("Frequency"), "145.199001 MHz");

        for (typed, shown) in [("144.8", "144.8 MHz"), ("145,25", "145.25 MHz"), ("145.012.500", "145.0125 MHz")] {
            // A click selects all of it.
            tabs.click("Frequency");
            tabs.type_text(typed);
            tabs.press("Enter");
            assert_eq!(tabs.value("Frequency"), shown);
        }
        tabs.enter("Frequency", "433M");
        tabs.find("433 MHz is outside this source, which covers 144.5 MHz to 145.5 MHz");
        tabs.enter("Frequency", "two");
        tabs.read("That is no frequency");
        tabs.click("Frequency");
        tabs.type_text("145.3");
        tabs.press("Escape");
        assert_eq!(tabs.value("Frequency"), "145.0125 MHz");

        // Tab goes from the whole frequency to its first digit.
        tabs.focus("Frequency");
        tabs.press("Tab Tab Tab Tab ArrowUp ArrowUp ArrowDown");
        assert_eq!(tabs.value("Frequency"), "145.1125 MHz");
    });
}

#[test]
fn a_zoom_follows_the_frequency() {
    alone(|_| {
        let mut tabs = start();
        tabs.press("+ +");
        tabs.enter("Frequency", "145.3");
        tabs.axes_when("x.npy", |_, hertz| {
            (hertz[0] - 145.175e6).abs() < 8e3 && (hertz[hertz.len() - 1] - 145.425e6).abs() < 8e3
        });
    });
}

#[test]
fn the_mode_buttons_set_the_mode_of_a_range() {
    alone(|_| {
        fs::write("x.ci16", ci16_tone(0.25, 0.5, 20_000)).unwrap();
        let mut tabs = Tabs::start(&format!("{FILE} --at 145.1M:145.15M:25k --mode nfm"));
        tabs.find("3 × NFM from 145.1 MHz");
        tabs.click("AM");
        tabs.find("3 × AM from 145.1 MHz");
        assert!(tabs.is_chosen("AM") && !tabs.has("145 MHz  AM"));
    });
}

#[test]
fn a_zoom_stays_on_the_receiver_over_a_retune_in_a_recording() {
    alone(|desk| {
        desk.write("x.sigmf-data", ci16_tone(0.25, 0.5, 600_000));
        let captures = json!([
            {"core:sample_start": 0, "core:frequency": 145e6},
            {"core:sample_start": 300_000, "core:frequency": 145.05e6},
        ]);
        desk.write("x.sigmf-meta", meta(json!({"core:sample_rate": 2e5}), captures, json!([])));
        let mut tabs = Tabs::start("x.sigmf-meta --fft 256 --span 1 --at 145.02M --mode nfm --band=145.01M:145.03M");
        tabs.find("ended");
        tabs.axes_when("x.npy", |_, hertz| (hertz[0] - 145.01e6).abs() < 2e3);
    });
}

#[test]
fn the_simulations_are_in_one_menu() {
    alone(|_| {
        let mut tabs = start();
        assert!(!tabs.has("Analyser") && !tabs.names().iter().any(|name| name.contains("Ripple")));
        tabs.choose("Simulations", "Ripple 2");
        tabs.wait("the simulation", |tabs| (tabs.title() == "ripple").then_some(()));
        tabs.click("Analyser");
        assert_eq!(tabs.title(), "x.ci16");
    });
}

#[test]
fn a_bookmark_is_added_named_kept_gone_to_and_removed() {
    alone(|_| {
        let mut tabs = start();
        tabs.enter("Frequency", "145.25");
        tabs.click("USB");
        tabs.press("K");
        tabs.wait_for_focus("Name");
        tabs.type_text("Beacon \"B\"");
        tabs.press("Enter");
        tabs.close();

        let mut tabs = start();
        tabs.click("Bookmark Beacon \"B\" at 145.25 MHz");
        assert_eq!(tabs.value("Frequency"), "145.25 MHz");
        assert!(tabs.is_chosen("USB") && !tabs.is_chosen("NFM"));
        tabs.click("Bookmarks");
        tabs.enter("Name", "Tower");
        tabs.enter("At", "144.9");
        tabs.click("Tower 144.9 MHz");
        assert_eq!(tabs.value("Frequency"), "144.9 MHz");
        tabs.click("Remove");
        tabs.find("BOOKMARKS (0)");
        tabs.click("Undo");
        tabs.find("Bookmark Tower at 144.9 MHz");
    });
}

#[test]
fn bookmarks_are_imported_once_and_found_by_their_tags() {
    alone(|desk| {
        desk.write("b.csv", "145100000; Club; Narrow FM; 10000; Ham\n7074000; FT8; USB; 2800; Ham\n1.5; Bad; AM; 1; x\n145400000; Air; AM; 8000;");
        let mut tabs = start();
        tabs.click("Bookmarks");
        tabs.click("Import…");
        tabs.enter("File name", "x.ci16");
        tabs.read("cannot import x.ci16");
        tabs.enter("File name", "b.csv");
        tabs.read("Imported 3 bookmarks. Left out 1, starting with the line that starts with 1.5");
        tabs.click("Import…");
        tabs.enter("File name", "b.csv");
        tabs.read("Imported 0 bookmarks, and already had 3");

        tabs.click("FT8 7.074 MHz");
        tabs.read("7.074 MHz is outside this source");
        assert_eq!(tabs.value("Frequency"), "145 MHz");
        tabs.enter("Find", "ham");
        tabs.click("Remove these 2");
        tabs.find("BOOKMARKS (1)");
        assert!(tabs.has("Bookmark Air at 145.4 MHz") && !tabs.has("Bookmark Club at 145.1 MHz"));
    });
}
