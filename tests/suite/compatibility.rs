//! What every later release must keep. `names` has the commands and their output, and `formats` the stored files.
//!
//! Files in `kept/` are only ever added to.

mod formats;
mod names;

use std::path::{Path, PathBuf};

use crate::program::Desk;

pub fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/kept").join(name)
}

#[test]
fn emulated_exit_codes_keep_their_meanings() {
    let status = |desk: &Desk, arguments: &str| desk.run(arguments).0.status.code().unwrap();
    let plain = Desk::new();
    for (arguments, expected) in [
        ("--help", 0),
        ("--version", 0),
        ("info demo", 0),
        ("info absent.wav", 1),
        ("demo", 1),
        ("info", 2),
        ("info demo --nonesuch", 2),
        ("spectrum demo --fft 15", 2),
        ("spectrum demo --device nonesuch", 2),
        ("doctor --only nonesuch", 2),
    ] {
        assert_eq!(status(&plain, arguments), expected, "{arguments}");
    }
    const DOCTOR: &str = "doctor --gl egl --device pocl --only texture-info --timeout 120";
    assert_eq!(status(&plain, DOCTOR), 3);
    let sharing = plain.with_layer();
    assert_eq!(status(&sharing, DOCTOR), 0);
    assert_eq!(status(&sharing.env("WAVEFALL_LAYER_FAULT", "wrong-level"), DOCTOR), 1);
}
