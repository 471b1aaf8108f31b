//! Stereo and RDS, from a transmitter that is written from the standards and shares no code with the decoder.

use std::f64::consts::{PI, TAU};

use num_complex::Complex64;
use wavefall::dsp::demod::broadcast::{BroadcastDecoder, BroadcastStatus, blocks};

/// The check word of each bit of a block, from the generator matrix in annex B of IEC 62106.
const GENERATOR: [u32; 16] =
    [0x077, 0x2e7, 0x3af, 0x30b, 0x359, 0x370, 0x1b8, 0x0dc, 0x06e, 0x037, 0x2c7, 0x3bf, 0x303, 0x35d, 0x372, 0x1b9];
const GROUP_SECONDS: f64 = 104.0 / 1187.5;

fn bits_of(group: [u16; 4]) -> Vec<bool> {
    let offsets = [0x0fc, 0x198, if group[1] & 0x800 == 0 { 0x168 } else { 0x350 }, 0x1b4];
    let block = |(word, offset): (u16, u32)| {
        let rows = (0..16).filter(|row| word << row & 0x8000 != 0);
        let block = u32::from(word) << 10 | rows.fold(offset, |check, row| check ^ GENERATOR[row]);
        (0..26).rev().map(move |bit| block >> bit & 1 == 1)
    };
    group.into_iter().zip(offsets).flat_map(block).collect()
}

/// The name's groups and then the text's, in version A or B.
fn groups(identifier: u16, name: &[u8; 8], text: &[u8], is_b: bool) -> Vec<[u16; 4]> {
    let word = |pair: &[u8]| u16::from_be_bytes([pair[0], pair[1]]);
    let version = u16::from(is_b) << 11;
    let of_name = name.chunks(2).zip(0..).map(|(pair, place)| [identifier, version | place, identifier, word(pair)]);
    let of_text = text.chunks(if is_b { 2 } else { 4 }).zip(0..).map(|(part, place)| {
        [
            identifier,
            0x2000 | version | place,
            if is_b { identifier } else { word(part) },
            word(&part[part.len() - 2..]),
        ]
    });
    of_name.chain(of_text).collect()
}

#[derive(Clone)]
struct Transmitter {
    rate: f64,
    /// The frequency of a tone, and its amplitude on the left and the right.
    tone: (f64, [f64; 2]),
    pilot: f64,
    bits: Vec<bool>,
    /// How fast its clock runs, in parts per million.
    ppm: f64,
    /// The carrier over the noise in 200 kHz, in decibels.
    carrier_to_noise: f64,
}

impl Transmitter {
    fn new() -> Self {
        let tone = (1000.0, [0.8, 0.0]);
        Self { rate: 200e3, tone, pilot: 0.09, bits: Vec::new(), ppm: 0.0, carrier_to_noise: 200.0 }
    }

    fn sending(groups: &[[u16; 4]]) -> Self {
        Self { bits: groups.iter().copied().flat_map(bits_of).collect(), ..Self::new() }
    }

    /// What a discriminator makes of the station, which is 3 kHz off.
    fn discriminated(&self, seconds: f64) -> Vec<f32> {
        let flip =
            |level: &mut f64, &bit: &bool| Some(*level * if bit { -1.0 } else { 1.0 }).inspect(|new| *level = *new);
        let symbols: Vec<_> = self.bits.iter().scan(1.0, flip).collect();
        let (tone, [left, right]) = self.tone;
        let (mut random, mut last) = (fastrand::Rng::with_seed(7), Complex64::ONE);
        let noise_power = 10f64.powf(-self.carrier_to_noise / 10.0) * self.rate / 200e3;
        let sample = |n: usize| {
            let time = n as f64 / self.rate * (1.0 + self.ppm * 1e-6) + 0.0123;
            // The integral of a cosine, as the carrier's phase.
            let swing =
                |amplitude: f64, hertz: f64, phase: f64| amplitude * 75e3 / hertz * (TAU * hertz * time + phase).sin();
            let mut phase = TAU * 3e3 * time
                + swing((left + right) / 2.0, tone, 0.0)
                + swing(self.pilot, 19e3, -PI / 2.0)
                + swing((left - right) / 4.0, 38e3 + tone, -PI / 2.0)
                + swing((left - right) / 4.0, 38e3 - tone, -PI / 2.0);
            if let Some(symbol) = symbols.get((time * 1187.5) as usize) {
                phase += symbol * (TAU * 1187.5 * time).sin() * swing(0.04, 57e3, 1.0);
            }
            let noise = Complex64::from_polar((-noise_power * (1.0 - random.f64()).ln()).sqrt(), TAU * random.f64());
            let now = Complex64::cis(phase) + noise;
            ((now * std::mem::replace(&mut last, now).conj()).arg() / TAU * self.rate / 75e3) as f32
        };
        (0..(seconds * self.rate) as usize).map(sample).collect()
    }

