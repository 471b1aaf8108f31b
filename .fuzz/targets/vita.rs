//! Packet captures, and VITA-49 packets in a row. The last byte also chooses the options. No socket is opened.

#![no_main]

use wavefall::formats::pcap;
use wavefall::source::Source;
use wavefall::source::live::numbered;
use wavefall_fuzz::{Scratch, check_recording, options_from};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (scratch, options) = (Scratch::default(), options_from(bytes.last().copied().unwrap_or(0)));
    let file = if pcap::starts(bytes) { bytes.to_vec() } else { capture_of(bytes) };
    if let Ok(mut source) = Source::open(scratch.write("a.pcap", &file).as_ref(), &options) {
        // A value of one bit may be held in 32.
        check_recording(&mut source, Some(32 * file.len()));
    }

    let datagrams: Vec<_> = bytes.chunks(24).take(9).collect();
    if let Some(header) = numbered::recognise(&datagrams) {
        assert!(
            datagrams.iter().all(|datagram| numbered::split(datagram, header).is_ok()),
            "a header that is not there"
        );
    }
});

/// Cuts `bytes` by the sizes in their own headers, and wraps each piece, as mutations would mostly break the wrapping.
fn capture_of(mut bytes: &[u8]) -> Vec<u8> {
    let mut file = [0xa1b2_c3d4, 0x0002_0004, 0, 0, 65_535, 101].map(u32::to_be_bytes).concat();
    while let Some(&[_, _, _, words]) = bytes.first_chunk() {
        let (packet, rest) = bytes.split_at((4 * usize::from(words)).clamp(4, bytes.len()));
        let size = packet.len() as u16;
        file.extend([0, 0, u32::from(size + 28), u32::from(size + 28)].map(u32::to_be_bytes).concat());
        file.extend([0x4500, size + 28, 0, 0, 0x4011, 0, 0, 0, 0, 0, 1, 1, size + 8, 0].map(u16::to_be_bytes).concat());
        file.extend(packet);
        bytes = rest;
    }
    file
}
