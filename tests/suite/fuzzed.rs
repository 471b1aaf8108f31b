//! Files at the parsers' limits, and what fuzzing has found.

use std::fs::File;

use wavefall::doctor::report::Report;
use wavefall::formats::picture::PictureFile;
use wavefall::settings::Preferences;
use wavefall::sims::user::Script;

use crate::arrays::npy_header;
use crate::program::Desk;
use crate::sources::{open, raw};

/// `start`, and then zeros that take no room on disk.
fn write_sparse(desk: &Desk, name: &str, start: &[u8], length: u64) {
    desk.write(name, start);
    File::options().write(true).open(desk.path(name)).unwrap().set_len(length).unwrap();
}

#[track_caller]
fn assert_refused<T>(outcome: anyhow::Result<T>, words: &str) {
    let message = format!("{:#}", outcome.err().expect("it was not refused"));
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_huge_file_is_refused_by_its_limit() {
    let desk = Desk::new();
    write_sparse(&desk, "a.sigmf-meta", b"{", 1 << 30);
    desk.run("info a.sigmf-meta").fails(1, &["limit of 256 MiB"]);
    assert_refused(Report::open(&desk.path("a.sigmf-meta")), "limit of 16 MiB");
    assert_refused(Script::open(&desk.path("a.sigmf-meta")), "limit of 1048576 bytes");

    let mut long_name = tar::Header::new_gnu();
    long_name.set_entry_type(tar::EntryType::GNULongName);
    long_name.set_size(1 << 29);
    long_name.set_cksum();
    write_sparse(&desk, "b.sigmf", long_name.as_bytes(), 1 << 30);
    desk.run("info b.sigmf").fails(1, &["headers", "limit of 256 MiB"]);
}

#[test]
fn chunks_past_the_limit_matter_only_before_the_samples() {
    let desk = Desk::new();
    let format = b"RIFF\0\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\0\0\0\0\x01\0\x08\0";
    let (data, junk) = (b"data\x02\0\0\0\x80\x80", b"JUNK\0\0\0\0".repeat(10_000));
    desk.write("after.wav", [&format[..], data, &junk].concat());
    assert_eq!(desk.run("info after.wav --json").json()["samples"], 2);
    let before = [&format[..], &junk, data].concat();
    desk.write("before.wav", &before);
    desk.run("info before.wav").fails(1, &["limit of 10000 chunks"]);
    desk.pipe("info -", &before).fails(1, &["limit of 10000 chunks"]);
}

#[test]
fn a_bad_array_header_is_refused_before_it_costs_anything() {
    let desk = Desk::new();
    for (bytes, words) in [
        (b"\x93NUMPY\x02\0\xff\xff\xff\xff{".to_vec(), "the limit is 10000"),
        (npy_header("<f4", false, &"[".repeat(60)), "limit of 4 brackets"),
        (npy_header("<f4", false, "4294967296, 4294967296"), "a.npy"),
    ] {
        desk.write("a.npy", bytes);
        assert_refused(PictureFile::open(&desk.path("a.npy")), words);
    }
}

/// Each overflows a number in symphonia's reading of the Vorbis headers.
#[test]
fn a_decoders_panic_is_reported_as_damage() {
    let desk = Desk::new();
    for bytes in [&include_bytes!("fuzzed/codebook.ogg")[..], include_bytes!("fuzzed/setup.ogg")] {
        desk.write("a.ogg", bytes);
        desk.run("info a.ogg").fails(1, &["damaged"]);
    }
}

#[test]
fn a_table_inside_a_recent_source_moves_with_it() {
    let desk = Desk::new();
    let entry = |name: &str| format!("[[recent]]\nsource = '{name}'\n[recent.later]\nof = '{name}'\n");
    desk.write("settings.toml", entry("a") + &entry("b"));
    desk.write("c", [0; 2]);
    let mut preferences = Preferences::load_from(desk.path("settings.toml"));
    preferences.note_source(&open(desk.path("c"), raw("cu8", 1.0)).handle);
    preferences.save();

    let saved: toml_edit::DocumentMut = std::fs::read_to_string(desk.path("settings.toml")).unwrap().parse().unwrap();
    assert_eq!([1, 2].map(|place| saved["recent"][place]["later"]["of"].as_str()), [Some("a"), Some("b")]);
}
