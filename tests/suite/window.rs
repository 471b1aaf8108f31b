//! The real window.

use std::process::Stdio;

use image::{RgbImage, imageops};

use crate::program::{Desk, Running, has_real_sharing, wait_for};
use crate::session::Session;

/// Short enough to have ended long before the last frame.
const CLIP: &str = "demo --duration 0.1";

/// Pixels in the colours of a strong signal on the waterfall.
pub fn hot_pixels(picture: &RgbImage) -> usize {
    picture.pixels().filter(|pixel| pixel[0] > 200 && pixel[2] < 100).count()
}

/// Everything above the status bar, whose figures vary.
pub fn above_status(picture: &RgbImage) -> RgbImage {
    imageops::crop_imm(picture, 0, 0, picture.width(), picture.height() - 40).to_image()
}

#[test]
fn both_paths_show_the_same_picture_and_sharing_reads_no_pixels_back() {
    let bindings: &[&str] = if has_real_sharing() { &["glx"] } else { &["glx", "egl"] };
    for gl in bindings {
        let desk = Desk::new().with_sharing();
        for path in ["shared", "copy"] {
            // The first run also fills the caches, so that no compiler delays the clip in the second.
            desk.run(&format!("render {CLIP} -o warm.png")).text();
            desk.run(&format!(
                "{CLIP} --gl {gl} --interop {path} --frames 60 --screenshot {path}.png --stats stats.json"
            ))
            .text();
            let stats = desk.json("stats.json");
            assert_eq!([&stats["interop"], &stats["gl_binding"]], [path, gl]);
            assert_eq!(
                [&stats["frames"], &stats["samples_in"], &stats["samples_analysed"], &stats["samples_dropped"]],
                [60, 240_000, 240_000, 0]
            );
            assert!(stats["device"].is_string());
            assert_eq!(stats["readback_bytes"].as_u64().unwrap() < 60 * 4096, path == "shared", "{stats}");
        }
        let shared = above_status(&desk.picture("shared.png"));
        assert!(hot_pixels(&shared) > 10_000);
        let copy = above_status(&desk.picture("copy.png"));
        let unlike = shared.enumerate_pixels().filter(|&(x, y, pixel)| *pixel != copy[(x, y)]);
        let places: Vec<_> = unlike.map(|(x, y, _)| (x, y)).collect();
        assert!(shared == copy, "{gl}: {} pixels differ, from {:?} to {:?}", places.len(), places[0], places.last());
        assert!(desk.hand_overs().len() <= 60 + 5);
    }
}

#[test]
fn a_silent_pipe_neither_freezes_the_window_nor_blocks_its_exit() {
    let desk = Desk::new().with_display();
    let mut viewer = Running(
        desk.command("- --format ci16 --rate 1M --frames 5 --stats stats.json").stdin(Stdio::piped()).spawn().unwrap(),
    );
    assert!(wait_for("the viewer to exit", || viewer.0.try_wait().unwrap()).success());
    assert_eq!(desk.json("stats.json")["samples_in"], 0);
}

#[test]
fn a_file_plays_no_faster_than_its_rate() {
    let desk = Desk::new().with_display();
    desk.write("x.ci16", vec![1; 40_000_000]);
    desk.run("x.ci16 --rate 10k --frames 20 --stats stats.json").text();
    let stats = desk.json("stats.json");
    let played = stats["samples_in"].as_f64().unwrap() / 10e3;
    assert!(played > 0.0 && played < stats["seconds"].as_f64().unwrap() + 0.5, "{stats}");
}

#[test]
fn hidpi_scales_everything() {
    let desk = Desk::new().with_display().env("WINIT_X11_SCALE_FACTOR", "1.5");
    desk.run(&format!("{CLIP} --frames 30 --screenshot x.png")).text();
    let picture = desk.picture("x.png");
    // The side panel is 248 points wide. This row is just under the bar of the frequency.
    let backdrop = picture[(1, 120)];
    let panel_width = (0..picture.width()).rev().take_while(|&x| picture[(x, 120)] != backdrop).count();
    assert!(panel_width.abs_diff(372) <= 3, "{panel_width}");
    assert!(hot_pixels(&picture) > 2000);
}

#[test]
fn managed_pausing_resizing_and_minimising_all_work() {
    let session = Session::start(Desk::new().with_sharing(), "demo --span 1 --stats stats.json --screenshot last.png");
    session.act("mousemove 0 0");
    session.wait_until("the waterfall", |picture| hot_pixels(picture) > 10_000);

    session.act("windowactivate --sync W key space");
    session.find("Resume");
    let paused = session.wait_until_still();
    session.point_at("Waterfall", 0.5, 0.5);
    session.wait_until("the readout", |picture| *picture != paused);
    session.act("mousemove 0 0 windowsize W 701 503");
    session.wait_until("a smaller waterfall", |picture| picture.width() == 701 && hot_pixels(picture) > 5000);
    let smaller = session.wait_until_still();

    session.act("key space windowminimize --sync W sleep 0.3 windowactivate --sync W");
    session.wait_until("play to go on", |picture| {
        hot_pixels(picture) > 5000 && picture.rows().nth(300).unwrap().ne(smaller.rows().nth(300).unwrap())
    });

    let desk = session.close();
    let stats = desk.json("stats.json");
    assert_eq!((&stats["samples_analysed"], &stats["samples_dropped"]), (&stats["samples_in"], &0.into()));
    assert_eq!(desk.picture("last.png").dimensions(), (701, 503));
    assert!(!desk.hand_overs().is_empty());
}

#[test]
fn managed_diagnostics_shows_the_doctors_report_and_copies_it() {
    let session = Session::start(Desk::new().with_display(), CLIP);
    session.find("ended");
    session.act("windowactivate --sync W key F2");
    session.click("Copy");
    let copied = wait_for("the report on the clipboard", || {
        let clipboard = session.desk.tool("xclip").args(["-o", "-selection", "clipboard"]).output().unwrap().stdout;
        String::from_utf8(clipboard).ok().filter(|text| !text.is_empty())
    });
    let printed = String::from_utf8(session.desk.run("doctor").0.stdout).unwrap();
    let without_figures = |text: &str| text.trim().replace(|c: char| c.is_ascii_digit(), "");
    assert_eq!(without_figures(&copied), without_figures(&printed));
}

#[test]
fn the_last_screenshot_has_a_files_overview() {
    let desk = Desk::new().with_display();
    desk.write("x.ci16", crate::sources::ci16_tone(0.25, 0.5, 20_000));
    desk.run("x.ci16 --rate 1M --fft 256 --frames 60 --screenshot x.png").text();
    // The tone is one line in the waterfall, and another in the overview. The colour bar lies between them.
    let picture = desk.picture("x.png");
    let is_hot = |x| picture[(x, picture.height() * 2 / 3)][0] > 220;
    assert_eq!((1..picture.width()).filter(|&x| is_hot(x) && !is_hot(x - 1)).count(), 2);
}