    /// The tone's amplitude and the RMS of all else on each side, once the decoder has settled.
    fn heard(&self, deemphasis: Option<f64>) -> ([(Complex64, f64); 2], BroadcastStatus) {
        let (mut decoder, mut frames) = (BroadcastDecoder::new(self.rate, deemphasis), Vec::new());
        self.discriminated(0.5).chunks(509).for_each(|piece| decoder.feed(piece, &mut frames));
        let (rate, first) = (decoder.output_rate(), frames.len() * 4 / 5);
        assert!((frames.len() as f64 - 0.5 * rate).abs() <= 1.0);
        // A discriminator is half of a sample late.
        let time = |n: usize| (n - decoder.delay()) as f64 / rate - 0.5 / self.rate;
        let wave = |n: usize| Complex64::cis(TAU * self.tone.0 * (time(n) * (1.0 + self.ppm * 1e-6) + 0.0123));
        let weight = |n: usize| (PI * (n - first) as f64 / (frames.len() - first) as f64).sin().powi(4);
        let mean = |of: &dyn Fn(usize) -> Complex64| {
            (first..frames.len()).map(|n| of(n) * weight(n)).sum::<Complex64>()
                / (first..frames.len()).map(weight).sum::<f64>()
        };
        let side = |side: usize| {
            let amplitude = 2.0 * mean(&|n| f64::from(frames[n][side]) * wave(n).conj());
            (amplitude, mean(&|n| (f64::from(frames[n][side]) - (amplitude * wave(n)).re).powi(2).into()).re.sqrt())
        };
        ([side(0), side(1)], decoder.status())
    }

    /// Every name and every text that is ever shown, in order.
    fn read(&self, extra_seconds: f64) -> [Vec<Option<String>>; 2] {
        let (mut decoder, mut shown) = (BroadcastDecoder::new(self.rate, None), [vec![None], vec![None]]);
        for piece in self.discriminated(self.bits.len() as f64 / 104.0 * GROUP_SECONDS + extra_seconds).chunks(4001) {
            decoder.feed(piece, &mut Vec::new());
            shown[0].push(decoder.status().name);
            shown[1].push(decoder.status().text);
        }
        shown.map(|mut list| {
            list.dedup();
            list.split_off(1)
        })
    }
}

fn decibels(ratio: f64) -> f64 {
    20.0 * ratio.log10()
}

fn shown(texts: &[&str]) -> Vec<Option<String>> {
    texts.iter().map(|&text| Some(text.into())).collect()
}

#[test]
fn left_and_right_are_apart_and_clean_at_any_rate() {
    for (rate, ppm) in [(190e3, 0.0), (256e3, 150.0), (600e3, -150.0)] {
        for (hertz, side) in [(100.0, 0), (1000.0, 1), (9500.0, 0), (15_000.0, 1)] {
            let tone = (hertz, [[0.9, 0.0], [0.0, 0.9]][side]);
            let (sides, status) = Transmitter { rate, ppm, tone, ..Transmitter::new() }.heard(None);
            let ((wanted, rest), (leak, _)) = (sides[side], sides[1 - side]);
            let (separation, sinad) =
                (decibels(wanted.norm() / leak.norm()), decibels(wanted.norm() / 2f64.sqrt() / rest));
            println!("{rate} S/s, {hertz} Hz: {wanted:.4}, {separation:.1} dB apart, SINAD {sinad:.1} dB");
            assert!(status.is_stereo && separation > 55.0 && sinad > 60.0);
            assert!(decibels(wanted.norm() / 0.9).abs() < 0.05 && wanted.arg().abs() < 0.035);
        }
    }
}

