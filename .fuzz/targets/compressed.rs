//! Compressed audio: our reader of trailing tags, our counting and seeking, and the decoders under them.

#![no_main]

use symphonia::core::checksum::Crc32;
use symphonia::core::io::Monitor;
use wavefall::source::{InputOptions, Source};
use wavefall_fuzz::{Scratch, check_recording};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The contents choose the decoder, whatever the extension.
    let scratch = Scratch::default();
    let path = scratch.write("a.mp3", &with_ogg_checksums(bytes));
    if let Ok(mut source) = Source::open(path.as_ref(), &InputOptions::default()) {
        check_recording(&mut source, None);
    }
});

/// Mutations would otherwise all stop at a page's checksum.
fn with_ogg_checksums(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let mut rest = bytes.as_mut_slice();
    while let Some(page) = ogg_page_length(rest).and_then(|length| rest.split_off_mut(..length)) {
        page[22..26].fill(0);
        let mut sum = Crc32::new(0);
        sum.process_buf_bytes(page);
        page[22..26].copy_from_slice(&sum.crc().to_le_bytes());
    }
    bytes
}

fn ogg_page_length(bytes: &[u8]) -> Option<usize> {
    let (&count, rest) = bytes.strip_prefix(b"OggS")?.get(22..)?.split_first()?;
    Some(27 + rest.get(..count.into())?.iter().map(|&size| 1 + usize::from(size)).sum::<usize>())
}
