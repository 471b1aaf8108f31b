//! What a ZeroMQ publisher sends after its greeting: frames, and GNU Radio's tags. No socket is opened.

#![no_main]

use wavefall::source::live::zmtp::{Message, take_message};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let whole = samples_in([bytes]);
    assert_eq!(whole, samples_in(bytes.chunks(7)), "it matters how the bytes arrive");

    // As the body of one frame, so that tags need not fit a length.
    let frame = [&[2][..], &(bytes.len() as u64).to_be_bytes(), bytes].concat();
    let samples = samples_in([frame.as_slice()]).expect("any body is allowed");
    assert!(bytes.ends_with(&samples) && (samples == bytes || bytes.starts_with(b"\xf0\x5f\x01")));
});

/// `None` if the stream is refused.
fn samples_in<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Option<Vec<u8>> {
    let (mut arrived, mut samples) = (Vec::new(), Vec::new());
    for piece in pieces {
        arrived.extend_from_slice(piece);
        let mut rest = arrived.as_slice();
        while let Some(message) = take_message(&mut rest).ok()? {
            if let Message::Samples(more, _) = message {
                samples.extend_from_slice(more);
            }
        }
        arrived.drain(..arrived.len() - rest.len());
    }
    Some(samples)
}
