//! Whatever goes wrong round a command, it ends cleanly and the user's files are as they were.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use wavefall::export::export_samples;
use wavefall::formats::sigmf::Annotation;
use wavefall::threads::JobProgress;

use crate::live::recording;
use crate::program::{DISK_OF_8_MIB, Desk, Ran, Running, wait_for};
use crate::session::Session;
use crate::sources::{ci16_tone, open, pattern, raw};
use crate::window::hot_pixels;

const SIGINT: i32 = 2;
const SIGXFSZ: i32 = 25;

fn read(desk: &Desk, name: &str) -> Vec<u8> {
    fs::read(desk.path(name)).unwrap()
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let desk = Desk::new();
    let samples = pattern(1, 40_000);
    desk.write("x.cu8", &samples);
    symlink("x.cu8", desk.path("link.png")).unwrap();
    desk.run("sim ripple --size 32 --steps 1 --dump a.npy -o a.png").text();
    desk.write("k.cl", include_str!("../../examples/coral.cl"));
    desk.write("old.json", include_str!("kept/report-v1.json"));
    desk.write("r.sigmf-meta", r#"{"global": {"core:datatype": "cu8"}}"#);
    desk.write("r.sigmf-data", &samples);
    let all = || desk.names().into_iter().map(|name| (read(&desk, &name), name)).collect::<Vec<_>>();
    let before = all();
    for command in [
        "render x.cu8 -o ./x.cu8",
        "render x.cu8 -o link.png",
        "render r.sigmf-meta -o r.sigmf-data",
        "render r.sigmf-data -o r.sigmf-meta",
        "detect r.sigmf-meta --above=-10 --sigmf r.sigmf-data",
        "x.cu8 --rate 1M --stats x.cu8",
        "x.cu8 --rate 1M --screenshot link.png",
        "image a.png -o a.png",
        "image a.npy --dump a.npy",
        "sim ripple --init a.npy --steps 1 --dump a.npy",
        "sim k.cl --steps 1 -o k.cl",
    ] {
        desk.run(command).fails(1, &["is the input"]);
    }
    desk.pipe("render - --format cu8 --record new -o new.sigmf-data", &samples).fails(1, &["its recording"]);
    desk.run("doctor --baseline old.json --junit old.json").fails(2, &["is the input"]);
    desk.run_after("exec <x.cu8", "render - --format cu8 -o x.cu8").fails(1, &["is the input"]);
    for command in ["sim ripple --steps 1 --dump b -o ./b", "image a.png --dump b -o b", "--stats b --screenshot b"] {
        desk.run(command).fails(1, &["two outputs"]);
    }
    assert!(all() == before);
}

#[test]
fn by_a_full_disk_the_old_file_stays() {
    let desk = Desk::new();
    desk.write("out.npy", "old");
    fs::set_permissions(desk.path("out.npy"), fs::Permissions::from_mode(0o600)).unwrap();
    let dump = |size| format!("sim ripple --size {size} --steps 1 --dump out.npy");
    desk.run_after(DISK_OF_8_MIB, &dump(1500)).fails(1, &["cannot write", "out.npy", "too large"]);
    assert_eq!((read(&desk, "out.npy"), desk.names()), (b"old".to_vec(), vec!["out.npy".into()]));

    desk.run(&dump(32)).text();
    assert!(read(&desk, "out.npy").starts_with(b"\x93NUMPY"));
    assert_eq!(desk.path("out.npy").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    for command in
        ["info demo", "spectrum demo --duration 0.01", "detect demo --duration 0.01 --above=0", "doctor --list"]
    {
        desk.run_after("exec >/dev/full", command).fails(1, &["standard output", "No space left"]);
    }
}

#[test]
fn by_a_kill_in_the_middle_of_a_write_the_old_file_stays() {
    let desk = Desk::new();
    desk.write("out.npy", "old");
    // The signal that a write past this limit brings ends the program there and then.
    let ran = desk.run_after("ulimit -c 0; ulimit -f 16384", "sim ripple --size 1500 --steps 1 --dump out.npy");
    assert_eq!(ran.0.status.signal(), Some(SIGXFSZ), "{}", ran.errors());
    assert_eq!((read(&desk, "out.npy"), desk.names()), (b"old".to_vec(), vec!["out.npy".into()]));
}

#[test]
fn an_export_that_fails_replaces_neither_of_its_files() {
    let desk = Desk::new();
    desk.write("x.ci16", pattern(2, 4_000_000));
    let source = open(desk.path("x.ci16"), raw("ci16", 1e6));
    let export = |effort: &JobProgress| {
        let note = Annotation { samples: 0..1, band: None, label: String::new() };
        export_samples(&source.handle, 0..1_000_000, note, &desk.path("cut"), effort).unwrap_err().to_string()
    };
    desk.write("cut.sigmf-data", "old");
    // The samples can be written, and their metadata cannot.
    symlink("/dev/full", desk.path("cut.sigmf-meta")).unwrap();
    assert!(export(&JobProgress::default()).contains("/dev/full"));
    fs::remove_file(desk.path("cut.sigmf-meta")).unwrap();

    let cancelled = JobProgress::default();
    cancelled.cancel();
    export(&cancelled);
    File::options().write(true).open(desk.path("x.ci16")).unwrap().set_len(2_000_000).unwrap();
    export(&JobProgress::default());
    assert_eq!((read(&desk, "cut.sigmf-data"), desk.names().len()), (b"old".to_vec(), 2));
}

#[test]
fn a_command_that_fails_at_its_last_output_replaces_none() {
    let desk = Desk::new();
    desk.run("sim ripple --size 32 --steps 1 -o a.png").text();
    desk.write("old", "old");
    for command in ["sim ripple --size 32 --steps 1", "image a.png"] {
        desk.run(&format!("{command} --dump old -o /dev/full")).fails(1, &["/dev/full"]);
        assert_eq!(read(&desk, "old"), b"old");
    }
}

#[test]
fn a_file_behind_a_descriptor_is_added_to() {
    let desk = Desk::new();
    let dump = |name| format!("sim ripple --size 32 --steps 1 --dump {name}");
    desk.run(&dump("alone")).text();
    for (redirection, name) in [("exec >log; printf old", "/dev/stdout"), ("printf old >log; exec 5>>log", "/dev/fd/5")]
    {
        desk.run_after(redirection, &dump(name)).text();
        assert_eq!(read(&desk, "log"), [b"old".to_vec(), read(&desk, "alone")].concat(), "{name}");
    }
    desk.run_after("exec >>alone", "image alone --dump /dev/stdout").fails(1, &["is the input"]);
    desk.run_after("exec >>log", &dump("/dev/stdout -o log")).fails(1, &["two outputs"]);
    desk.run(&dump("/dev/fd/99")).fails(1, &["not open"]);

    desk.write("r.sigmf-meta", r#"{"global": {"core:datatype": "cu8"}}"#);
    desk.write("r.sigmf-data", [0; 10_000]);
    desk.run_after("exec 5<>r.sigmf-meta", "detect r --above=-9 --sigmf /dev/fd/5").text();
    assert_eq!(desk.json("r.sigmf-meta")["annotations"].as_array().unwrap().len(), 1);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let desk = Desk::new();
    for command in ["spectrum demo --duration 0.1 --fft 65536", "sim ripple --size 256 --steps 1 --dump /dev/stdout"] {
        let mut child = desk.command(command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
    for command in ["info demo", "devices", "doctor --list", "measure demo --duration 0.01 --fft 4096"] {
        let (_, unread) = std::io::pipe().unwrap();
        let ran = Ran(desk.command(command).stdout(unread).output().unwrap());
        assert!(ran.0.status.success() && !ran.errors().contains("error"), "{command}: {}", ran.errors());
    }
}

fn wait_for_recorded(desk: &Desk, bytes: u64) -> u64 {
    wait_for("samples", || desk.path("x.sigmf-data").metadata().ok().map(|data| data.len()).filter(|&len| len > bytes))
}

#[test]
fn ctrl_c_closes_the_window_in_good_order() {
    // Even as a script's background job, which starts with that signal ignored.
    let desk = Desk::new().with_display();
    // With empty caches it comes in the middle of a compile.
    let caches = desk.path("caches");
    let desk = desk.env("WAVEFALL_CACHE_DIR", &caches).env("POCL_CACHE_DIR", &caches);
    let arguments = format!("{} --record x --stats stats.json --screenshot last.png", recording::source());
    let mut viewer = Running(desk.command_after("trap '' INT", &arguments).spawn().unwrap());
    let search = ["search", "--onlyvisible", "--pid", &viewer.0.id().to_string()];
    wait_for("the window", || desk.tool("xdotool").args(search).output().unwrap().status.success().then_some(()));
    let recorded = wait_for_recorded(&desk, 0);
    viewer.signal("INT");
    assert_eq!(viewer.ending().signal(), Some(SIGINT));
    assert!(desk.json("stats.json")["seconds"].as_f64().unwrap() > 0.0 && desk.picture("last.png").width() > 500);
    assert!(recording::check(&desk) as u64 >= recorded);
}

#[test]
fn under_nohup_a_hang_up_ends_nothing() {
    let desk = Desk::new();
    let arguments = format!("spectrum {} --record x", recording::source());
    let mut running = Running(desk.command_after("trap '' HUP; exec >out.csv", &arguments).spawn().unwrap());
    let recorded = wait_for_recorded(&desk, 4_000_000);
    running.signal("HUP");
    wait_for_recorded(&desk, recorded + 20_000_000);
    running.signal("TERM");
    assert!(running.ending().success());
    assert_eq!(fs::read_to_string(desk.path("out.csv")).unwrap().lines().count(), 33);
}

#[test]
fn emulated_ctrl_c_leaves_nothing_of_the_doctors_behind() {
    let desk = Desk::new();
    let temporary = desk.path("");
    let desk = desk.env("TMPDIR", temporary);
    // Its child hangs, so that it adds nothing of its own afterwards.
    let desk = desk.with_layer().env("WAVEFALL_LAYER_FAULT", "hang:clGetDeviceIDs");
    let mut doctor = Running(desk.command("doctor").spawn().unwrap());
    wait_for("its folder", || desk.names().into_iter().find(|name| name.starts_with("wavefall-doctor")));
    doctor.signal("INT");
    assert_eq!(doctor.ending().signal(), Some(SIGINT));
    assert_eq!(desk.names(), [""; 0]);
}

#[test]
fn a_file_that_shrinks_under_a_command_gives_what_was_read_and_a_warning() {
    let desk = Desk::new();
    desk.write("x.ci16", ci16_tone(0.25, 0.5, 100_000));
    let file = File::options().write(true).open(desk.path("x.ci16")).unwrap();
    // Far more than can be read before it is cut back.
    file.set_len(1 << 40).unwrap();
    let mut command = desk.command("spectrum x.ci16 --rate 4 --trace max");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let read_so_far = || {
        let counts = fs::read_to_string(format!("/proc/{}/io", child.id())).ok()?;
        counts.lines().find_map(|line| line.strip_prefix("rchar: "))?.parse::<u64>().ok()
    };
    wait_for("the reading to begin", || read_so_far().filter(|&bytes| bytes > 200 << 20));
    file.set_len(1000).unwrap();
    let ran = Ran(child.wait_with_output().unwrap());
    assert!(ran.errors().contains("got shorter while it was open"), "{}", ran.errors());
    assert_eq!(ran.peak(), (1.0, -6.021));
}

#[test]
fn managed_an_export_that_fails_as_the_window_closes_sets_the_exit_status() {
    let desk = Desk::new().with_display();
    // The export waits for a reader of its first file, and cannot write its second.
    assert!(desk.tool("mkfifo").arg(desk.path("a.npy")).status().unwrap().success());
    symlink("/dev/full", desk.path("a.npy.json")).unwrap();
    let mut session = Session::start(desk, "demo --fft 256 --duration 0.2");
    session.wait_until("a picture", |picture| hot_pixels(picture) > 100);
    session.act("windowactivate --sync W key ctrl+g");
    session.fill_in("File name", "a.npy");
    session.click("Replace");
    session.wait_for_dialog(None);
    session.act("key alt+F4");
    session.wait_for_dialog(Some("Finishing"));
    assert!(read(&session.desk, "a.npy").starts_with(b"\x93NUMPY"));
    assert_eq!(session.viewer.ending().code(), Some(1));
}
