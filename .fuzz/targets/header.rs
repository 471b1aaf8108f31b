//! Wave64, NumPy and SDRangel files, and a PortaPack's text. The last byte also chooses the options.

#![no_main]

use wavefall::source::Source;
use wavefall_fuzz::{Scratch, check_recording, options_from};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (scratch, options) = (Scratch::default(), options_from(bytes.last().copied().unwrap_or(0)));
    let mut file = bytes.to_vec();
    if file.len() >= 32 && !file.starts_with(b"riff") && !file.starts_with(b"\x93NUMPY") {
        // Mutations would otherwise all stop at SDRangel's checksum.
        file[28..32].copy_from_slice(&crc32fast::hash(&bytes[..28]).to_le_bytes());
    }
    scratch.write("b.txt", bytes);
    for path in [scratch.write("a.c16", &file), scratch.write("b.c16", &[0; 64])] {
        if let Ok(mut source) = Source::open(path.as_ref(), &options) {
            check_recording(&mut source, Some(file.len().max(64)));
        }
    }
});
