//! `tcp://`, `udp://` and `zmq://`.

use std::io::{Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use wavefall::source::{InputOptions, Source, Transition};

use super::{next_transition, repeat, serve};
use crate::program::{Desk, Ran, Running, wait_for};
use crate::sources::{ci16_tone, open, pattern, raw, take};

#[test]
fn a_lost_connection_is_a_gap_and_never_swaps_i_and_q() {
    let (go_on, told) = mpsc::channel::<()>();
    let address = serve(move |mut client, number| {
        client.set_nodelay(true)?;
        // The first connection ends inside a sample.
        for piece in pattern(number as u64, if number == 0 { 403 } else { 400 }).chunks(101) {
            client.write_all(piece)?;
            thread::sleep(Duration::from_millis(5));
        }
        if number > 0 {
            told.recv().ok();
        }
        Ok(())
    });
    let mut source = open(format!("tcp://{address}"), raw("ci16", 1e3));
    let (first, crossing) = next_transition(&mut source);
    assert_eq!((first, crossing.transition, crossing.dropped), (pattern(0, 403)[..400].to_vec(), Transition::Gap, 0));
    assert!(source.segment().gap > 0 && source.position() == 100 + source.segment().gap);
    assert_eq!(take(&mut source, 100), pattern(1, 400));
    assert_eq!(source.handle.remote.as_ref().unwrap().status().fault, None);
    drop(go_on);
}

#[test]
fn a_window_waits_for_a_peer_that_a_command_would_not() {
    // Bound and not listening, so that it refuses and nobody else can take it.
    let socket = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    socket.bind(&"127.0.0.1:0".parse::<std::net::SocketAddr>().unwrap().into()).unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    let desk = Desk::new();
    desk.run(&format!("spectrum tcp://{address} --format ci16 --rate 1k")).fails(1, &["refused"]);
    desk.run(&format!("spectrum tcp://{address}")).fails(1, &["--format"]);
    desk.run("spectrum udp://:5000 --format ci16").fails(2, &["HOST:PORT"]);
    desk.run(&format!("spectrum tcp://{address} --format ci16 --gain 3")).fails(2, &["--gain"]);

    let mut source = open(format!("tcp://{address}"), InputOptions { is_for_window: true, ..raw("ci16", 1e3) });
    source.handle.start();
    assert!(wait_for("the fault", || source.handle.remote.as_ref()?.status().fault).contains("refused"));
    socket.listen(1).unwrap();
    let (mut client, _) = TcpListener::from(socket).accept().unwrap();
    client.write_all(b"abcd").unwrap();
    assert_eq!(take(&mut source, 1), b"abcd");
}

const MEGABYTES: u64 = 300;
/// As cf32.
const SAMPLES: u64 = MEGABYTES << 17;

/// Sends more than the ring buffer holds, as fast as it can. Each sample holds the number of its megabyte.
fn flood(rate: Option<f64>) -> Source {
    let address = serve(|mut client, _| {
        (0..MEGABYTES).try_for_each(|megabyte| client.write_all(&megabyte.to_le_bytes().repeat(1 << 17)))?;
        client.read_to_end(&mut Vec::new()).map(drop)
    });
    let source = open(format!("tcp://{address}"), InputOptions { rate, is_for_window: true, ..raw("cf32", 1.0) });
    source.handle.start();
    source
}

fn check_whole_flood(source: &mut Source) {
    for megabyte in 0..MEGABYTES {
        assert!(source.cross().is_none() && take(source, 1 << 17) == megabyte.to_le_bytes().repeat(1 << 17));
    }
}

#[test]
fn a_sender_that_is_ahead_of_its_rate_waits_for_the_reader() {
    let mut source = flood(Some(1.0));
    wait_for("most of it", || (source.handle.arrived() >= 192 << 17).then_some(()));
    thread::sleep(Duration::from_millis(300));
    assert!(source.handle.arrived() < 200 << 17);
    check_whole_flood(&mut source);
}

#[test]
fn a_fast_stream_keeps_seconds_for_a_late_reader_and_then_gives_the_memory_back() {
    let mut source = flood(Some(1e12));
    wait_for("all of it", || (source.handle.arrived() == SAMPLES).then_some(()));
    check_whole_flood(&mut source);
    assert!(source.handle.extent().start >= (MEGABYTES - 256) << 17);
}

#[test]
fn a_reader_that_falls_behind_loses_whole_blocks_and_is_told_how_many() {
    let mut source = flood(None);
    wait_for("all of it", || (source.handle.arrived() == SAMPLES).then_some(()));
    source.stop_signal().stop();
    let kept = source.handle.extent();
    assert!(kept.end == SAMPLES && (250 << 20..=256 << 20).contains(&(8 * (kept.end - kept.start))), "{kept:?}");

    let (before, crossing) = next_transition(&mut source);
    assert_eq!((before.len(), crossing.transition, crossing.dropped), (0, Transition::Gap, source.position()));
    let rest = take(&mut source, 1 << 20);
    assert_eq!(crossing.dropped + rest.len() as u64 / 8, SAMPLES);
    assert_eq!(rest[..8], (crossing.dropped >> 17).to_le_bytes());
    assert_eq!(take(&mut source.handle.excerpt(0..SAMPLES).unwrap(), 1), (kept.start >> 17).to_le_bytes());
}

#[test]
fn udp_listens_on_the_address_given_and_no_other() {
    let sender = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = sender.local_addr().unwrap().port();
    // The sender holds this port on 127.0.0.1, so a listener on every address could not even start.
    let mut source = open(format!("udp://127.0.0.2:{port}"), raw("ci16", 1e3));
    let bytes = pattern(5, 4000);
    sender.send_to(b"not for it", ("127.0.0.3", port)).unwrap();
    bytes.chunks(332).for_each(|piece| _ = sender.send_to(piece, ("127.0.0.2", port)).unwrap());
    assert_eq!(take(&mut source, 1000), bytes);
    Desk::new().run(&format!("info udp://127.0.0.2:{port} --format cu8")).fails(1, &["another program"]);
}

#[test]
fn zmq_subscribes_and_passes_over_keys_and_tags() {
    let (report, heard) = mpsc::channel();
    let address = serve(move |mut client, _| {
        let mut greeting = b"\xff\0\0\0\0\0\0\0\x01\x7f\x03\x01NULL".to_vec();
        greeting.resize(64, 0);
        client.write_all(&[&greeting[..], b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03PUB"].concat())?;
        let mut said = [0; 64 + 27 + 3];
        client.read_exact(&mut said)?;
        report.send(said).ok();
        let long = [&b"\x02"[..], &800_u64.to_be_bytes(), &pattern(6, 800)].concat();
        let tagged = [&b"\x01\x03key\0\x1b\xf0\x5f\x01"[..], &[0; 16], b"12345678"].concat();
        [long, tagged].concat().chunks(97).try_for_each(|piece| client.write_all(piece))
    });
    let mut source = open(format!("zmq://{address}"), InputOptions::default());
    assert!(source.warnings().iter().any(|warning| warning.contains("--format")));
    assert_eq!(take(&mut source, 101), [&pattern(6, 800)[..], b"12345678"].concat());
    let said = heard.recv().unwrap();
    assert!(said[0] == 0xff && said[9..16] == *b"\x7f\x03\0NULL" && said.ends_with(b"\x03SUB\0\x01\x01"));
}

#[test]
fn a_command_stops_at_its_duration_or_at_ctrl_c_with_the_result_so_far() {
    let address = serve(|mut client, _| repeat(&mut client, &ci16_tone(0.25, 0.5, 4000)));
    let (desk, source) = (Desk::new(), format!("tcp://{address} --format ci16 --rate 1k --center 1M --fft 32"));
    assert_eq!(desk.run(&format!("spectrum {source} --start 1 --duration 5 --record a")).peak(), (1_000_250.0, -6.021));
    assert_eq!(desk.path("a.sigmf-data").metadata().unwrap().len(), 4 * 5000);

    let mut command = desk.command(&format!("spectrum {source} --record b"));
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_for("samples", || desk.path("b.sigmf-data").metadata().ok().filter(|data| data.len() > 100_000));
    assert!(desk.tool("sh").args(["-c", &format!("kill -s INT {}", child.id())]).status().unwrap().success());
    assert_eq!(Ran(child.wait_with_output().unwrap()).peak(), (1_000_250.0, -6.021));
}

#[test]
fn a_silent_peer_neither_freezes_the_window_nor_blocks_its_exit() {
    let (desk, listener) = (Desk::new().with_display(), TcpListener::bind("127.0.0.1:0").unwrap());
    for source in ["tcp://ADDRESS --format ci16", "zmq://ADDRESS --format ci16", "rtl_tcp://ADDRESS --format ci16"] {
        let source = source.replace("ADDRESS", &listener.local_addr().unwrap().to_string());
        let mut viewer =
            Running(desk.command(&format!("{source} --rate 1M --frames 3 --stats stats.json")).spawn().unwrap());
        assert!(wait_for("the viewer to exit", || viewer.0.try_wait().unwrap()).success(), "{source}");
        assert_eq!(desk.json("stats.json")["samples_in"], 0);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn datagrams_that_the_system_drops_are_a_gap() {
    let sender = UdpSocket::bind("127.0.0.1:0").unwrap();
    let target = ("127.0.0.2", sender.local_addr().unwrap().port());
    let mut source = open(format!("udp://{}:{}", target.0, target.1), raw("ci16", 1.0));
    // Nothing is read yet, and no buffer holds all of this.
    (0..5000).for_each(|_| _ = sender.send_to(&[1; 32_768], target).unwrap());
    let before = take(&mut source, 1);
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            wait_for("the gap", || sender.send_to(b"next", target).ok().filter(|_| is_over.load(Ordering::Relaxed)))
        });
        let (rest, crossing) = next_transition(&mut source);
        is_over.store(true, Ordering::Relaxed);
        assert!(crossing.transition == Transition::Gap && [before, rest].concat().iter().all(|&byte| byte == 1));
    });
    assert_eq!(take(&mut source, 1), b"next");
}
