//! Files as radio programs and recorders write them.

use serde_json::json;
use wavefall::dsp::decode::decode;
use wavefall::source::InputOptions;
use wavefall::widgets::Units;

use super::wav;
use crate::program::Desk;
use crate::sigmf::meta;
use crate::sources::{ci16_tone, open, pattern, take};

const SAMPLES: usize = 4096;

fn chunk(name: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [name, &(body.len() as u32).to_le_bytes(), body, &[0][..body.len() % 2]].concat()
}

/// At half of full scale, and an eighth of the rate.
fn tone() -> Vec<u8> {
    ci16_tone(0.125, 0.5, SAMPLES)
}

/// The same with full scale at 2^23, in 32 bits.
fn wide_tone() -> Vec<u8> {
    tone().as_chunks().0.iter().flat_map(|&value| (i32::from(i16::from_le_bytes(value)) << 8).to_le_bytes()).collect()
}

#[track_caller]
fn assert_tone(desk: &Desk, name: &str, rate: Option<f64>, center: Option<f64>) {
    let mut source = open(desk.path(name), InputOptions::default());
    assert_eq!((source.info.rate, source.info.center, source.info.samples), (rate, center, Some(SAMPLES as u64)));
    let (format, bytes) = (source.info.format, take(&mut source, SAMPLES));
    let expected = crate::support::tone(0.125, 0.5, SAMPLES);
    assert!(decode(&bytes, &format).zip(expected).all(|(read, expected)| (read - expected).norm() < 5e-4), "{name}");
}

#[test]
fn iq_in_a_wav_is_known_by_its_chunks_or_its_name() {
    let desk = Desk::new();
    let blocks: Vec<_> =
        tone().chunks(2048).flat_map(|block| [chunk(b"kiwi", &[0; 10]), chunk(b"data", block)]).collect();
    let kiwi = [&wav(1, 2, 16, 12_000, &[])[..36], &blocks.concat()].concat();
    let auxi = chunk(b"auxi", &[&[0; 32][..], &(5_800_000_123_u64 as u32).to_le_bytes()].concat());
    let plain = wav(1, 2, 16, 12_000, &tone());
    let mut low_aligned = wav(1, 2, 32, 12_000, &wide_tone());
    low_aligned[34] = 24;
    for (name, bytes, center) in [
        ("20240301T120000Z_7100000_gps_iq.wav", kiwi.clone(), Some(7.1e6)),
        ("renamed.wav", kiwi.clone(), None),
        ("HackRF_20240301_120000Z_433920kHz_IQ.wav", plain.clone(), Some(433.92e6)),
        ("SDRSharp_20240301_120000Z_5800000kHz_IQ.wav", [plain, auxi].concat(), Some(5_800_000_123.0)),
        ("my iq.wav", low_aligned, None),
    ] {
        desk.write(name, bytes);
        assert_tone(&desk, name, Some(12e3), center);
    }
    desk.pipe("info -", &kiwi).fails(1, &["KiwiSDR", "as a file"]);
}

#[test]
fn other_recorders_files_read_at_their_own_scale_rate_and_centre() {
    let desk = Desk::new();
    let header =
        [&96_000_u32.to_le_bytes()[..], &100_000_000_u64.to_le_bytes(), &[0; 8], &[24, 0, 0, 0], &[0; 4]].concat();
    desk.write("angel", [&header[..], &crc32fast::hash(&header).to_le_bytes(), &wide_tone()].concat());
    assert_tone(&desk, "angel", Some(96e3), Some(1e8));
    // An eighth of the rate is the middle of a bin.
    let (frequency, level) = desk.run("spectrum angel --fft 1024").peak();
    assert!(frequency == 100.012e6 && (level + 6.02).abs() < 0.01, "{frequency} {level}");

    desk.write("BBD_0001.C16", tone());
    desk.write("BBD_0001.TXT", "sample_rate=500000\r\ncenter_frequency=433920000\r\n");
    ["BBD_0001.C16", "BBD_0001.TXT"].iter().for_each(|name| assert_tone(&desk, name, Some(5e5), Some(433.92e6)));

    desk.write("2024-03-01_12-00-00-123_1000000SPS_137100000Hz.s16", tone());
    assert_tone(&desk, "2024-03-01_12-00-00-123_1000000SPS_137100000Hz.s16", Some(1e6), Some(137.1e6));

    let narrow = |value: &[u8; 2]| ((i16::from_le_bytes(*value) + 8) >> 4).to_le_bytes();
    desk.write("blade.sc16q11", tone().as_chunks().0.iter().flat_map(narrow).collect::<Vec<_>>());
    assert_tone(&desk, "blade.sc16q11", None, None);

    let tail = b"\xf3\xac\xd3\x11\x8c\xd1\x00\xc0\x4f\x8e\xdb\x8a";
    let long = |name: &[u8], body: &[u8]| [name, tail, &(body.len() as u64 + 24).to_le_bytes(), body].concat();
    let chunks = [long(b"fmt ", &wav(1, 2, 16, 8000, &[])[20..36]), long(b"data", &tone()), long(b"junk", &[1; 8])];
    desk.write("iq.w64", [&b"riff"[..], &[0; 20], b"wave", tail, &chunks.concat()].concat());
    assert_tone(&desk, "iq.w64", Some(8e3), None);
}

