//! Signals that meet in time or frequency keep their own rows, with their own times and bands.

use std::ops::Range;

use serde_json::json;
use wavefall::dsp::level::decibels;
use wavefall::dsp::window::Window;

use super::scene::{LENGTH, Scene, bits};
use crate::program::Desk;
use crate::sigmf::meta;

const PACKETS: [Range<usize>; 3] = [15_300..35_300, 51_000..71_000, 88_700..108_700];

/// Random bits of `length` samples that fill `place`. The first, the last and every fourth are 1.
fn keying(seed: u64, length: usize, place: Range<usize>) -> impl Fn(usize) -> f64 {
    let (bits, last) = (bits(seed, length), place.len() / length - 1);
    move |sample| {
        let time = sample - place.start;
        if (time / length).is_multiple_of(4) || time / length == last { 1.0 } else { bits(time) }
    }
}

#[test]
fn packets_on_top_of_a_carrier_leave_it_whole_and_narrow() {
    for (carrier, packet, frequency) in [(0.05, 0.1, 0.0), (0.05, 0.1, 0.1003), (0.01, 0.2, 0.0), (0.3, 0.1, 0.0)] {
        let scene = Scene::new().tone(0..LENGTH, carrier, frequency);
        let scene = PACKETS.into_iter().fold(scene, |scene, place| scene.qpsk(place, packet, frequency));
        let wanted: Vec<_> = std::iter::once(0..LENGTH).chain(PACKETS).map(|place| (place, frequency)).collect();
        let bursts = scene.holds(0.0, &wanted);
        assert!(bursts[0].band.width() < 0.005, "{bursts:#?}");
        // The mean of a packet's bins is 24 dB under its power, and the highest about 10 dB over that.
        for burst in &bursts[1..] {
            let peak = decibels(f64::from(burst.peak_power) / packet.powi(2));
            assert!((0.1..0.13).contains(&burst.band.width()) && (-18.0..-11.0).contains(&peak), "{burst:#?}");
        }
    }
}

#[test]
fn a_carrier_is_found_under_a_packet_that_was_on_from_the_start() {
    let scene = Scene::new().tone(0..LENGTH, 0.02, 0.0).qpsk(0..20_000, 0.1, 0.0).qpsk(60_000..80_000, 0.1, 0.0);
    let bursts = scene.bursts("cf32", Window::Hann, -55.0);
    let ends: Vec<_> =
        bursts.iter().map(|burst| ((burst.samples.end + 5000) / 10_000, burst.band.width() > 0.1)).collect();
    assert_eq!(ends, [(2, true), (12, false), (8, true)], "{bursts:#?}");
}

#[test]
fn a_carrier_that_drifts_stays_one_under_packets() {
    let carrier = || Scene::new().signal(0..LENGTH, |n| (0.05, 0.1 + 2e-8 * n as f64));
    carrier().holds(0.0, &[(0..LENGTH, 0.101)]);
    carrier().qpsk(50_000..70_000, 0.1, 0.1).holds(0.0, &[(0..LENGTH, 0.101), (50_000..70_000, 0.1)]);
}

#[test]
fn evenly_spaced_tones_with_their_own_times_are_not_sidebands() {
    let tones = [(10_000..110_000, 0.1), (25_000..75_000, 0.125), (50_000..100_000, 0.075)];
    for amplitudes in [[0.1, 0.1, 0.1], [0.2, 0.1, 0.1], [0.3, 0.05, 0.06], [0.1, 0.2, 0.1]] {
        let add = |scene: Scene, ((place, frequency), amplitude)| scene.tone(place, amplitude, frequency);
        tones.clone().into_iter().zip(amplitudes).fold(Scene::new(), add).holds(0.0, &tones);
    }
}

