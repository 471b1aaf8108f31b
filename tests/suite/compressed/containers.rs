//! AIFF, CAF, ADPCM in WAV, Matroska, MP2 and MP1. Most of the files are built here.

use wavefall::formats::compressed::starts_compressed;
use wavefall::source::{InputOptions, Source};

use super::{Opened, STEP, adts_length, amplitude, bytes, mp2, position, refusal};
use crate::program::Desk;
use crate::sources::open;

const RAMP_SAMPLES: i16 = 5000;

fn ramp() -> Vec<u8> {
    (0..RAMP_SAMPLES).flat_map(i16::to_be_bytes).collect()
}

fn aiff() -> Vec<u8> {
    let common = b"COMM\0\0\0\x12\0\x01\0\0\x13\x88\0\x10\x40\x0b\xfa\0\0\0\0\0\0\0";
    let body = [&b"AIFF"[..], common, b"SSND", &10_008u32.to_be_bytes(), &[0; 8], &ramp()].concat();
    [&b"FORM"[..], &(body.len() as u32).to_be_bytes(), &body].concat()
}

fn caf(codec: &[u8], bits: u32, data_size: i64) -> Vec<u8> {
    let fields = [0, bits / 8, 1, 1, bits].map(u32::to_be_bytes).concat();
    let description = [&b"desc"[..], &32u64.to_be_bytes(), &8000f64.to_be_bytes(), codec, &fields].concat();
    [&b"caff\0\x01\0\0"[..], &description, b"data", &data_size.to_be_bytes(), &[0; 4], &ramp()].concat()
}

/// The frames of `steps.aac`, whose delay of 1024 samples is stated, under the given codec's name.
fn matroska(codec: &str) -> Vec<u8> {
    let element = |id: &[u8], body: &[u8]| [id, &(body.len() as u32 | 1 << 28).to_be_bytes(), body].concat();
    let audio = [element(b"\xb5", &16e3f32.to_be_bytes()), element(b"\x9f", &[2])].concat();
    let track = [
        element(b"\xd7", &[1]),
        element(b"\x73\xc5", &[1]),
        element(b"\x83", &[2]),
        element(b"\x86", codec.as_bytes()),
        element(b"\x63\xa2", &[0x14, 0x10]),
        element(b"\x56\xaa", &64_000_000u32.to_be_bytes()),
        element(b"\xe1", &audio),
    ];
    let (frames, mut at, mut milliseconds, mut cluster) = (bytes("aac"), 0, 0i16, element(b"\xe7", &[0]));
    while at < frames.len() {
        let end = at + adts_length(&frames[at..]);
        let block = [&[0x81][..], &milliseconds.to_be_bytes(), &[0x80], &frames[at + 7..end]].concat();
        cluster.extend(element(b"\xa3", &block));
        (at, milliseconds) = (end, milliseconds + 64);
    }
    let segment = [
        element(b"\x15\x49\xa9\x66", &[element(b"\x4d\x80", b"test"), element(b"\x57\x41", b"test")].concat()),
        element(b"\x16\x54\xae\x6b", &element(b"\xae", &track.concat())),
        element(b"\x1f\x43\xb6\x75", &cluster),
    ];
    [element(b"\x1a\x45\xdf\xa3", b"\x42\x82\x88matroska"), element(b"\x18\x53\x80\x67", &segment.concat())].concat()
}

#[test]
fn the_survey_names_the_codec_and_the_depth() {
    for (contents, codec, bits) in [
        (bytes("flac"), "flac", Some(16)),
        (bytes("m4a"), "aac", None),
        (bytes("webm"), "vorbis", None),
        (aiff(), "pcm", Some(16)),
        (caf(b"lpcm", 16, 10_004), "pcm", Some(16)),
        (caf(b"ulaw", 8, 10_004), "mulaw", None),
    ] {
        let survey = Opened::new(&contents).survey;
        assert_eq!((survey.codec, survey.bits, starts_compressed(&contents[..64])), (codec, bits, true));
    }
}

