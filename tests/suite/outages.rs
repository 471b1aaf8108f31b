//! A device that fails or runs out of memory in the middle of a run, by way of the test layer.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use crate::instrument::listening::{AIR, stations};
use crate::live::recording;
use crate::program::{Desk, Running, wait_for};
use crate::session::Session;
use crate::sources::{ci16_tone, pattern};
use crate::window::hot_pixels;

const FAILED: &str = "The device has failed";

fn troubled() -> Desk {
    let desk = Desk::new().with_display().with_layer();
    let [trouble, census] = ["trouble", "census"].map(|name| desk.path(name));
    desk.env("WAVEFALL_LAYER_TROUBLE", trouble).env("WAVEFALL_LAYER_CENSUS", census)
}

/// Waits for a picture to be painted, and says what objects there were.
fn census_of_next_picture(desk: &Desk) -> Value {
    wait_for("a picture", || {
        let census: Option<Value> =
            fs::read(desk.path("census")).ok().map(|text| serde_json::from_slice(&text).unwrap());
        census.inspect(|_| fs::remove_file(desk.path("census")).unwrap()).filter(|census| census["cl_buffers"].is_u64())
    })
}

/// What `recording::check` expects, at a pace that the analysis keeps up with.
fn slow_source() -> String {
    let sent = pattern(7, 400_000);
    let address = crate::live::serve(move |mut client, _| {
        sent.chunks(4000).cycle().try_for_each(|piece| {
            std::thread::sleep(Duration::from_millis(5));
            client.write_all(piece)
        })
    });
    format!("tcp://{address} --format ci16 --rate 1M --center 7M --fft 256")
}

struct Viewer {
    running: Running,
    desk: Desk,
}

impl Viewer {
    fn start(desk: Desk, arguments: &str) -> Self {
        let mut command = desk.command(arguments);
        command.stdin(Stdio::piped()).stderr(File::create(desk.path("errors")).unwrap());
        Self { running: Running(command.spawn().unwrap()), desk }
    }

    fn errors(&self) -> String {
        fs::read_to_string(self.desk.path("errors")).unwrap()
    }

    fn wait_for_title(&self, title: &str) {
        let search = || self.desk.tool("xdotool").args(["search", "--name", title]).output().unwrap().status;
        wait_for(title, || search().success().then_some(()));
    }

    /// Brings `trouble` on, and returns once the window says so.
    fn suffer(&self, trouble: &str) {
        census_of_next_picture(&self.desk);
        census_of_next_picture(&self.desk);
        self.desk.write("trouble", trouble);
        self.wait_for_title(FAILED);
    }

    fn recover(&self) -> Value {
        fs::remove_file(self.desk.path("census")).ok();
        self.desk.write("trouble", "");
        census_of_next_picture(&self.desk)
    }

    fn recorded(&self) -> u64 {
        self.desk.path("x.sigmf-data").metadata().unwrap().len()
    }

    fn close(&mut self) -> Value {
        self.running.signal("TERM");
        assert_eq!(self.running.ending().signal(), Some(15), "{}", self.errors());
        assert!(!self.errors().contains("error: ") && !self.errors().contains("panicked"), "{}", self.errors());
        self.desk.json("stats.json")
    }
}

#[test]
fn emulated_a_live_recording_goes_on_through_each_kind_of_failure() {
    for (trouble, words) in [
        ("reset", "CL_OUT_OF_RESOURCES (-5)"),
        ("watchdog", "CL_OUT_OF_RESOURCES (-5)"),
        ("memory-over:0", "CL_MEM_OBJECT_ALLOCATION_FAILURE (-4)"),
        ("no-acquire", "clEnqueueAcquireGLObjects failed"),
    ] {
        let mut viewer = Viewer::start(troubled(), &format!("{} --record x --stats stats.json", slow_source()));
        viewer.suffer(trouble);
        let at_failure = viewer.recorded();
        wait_for("the recording to go on", || (viewer.recorded() > at_failure + 100_000).then_some(()));
        let census = viewer.recover();
        assert_eq!((&census["cl_contexts"], &census["cl_shared_textures"]), (&1.into(), &3.into()), "{trouble}");
        let stats = viewer.close();
        assert!(viewer.errors().contains(words), "{trouble}: {}", viewer.errors());
        assert!(recording::check(&viewer.desk) as u64 > at_failure + 100_000);
        // The analysis has caught up with what came meanwhile.
        assert!(stats["samples_in"].as_u64().unwrap() * 4 > at_failure + 100_000, "{trouble}: {stats}");
    }
}

