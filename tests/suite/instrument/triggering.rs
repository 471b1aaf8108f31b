//! The trigger in the window, and a live source's past.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::sync::mpsc;

use num_complex::Complex32;

use crate::live::serve;
use crate::program::{Desk, parse_table, wait_for};
use crate::session::Session;
use crate::sources::{as_ci16, open, take};
use crate::support::{noise, tone};
use crate::window::hot_pixels;

/// A second at 100 kS/s: a carrier at -25 kHz, and perhaps 50 ms of a tone at +25 kHz in the middle.
fn second(seed: u64, has_burst: bool) -> Vec<u8> {
    let mut samples: Vec<Complex32> = noise(seed, 100_000)
        .into_iter()
        .zip(tone(-0.25, 0.5, 100_000))
        .map(|(noise, tone)| noise * 0.01 + tone)
        .collect();
    samples[50_000..55_000]
        .iter_mut()
        .zip(tone(0.25, if has_burst { 0.2 } else { 0.0 }, 5000))
        .for_each(|(sum, tone)| *sum += tone);
    as_ci16(&samples)
}

#[test]
fn managed_a_drawn_mask_pauses_the_view_and_saves_what_came_before_while_capture_goes_on() {
    let (feed, fed) = mpsc::channel::<Vec<u8>>();
    let address = serve(move |mut client, _| fed.iter().try_for_each(|bytes| client.write_all(&bytes)));
    let arguments =
        format!("tcp://{address} --format ci16 --rate 100k --fft 256 --span 2 --range=-100:0 --stats stats.json");
    let session = Session::start(Desk::new().with_display(), &arguments);
    let mut sent = Vec::new();
    let mut send = |seed, has_burst| {
        sent.extend(second(seed, has_burst));
        feed.send(second(seed, has_burst)).unwrap();
    };
    send(0, false);
    session.wait_until("the carrier", |picture| hot_pixels(picture) > 100);

    // The Trigger page, Mask, Pause and Save. The mask covers the right half, so the carrier is not tested.
    for (x, y) in [(878, 54), (830, 108)] {
        session.click(x, y);
    }
    session.drag([380, 130], [600, 130], "");
    for (x, y) in [(782, 282), (782, 310)] {
        session.click(x, y);
    }
    send(1, false);
    // The traces come only after the trigger has been set.
    session.export("ctrl+t", "traces.csv");
    send(2, true);
    let folder = session.desk.path("bursts");
    let find = || {
        fs::read_dir(&folder)
            .ok()?
            .flatten()
            .map(|entry| entry.path())
            .find(|path| path.extension().is_some_and(|ending| ending == "sigmf-meta"))
    };
    let mut saved = open(wait_for("the saved burst", find), Default::default());
    let events = session.export("ctrl+b", "events.csv");
    let [[start, end, low, high, peak]] = parse_table(&events.replace(",\"\"", ""))[..] else { panic!("{events}") };
    assert!(
        (start - 2.5).abs() < 0.003
            && (end - 2.55).abs() < 0.003
            && (low..high).contains(&25e3)
            && (peak + 13.98).abs() < 0.05,
        "{events}"
    );

    // Paused, the picture stays while samples go on arriving, and one can go back to before them.
    let times = |name: &str| {
        session.answer("ctrl+g", name);
        let axes: serde_json::Value =
            serde_json::from_str(&session.read_when_written(&format!("{name}.json"))).unwrap();
        axes["time_s"][0].as_f64().unwrap()
    };
    (3..6).for_each(|seed| send(seed, false));
    let (first, last) = ((start * 1e5).round() as usize - 10_000, (end * 1e5).round() as usize + 10_000);
    assert!(take(&mut saved, 1 << 20) == sent[4 * first..4 * last]);
    session.act("key Down sleep 0.3 key Down sleep 0.3 key Down");
    session.wait_until_still();
    assert!(times("past.npy") < 0.01);
    session.act("key space");
    wait_for("the present", || {
        fs::remove_file(session.desk.path("present.npy"))
            .and_then(|()| fs::remove_file(session.desk.path("present.npy.json")))
            .ok();
        ((times("present.npy") - 4.0).abs() < 0.02).then_some(())
    });
    let stats = session.close().json("stats.json");
    assert_eq!([&stats["samples_in"], &stats["samples_analysed"], &stats["samples_dropped"]], [600_000, 600_000, 0]);
}

/// Waits until the Trigger page's list has a second line.
fn wait_for_two_events(session: &Session) {
    session.wait_until("two events", |picture| (688..760).any(|x| (474..483).any(|y| picture[(x, y)].0[0] > 150)));
}