#[test]
fn a_cut_or_unfinished_file_gives_the_samples_that_are_there() {
    for (whole, is_stated) in [(aiff(), true), (caf(b"lpcm", 16, 10_004), true), (caf(b"lpcm", 16, -1), false)] {
        for (missing, samples) in [(0, RAMP_SAMPLES), (2001, RAMP_SAMPLES - 1001)] {
            let mut file = Opened::new(&whole[..whole.len() - missing]);
            assert_eq!((file.survey.rate, file.survey.samples), (8000, samples as u64));
            assert_eq!(file.read(0, 9999), (0..samples).map(|value| f32::from(value) / 32768.0).collect::<Vec<_>>());
            assert_eq!(file.survey.is_cut, is_stated && missing > 0);
        }
    }
    let (desk, whole) = (Desk::new(), bytes("webm"));
    desk.write("cut.webm", &whole[..whole.len() - 500]);
    let cut = open(desk.path("cut.webm"), InputOptions::default());
    assert!(cut.info.samples > Some(STEP) && cut.warnings()[0].contains("cut short"));
}

#[test]
fn a_caf_file_that_has_lost_its_table_of_packets_is_refused_for_that() {
    assert!(refusal(&caf(b"alac", 0, 20_000)).contains("lost the index"));
}

#[test]
fn joined_aiff_and_caf_files_read_whole_even_if_the_first_is_cut() {
    let ramp = |samples: i16| (0..samples).map(|value| f32::from(value) / 32768.0);
    for part in [aiff(), caf(b"lpcm", 16, 10_004), caf(b"lpcm", 16, -1)] {
        for missing in [0, 1000] {
            let mut file = Opened::new(&[&part[..part.len() - 2 * missing as usize], &part].concat());
            assert!(file.read(0, 19_999).into_iter().eq(ramp(RAMP_SAMPLES - missing).chain(ramp(RAMP_SAMPLES))));
        }
    }
}

#[test]
fn alac_in_caf_is_read_with_the_padding_that_libsndfile_adds() {
    let chunk = |name: &[u8], body: &[u8]| [name, &(body.len() as u64).to_be_bytes(), body].concat();
    // Of these sizes, 128 ends in a zero byte of its own.
    for (samples, size, padding) in
        [(10u8, &[24][..], 3), (62, &[0x81, 0], 2), (62, &[0x81, 0], 0), (63, &[0x81, 2], 2)]
    {
        // A frame that is not compressed: 23 bits of header, the samples, and a mark for its end.
        let values: String = (0..samples).map(|value| format!("{value:016b}")).collect();
        let bits = format!("{:023b}{values}111000000", 1);
        let frame: Vec<u8> =
            (0..bits.len()).step_by(8).map(|at| u8::from_str_radix(&bits[at..at + 8], 2).unwrap()).collect();
        let fields = [1, 0, samples.into(), 1, 0].map(u32::to_be_bytes).concat();
        let cookie = [&[0, 0, 0, samples, 0, 16, 40, 10, 14, 1, 0, 255][..], &[0; 8], &8000u32.to_be_bytes()].concat();
        let table = [1, samples.into(), 0].map(u64::to_be_bytes).concat();
        let contents = [
            b"caff\0\x01\0\0".to_vec(),
            chunk(b"desc", &[&8000f64.to_be_bytes()[..], b"alac", &fields].concat()),
            chunk(b"kuki", &cookie),
            chunk(b"pakt", &[&table, size, &vec![0; padding]].concat()),
            chunk(b"data", &[vec![0; 4], frame].concat()),
            vec![0; padding % 2],
        ];
        let found = Opened::new(&contents.concat()).read(0, 99);
        assert!(found.into_iter().eq((0..samples).map(|value| f32::from(value) / 32768.0)));
    }
}

