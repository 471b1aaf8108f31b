//! `wavefall demod`.

use std::fs;
use std::io::{Cursor, Read, Seek, Write};
use std::process::Stdio;

use wavefall::export::GrowingWav;
use wavefall::formats::wav::read_header;

use super::air::{Air, RATE, amplitude_at, broadcast, decibels, fm, sinad};
use crate::program::{Desk, Running, wait_for};

const RAW: &str = "--format cf32 --rate 125k --center 145M";

/// The samples of a WAV file that states its true length.
#[track_caller]
fn samples(file: &[u8], channels: usize) -> Vec<f64> {
    let wav = read_header(&mut Cursor::new(file), Some(file.len() as u64)).unwrap();
    assert_eq!((wav.rate, wav.format.channels, wav.warning), (48e3, channels, None));
    assert_eq!(file[4..8], (file.len() as u32 - 8).to_le_bytes());
    file[wav.data_start as usize..]
        .as_chunks()
        .0
        .iter()
        .map(|&code| f64::from(i16::from_le_bytes(code)) / 32768.0)
        .collect()
}

/// Each row's four numbers, and the samples of its file.
fn calls(desk: &Desk, csv: &[u8]) -> Vec<([f64; 4], Vec<f64>)> {
    assert!(csv.starts_with(b"start_s,end_s,frequency_hz,peak_dbfs,file\n"));
    let call = |row: csv::Result<(f64, f64, f64, f64, String)>| {
        let (start, end, frequency, peak, file) = row.unwrap();
        let sound = samples(&fs::read(desk.path(&file)).unwrap(), 1);
        assert_eq!(sound.len() as f64, ((end - start) * 48e3).round());
        ([start, end, frequency, peak], sound)
    };
    csv::Reader::from_reader(csv).deserialize().map(call).collect()
}

#[test]
fn a_broadcast_comes_out_in_stereo_at_the_inputs_length() {
    let desk = Desk::new();
    desk.write("in.cf32", Air::quiet(2e6, 0.8).with(402e3, -10.0, .., broadcast(1000.0)).bytes());
    desk.run("demod in.cf32 --rate 2M --center 100M --at 100.4M --mode wfm -o out.wav").text();
    let sound = samples(&fs::read(desk.path("out.wav")).unwrap(), 2);
    assert_eq!(sound.len(), 2 * 38_400);
    let [left, right] = [0, 1].map(|side| sound[48_000 + side..72_000].iter().step_by(2).copied().collect::<Vec<_>>());
    let separation = decibels(amplitude_at(&left, 1000.0).norm() / amplitude_at(&right, 1000.0).norm());
    assert!(separation > 45.0 && sinad(&left, 1000.0) > 50.0, "{separation}, {}", sinad(&left, 1000.0));
}