#[test]
fn sdrangels_sigmf_has_its_own_scale_and_rates() {
    let desk = Desk::new();
    let write = |rate: f64, captures: &[(usize, f64)], data: Vec<u8>| {
        let global = json!({"core:datatype": "ci32_le", "core:sample_rate": rate, "sdrangel:version": "7.0.0"});
        let capture =
            |&(start, rate)| json!({"core:sample_start": start, "core:frequency": 1e8, "sdrangel:sample_rate": rate});
        desk.write("x.sigmf-meta", meta(global, captures.iter().map(capture).collect(), json!([])));
        desk.write("x.sigmf-data", data);
    };
    write(-8192.0, &[(0, 8192.0)], wide_tone().chunks(8).flat_map(|pair| [&pair[4..], &pair[..4]].concat()).collect());
    assert_tone(&desk, "x.sigmf-meta", Some(8192.0), Some(1e8));

    write(8192.0, &[(0, 8192.0), (SAMPLES, 2048.0)], wide_tone().repeat(2));
    desk.run("spectrum x").fails(1, &["different sample rates", "--start 0.5 --duration 2"]);
    assert_eq!(desk.run("info x --duration 0.5 --json").json()["sample_rate"], 8192);
    let later = desk.run("measure x --start 1.5 --json").json();
    assert_eq!([&later["tone_start_s"], &later["tone_end_s"]], [1.5, 2.5]);
    assert!((later["peak_frequency_hz"].as_f64().unwrap() - (1e8 + 256.0)).abs() < 0.01, "{later}");
    desk.run("info x --start 2.6").fails(1, &["past its end, at 2.5 s"]);
    // Both options round up, which must not take in a sample of the next rate.
    let edge = desk.run(&format!("info x --json --start {} --duration {}", 0.5 / 8192.0, 4095.5 / 8192.0)).json();
    assert_eq!(edge["samples"], 4095);

    // A capture with no rate of its own has the global one.
    write(8192.0, &[(0, 0.0), (SAMPLES, 2048.0), (2 * SAMPLES, 0.0)], wide_tone().repeat(3));
    desk.run("info x").fails(1, &["--start 2.5 --duration 0.5  (at 8192 "]);
}

#[test]
fn after_a_change_of_rate_times_count_the_earlier_samples_at_their_own() {
    let desk = Desk::new();
    let capture = |place: usize, rate: u32, center: u32, time: &str| {
        json!({"core:sample_start": place * SAMPLES, "sdrangel:sample_rate": rate, "core:frequency": center,
            "core:datetime": format!("2024-03-01T00:00:{time}Z")})
    };
    let captures = vec![capture(0, 8192, 100, "00"), capture(1, 2048, 100, "00.5"), capture(2, 2048, 200, "02.5")];
    desk.write("x.sigmf-meta", meta(json!({"core:datatype": "ci16_le"}), captures.into(), json!([])));
    desk.write("x.sigmf-data", tone().repeat(3));
    desk.run("spectrum x --start 0.5").fails(1, &["--start 0.5 --duration 2 ", "--start 2.5 --duration 2 "]);
    assert_eq!(desk.run("info x --start 1 --json").json()["start_time"], "2024-03-01T00:00:00");

    let source = open(desk.path("x"), InputOptions { start: Some(0.5), ..InputOptions::default() });
    let units = Units::during(source.segment());
    assert_eq!(units.moment(2 * SAMPLES as u64), "00:00:02.500");
    assert_eq!(Units { start_time: None, ..units }.moment(2 * SAMPLES as u64), "2.500 s");
}

