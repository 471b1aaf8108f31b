//! A recording that is cut short still opens, with what came before.

use std::fs;
use std::io::Write;
use std::os::fd::AsRawFd;

use wavefall::source::{InputOptions, Source};

use super::{next_transition, repeat, serve};
use crate::program::{DISK_OF_8_MIB, Desk, Running, wait_for};
use crate::sigmf::annotations::note;
use crate::sources::{open, pattern, raw, take};

pub fn source() -> String {
    format!(
        "tcp://{} --format ci16 --rate 1M --center 7M --fft 32",
        serve(|mut client, _| repeat(&mut client, &pattern(7, 400_000)))
    )
}

/// Returns how many bytes it holds.
pub fn check(desk: &Desk) -> usize {
    let mut recording = open(desk.path("x.sigmf-meta"), InputOptions::default());
    assert_eq!((recording.info.rate, recording.info.center), (Some(1e6), Some(7e6)));
    let (count, sent) = (recording.info.samples.unwrap() as usize, pattern(7, 400_000));
    assert!(take(&mut recording, count).chunks(sent.len()).all(|round| sent.starts_with(round)));
    4 * count
}

#[test]
fn by_a_kill() {
    let desk = Desk::new();
    let running = Running(desk.command(&format!("spectrum {} --record x", source())).spawn().unwrap());
    wait_for("samples", || desk.path("x.sigmf-data").metadata().ok().filter(|data| data.len() > 500_000));
    drop(running);
    assert!(check(&desk) >= 500_000);

    let before = fs::read(desk.path("x.sigmf-meta")).unwrap();
    desk.run(&format!("spectrum {} --record x.sigmf-data", source())).fails(1, &["already there"]);
    assert_eq!(fs::read(desk.path("x.sigmf-meta")).unwrap(), before);
}

#[test]
fn by_a_full_disk() {
    let desk = Desk::new();
    let ran = desk.run_after(DISK_OF_8_MIB, &format!("spectrum {} --record x --duration 3", source()));
    assert_eq!(
        (ran.0.status.code(), ran.0.stdout.iter().filter(|&&byte| byte == b'\n').count()),
        (Some(1), 33),
        "{}",
        ran.errors()
    );
    assert!(ran.errors().contains("recording stopped"), "{}", ran.errors());
    assert_eq!(check(&desk), 8 << 20);
}

#[test]
fn a_pipe_is_recorded_too_and_a_file_is_not() {
    let desk = Desk::new();
    desk.pipe("spectrum - --format ci16 --rate 1M --center 7M --fft 32 --record x", &pattern(7, 400_000)).text();
    assert_eq!(check(&desk), 400_000);
    desk.run("spectrum x --record y").fails(2, &["live source or a pipe"]);
}

#[test]
fn a_centre_that_no_recording_may_have_is_refused_at_the_start() {
    let desk = Desk::new();
    desk.pipe("spectrum - --format ci16 --rate 1M --center 2e15 --record x", &[0; 64]).fails(1, &["±1e15 Hz"]);
    assert!(desk.names().is_empty());
}

/// A pipe whose writer sends `sent`, and then hangs up.
fn piped(sent: &[u8]) -> Source {
    let ((reader, mut writer), sent) = (std::io::pipe().unwrap(), sent.to_vec());
    std::thread::spawn(move || writer.write_all(&sent));
    open(format!("/dev/fd/{}", reader.as_raw_fd()), InputOptions { center: Some(7e6), ..raw("ci16", 1e6) })
}

#[test]
fn a_pipe_is_recorded_as_it_arrives_however_little_is_analysed() {
    let (desk, sent) = (Desk::new(), pattern(7, 400_000).repeat(100));
    let mut source = piped(&sent);
    source.handle.record(&desk.path("x")).unwrap();
    source.handle.start();
    wait_for("the recording", || (source.handle.recording().bytes == sent.len() as u64).then_some(()));
    assert_eq!(check(&desk), sent.len());

    // Ctrl+C ends the input, and takes nothing from what has come.
    source.stop_signal().stop();
    assert!(take(&mut source, sent.len()) == sent);
}

#[test]
fn a_recording_of_a_pipe_begins_with_the_next_sample_to_be_shown() {
    let (desk, sent) = (Desk::new(), pattern(7, 400_000));
    let mut source = piped(&[&[0; 4000], &sent[..]].concat());
    take(&mut source, 1000);
    assert_eq!(source.handle.extent().end, 1000);
    source.handle.record(&desk.path("x")).unwrap();
    take(&mut source, sent.len());
    assert_eq!(check(&desk), sent.len());
}

#[test]
fn two_recordings_of_a_pipe_that_is_ahead_share_no_sample() {
    let (desk, sent, (reader, mut writer)) = (Desk::new(), pattern(8, 8000), std::io::pipe().unwrap());
    writer.write_all(&sent[..4000]).unwrap();
    let mut source = open(format!("/dev/fd/{}", reader.as_raw_fd()), raw("ci16", 1e6));
    for (name, more) in [("a", &[][..]), ("b", &sent[4000..])] {
        source.handle.record(&desk.path(name)).unwrap();
        writer.write_all(more).unwrap();
        take(&mut source, 10);
        wait_for("the recording", || (source.handle.recording().bytes >= 4000).then_some(()));
        source.handle.stop_recording();
    }
    drop(source);
    assert!(["a", "b"].map(|name| fs::read(desk.path(&format!("{name}.sigmf-data"))).unwrap()).concat() == sent);
}

#[test]
fn a_running_recorder_keeps_what_others_add() {
    let (go_on, told) = std::sync::mpsc::channel();
    let address = serve(move |mut client, _| told.recv().map_or(Ok(()), |()| client.write_all(&[1; 400])));
    let (desk, mut source) = (Desk::new(), open(format!("tcp://{address}"), raw("ci16", 1e3)));
    source.handle.record(&desk.path("x")).unwrap();
    go_on.send(()).unwrap();
    take(&mut source, 100);
    wait_for("the recording", || (source.handle.recording().bytes == 400).then_some(()));
    let recorded = || open(desk.path("x"), InputOptions::default()).handle;
    recorded().annotate(&desk.path("x.sigmf-meta"), [note(5, 1.0, 2.0)]).unwrap();
    go_on.send(()).unwrap();
    next_transition(&mut source);
    take(&mut source, 100);
    drop(source);
    assert_eq!(desk.json("x.sigmf-meta")["captures"][1]["core:sample_start"], 100);
    assert_eq!(recorded().annotations.unwrap().get(0), Some(&note(5, 1.0, 2.0)));
}

#[test]
fn a_try_that_failed_blocks_no_other_and_one_that_waits_does() {
    let desk = Desk::new();
    for command in ["spectrum --device no-such-device", "render -o x.png --device no-such-device", "--frames 1"] {
        assert!(!desk.run(&format!("{command} {} --record x", source())).0.status.success());
        assert_eq!(desk.names(), [""; 0], "{command}");
    }

    let desk = desk.with_display();
    let silent = serve(|mut client, _| std::io::copy(&mut client, &mut std::io::sink()).map(drop));
    let waiting = Running(desk.command(&format!("tcp://{silent} --format ci16 --rate 1M --record x")).spawn().unwrap());
    wait_for("its files", || desk.path("x.sigmf-meta").exists().then_some(()));
    let again = || desk.run(&format!("spectrum {} --record x --duration 0.1", source()));
    again().fails(1, &["already there"]);
    drop(waiting);
    again().text();
    assert_eq!(check(&desk), 400_000);
}
