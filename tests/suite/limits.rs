//! Past a limit of `docs/limits.md` comes a refusal that names it, and costs little to reach.

use std::fs::{self, File};

use image::{ImageFormat, RgbImage};
use serde_json::json;

use crate::program::{Desk, Ran};

/// In KiB of private memory, and in seconds of the processor's time, which a busy machine does not stretch.
fn capped(desk: &Desk, arguments: &str) -> Ran {
    desk.run_after("ulimit -d 200000; ulimit -t 5", arguments)
}

/// With room for a driver and its compiler.
fn capped_with_driver(desk: &Desk, arguments: &str) -> Ran {
    desk.run_after("ulimit -d 1500000; ulimit -t 40", arguments)
}

fn write_recording(desk: &Desk, name: &str, meta: &str) {
    desk.write(&format!("{name}.sigmf-meta"), meta);
    desk.write(&format!("{name}.sigmf-data"), vec![0; 1 << 20]);
}

fn with_channels(count: u32) -> String {
    json!({"global": {"core:datatype": "ci16_le", "core:sample_rate": 1e6, "core:num_channels": count}}).to_string()
}

/// One pixel, under a header that claims `side` by `side`.
fn boastful_jpeg(side: u16) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    RgbImage::new(1, 1).write_to(&mut file, ImageFormat::Jpeg).unwrap();
    let mut bytes = file.into_inner();
    let frame = bytes.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    bytes[frame + 5..frame + 9].copy_from_slice(&side.to_be_bytes().repeat(2));
    bytes
}

#[test]
fn sizes() {
    let desk = Desk::new();
    capped(&desk, "spectrum demo --fft 4194305").fails(2, &["--fft", "4194304"]);
    capped(&desk, "render demo -o x.png --size 16385x200").fails(2, &["--size", "16384"]);
    capped(&desk, "sim ripple --steps 1 --size 16385").fails(1, &["limit is 268435456 cells"]);
    desk.write("k.cl", include_str!("../../examples/coral.cl"));
    capped(&desk, "sim k.cl --steps 1 --size 4194305x1").fails(1, &["4194304 a side"]);
    capped(&desk, "sim k.cl --steps 1 --size 18446744073709551615").fails(1, &["limit is 268435456 cells"]);
    capped(&desk, "sim ripple --steps 1 --set dt=1e31").fails(2, &["dt", "1e30"]);
    desk.write("x.jpg", boastful_jpeg(60_000));
    capped(&desk, "image x.jpg -o x.png").fails(1, &["limit is 268435456 cells"]);
}

#[test]
fn metadata() {
    let desk = Desk::new();
    write_recording(&desk, "many", &with_channels(65_536));
    capped(&desk, "info many").fails(1, &["65536 channels", "limit is 65535"]);
    write_recording(&desk, "most", &with_channels(65_535));
    assert_eq!(capped(&desk, "info most --json").json()["channels"], 65_535);

    write_recording(&desk, "large", "");
    File::create(desk.path("large.sigmf-meta")).unwrap().set_len(1 << 40).unwrap();
    capped(&desk, "info large").fails(1, &["limit of 256 MiB"]);

    let mut entry = tar::Header::new_ustar();
    entry.set_path("nothing").unwrap();
    entry.set_size(0);
    entry.set_cksum();
    desk.write("crowd.sigmf", entry.as_bytes().repeat(100_001));
    capped(&desk, "info crowd.sigmf").fails(1, &["entries", "100000"]);

    entry.set_entry_type(tar::EntryType::GNULongName);
    entry.set_size(1 << 32);
    entry.set_cksum();
    desk.write("name.sigmf", entry.as_bytes());
    File::options().write(true).open(desk.path("name.sigmf")).unwrap().set_len(1 << 33).unwrap();
    capped_with_driver(&desk, "info name.sigmf").fails(1, &["headers", "limit of 256 MiB"]);
}

