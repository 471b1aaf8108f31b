//! Opus in each container: its delay, padding, gain and channels.

use opus_pure::{Application, MAX_PACKET_BYTES, OggOpusWriter, OpusEncoder, OpusHead};

use super::sweep::{SAMPLES, follows_sweep, sweep};
use super::{Opened, position, refusal};

#[test]
fn opus_has_the_length_and_the_timing_of_its_original() {
    for kind in ["opus", "webm", "mp4", "fragments.mp4"] {
        let mut file = Opened::new(&sweep(kind));
        let found = (file.survey.codec, file.survey.rate, file.survey.channels, file.survey.samples);
        assert_eq!(found, ("opus", 48_000, 1, SAMPLES), "{kind}");
        follows_sweep(&mut file, 0, 68_000);
        follows_sweep(&mut file, 0, 24_000);
        assert!(!file.survey.is_cut && !file.decoder.was_damaged, "{kind}");
    }
}

#[test]
fn opus_applies_its_gain_in_either_byte_order() {
    // In 256ths of a decibel, this halves the amplitude.
    let gain = -1541i16;
    for (kind, mark, offset, stored) in
        [("webm", &b"OpusHead"[..], 16, gain.to_le_bytes()), ("mp4", b"dOps", 12, gain.to_be_bytes())]
    {
        let mut contents = sweep(kind);
        let plain = Opened::new(&contents).read(0, 2000);
        let at = position(&contents, mark) + offset;
        contents[at..at + 2].copy_from_slice(&stored);
        let quiet = Opened::new(&contents).read(0, 2000);
        assert!(plain.iter().zip(quiet).all(|(plain, quiet)| (plain / 2.0 - quiet).abs() < 1e-4), "{kind}");
    }
}

#[test]
fn opus_surround_has_the_channel_order_of_a_wav() {
    // This one is 0.1 s of 5.1, with the sweep at 0.1 in the first channel, 0.2 in the second, and so on.
    let mut contents = sweep("surround.webm");
    let values = Opened::new(&contents).read(2000, 2400);
    for channel in 0..6 {
        let power = values.iter().skip(channel).step_by(6).map(|value| value * value).sum::<f32>() / 2400.0;
        assert!(((2.0 * power).sqrt() - 0.1 * (channel + 1) as f32).abs() < 0.03, "{channel}: {power}");
    }
    let family = position(&contents, b"OpusHead") + 18;
    contents[family] = 255;
    assert!(refusal(&contents).contains("channel mapping"));
}

#[test]
fn an_ogg_packet_may_hold_48_frames_of_opus() {
    let mut encoder = OpusEncoder::new(48_000, 1, Application::Audio).unwrap();
    let head = OpusHead::for_encoder(&encoder, 48_000);
    let (pre_skip, mut contents, mut frame) = (head.pre_skip, Vec::new(), [0; MAX_PACKET_BYTES]);
    let length = encoder.encode(&[0.0; 120], 120, &mut frame).unwrap();
    // Code 3 is followed by the number of frames, here all of one size.
    let packet = [&[frame[0] | 3, 48][..], &frame[1..length].repeat(48)].concat();
    let mut writer = OggOpusWriter::new(&mut contents, head).unwrap();
    (0..3).for_each(|_| writer.write_packet(&packet).unwrap());
    writer.finish().unwrap();
    assert_eq!(Opened::new(&contents).read(0, 99_999).len(), 3 * 5760 - usize::from(pre_skip));
}
