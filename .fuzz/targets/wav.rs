//! A WAV file, and the same bytes through a pipe. The last byte also chooses the options.

#![no_main]

use std::io::{self, Cursor, Write};
use std::os::fd::AsRawFd;

use wavefall::formats::wav::{NotPlain, is_wav, read_header};
use wavefall::source::Source;
use wavefall_fuzz::{Scratch, check_recording, options_from, read_some};

/// A pipe holds this much without a reader.
const PIPE_BYTES: usize = 4096;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if !is_wav(bytes) {
        return;
    }
    match read_header(&mut Cursor::new(bytes), Some(bytes.len() as u64)) {
        Ok(wav) => assert!(wav.data_start + wav.data_bytes.unwrap() <= bytes.len() as u64, "{wav:?}"),
        // ADPCM has more samples than bytes, and belongs to the target `compressed`.
        Err(error) if error.downcast_ref().is_some_and(NotPlain::is_decoded) => return,
        Err(_) => {}
    }

    let (scratch, options) = (Scratch::default(), options_from(bytes[bytes.len() - 1]));
    let file = Source::open(scratch.write("a.wav", bytes).as_ref(), &options).ok().map(|mut source| {
        (source.info.clone(), check_recording(&mut source, Some(bytes.len())).expect("a file that opens reads"))
    });

    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(&bytes[..bytes.len().min(PIPE_BYTES)]).unwrap();
    drop(writer);
    let Ok(mut pipe) = Source::open(format!("/dev/fd/{}", reader.as_raw_fd()).as_ref(), &options) else { return };
    let piped = read_some(&mut pipe).expect("a pipe that opens reads");
    // A pipe never sees the chunks that follow its samples.
    if let Some((_, stored)) = file.filter(|(info, _)| (info.format, info.rate) == (pipe.info.format, pipe.info.rate)) {
        assert!(stored.iter().zip(&piped).all(|(a, b)| a == b), "a pipe gives other samples");
    }
});