#[test]
fn emulated_a_pipe_is_still_recorded_and_what_was_not_analysed_is_counted() {
    let arguments = "- --format ci16 --rate 1M --center 7M --fft 256 --record x --stats stats.json";
    let mut viewer = Viewer::start(troubled(), arguments);
    let (mut pipe, round) = (viewer.running.0.stdin.take().unwrap(), pattern(7, 400_000));
    pipe.write_all(&round).unwrap();
    census_of_next_picture(&viewer.desk);
    viewer.desk.write("trouble", "reset");
    pipe.write_all(&round).unwrap();
    viewer.wait_for_title(FAILED);
    // More than any buffer on the way could hold.
    (0..60).for_each(|_| pipe.write_all(&round).unwrap());
    wait_for("the recording", || (viewer.recorded() == 62 * 400_000).then_some(()));
    viewer.recover();
    let stats = viewer.close();
    assert_eq!((recording::check(&viewer.desk), &stats["samples_in"]), (62 * 400_000, &6_200_000.into()));
    assert!(stats["samples_dropped"].as_u64().unwrap() >= 6_000_000, "{stats}");
}

#[test]
fn emulated_the_receivers_come_back() {
    let desk = troubled().without_sound();
    desk.write("air.raw", stations(2));
    let session = Session::start(desk, &format!("air.raw {AIR} --at 100.05M --mode nfm"));
    session.act("windowactivate --sync W key l");
    session.read("squelch open");
    session.desk.write("trouble", "reset");
    session.read(FAILED);
    session.desk.write("trouble", "");
    session.read("squelch open");
    fs::remove_file(session.desk.path("census")).ok();
    assert_eq!(census_of_next_picture(&session.desk)["cl_contexts"], 1);
}

#[test]
fn emulated_a_simulation_begins_again() {
    let mut viewer = Viewer::start(troubled(), "sim ripple --size 64 --stats stats.json");
    viewer.suffer("reset");
    assert_eq!(viewer.recover()["cl_contexts"], 1);
    viewer.wait_for_title("ripple - ");
    assert_eq!(viewer.close()["interop"], "shared");
}

#[test]
fn emulated_a_users_kernel_does_not() {
    let desk = troubled();
    desk.write("k.cl", include_str!("../../examples/coral.cl"));
    let mut viewer = Viewer::start(desk, "sim k.cl --size 64 --stats stats.json");
    viewer.suffer("reset");
    viewer.desk.write("trouble", "");
    viewer.wait_for_title("No source");
    assert!(viewer.close()["steps"].is_u64());
}

#[test]
fn emulated_with_nobody_watching_the_viewer_gives_up_and_its_recording_is_whole() {
    let mut viewer = Viewer::start(troubled(), &format!("{} --record x --frames 1000000", slow_source()));
    viewer.suffer("reset");
    assert_eq!(viewer.running.ending().code(), Some(1));
    assert!(viewer.errors().contains("error: the device did not come back in 3 tries: "), "{}", viewer.errors());
    assert_eq!(recording::check(&viewer.desk) as u64, viewer.recorded());
}

#[test]
fn emulated_a_driver_that_never_returns_is_left_behind_and_the_recording_is_whole() {
    let mut viewer = Viewer::start(troubled(), &format!("{} --record x --frames 1000000", slow_source()));
    viewer.suffer("stuck");
    assert_eq!(viewer.running.ending().code(), Some(1));
    assert!(viewer.errors().contains("error: the driver is stuck: "), "{}", viewer.errors());
    assert_eq!(recording::check(&viewer.desk) as u64, viewer.recorded());
}