#[test]
fn files_and_pipes_give_the_same_sound_at_the_length_that_info_gives() {
    let (desk, air) = (Desk::new(), Air::quiet(RATE, 1.0).with(20e3, -20.0, .., fm(2500.0, 1000.0)));
    let options = "--at 145.02M --mode nfm";
    desk.write("in.sigmf-data", air.bytes());
    let captures = r#"[{"core:sample_start": 0, "core:global_index": 0, "core:frequency": 145e6},
        {"core:sample_start": 62500, "core:global_index": 312500, "core:frequency": 145e6}]"#;
    let global = r#"{"core:datatype": "cf32_le", "core:sample_rate": 125000, "core:version": "1.0.0"}"#;
    desk.write("in.sigmf-meta", format!(r#"{{"global": {global}, "captures": {captures}, "annotations": []}}"#));
    let gapped = samples(&desk.run(&format!("demod in.sigmf-meta {options} -o -")).0.stdout, 1);
    assert_eq!(gapped.len(), 48_000);
    assert!(sinad(&gapped[25_000..44_200], 1e3) > 50.0);

    desk.pipe(&format!("demod - {RAW} {options} -o out.wav"), air.bytes()).text();
    let sound = samples(&fs::read(desk.path("out.wav")).unwrap(), 1);
    assert_eq!(sound.len(), 48_000);
    assert!(sound[..23_000].iter().zip(&gapped).all(|(a, b)| (a - b).abs() < 1e-4));
    let piped = desk.pipe(&format!("demod - {RAW} {options} -o -"), air.bytes()).0.stdout;
    assert_eq!((&piped[36..44], piped.len()), (&b"data\xff\xff\xff\xff"[..], 44 + 2 * 48_000));
}

#[test]
fn a_scan_writes_a_file_and_a_row_for_each_call_and_replaces_nothing() {
    let desk = Desk::new();
    let air = Air::noisy(RATE, 1.5, -70.0).with(-25e3, -10.0, 0.2..1.2, fm(2500.0, 1000.0));
    desk.write("in.cf32", air.with(12.5e3, -40.0, 0.5..0.8, fm(2500.0, 500.0)).bytes());
    let scan = format!("demod in.cf32 {RAW} --at 144.95M:145M:12.5k --at 145.0125M --at 145M --mode nfm -o =a,b");
    for run in 1..=2 {
        let heard = calls(&desk, desk.run(&scan).text().as_bytes());
        assert_eq!((heard.len(), fs::read_dir(desk.path("=a,b")).unwrap().count()), (2, 2 * run));
        let sent = [([0.485, 0.81, 145.0125e6, -40.0], 500.0), ([0.185, 1.21, 144.975e6, -10.0], 1000.0)];
        for ((row, sound), (expected, pitch)) in heard.into_iter().zip(sent) {
            assert!((0..4).all(|at| (row[at] - expected[at]).abs() < [0.013, 0.011, 1e-3, 0.3][at]), "{row:?}");
            assert!(sinad(&sound[2400..12_000], pitch) > 25.0);
        }
    }
    let one = desk.run(&format!("demod in.cf32 {RAW} --at 145.0125M --mode nfm -o one")).text();
    assert_eq!(calls(&desk, one.as_bytes()).len(), 1);
}

#[cfg(unix)]
#[test]
fn more_calls_than_file_descriptors_all_play_after_a_kill() {
    let (desk, air) = (Desk::new(), Air::noisy(RATE, 0.7, -40.0));
    let scan = format!("demod - {RAW} --at 144.95M:145.0495M:500 --width 12.5k --mode nfm --squelch off -o calls");
    let mut running =
        Running(desk.command_after("ulimit -n 96", &scan).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap());
    running.0.stdin.as_mut().unwrap().write_all(air.bytes()).unwrap();
    let files = || fs::read_dir(desk.path("calls")).into_iter().flatten().map(|entry| entry.unwrap().path());
    let is_long = |path: &std::path::PathBuf| fs::metadata(path).is_ok_and(|file| file.len() > 48_000);
    wait_for("200 files", || (files().filter(is_long).count() == 200).then_some(()));
    running.0.kill().unwrap();
    running.ending();
    for file in files().map(|path| fs::read(path).unwrap()) {
        let stated = u32::from_le_bytes(file[76..80].try_into().unwrap()) as usize;
        assert!(samples(&file[..80 + stated], 1).len() > 12_000);
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_an_error_and_leaves_a_file_that_plays() {
    let desk = Desk::new();
    desk.write("in.cf32", Air::quiet(4e3, 100.0).bytes());
    let ran =
        desk.run_after("ulimit -f 16384", "demod in.cf32 --rate 4k --at 0 --at 500 --mode cw --squelch off -o calls/");
    assert!(ran.0.status.code() == Some(1) && ran.errors().contains("error: cannot write calls/"), "{}", ran.errors());
    let lengths: Vec<_> = calls(&desk, &ran.0.stdout).iter().map(|(_, sound)| sound.len()).collect();
    assert_eq!((lengths.len(), lengths[0]), (2, ((8 << 20) - 80) / 2));
}

#[cfg(unix)]
#[test]
fn a_file_beyond_4_gib_becomes_rf64() {
    let desk = Desk::new();
    desk.write("long.wav", GrowingWav::empty(2));
    let mut wav = GrowingWav::new(&desk.path("long.wav"), 2);
    wav.write_silence(1 << 30).and_then(|()| wav.write(&[[0.5, -2.0]])).and_then(|()| wav.flush()).unwrap();
    let (mut file, mut bytes) = (fs::File::open(desk.path("long.wav")).unwrap(), [0; 4]);
    let header = read_header(&mut file, Some(84 + (1 << 32))).unwrap();
    assert_eq!((header.data_bytes, header.warning), (Some(4 + (1 << 32)), None));
    file.seek(std::io::SeekFrom::End(-4)).and_then(|_| file.read_exact(&mut bytes)).unwrap();
    assert_eq!(bytes, [0, 0x40, 0, 0x80]);
}

#[test]
fn bad_requests_are_refused_and_leave_nothing() {
    let desk = Desk::new().without_sound();
    desk.write("in.cf32", Air::quiet(RATE, 0.01).bytes());
    for (options, status, words) in [
        ("--at 146M --mode nfm -o a.wav --rate 125k", 2, "give --center"),
        ("--at 0 --mode nfm -o a.wav", 2, "--rate"),
        ("--at 0 --mode wfm -o a.wav --rate 48k", 2, "100 kHz wide"),
        ("--at 0 --mode nfm -o a.mp3 --rate 125k", 2, ".wav"),
        ("--at 0 --mode nfm -o in.cf32 --rate 125k", 1, "is the input"),
        ("--at 0 --at 1k --mode am -o a.wav --rate 125k", 2, "need a folder"),
        ("--at 0 --mode cw --width 3k -o a.wav --rate 125k", 2, "1.4 kHz"),
        ("--at 0:4096:1 --mode cw -o a --rate 125k", 2, "limit is 4096"),
        ("--at 0:4095:1 --at 5k --mode cw -o a --rate 125k", 2, "limit of 4096"),
        ("--at 0 --mode nfm --squelch 40 -o a.wav --rate 125k", 2, "dBFS"),
        ("--at 0 --mode nfm --rate 125k", 1, "Give -o"),
    ] {
        desk.run(&format!("demod in.cf32 {options}")).fails(status, &[words]);
    }
    assert!(["a", "a.wav", "a.mp3"].iter().all(|name| !desk.path(name).exists()));
}