#[test]
fn a_gap_keeps_two_keyed_signals_apart() {
    // Where the two share a clock, one often starts just as the other stops.
    for (seed, (length, delay)) in
        (1..).zip([(500, 0), (1000, 3300), (2000, 0), (2000, 2000), (5000, 1700), (5000, 5000)])
    {
        let [low, high] = [10_000..100_000, 10_000 + delay..100_000 + delay];
        let (one, other) = (keying(seed, length, low.clone()), keying(seed + 100, length, high.clone()));
        let scene =
            Scene::new().signal(low.clone(), |n| (0.1 * one(n), 0.1)).signal(high.clone(), |n| (0.1 * other(n), 0.16));
        let bursts = scene.holds(30_000.0, &[(low, 0.1), (high, 0.16)]);
        assert!(bursts[0].band.high < 0.13 && bursts[1].band.low > 0.13, "{bursts:#?}");
    }
}

#[test]
fn keyed_packets_do_not_cut_a_carrier_beside_them() {
    for (length, carrier) in [(100, 0.1), (500, 0.01), (1000, 0.1), (2000, 0.3)] {
        let places = [10_000..30_000, 80_000..100_000];
        let scene = places.clone().into_iter().fold(Scene::new().tone(0..LENGTH, carrier, 0.1), |scene, place| {
            let keying = keying(place.start as u64, length, place.clone());
            scene.signal(place, |n| (0.3 * keying(n), 0.13))
        });
        let [first, second] = places;
        let bursts = scene.holds(30_000.0, &[(0..LENGTH, 0.1), (first, 0.13), (second, 0.13)]);
        assert!(bursts[0].band.width() < 0.012, "{bursts:#?}");
    }
}

#[test]
fn a_silence_shorter_than_a_frame_parts_two_frequencies() {
    for (silence, end) in
        [1200, 2400, 3000, 5000].into_iter().flat_map(|silence| [40_000, 40_700, 41_400].map(|end| (silence, end)))
    {
        let [call, reply] = [10_000..end, end + silence..80_000];
        let scene = Scene::new().tone(call.clone(), 0.1, 0.02).tone(reply.clone(), 0.1, 0.12);
        scene.holds(0.0, &[(call, 0.02), (reply, 0.12)]);
        assert_eq!(scene.bursts("rf32", Window::Hann, -50.0).len(), 2, "{silence} samples after {end}");
    }
}

#[test]
fn a_sweep_and_the_carrier_that_it_crosses_are_both_whole() {
    for (carrier, sweep, slope) in [(0.05, 0.1, 1e-6), (0.2, 0.1, -5e-7), (0.01, 0.3, 6e-6), (0.2, 0.3, -2e-6)] {
        let scene = Scene::new().tone(0..LENGTH, carrier, 0.1);
        let scene = scene.signal(20_000..100_000, |n| (sweep, 0.1 + slope * (n as f64 - 60_000.0)));
        let bursts = scene.holds(0.0, &[(0..LENGTH, 0.1), (20_000..100_000, 0.1)]);
        assert!(bursts[0].band.width() < 0.01, "{bursts:#?}");
    }
}

#[test]
fn a_gap_in_the_recording_ends_every_burst() {
    let scene = Scene::new().tone(0..LENGTH, 0.05, 0.0).qpsk(20_000..40_000, 0.1, 0.0).tone(50_000..80_000, 0.1, 0.2);
    let desk = Desk::new();
    desk.write("x.sigmf-data", bytemuck::cast_slice(&scene.0));
    let capture = |start, index| json!({"core:sample_start": start, "core:global_index": index});
    let global = json!({"core:datatype": "cf32_le", "core:sample_rate": 1e6});
    desk.write("x.sigmf-meta", meta(global, json!([capture(0, 0), capture(60_000, 160_000)]), json!([])));
    let rows = desk.run("detect x --above=-50").table::<5>();
    let wanted = [[0.0, 0.06], [0.02, 0.04], [0.05, 0.06], [0.06, 0.12], [0.06, 0.08]];
    let is_near = |(row, times): (&[f64; 5], [f64; 2])| (0..2).all(|edge| (row[edge] - times[edge]).abs() < 0.0042);
    assert!(rows.len() == wanted.len() && rows.iter().zip(wanted).all(is_near), "{rows:?}");
}