#[test]
fn deemphasis_follows_the_analogue_curve() {
    for (seconds, hertz) in [(50e-6, 400.0), (50e-6, 15_000.0), (75e-6, 2122.0), (75e-6, 12_000.0)] {
        let ([(left, _), (right, _)], _) =
            Transmitter { tone: (hertz, [0.8, 0.0]), ..Transmitter::new() }.heard(Some(seconds));
        let expected = 0.8 / Complex64::new(1.0, TAU * hertz * seconds);
        assert!((left / expected - 1.0).norm() < 0.01 && right.norm() < 0.003 * left.norm(), "{hertz}: {left} {right}");
    }
}

#[test]
fn a_station_that_is_weak_or_has_no_pilot_is_mono() {
    for (pilot, carrier_to_noise, is_stereo) in
        [(0.0, 200.0, false), (0.0, 30.0, false), (0.09, 13.0, false), (0.09, 27.0, true)]
    {
        let ([left, right], status) = Transmitter { pilot, carrier_to_noise, ..Transmitter::new() }.heard(Some(50e-6));
        assert_eq!((status.is_stereo, left != right), (is_stereo, is_stereo), "{pilot} at {carrier_to_noise} dB");
        assert!(!is_stereo || right.0.norm() < 0.01 * left.0.norm());
    }
}

#[test]
fn silence_wild_samples_and_low_rates_give_finite_sound() {
    for rate in [8e3, 48e3, 100e3, 250e3] {
        let (mut decoder, mut frames) = (BroadcastDecoder::new(rate, Some(75e-6)), Vec::new());
        for piece in [&[0.0; 5000][..], &[], &[f32::NAN, f32::INFINITY, f32::MAX], &[0.1; 5000]] {
            decoder.feed(piece, &mut frames);
        }
        assert!(frames.as_flattened().iter().all(|sample| sample.abs() < 0.2), "{rate}");
        assert_eq!(decoder.status(), BroadcastStatus::default());
    }
}

#[test]
fn check_words_are_the_standards() {
    for group in [[0x0001, 0xffff, 0x8000, 0x1234], [0xc0de, 0x2405, 0x4142, 0x0d20]] {
        assert_eq!(blocks::group_bits(group).collect::<Vec<_>>(), bits_of(group));
    }
}

#[test]
fn name_and_text_are_read_in_both_versions_and_with_a_wrong_clock() {
    for (is_b, ppm, pilot, text) in
        [(false, 250.0, 0.09, b"K\x97ln \xa9\x1b5\r   "), (true, -250.0, 0.0, b"K\x97ln \xa9\n5    ")]
    {
        let sent = groups(0xd318, b" Caf\x82 1 ", text, is_b).repeat(3);
        let read = Transmitter { ppm, pilot, ..Transmitter::sending(&sent) }.read(0.0);
        assert_eq!(read, [shown(&["Café 1"]), shown(&["Köln € 5"])], "{ppm}");
    }
}

#[test]
fn a_new_message_is_never_mixed_with_the_old_and_a_lost_station_is_forgotten() {
    let [first, second] =
        [(b"AAAABBBB", b"one two\r"), (b"AAccddee", b"one six\r")].map(|(name, text)| groups(1, name, text, false));
    let sent = [first.repeat(3), second.repeat(2), groups(2, b"Other FM", b"", false).repeat(2)].concat();
    let [names, texts] = Transmitter { rate: 190e3, ..Transmitter::sending(&sent) }.read(5.5);
    assert_eq!(names, [shown(&["AAAABBBB", "AAccddee"]), vec![None], shown(&["Other FM"]), vec![None]].concat());
    assert_eq!(texts, [shown(&["one two", "one six"]), vec![None]].concat());
}

#[test]
fn noise_and_bad_blocks_that_pass_their_check_show_nothing_wrong() {
    let mut sent = groups(0x1234, b"WAVEFALL", b"In noise\r   ", false).repeat(16);
    // As if noise had turned every fifteenth group into another with good check words.
    sent.iter_mut().zip(1..).step_by(15).for_each(|(group, count)| group[3] ^= count);
    let read = Transmitter { carrier_to_noise: 14.0, ..Transmitter::sending(&sent) }.read(0.0);
    assert_eq!(read, [shown(&["WAVEFALL"]), shown(&["In noise"])]);
}