#[test]
fn ircam_is_refused_by_name_in_either_byte_order() {
    let desk = Desk::new();
    for mark in [b"\x64\xa3\x03\0", b"\0\x02\xa3\x64"] {
        desk.write("sound", [&mark[..], &[0; 2000]].concat());
        let error = Source::open(desk.path("sound").as_ref(), &InputOptions::default()).err().expect("it was opened");
        assert!(format!("{error:#}").contains("IRCAM"), "{error:#}");
    }
}

#[test]
fn adpcm_seeks_to_the_right_block_and_ends_at_its_stated_length() {
    // With no steps in it, a block of 505 samples stays at the value in its header.
    let data: Vec<u8> = (0..1200i16).flat_map(|block| [&block.to_le_bytes()[..], &[0; 254]].concat()).collect();
    let format = b"fmt \x14\0\0\0\x11\0\x01\0\x40\x1f\0\0\xd7\x0f\0\0\0\x01\x04\0\x02\0\xf9\x01";
    let fact = [&b"fact\x04\0\0\0"[..], &605_900u32.to_le_bytes()].concat();
    let body = [&b"WAVE"[..], format, &fact, b"data", &(data.len() as u32).to_le_bytes(), &data].concat();
    let mut file = Opened::new(&[&b"RIFF"[..], &(body.len() as u32).to_le_bytes(), &body].concat());
    assert_eq!((file.survey.codec, file.survey.samples), ("adpcm", 605_900));
    for block in [1100u16, 400, 1] {
        assert_eq!(
            file.read(u64::from(block) * 505 - 1, 2),
            [block - 1, block].map(|value| f32::from(value) / 32768.0)
        );
    }
}

#[test]
fn matroska_leaves_out_a_stated_delay_and_outlasts_a_damaged_timestamp() {
    Opened::new(&matroska("A_AAC")).steps_at(STEP);

    let mut contents = bytes("webm");
    let samples = Opened::new(&contents).survey.samples;
    // This is the timestamp of the second cluster.
    let first = position(&contents, b"\x1f\x43\xb6\x75") + 4;
    let second = first + position(&contents[first..], b"\x1f\x43\xb6\x75");
    let timestamp = second + position(&contents[second..], b"\xe7\x82") + 2;
    contents[timestamp] = 0xf0;
    assert_eq!(Opened::new(&contents).survey.samples, samples);
}

#[test]
fn a_codec_that_is_not_read_is_refused_by_name() {
    for (contents, name) in [
        (matroska("A_OPUS"), "Opus without its header"),
        (matroska("A_AC3"), "AC-3"),
        (caf(b"opus", 8, 10_004), "Opus"),
        (caf(b"samr", 8, 10_004), "AMR"),
    ] {
        let message = refusal(&contents);
        assert!(message.contains(name) && message.contains("ffmpeg -i"), "{message}");
    }
}

#[test]
fn mp2_decodes_at_any_bit_rate_and_mp1_is_read() {
    let mut stereo = Opened::new(&mp2("stereo"));
    let mut mono = Opened::new(&mp2("mono"));
    assert_eq!((mono.survey.codec, mono.survey.rate, mono.survey.channels), ("mp2", 48_000, 1));
    // Every third sample, on both sides, makes it stereo at 16 kHz.
    let thinned: Vec<f32> = mono.read(1500, 2400).iter().step_by(3).flat_map(|&value| [value; 2]).collect();
    // These are what ffmpeg decodes. At 32 kbit/s its encoder loses much of the sine.
    for (values, expected) in [(stereo.read(1000, 800), 0.14849), (thinned, 0.49986)] {
        assert!((amplitude(&values, 0, 1e3) - expected).abs() < 1e-4);
    }

    // A frame of 48 bytes that allocates no bits is 384 samples of silence.
    let mut silence = Opened::new(&[&[0xff, 0xff, 0x18, 0xc0][..], &[0; 44]].concat().repeat(10));
    assert_eq!((silence.survey.codec, silence.survey.rate), ("mp1", 32_000));
    assert!(silence.read(0, 9999) == [0.0; 3840] && !silence.decoder.was_damaged);
}