#[test]
fn what_is_not_read_of_metadata_costs_only_its_length_at_any_depth() {
    let desk = Desk::new();
    let deep = "[".repeat(1_000_000) + &"]".repeat(1_000_000);
    let long = format!("[{}0]", "0,".repeat(10_000_000));
    for (name, value) in [("deep", deep), ("long", long)] {
        let note = format!(r#"{{"core:sample_start": 0, "x:y": {value}}}"#);
        let meta = format!(r#"{{"global": {{"core:datatype": "cu8", "x:y": {value}}}, "annotations": [{note}]}}"#);
        write_recording(&desk, name, &meta);
        assert_eq!(capped(&desk, &format!("info {name} --json")).json()["channels"], 1);
        capped_with_driver(&desk, &format!("detect {name} --above=-9 --sigmf {name}")).text();
        let after = fs::read_to_string(desk.path(&format!("{name}.sigmf-meta"))).unwrap();
        assert!(after.contains("dBFS") && after.matches(&value).count() == 2, "{name}");
    }
}

#[test]
fn metadata_is_not_added_to_past_its_limit() {
    let desk = Desk::new();
    let padding = "x".repeat((256 << 20) - 100);
    let meta = format!(r#"{{"global": {{"core:datatype": "cu8", "x:y": "{padding}"}}}}"#);
    write_recording(&desk, "full", &meta);
    let ran = desk.run("detect full --above=-9 --sigmf full");
    assert!(ran.0.status.code() == Some(1) && ran.errors().contains("limit of 256 MiB"), "{}", ran.errors());
    assert_eq!(String::from_utf8(ran.0.stdout).unwrap().lines().count(), 2, "the burst is still listed");
    assert!(fs::read(desk.path("full.sigmf-meta")).unwrap() == meta.as_bytes());
}

#[test]
fn emulated_the_devices_memory() {
    let desk = Desk::new().with_layer().env("WAVEFALL_LAYER_FAULT", "small-memory");
    write_recording(&desk, "wide", &with_channels(65_535));
    desk.write("x.jpg", boastful_jpeg(16_000));
    for (command, limit) in [
        ("spectrum wide", "128.00 MiB in one buffer"),
        ("spectrum demo --fft 4194304", "256.00 MiB in all"),
        ("render demo -o x.png --size 16384x16384", "128.00 MiB in one buffer"),
        ("sim turbulence --steps 1 --size 16384", "192.00 MiB"),
        ("image x.jpg -o x.png", "192.00 MiB"),
    ] {
        capped_with_driver(&desk, command).fails(1, &["device's memory", limit, "smaller"]);
    }
}

#[test]
fn what_is_no_input_at_all_gets_its_cause_named() {
    let desk = Desk::new();
    for (command, status, endings) in [
        ("info", 1, "cu8 wav flac sigmf sigmf-meta sigmf-collection"),
        ("image", 1, "png npy"),
        ("sim --steps 1", 1, "cl"),
        ("sim ripple --steps 1 --init", 1, "npy"),
        ("doctor --baseline", 2, "json"),
    ] {
        for ending in endings.split(' ') {
            desk.write(&format!("a.{ending}"), "");
            capped(&desk, &format!("{command} a.{ending}")).fails(status, &[&format!("a.{ending}"), "is empty"]);
            fs::create_dir_all(desk.path(&format!("b.{ending}"))).unwrap();
            capped(&desk, &format!("{command} b.{ending}")).fails(status, &[&format!("b.{ending}"), "is a folder"]);
        }
    }
    write_recording(&desk, "none", &with_channels(0));
    capped(&desk, "info none").fails(1, &["zero channels"]);
    // Python writes this for a float that is not a number.
    write_recording(&desk, "nan", r#"{"global": {"core:datatype": "cu8", "core:sample_rate": NaN}}"#);
    capped(&desk, "info nan").fails(1, &["core:sample_rate", "NaN"]);
    capped(&desk, "spectrum demo --rate NaN").fails(2, &["--rate", "NaN", "expected a number"]);
    capped(&desk, "spectrum demo --overlap 100").fails(2, &["--overlap", "never advance"]);
}