#[test]
fn emulated_a_size_that_is_too_much_for_the_device_is_given_up() {
    let desk = troubled().env("WAVEFALL_LAYER_FAULT", "small-memory");
    desk.run("demo --fft 4194304 --frames 1").fails(1, &["device's memory", "256.00 MiB"]);
    let mut viewer = Viewer::start(desk, "demo --fft 4194304 --stats stats.json");
    census_of_next_picture(&viewer.desk);
    viewer.close();
    assert!(viewer.errors().contains("device's memory"), "{}", viewer.errors());
}

#[test]
fn emulated_managed_a_file_comes_back_as_it_was_and_may_shrink() {
    let desk = troubled();
    desk.write("x.ci16", [ci16_tone(0.25, 0.5, 20_000), ci16_tone(-0.25, 0.5, 20_000)].concat());
    let session = Session::start(desk, "x.ci16 --rate 100k --fft 256 --range=-100:0");
    session.wait_until("the tones", |picture| hot_pixels(picture) > 100);
    session.wait_until_still();
    session.act("windowactivate --sync W key plus");
    session.wait_until_still();
    let before = session.export("ctrl+t", "traces.csv");

    session.desk.write("trouble", "reset");
    session.act("key r");
    session.wait_for_title(FAILED);
    session.desk.write("trouble", "");
    session.wait_for_title("x.ci16");
    session.wait_until("the tones", |picture| hot_pixels(picture) > 100);
    session.wait_until_still();
    assert_eq!(session.export("ctrl+t", "traces.csv"), before);

    File::options().write(true).open(session.desk.path("x.ci16")).unwrap().set_len(8000).unwrap();
    session.click("Fit");
    session.wait_until_still();
    session.click("Replay");
    wait_for("only the first tone to be left", || {
        let rows = crate::program::parse_table::<4>(&session.export("ctrl+t", "traces.csv"));
        let max_at = |frequency: f64| rows.iter().find(|row| row[0] == frequency).unwrap()[2];
        (max_at(25e3) > -6.1 && max_at(-25e3) < -80.0).then_some(())
    });
    session.close();
}

/// Fails one call in turn, every `step`th, until a run makes no such call. Returns how many were failed.
fn fail_each_call(desk: &Desk, command: &str, step: usize) -> usize {
    let run = || {
        desk.write("out", "old");
        let ran = desk.run(command);
        (fs::read(desk.path("out")).unwrap(), ran)
    };
    desk.write("trouble", "");
    let (right_file, right) = run();
    let fails = |&call: &usize| {
        desk.write("trouble", format!("call:{call}"));
        let (file, ran) = run();
        if ran.0.status.success() {
            assert!(ran.text() == right.text() && file == right_file, "{command}: call {call} spoilt the result");
        } else {
            ran.fails(1, &["CL_OUT_OF_RESOURCES (-5)"]);
            assert_eq!(file, b"old");
        }
        ran.errors().contains("layer: refused")
    };
    (1..).step_by(step).take_while(fails).count()
}

/// `WAVEFALL_EVERY_CALL=1` leaves none out.
#[test]
fn emulated_a_command_whose_call_fails_says_so_or_is_right_all_the_same() {
    let desk = troubled();
    for (command, step) in [
        ("spectrum demo --duration 0.01", 3),
        ("detect demo --duration 0.01 --above=-40", 7),
        ("sim ripple --size 32 --steps 2 --dump out -o picture", 5),
        ("render demo --duration 0.01 --size 320x240 -o out", 13),
    ] {
        let failed = fail_each_call(&desk, command, std::env::var_os("WAVEFALL_EVERY_CALL").map_or(step, |_| 1));
        println!("{command}: {failed} calls failed");
        assert!(failed >= 5, "{command}");
    }
}
