//! Sound keeps its time through edit lists, damage and joins.

use super::sweep::{SAMPLES, follows_sweep, sweep};
use super::{Opened, STEP, adts_length, bytes, mp2, position, refusal};
use crate::sources::pattern;

const ID3V2: &[u8] = b"ID3\x03\0\0\0\0\0\x04\xff\xfb\x90\0";

fn mp4_box(name: &[u8], body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32 + 8).to_be_bytes(), name, body].concat()
}

/// `steps.m4a` with `new` in place of one of its boxes. The movie comes last in it, so the sound does not move.
fn with_box(mut file: Vec<u8>, parents: &[&[u8]], name: &[u8], new: &[u8]) -> Vec<u8> {
    let size_of = |file: &[u8], name| {
        let at = position(file, name) - 4;
        (at, u32::from_be_bytes(file[at..at + 4].try_into().unwrap()))
    };
    let (start, old_size) = size_of(&file, name);
    for parent in parents {
        let (at, size) = size_of(&file, parent);
        file[at..at + 4].copy_from_slice(&(size + new.len() as u32 - old_size).to_be_bytes());
    }
    file.splice(start..start + old_size as usize, new.iter().copied());
    file
}

/// Each edit is a length in milliseconds, a first sample or -1 for a pause, and a speed.
fn edited(edits: &[(i32, i32, i32)]) -> Vec<u8> {
    let fields = edits.iter().flat_map(|&(length, from, speed)| [length, from, speed << 16]);
    let body: Vec<u8> = [0, edits.len() as i32].into_iter().chain(fields).flat_map(i32::to_be_bytes).collect();
    with_box(bytes("m4a"), &[b"moov", b"trak", b"edts"], b"elst", &mp4_box(b"elst", &body))
}

#[test]
fn an_encoders_delay_is_left_out_wherever_it_is_stated() {
    for kind in ["m4a", "mp3", "ogg", "webm"] {
        Opened::new(&bytes(kind)).steps_at(STEP);
    }
    let note = [
        mp4_box(b"mean", b"\0\0\0\0com.apple.iTunes"),
        mp4_box(b"name", b"\0\0\0\0iTunSMPB"),
        mp4_box(b"data", b"\0\0\0\x01\0\0\0\0 00000000 00000400 00000200 000000000002EE00"),
    ];
    let items = mp4_box(b"ilst", &mp4_box(b"----", &note.concat()));
    let mut itunes = Opened::new(&with_box(edited(&[]), &[b"moov", b"udta", b"meta"], b"ilst", &items));
    assert_eq!(itunes.survey.samples, 192_000);
    itunes.steps_at(STEP);
}

#[test]
fn an_edit_list_pauses_and_cuts() {
    let mut file = Opened::new(&edited(&[(500, -1, 1), (1000, 1024, 1), (1500, 1024 + 160_000, 1)]));
    assert_eq!(file.survey.samples, 48_000);
    assert!(file.read(7000, 2000)[..2000].iter().all(|&value| value == 0.0));
    file.steps_at(40_000);
    assert!(file.read(47_990, 100).len() == 20 && !file.decoder.was_damaged);

    Opened::new(&edited(&[(86_400_000, -1, 1), (12_000, 1024, 1)])).steps_at(STEP);
    assert!(refusal(&edited(&[(6000, 1024, 2)])).contains("speed"));
    assert!(refusal(&edited(&[(12_000, 0, 1); 20])).contains("times as long"));
}

#[test]
fn sound_after_a_hole_in_a_bare_stream_keeps_its_place() {
    // Only MP3 states a delay and a number of frames. In AAC the hole is measured by its bytes.
    for (kind, step) in [("mp3", STEP), ("aac", STEP + 1024)] {
        let samples = Opened::new(&bytes(kind)).survey.samples;
        for damage in [vec![0; 3000], pattern(1, 3000), vec![0xff; 500]] {
            let mut contents = bytes(kind);
            let middle = contents.len() / 2;
            contents[middle..][..damage.len()].copy_from_slice(&damage);
            let mut file = Opened::new(&contents);
            assert_eq!(file.survey.samples, samples, "{kind}");
            file.steps_at(step);
            assert!(!file.decoder.was_damaged);
            assert!(file.read(80_000, 24_000).len() == 48_000 && file.decoder.was_damaged, "{kind}");
        }
    }
}

#[test]
fn joined_files_follow_each_other_to_the_sample() {
    let id3v1 = [&b"TAG"[..], &[0; 125]].concat();
    for (kind, delay) in [("flac", 0), ("mp3", 0), ("aac", 1024), ("ogg", 0), ("webm", 0)] {
        let part = if matches!(kind, "ogg" | "webm") { bytes(kind) } else { [ID3V2, &bytes(kind), &id3v1].concat() };
        let (samples, mut file) = (Opened::new(&bytes(kind)).survey.samples, Opened::new(&part.repeat(2)));
        assert_eq!(file.survey.samples, 2 * samples, "{kind}");
        file.steps_at(samples + STEP + delay);
        assert!(file.read(samples - 5000, 10_000).len() == 20_000 && !file.decoder.was_damaged, "{kind}");
    }
}

