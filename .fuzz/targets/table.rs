//! Samples in a text table. The first byte also chooses the options.

#![no_main]

use wavefall::source::Source;
use wavefall_fuzz::{Scratch, check_recording, options_from};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With a type, the text would be read as raw samples.
    let (scratch, options) = (Scratch::default(), options_from(bytes.first().map_or(0, |bits| bits & !1)));
    if let Ok(mut source) = Source::open(scratch.write("a.csv", bytes).as_ref(), &options) {
        check_recording(&mut source, None);
    }
});
