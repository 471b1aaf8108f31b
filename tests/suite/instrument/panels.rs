//! The pages and the dialogs, by their labels.

use std::fs;

use egui::Modifiers;

use crate::program::parse_table;
use crate::sources::ci16_tone;
use crate::tabs::{Tabs, alone};

#[test]
fn the_view_and_source_pages_change_what_is_exported() {
    alone(|desk| {
        desk.write("x.ci16", ci16_tone(0.25, 0.5, 20_000));
        let mut tabs = Tabs::start("x.ci16 --rate 100k --fft 256");
        tabs.find("ended");
        tabs.click("Source");
        tabs.find("ci16_le");
        tabs.click("Swap I and Q");
        tabs.click("View");
        assert_eq!(tabs.value("FFT size"), "256");
        tabs.choose("FFT size", "64");
        tabs.enter("Top", "7");
        assert_eq!(tabs.value("Top"), "7 dB");
        tabs.wait("the mirrored tone in fewer bins", |tabs| {
            let rows = parse_table::<4>(&tabs.export("ctrl+t", "traces.csv"));
            (rows.len() == 64 && rows[16][..2] == [-25e3, -6.021]).then_some(())
        });
        tabs.click("Source");
        tabs.click("Type, rate and centre…");
        tabs.wait_for_dialog(Some("What are these samples?"));
        assert_eq!(tabs.value("Rate"), "100000");
    });
}

#[test]
fn a_file_is_replaced_only_when_that_is_asked_for_twice() {
    alone(|desk| {
        desk.write("a.csv", "old");
        let mut tabs = Tabs::start("demo --duration 0.01 --fft 256");
        tabs.find("ended");
        tabs.press("ctrl+e");
        tabs.read("Nothing is selected");
        tabs.click("Export");
        let entry = tabs.read("Traces, as CSV…");
        tabs.click(&entry);
        tabs.wait_for_dialog(Some("Export the traces"));
        tabs.enter("File name", "a.csv");
        tabs.read("a.csv is already there.");
        // Another name takes the question back.
        tabs.type_text("b");
        assert!(tabs.has("Save") && !tabs.has("Replace"));
        tabs.enter("File name", "a.csv");
        tabs.find("Replace");
        assert_eq!(fs::read_to_string("a.csv").unwrap(), "old");
        tabs.click("Replace");
        tabs.wait("the new file", |_| (fs::read_to_string("a.csv").unwrap().lines().count() == 257).then_some(()));
    });
}

#[test]
fn the_keys_are_listed_and_a_plot_can_be_resized() {
    alone(|_| {
        let mut tabs = Tabs::start("demo --duration 0.01 --fft 256");
        let before = tabs.find("Spectrum");
        tabs.type_text("?");
        tabs.find("Pause or go on");
        tabs.press("Escape");
        assert!(!tabs.has("Pause or go on"));
        tabs.click("Help");
        let entry = tabs.read("Keys");
        tabs.click(&entry);
        tabs.find("Full screen, diagnostics, this list");
        tabs.click("Close window");

        let handle = tabs.find("Height of the spectrum").center();
        tabs.drag(handle, handle + egui::vec2(0.0, 50.0), Modifiers::NONE);
        assert!((tabs.find("Spectrum").height() - before.height() - 50.0).abs() <= 1.0);
    });
}