#[test]
fn joined_mp4_and_opus_files_read_whole_even_if_the_first_is_cut() {
    for kind in ["mp4", "fragments.mp4", "opus"] {
        let part = sweep(kind);
        for first in [&part[..], &part[..part.len() * 2 / 3]] {
            let (samples, mut file) = (Opened::new(first).survey.samples, Opened::new(&[first, &part].concat()));
            assert_eq!((file.survey.samples, file.survey.is_cut), (samples + SAMPLES, first != part), "{kind}");
            follows_sweep(&mut file, samples, 50_000);
        }
    }
}

#[test]
fn a_cut_ogg_or_mp4_file_gives_the_samples_that_are_there_and_says_so() {
    for kind in ["mp4", "fragments.mp4", "opus"] {
        let whole = sweep(kind);
        // One of these cuts falls in a fragment's header.
        let mark = whole.windows(4).rposition(|name| matches!(name, b"trun" | b"OggS")).unwrap_or(whole.len() - 1);
        for length in [whole.len() * 2 / 3, mark] {
            let mut file = Opened::new(&whole[..length]);
            let samples = file.survey.samples;
            assert!(file.survey.is_cut && (SAMPLES / 2..SAMPLES).contains(&samples), "{kind}: {samples}");
            follows_sweep(&mut file, 0, samples - 2000);
            assert!(file.read(samples - 100, 200).len() == 100 && !file.decoder.was_damaged, "{kind}");
        }
    }
    let vorbis = bytes("ogg");
    assert!(Opened::new(&vorbis[..vorbis.len() - 1]).survey.is_cut);
    assert!(refusal(&bytes("m4a")[..50_000]).contains("lost the index"));
}

#[test]
fn sound_after_zeroed_bytes_in_ogg_or_mp4_keeps_its_place() {
    for (kind, first_sound) in [("mp4", &b"mdat"[..]), ("fragments.mp4", b"trun"), ("opus", b"OggS\0\0\x80\x25")] {
        let whole = sweep(kind);
        for start in [position(&whole, first_sound) + 30, whole.len() / 3] {
            let mut contents = whole.clone();
            contents[start..][..whole.len() / 5].fill(0);
            let mut file = Opened::new(&contents);
            assert_eq!((file.survey.samples, file.survey.is_cut), (SAMPLES, false), "{kind}");
            let values = file.read(0, SAMPLES as usize);
            assert!(file.decoder.was_damaged, "{kind}");
            // The silence ends at the first whole page or fragment, whose sound must be in its place too.
            let resumed = values.windows(900).rposition(|run| run.iter().all(|&value| value == 0.0)).unwrap() + 900;
            let mut clean = Opened::new(&whole);
            assert_eq!(resumed % 960, 960 - 312, "{kind}");
            let clean = clean.read(0, SAMPLES as usize);
            // The decoder takes some packets to find the level again.
            assert!(values.iter().zip(clean).skip(resumed + 7000).all(|(a, b)| (a - b).abs() < 0.1), "{kind}");
            follows_sweep(&mut Opened::new(&contents), 0, 68_000);
        }
    }
    let mut vorbis = bytes("ogg");
    let start = vorbis.len() / 2;
    vorbis[start..][..3000].fill(0);
    let (mut file, clean) = (Opened::new(&vorbis), Opened::new(&bytes("ogg")).read(0, 192_000));
    let values = file.read(0, 999_999);
    assert!(values.len() == clean.len() && file.decoder.was_damaged);
    assert!(values.iter().zip(clean).all(|(&found, clean)| found == clean || found == 0.0));
    file.steps_at(STEP);
}

#[test]
fn sound_after_bytes_that_were_dropped_from_a_fragmented_mp4_keeps_its_place() {
    let whole = sweep("fragments.mp4");
    let start = position(&whole, b"mdat") + whole.len() / 6;
    for lost in [100, whole.len() / 5] {
        let mut file = Opened::new(&[&whole[..start], &whole[start + lost..]].concat());
        assert_eq!(file.survey.samples, Opened::new(&whole).survey.samples);
        assert!(file.read(0, SAMPLES as usize).iter().all(|value| value.abs() < 0.7) && file.decoder.was_damaged);
        follows_sweep(&mut file, 0, 60_000);
    }
}

#[test]
fn ogg_pages_from_before_the_start_are_left_out() {
    let mut file = Opened::new(&sweep("trimmed.opus"));
    assert_eq!(file.survey.samples, SAMPLES - 33_600);
    let whole = Opened::new(&sweep("opus")).read(0, SAMPLES as usize);
    assert!(file.read(0, 99_999).iter().zip(&whole[33_600..]).all(|(a, b)| (a - b).abs() < 0.02));
}

#[test]
fn a_long_flac_file_is_still_found_to_be_joined() {
    let mut file = Opened::new(&bytes("flac").repeat(150));
    assert_eq!(file.survey.samples, 150 * 192_000);
    file.steps_at(149 * 192_000 + STEP);
}

#[test]
fn a_join_of_different_rates_or_channels_is_refused() {
    let with_header = |change: fn(&mut [u8])| {
        let (mut file, mut at) = (bytes("aac"), 0);
        while at < file.len() {
            change(&mut file[at..]);
            at += adts_length(&file[at..]);
        }
        [bytes("aac"), file].concat()
    };
    assert!(refusal(&with_header(|header| header[2] += 3 << 2)).contains("rates, 16000 and 8000 Hz"));
    assert!(refusal(&with_header(|header| header[3] ^= 0xc0)).contains("2 and 1 channels"));
    let other = mp2("mono");
    assert!(refusal(&[bytes("mp3"), other].concat()).contains("rates, 16000 and 48000 Hz"));
}