#[test]
fn plain_stereo_that_is_iq_is_said_to_be() {
    let desk = Desk::new();
    let iq = ci16_tone(0.125, 0.5, 20_000);
    let centred: Vec<_> = iq.chunks(4).flat_map(|pair| pair[..2].repeat(2)).collect();
    for (data, option, is_said) in
        [(&iq, "", true), (&iq, "--audio", false), (&centred, "", false), (&pattern(1, 80_000), "", false)]
    {
        desk.write("a.wav", wav(1, 2, 16, 48_000, data));
        assert_eq!(desk.run(&format!("info a.wav {option}")).errors().contains("--iq"), is_said);
    }
}

#[test]
fn raw_samples_take_a_number_of_channels() {
    let desk = Desk::new();
    desk.write("a.cs16", tone().chunks(4).flat_map(|pair| [&[0; 8], pair].concat()).collect::<Vec<_>>());
    let (frequency, level) = desk.run("spectrum a.cs16 --rate 8k --channels 3 --channel 3").peak();
    assert!(frequency == 1000.0 && (level + 6.02).abs() < 0.01, "{frequency} {level}");
    desk.write("a.wav", wav(1, 2, 16, 8000, &tone()));
    desk.run("info a.wav --channels 3").fails(2, &["2 channels", "raw"]);
}

#[test]
fn a_time_expanded_recording_has_its_true_rate() {
    let desk = Desk::new();
    for (notes, rate) in
        [("TE: 10\nSamplerate: 480000", 480_000), ("TE: 10", 480_000), ("Samplerate: 9\nTE: 1", 48_000)]
    {
        desk.write("bat.wav", [wav(1, 1, 16, 48_000, &tone()), chunk(b"guan", notes.as_bytes())].concat());
        assert_eq!(desk.run("info bat.wav --json").json()["sample_rate"], rate);
    }
}

#[test]
fn samples_that_look_like_letters_go_on_past_a_stale_header() {
    let desk = Desk::new();
    for length in [2000, 200_000] {
        let file = [wav(1, 1, 8, 8000, &[b'e'; 1000]), vec![b'f'; length - 1000]].concat();
        desk.write("stale.wav", &file);
        assert_eq!(desk.run("info stale.wav --json").json()["samples"], length);
    }
    desk.write("joined.wav", wav(1, 1, 8, 8000, &[b'e'; 1000]).repeat(2));
    desk.run("info joined.wav").fails(1, &["joined"]);
    desk.write("tagged.wav", [wav(1, 1, 8, 8000, &[b'e'; 1000]), chunk(b"abcd", &[b'f'; 90_000])].concat());
    assert_eq!(desk.run("info tagged.wav --json").json()["samples"], 1000);
}

#[test]
fn info_says_where_each_value_came_from_and_what_a_name_left_open() {
    let desk = Desk::new();
    desk.write("lora_868MHz_125kHz_1Msps.cs16", tone());
    let ran = desk.run("info lora_868MHz_125kHz_1Msps.cs16 --json");
    assert!(ran.errors().contains("868MHz and 125kHz"), "{}", ran.errors());
    let keys = ["center_frequency", "sample_rate_from", "center_frequency_from", "codec", "bits"];
    assert_eq!(json!(keys.map(|key| ran.json()[key].clone())), json!([null, "name", null, "pcm", 16]));
    desk.write("a.wav", wav(3, 1, 32, 8000, &[0; 8]));
    let facts = desk.run("info a.wav --center 5 --json").json();
    assert_eq!(json!(keys.map(|key| &facts[key])), json!([5, "header", "option", "float", 32]));
}

#[test]
fn a_known_header_is_refused_by_its_name_and_never_called_raw() {
    let desk = Desk::new();
    for (name, start, words) in [
        ("a.bin", &b"wvpk"[..], ["WavPack", "ffmpeg"]),
        ("a.wav", b".snd", ["Sun audio", "ffmpeg"]),
        ("a.xlsx", b"PK\x03\x04", ["Excel", "CSV"]),
        ("a.cu8.gz", b"\x1f\x8b\x08", ["gzip", "Unpack"]),
    ] {
        desk.write(name, [start, &[7; 60]].concat());
        let ran = desk.run(&format!("info {name}"));
        ran.fails(1, &words);
        assert!(!ran.errors().contains("--format"), "{}", ran.errors());
    }
}