/// The window on a file of one burst that has ended, with the trigger on a level that lists it and the carrier.
fn with_events() -> Session {
    let desk = Desk::new().with_display();
    desk.write("x.ci16", second(0, true));
    let session = Session::start(desk, "x.ci16 --rate 100k --fft 256 --range=-100:0");
    session.wait_until("the carrier", |picture| hot_pixels(picture) > 100);
    session.wait_until_still();
    for (x, y) in [(878, 54), (760, 108)] {
        session.click(x, y);
    }
    wait_for_two_events(&session);
    session
}

#[test]
fn managed_unsaved_events_are_asked_about_before_they_go() {
    let mut session = with_events();
    // A new Gap searches only what is on view, and yet both events keep their ends, which lie outside it.
    let whole = session.export("ctrl+b", "events.csv");
    session.act("mousemove --window W 40 427 sleep 0.3 click --repeat 14 4");
    let set_gap = |gap: &str| {
        session.click(840, 349);
        session.act(&format!("type {gap}"));
        session.act("key Return sleep 0.5");
    };
    set_gap("1ms");
    wait_for("the whole events", || (session.export("ctrl+b", "events.csv") == whole).then_some(()));
    set_gap("2ms");
    session.wait_until_still();
    wait_for_two_events(&session);
    for leave in ["key alt+F4", "key ctrl+q"] {
        session.act(&format!("windowactivate --sync W {leave}"));
        session.wait_for_dialog(true);
        session.act("key Escape");
        session.wait_for_dialog(false);
    }
    session.act("key ctrl+q");
    session.wait_for_dialog(true);
    session.act("key Return");
    assert!(session.viewer.ending().success());
    assert_eq!(session.read_when_written("x_events.csv").lines().count(), 3);
}

const LONG_NOTE: &str = r#"{"global": {"core:datatype": "ci16_le", "core:sample_rate": 1e5}, "annotations": [
    {"core:sample_start": 0, "core:sample_count": 2e11, "core:freq_lower_edge": -2e3, "core:freq_upper_edge": 2e3}]}"#;

#[test]
fn managed_ctrl_c_saves_the_events_and_gives_up_a_long_export() {
    let mut session = with_events();
    session.viewer.signal("INT");
    assert_eq!(session.viewer.ending().signal(), Some(2));
    assert_eq!(fs::read_to_string(session.desk.path("x_events.csv")).unwrap().lines().count(), 3);

    // It is all holes, so it takes no room, and to export it would take hours.
    let desk = Desk::new().with_display();
    fs::File::create(desk.path("x.sigmf-data")).unwrap().set_len(1 << 40).unwrap();
    desk.write("x.sigmf-meta", LONG_NOTE);
    let mut session = Session::start(desk, "x --fft 256 --span 1");
    session.wait_until("the plot", |picture| picture[(2, 2)].0 == [19, 23, 32]);
    session.act("windowactivate --sync W sleep 3 key space");
    session.wait_until_still();
    session.click(302, 400);
    session.answer("ctrl+e", "cut");
    session.viewer.signal("INT");
    assert_eq!(session.viewer.ending().signal(), Some(2));
    assert!(session.desk.names().iter().all(|name| !name.contains("cut")));
}

#[test]
fn managed_a_second_selection_is_where_it_was_drawn() {
    let desk = Desk::new().with_display();
    desk.write("x.ci16", second(0, true));
    let session = Session::start(desk, "x.ci16 --rate 100k --fft 256");
    session.wait_until("the carrier", |picture| hot_pixels(picture) > 100);
    session.wait_until_still();
    // Past the waterfall's bottom edge is the very first sample, where no row quite starts.
    session.drag([100, 520], [200, 600], "shift");
    assert!(session.export("ctrl+e", "cut.sigmf-meta").contains("\"Samples 0 to "));
    // With the panel open, the box is drawn round the burst as it is now on screen.
    session.act("mousemove --window W 700 20");
    let picture = session.wait_until_still();
    let is_hot = |y: &u32| (415..423).any(|x| picture[(x, *y)].0[0] > 200);
    let rows: Vec<u32> = (245..410).filter(is_hot).collect();
    session.drag([400, rows[0]], [440, rows[rows.len() - 1] + 1], "shift");
    session.click(360, 440);
    session.act("key Return");
    let saved: serde_json::Value = serde_json::from_str(&session.read_when_written("x.ci16.sigmf-meta")).unwrap();
    let [start, count] =
        ["core:sample_start", "core:sample_count"].map(|key| saved["annotations"][0][key].as_u64().unwrap());
    assert!(start.abs_diff(50_000) < 1500 && count.abs_diff(5000) < 2000, "{count} from {start}");
}
