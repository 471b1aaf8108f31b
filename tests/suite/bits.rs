//! `wavefall bits`.

mod air;
mod line_codes;
mod other_kinds;
mod reading;
mod unread;

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use wavefall::dsp::bits::{Modulation, binary, hexadecimal};

use self::air::{Air, Keying, bits};
use crate::program::{Desk, Running};
use crate::sigmf::meta;
use crate::sources::as_ci16;

/// At 100,000 samples a second: OOK 20 kHz down from 0.02 s, and BPSK 25 kHz up from 0.03 s, while the OOK goes on.
fn two_packets() -> Vec<u8> {
    let ook = Keying::Ook.send(&bits(1, 60), 50.0);
    let psk = Keying::ShapedPsk(Modulation::Bpsk).send(&bits(2, 100), 40.0);
    as_ci16(&Air::new(12_000, 40.0, 20.0).add(2000, -0.2, &ook).add(3000, 0.25, &psk).samples())
}

fn assert_packet(packet: &Value, modulation: &str, sent: &[bool], [start, end, frequency, rate]: [f64; 4]) {
    assert_eq!((&packet["modulation"], &packet["bits"]), (&json!(modulation), &json!(binary(sent))));
    for (key, value, within) in
        [("start_s", start, 1e-4), ("end_s", end, 1e-4), ("frequency_hz", frequency, 20.0), ("symbol_rate", rate, 5.0)]
    {
        assert!((packet[key].as_f64().unwrap() - value).abs() < within, "{key}: {packet}");
    }
}

#[test]
fn packets_are_listed_across_a_retune_and_within_a_band() {
    let desk = Desk::new();
    desk.write("x.sigmf-data", two_packets().repeat(2));
    let captures =
        [(0, 1e6), (12_000, 2e6)].map(|(start, center)| json!({"core:sample_start": start, "core:frequency": center}));
    desk.write("x.sigmf-meta", meta(json!({"core:sample_rate": 100_000}), json!(captures), json!([])));
    let packets = &desk.run("bits x --json").json()["packets"];
    assert_eq!(packets.as_array().unwrap().len(), 4, "{packets}");
    assert_packet(&packets[0], "ook", &bits(1, 60), [0.02, 0.05, 0.98e6, 2000.0]);
    assert_packet(&packets[1], "bpsk", &bits(2, 100), [0.03, 0.07, 1.025e6, 2500.0]);
    assert_packet(&packets[3], "bpsk", &bits(2, 100), [0.15, 0.19, 2.025e6, 2500.0]);

    let packets = &desk.run("bits x --json --band=1.95M:2M --modulation ook --symbol-rate 2k").json()["packets"];
    assert_eq!(packets.as_array().unwrap().len(), 1, "{packets}");
    assert_packet(&packets[0], "ook", &bits(1, 60), [0.14, 0.17, 1.98e6, 2000.0]);
    assert_eq!(desk.run("bits x --json --start 0.075 --duration 0.045").json(), json!({"packets": []}));
    desk.run("bits x --symbol-rate 60k").fails(2, &["--symbol-rate", "50000"]);
    desk.run("bits x --band=3M:4M").fails(2, &["--band"]);
}

#[test]
fn a_pipe_gets_its_rows_while_it_is_open() {
    let desk = Desk::new();
    let mut command = desk.command("bits - --format ci16 --rate 100k");
    let mut program = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut input = program.0.stdin.take().unwrap();
    let mut lines = BufReader::new(program.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    for round in 0..2 {
        input.write_all(&two_packets()).unwrap();
        if round == 0 {
            assert_eq!(lines.next().unwrap(), "start_s,end_s,frequency_hz,modulation,symbol_rate,bits");
        }
        for sent in [bits(1, 60), bits(2, 100)] {
            assert_eq!(lines.next().unwrap().rsplit(',').next().unwrap(), binary(&sent));
        }
    }
    drop(input);
    assert_eq!(lines.next(), None);
    assert!(program.ending().success());
}

#[test]
fn tones_in_sound_are_read() {
    let (desk, sent) = (Desk::new(), bits(3, 120));
    let samples = Air::new(12_000, 40.0, 30.0)
        .add(3000, 1700.0 / 48e3, &Keying::Fsk(1000.0 / 1200.0).send(&sent, 40.0))
        .samples();
    desk.write("x.bin", as_ci16(&samples).chunks(4).flat_map(|sample| [sample[0], sample[1]]).collect::<Vec<_>>());
    let packets = &desk.run("bits x.bin --format ri16 --rate 48k --json").json()["packets"];
    assert_eq!(packets.as_array().unwrap().len(), 1, "{packets}");
    assert_packet(&packets[0], "fsk", &sent, [0.0625, 0.1625, 1700.0, 1200.0]);
}

#[test]
#[cfg_attr(not(has_public_recordings), ignore = "it needs the folder of public recordings")]
fn public_captures_read_as_their_authors_say() {
    let (desk, folder) = (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/recordings/urh"));
    for (name, modulation, period, start) in [
        ("fsk", "fsk", 100.0, "aaaaaaaac626c626f4dc1d98eef7a427999cd239d3f1"),
        ("ask", "ook", 300.0, "b25b6db6c8"),
        ("psk_gen_noisy", "bpsk", 300.0, "b"),
    ] {
        let found = desk.run_on("bits --json --rate 1M", &folder.join(format!("{name}.complex"))).json();
        let [packet] = &found["packets"].as_array().unwrap()[..] else { panic!("{found}") };
        let bits: Vec<_> = packet["bits"].as_str().unwrap().chars().map(|bit| bit == '1').collect();
        assert!(packet["modulation"] == modulation && hexadecimal(&bits).starts_with(start), "{packet}");
        assert!((packet["symbol_rate"].as_f64().unwrap() * period / 1e6 - 1.0).abs() < 0.05, "{packet}");
    }
}

#[test]
#[cfg_attr(not(has_public_recordings), ignore = "it needs the folder of public recordings")]
fn music_is_not_read_as_pulses() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/recordings/sigmf/sigmf_logo.sigmf-meta");
    let found = Desk::new().run_on("bits --json", &path).json();
    assert!(found["packets"].as_array().unwrap().iter().all(|packet| packet["bits"].is_null()), "{found}");
}

#[test]
#[cfg_attr(not(has_public_recordings), ignore = "it needs the folder of public recordings")]
fn dcf77_gives_the_time_at_which_it_was_recorded() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/recordings/kiwisdr");
    let found = Desk::new().run_on("bits --json", &folder.join("20200813T065220Z_77500_HB9ODP_iq.wav")).json();
    let [packet] = &found["packets"].as_array().unwrap()[..] else { panic!("{found}") };
    assert!((packet["symbol_rate"].as_f64().unwrap() - 10.0).abs() < 0.01, "{packet}");
    // Each second starts with a dip of 0.1 s for a 0, or 0.2 s for a 1.
    let dips = packet["bits"].as_str().unwrap().split('1').filter(|dip| !dip.is_empty());
    let digits: String = dips.map(|dip| if dip == "00" { '1' } else { '0' }).collect();
    // From second 21: minute 53 and hour 8, each with its parity, then day 13, Thursday and August, lowest bits first.
    assert!(digits.starts_with(&["11001010", "0001001", "110010", "001", "00010"].concat()), "{digits}");
}
