//! The mathematics, with no device.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};
use wavefall::dsp::bits::{Hints, Joiner, Modulation, Packet, binary, find_packets, trace_for};

use super::air::{Air, Keying, bits, read, texts};

#[test]
fn every_modulation_is_read_at_16_db() {
    for (keying, period) in [
        (Keying::Ook, 4.004),
        (Keying::Ook, 120.12),
        (Keying::Fsk(1.0), 8.008),
        (Keying::Fsk(12.0), 60.06),
        (Keying::Gfsk(0.5), 9.99),
        (Keying::Psk(Modulation::Bpsk), 3.003),
        (Keying::Psk(Modulation::Qpsk), 20.02),
        (Keying::ShapedPsk(Modulation::Bpsk), 49.95),
        (Keying::ShapedPsk(Modulation::Qpsk), 4.004),
    ] {
        let sent = bits(1, 240);
        let packet = keying.send(&sent, period);
        let found = read(&Air::new(2 * packet.len(), period, 16.0).add(packet.len() / 3, -0.07, &packet));
        assert_eq!(texts(&found), [binary(&sent)], "{keying:?}");
        let (Packet { start, frequency, .. }, symbols) = (&found[0], found[0].symbols.as_ref().unwrap());
        assert_eq!(symbols.modulation, keying.modulation());
        assert!((symbols.period / period - 1.0).abs() < 1e-3, "{keying:?}: {}", symbols.period);
        assert!((start + 0.5 - (packet.len() / 3) as f64).abs() < 0.3 * period, "{keying:?}: {start}");
        assert!((frequency + 0.07).abs() < 0.1 / period, "{keying:?}: {frequency}");
        // The window slices the trace itself, and must get the same bits.
        assert_eq!(symbols.modulation.decide(&symbols.trace.sample(symbols.grid().instants()), 0.0), sent);
    }
}

#[test]
fn noise_and_steady_carriers_give_no_packet() {
    let noise = |length| Air::new(length, 1.0, 20.0);
    let carrier = vec![Complex64::ONE; 20_000];
    let mut louder = noise(20_000);
    louder.0[5000..12_000].iter_mut().for_each(|sample| *sample *= 10.0);
    for air in [noise(0), noise(9), noise(2000), louder, noise(20_000).add(0, 0.0, &carrier).add(0, 0.2, &carrier)] {
        assert_eq!(read(&air), []);
    }
    assert_eq!(find_packets(&[Complex32::ZERO; 5000], &Hints::default()), []);
}

#[test]
fn a_pause_of_eight_symbols_ends_a_packet() {
    let half = bits(2, 40);
    for (pause, packets) in [(7, 1), (8, 2)] {
        let packet = Keying::Ook.send(&[&half[..], &vec![false; pause], &half].concat(), 25.0);
        let found = texts(&read(&Air::new(6000, 25.0, 30.0).add(1000, 0.1, &packet)));
        assert_eq!((found.len(), found.concat().len()), (packets, 80 + pause % 8));
    }
}

#[test]
fn a_cheap_remote_is_read_through_a_cheap_radio() {
    let pulses = bits(3, 24).into_iter().flat_map(|bit| [true, bit, bit, false]);
    let sent: Vec<_> = pulses.chain([true]).collect();
    // Each pulse is a fifth of a symbol too long, overshoots, and chirps onto a carrier near 0 Hz.
    let (mut since, mut phase) = (0.0, 0.0);
    let sample = |index: usize| {
        let is_on = [index, index.saturating_sub(8)].iter().any(|index| sent.get(index / 40) == Some(&true));
        since = if is_on { since + 1.0 } else { 0.0 };
        phase += TAU * 0.03 * f64::exp(-since / 30.0);
        let amplitude = (1.0 + 0.6 * f64::exp(-since / 5.0)) * (1.0 - index as f64 / 10_000.0);
        Complex64::from_polar(if is_on { amplitude } else { 0.0 }, phase)
    };
    let packet: Vec<_> = (0..4000).map(sample).collect();
    let mut air = Air::new(16_000, 40.0, 40.0).add(2000, 0.002, &packet).add(7000, 0.003, &packet);
    air.0.iter_mut().for_each(|sample| *sample += 0.04 * sample.conj() + Complex64::new(0.3, -0.2));
    assert_eq!(texts(&read(&air)), [binary(&sent), binary(&sent)]);
}

#[test]
fn a_packet_that_fades_is_read_to_its_end() {
    let shapes: [fn(f64) -> f64; 3] = [|part| part, |part| 1.0 - part, |part| (-40.0 * (part - 0.4).powi(2)).exp()];
    for keying in [Keying::Ook, Keying::Fsk(4.0), Keying::Psk(Modulation::Bpsk), Keying::ShapedPsk(Modulation::Qpsk)] {
        for (shape, depth) in shapes.iter().enumerate() {
            let sent = bits(6, 300);
            let mut packet = keying.send(&sent, 20.0);
            let length = packet.len() as f64;
            packet.iter_mut().zip(0..).for_each(|(sample, n)| *sample *= 0.08_f64.powf(depth(f64::from(n) / length)));
            let found = read(&Air::new(12_000, 20.0, 48.0).add(3000, 0.08, &packet));
            assert_eq!(texts(&found), [binary(&sent)], "{keying:?}, shape {shape}");
        }
    }
}

#[test]
fn a_transmitter_that_is_still_settling_keeps_its_first_bits() {
    let sent = bits(10, 120);
    let mut packet = Keying::Fsk(14.0).send(&sent, 80.0);
    // It starts a third of the tones' distance off, and settles with a time constant of five symbols.
    let phase = |n: u32| TAU * 14.0 / 3.0 * 5.0 * (-f64::from(n) / 400.0).exp();
    packet.iter_mut().zip(0..).for_each(|(sample, n)| *sample *= Complex64::cis(phase(n)));
    assert_eq!(texts(&read(&Air::new(20_000, 80.0, 30.0).add(5000, 0.05, &packet))), [binary(&sent)]);
}

#[test]
fn psk_is_read_on_a_carrier_that_drifts() {
    for keying in [Keying::Psk(Modulation::Bpsk), Keying::Psk(Modulation::Qpsk), Keying::ShapedPsk(Modulation::Qpsk)] {
        let sent = bits(12, 300 * keying.modulation().bits_per_symbol());
        let mut packet = keying.send(&sent, 20.0);
        // The carrier moves by 6% of the symbol rate.
        let phase = |n: u32| TAU * 0.06 / 20.0 * (f64::from(n) - 3000.0).powi(2) / 12_000.0;
        packet.iter_mut().zip(0..).for_each(|(sample, n)| *sample *= Complex64::cis(phase(n)));
        let found = read(&Air::new(12_000, 20.0, 20.0).add(3000, 0.08, &packet));
        assert_eq!(texts(&found), [binary(&sent)], "{keying:?}");
        assert!((found[0].frequency - 0.08).abs() < 0.01 / 20.0, "{keying:?}: {}", found[0].frequency);
    }
}

#[test]
fn fsk_between_two_running_oscillators_is_read_at_its_own_rate() {
    for index in [0.85, 1.15, 1.3, 2.4] {
        let sent = bits(13, 250);
        let tone = |n: usize| if sent[n / 30] { 0.5 } else { -0.5 } * index / 30.0;
        let packet: Vec<_> = (0..7500).map(|n| Complex64::cis(TAU * tone(n) * n as f64)).collect();
        assert_eq!(texts(&read(&Air::new(15_000, 30.0, 30.0).add(4000, 0.1, &packet))), [binary(&sent)], "{index}");
    }
}

#[test]
fn a_tone_on_a_carrier_is_no_data_but_a_keyed_test_pattern_is() {
    let tone = |n: u32, period: f64| (TAU * f64::from(n) / period).sin();
    let air = |packet: &[Complex64]| read(&Air::new(40_000, 1.0, 24.0).add(9000, 0.17, packet));
    for (period, index) in [(46.0, 1.2), (75.8, 3.0), (157.0, 5.0), (289.0, 2.0)] {
        let fm: Vec<_> = (0..20_000).map(|n| Complex64::cis(index * tone(n, period) + tone(n, 1100.0))).collect();
        let am: Vec<_> = (0..20_000).map(|n| Complex64::from(1.0 + 0.9 * tone(n, period))).collect();
        for found in [air(&fm), air(&am)] {
            assert!(found.iter().all(|packet| packet.symbols.is_none()), "{period}: {:?}", texts(&found));
        }
    }
    let sent: Vec<_> = (0..201).map(|index| index % 2 == 0).collect();
    for keying in [Keying::Ook, Keying::Fsk(2.0)] {
        assert_eq!(texts(&air(&keying.send(&sent, 60.0))), [binary(&sent)], "{keying:?}");
    }
}

#[test]
fn a_short_payload_is_read_after_a_long_preamble() {
    for (keying, preamble) in
        [(Keying::Gfsk(1.0), 128), (Keying::Gfsk(0.5), 512), (Keying::ShapedPsk(Modulation::Bpsk), 128)]
    {
        let sent: Vec<_> = (0..preamble).map(|index| index % 2 == 0).chain(bits(11, 32)).collect();
        let found = read(&Air::new(24_000, 26.0, 30.0).add(4000, 0.1, &keying.send(&sent, 26.0)));
        assert_eq!(texts(&found), [binary(&sent)], "{keying:?}");
    }
}

#[test]
fn a_voice_on_a_carrier_gives_no_bits_and_each_call_has_its_own_row() {
    // Syllables of a gliding pitch, whose pulses ring at a formant.
    let voice = |n: u32| {
        let time = f64::from(n) / 100e3;
        let age = (110.0 * time + 2.0 * (TAU * 1.3 * time).sin()).rem_euclid(1.0) / 110.0;
        (TAU * 3.5 * time).sin().max(0.0) * (-400.0 * age).exp() * (TAU * (600.0 + 200.0 * time) * age).sin()
    };
    let turned = |phase: &mut f64, n: u32| {
        *phase += TAU * 0.03 * voice(n);
        Some(Complex64::cis(*phase))
    };
    let am: Vec<_> = (0..80_000).map(|n| Complex64::from(1.0 + voice(n))).collect();
    for call in [(0..80_000).scan(0.0, turned).collect(), am] {
        let found = read(&Air::new(260_000, 1.0, 22.0).add(20_000, 0.12, &call).add(160_000, 0.12, &call));
        assert_eq!(texts(&found), ["unread"; 2]);
    }
}

#[test]
fn even_repeats_are_not_one_slow_packet() {
    let sent = bits(7, 150);
    let packet = Keying::Ook.send(&sent, 12.0);
    let air = (0..14).fold(Air::new(80_000, 12.0, 19.0), |air, index| air.add(3000 + 5400 * index, 0.09, &packet));
    assert_eq!(texts(&read(&air)), vec![binary(&sent); 14]);
}

#[test]
fn a_weak_packet_is_read_soon_after_a_strong_one() {
    for (keying, gain) in [(Keying::Ook, 0.16), (Keying::Ook, 0.04), (Keying::Fsk(2.0), 0.04)] {
        let sent = [bits(8, 100), bits(9, 100)];
        let weak: Vec<_> = keying.send(&sent[1], 40.0).iter().map(|sample| sample * gain).collect();
        let air = Air::new(20_000, 40.0, 56.0).add(4000, 0.12, &keying.send(&sent[0], 40.0)).add(9400, 0.12, &weak);
        assert_eq!(texts(&read(&air)), sent.map(|bits| binary(&bits)), "{keying:?} at {gain}");
    }
}

#[test]
fn a_weak_packet_is_read_at_any_distance_from_strong_ones() {
    let gaps = [600, 2500, 5000, 8000, 12_000];
    for (keying, gap) in [Keying::Ook, Keying::Fsk(4.0)].into_iter().flat_map(|keying| gaps.map(|gap| (keying, gap))) {
        let mut sent = [bits(8, 400), bits(9, 400), bits(10, 90), bits(11, 400)];
        // A long run leaves one tone of FSK silent for more than a pause.
        sent[2][40..52].fill(true);
        let (mut air, mut start) = (Air::new(120_000, 40.0, 48.0), 8000);
        for (sent, gain) in sent.iter().zip([1.0, 1.0, 0.07, 1.0]) {
            let packet: Vec<_> = keying.send(sent, 40.0).iter().map(|sample| sample * gain).collect();
            (air, start) = (air.add(start, 0.12, &packet), start + packet.len() + gap);
        }
        assert_eq!(texts(&read(&air)), sent.map(|bits| binary(&bits)), "{keying:?} after {gap}");
    }
}

#[test]
fn a_burst_that_fills_most_of_a_short_recording_has_a_row() {
    let carrier = vec![Complex64::ONE; 3600];
    assert_eq!(texts(&read(&Air::new(7100, 20.0, 30.0).add(1750, 0.2, &carrier))), ["unread"]);
}

#[test]
fn a_bare_carrier_is_no_part_of_the_bits_and_alone_is_unread() {
    let (sent, carrier) = (bits(4, 80), vec![Complex64::ONE; 1500]);
    let packet = [&carrier[..400], &Keying::Gfsk(1.0).send(&sent, 20.0)].concat();
    assert_eq!(texts(&read(&Air::new(6000, 20.0, 30.0).add(2000, 0.2, &packet))), [binary(&sent)]);
    assert_eq!(texts(&read(&Air::new(6000, 20.0, 30.0).add(2000, 0.2, &carrier))), ["unread"]);
}

#[test]
fn hints_read_what_is_too_short_to_tell() {
    let sent = [true, true, false, false, false, false, true, true];
    let samples = Air::new(5000, 50.0, 30.0).add(2000, 0.1, &Keying::Ook.send(&sent, 50.0)).samples();
    let hints = Hints { modulation: Some(Modulation::Ook), period: Some(50.5), ..Hints::default() };
    assert_eq!(texts(&find_packets(&samples, &hints)), [binary(&sent)]);
    let soft = trace_for(&samples, Modulation::Ook, 0.1, 50.0).sample((0..8).map(|index| 2025.0 + 50.0 * index as f64));
    assert_eq!(Modulation::Ook.decide(&soft, 0.0), sent);
}

#[test]
fn a_transmission_that_spans_windows_is_one_packet() {
    for keying in [Keying::Ook, Keying::Fsk(1.0), Keying::ShapedPsk(Modulation::Qpsk)] {
        let sent = bits(5, 2000 * keying.modulation().bits_per_symbol());
        let samples = Air::new(21_000, 8.0, 20.0).add(2000, 0.11, &keying.send(&sent, 8.008)).samples();
        let (mut joiner, mut packets) = (Joiner::default(), Vec::new());
        for first in [0, 5000, 10_000, 15_000] {
            let end = samples.len().min(first + 6500);
            let found = find_packets(&samples[first..end], &Hints::default());
            let found = found.into_iter().map(|packet| packet.placed(first as f64, 1.0, 0.0));
            packets.extend(joiner.add(found.collect(), first as f64..end as f64, end == samples.len()));
        }
        assert_eq!(texts(&packets), [binary(&sent)], "{keying:?}");
    }
}

#[test]
fn short_packets_are_read_among_many_longer_bursts_that_hold_none() {
    let bpsk = Keying::Psk(Modulation::Bpsk);
    for (keying, decibels) in [(Keying::Fsk(1.0), 30.0), (bpsk, 30.0), (bpsk, 45.0)] {
        let (sent, mut random) = (bits(14, 60), fastrand::Rng::with_seed(1));
        let (mut air, mut start) = (Air::new(180_000, 20.0, decibels), 3000);
        for index in 0..26 {
            let carrier = vec![Complex64::ONE; random.usize(1500..5000)];
            let burst = if index % 13 == 5 { keying.send(&sent, 20.0) } else { carrier };
            (air, start) = (air.add(start, 0.1, &burst), start + burst.len() + random.usize(600..4000));
        }
        let mut found = texts(&read(&air));
        found.retain(|text| text != "unread");
        assert_eq!(found, [binary(&sent), binary(&sent)], "{keying:?}");
    }
}

#[test]
fn a_receiver_that_clips_gives_each_packet_once() {
    for keying in [Keying::Ook, Keying::Fsk(4.0)] {
        let sent = bits(15, 120);
        let mut air = Air::new(20_000, 50.0, 55.0).add(6000, 0.073, &keying.send(&sent, 50.0));
        air.0.iter_mut().for_each(|z| *z = Complex64::new(z.re.clamp(-0.3, 0.3), z.im.clamp(-0.3, 0.3)));
        assert_eq!(texts(&read(&air)), [binary(&sent)], "{keying:?}");
    }
}

#[test]
fn a_modem_is_read_in_the_quiet_between_an_fm_receivers_hiss() {
    let sent = bits(16, 400);
    for twist in [0.55, 1.0, 1.8] {
        let mut phase = 0.0;
        let tones = (0..16_000).map(|n| {
            let (pitch, level) = if sent[n / 40] { (2200.0, twist) } else { (1200.0, 1.0) };
            phase += TAU * pitch / 48e3;
            level * phase.sin()
        });
        let mut sound: Vec<_> = Air::new(60_000, 1.0, -9.0).0.iter().map(|hiss| hiss.re).collect();
        sound[20_000..].iter_mut().zip(tones).for_each(|(sample, tone)| *sample = tone + 0.03 * *sample);
        let samples: Vec<_> = sound.iter().map(|&sample| Complex32::from(sample as f32 / 16.0)).collect();
        let found = find_packets(&samples, &Hints { is_real: true, ..Hints::default() });
        assert_eq!(texts(&found), [binary(&sent)], "{twist}");
        assert_eq!(found[0].modulation(), Some(Modulation::Fsk), "{twist}");
        assert!((found[0].frequency * 48e3 - 1700.0).abs() < 60.0, "{twist}: {}", found[0].frequency);
    }
}

#[test]
fn noise_under_one_step_of_the_converter_gives_no_bits() {
    for is_real in [false, true] {
        let step = |sample: &Complex64| {
            Complex32::new(sample.re.round() as f32, if is_real { 0.0 } else { sample.im.round() as f32 }) / 128.0
        };
        let noise: Vec<_> = Air::new(20_000, 1.0, 7.0).0.iter().map(step).collect();
        let silence = vec![Complex32::ZERO; 10_000];
        let found = find_packets(&[&silence[..], &noise, &silence].concat(), &Hints { is_real, ..Hints::default() });
        let periods: Vec<_> = found.iter().filter_map(|packet| Some(packet.symbols.as_ref()?.period)).collect();
        assert!(periods.is_empty(), "{is_real}: {periods:?}");
    }
}

#[test]
fn pulses_are_followed_through_a_short_deep_dip() {
    for middle in [900.0, 1800.0, 2700.0] {
        let sent = bits(18, 100);
        let mut packet = Keying::Ook.send(&sent, 40.0);
        let gain = |n: u32| 0.12_f64.powf((-((f64::from(n) - middle) / 400.0).powi(2)).exp());
        packet.iter_mut().zip(0..).for_each(|(sample, n)| *sample *= gain(n));
        assert_eq!(texts(&read(&Air::new(12_000, 40.0, 45.0).add(4000, 0.08, &packet))), [binary(&sent)], "{middle}");
    }
}

#[test]
fn bpsk_that_starts_by_alternating_is_whole_among_long_carriers() {
    let sent: Vec<_> = (0..24).map(|index| index % 2 == 0).chain(bits(19, 50)).collect();
    let (carrier, packet) = (vec![Complex64::from(1.0); 20_000], Keying::Psk(Modulation::Bpsk).send(&sent, 20.0));
    let air = (0..7).fold(Air::new(200_000, 20.0, 45.0), |air, index| {
        air.add(5000 + 27_000 * index, 0.13, &carrier).add(28_000 + 27_000 * index, 0.13, &packet)
    });
    let mut found = texts(&read(&air));
    found.retain(|text| text != "unread");
    assert_eq!(found, vec![binary(&sent); 7]);
}

#[test]
fn six_symbols_of_bpsk_are_read() {
    let sent = [true, false, true, true, false, false];
    let air = Air::new(9000, 300.0, 38.0).add(3000, 0.01, &Keying::Psk(Modulation::Bpsk).send(&sent, 300.0));
    assert_eq!(texts(&read(&air)), [binary(&sent)]);
}

#[test]
fn a_short_packet_is_read_in_deep_noise() {
    for (keying, count) in [(Keying::Ook, 40), (Keying::Gfsk(0.5), 64)] {
        for seed in 0..30 {
            let sent = bits(seed, count);
            let found = read(&Air::new(9000 + seed as usize, 20.0, 16.0).add(4000, 0.1, &keying.send(&sent, 20.0)));
            assert_eq!(texts(&found), [binary(&sent)], "{keying:?}, {seed}");
        }
    }
}

#[test]
fn a_weaker_packet_among_the_sidelobes_of_another_is_read() {
    let (bpsk, qpsk) = (Keying::Psk(Modulation::Bpsk), Keying::ShapedPsk(Modulation::Qpsk));
    // Clipping would put a copy of the stronger one at the last frequency.
    for (loud, faint, frequency) in [
        (bpsk, Keying::Gfsk(1.0), 0.21),
        (qpsk, Keying::Ook, -0.05),
        (Keying::Ook, qpsk, 0.25),
        (Keying::Fsk(1.0), bpsk, -0.15),
    ] {
        let (strong, weak) = (bits(1, 400), bits(2, 120));
        let neighbour: Vec<_> = faint.send(&weak, 40.0).iter().map(|sample| sample / 4.0).collect();
        let air =
            Air::new(24_000, 40.0, 40.0).add(4000, 0.05, &loud.send(&strong, 40.0)).add(5510, frequency, &neighbour);
        assert_eq!(texts(&read(&air)), [binary(&strong), binary(&weak)], "{loud:?}, {faint:?}");
    }
}

#[test]
fn the_chirp_at_the_start_of_each_pulse_is_no_packet() {
    for seed in 0..6 {
        let sent: Vec<_> = bits(seed, 24).iter().flat_map(|&bit| [true, bit, false]).chain([true]).collect();
        let (mut packet, mut offset, mut phase) = (Keying::Ook.send(&sent, 80.0), 0.0, 0.0);
        for sample in &mut packet {
            offset = if sample.re > 0.0 { offset * 14.0 / 15.0 } else { 0.048 };
            phase += TAU * offset;
            *sample *= Complex64::from_polar(1.0 + 8.0 * offset, phase);
        }
        assert_eq!(texts(&read(&Air::new(14_000, 80.0, 38.0).add(4000, -0.1, &packet))), [binary(&sent)], "{seed}");
    }
}

#[test]
fn a_packet_at_the_very_end_of_the_band_has_one_row() {
    for (keying, frequency) in [Keying::Psk(Modulation::Bpsk), Keying::Ook]
        .into_iter()
        .flat_map(|keying| [0.486, -0.4956].map(|frequency| (keying, frequency)))
    {
        let sent = bits(3, 120);
        let found = read(&Air::new(20_000, 36.0, 26.0).add(9000, frequency, &keying.send(&sent, 36.0)));
        assert_eq!(texts(&found), [binary(&sent)], "{keying:?}, {frequency}");
        assert!((found[0].frequency - frequency).abs() < 1e-3, "{keying:?}: {}", found[0].frequency);
    }
}

#[test]
fn packets_that_overlap_far_apart_in_frequency_do_not_mix() {
    let (bpsk, qpsk, fsk) = (Keying::Psk(Modulation::Bpsk), Keying::ShapedPsk(Modulation::Qpsk), Keying::Fsk(2.0));
    // The keying, period, count of bits, start, frequency and amplitude of each.
    let scenes = [
        [
            (bpsk, 104.0, 630, 28_800, 0.2076, 1.0),
            (fsk, 208.0, 360, 30_700, -0.107, 0.13),
            (fsk, 104.0, 740, 34_500, 0.064, 0.65),
        ],
        [
            (bpsk, 208.0, 334, 30_300, 0.283, 0.27),
            (qpsk, 416.0, 460, 35_300, -0.3146, 0.7),
            (Keying::Ook, 416.0, 232, 50_500, 0.1014, 0.09),
        ],
        [
            (fsk, 104.0, 430, 32_300, -0.143, 1.0),
            (fsk, 416.0, 232, 37_100, 0.353, 0.18),
            (fsk, 104.0, 954, 58_250, 0.212, 0.96),
        ],
    ];
    for (index, scene) in scenes.into_iter().enumerate() {
        let (mut air, mut sent) = (Air::new(170_000, 1.0, 23.0), Vec::new());
        for (keying, period, count, start, frequency, amplitude) in scene {
            let own = bits(start as u64, count);
            let packet: Vec<_> = keying.send(&own, period).iter().map(|sample| sample * amplitude).collect();
            air = air.add(start, frequency, &packet);
            sent.push(binary(&own));
        }
        assert_eq!(texts(&read(&air)), sent, "scene {index}");
    }
}

#[test]
fn a_packet_that_cancels_the_dc_offset_is_not_inverted() {
    let sent = bits(9, 140);
    let packet: Vec<_> = Keying::Ook.send(&sent, 125.0).iter().map(|sample| -0.6 * sample).collect();
    let air = Air::new(70_000, 125.0, 35.0).add(0, 0.0, &vec![Complex64::ONE; 70_000]);
    assert_eq!(texts(&read(&air.add(10_000, 0.0, &packet).add(40_000, 0.0, &packet))), vec![binary(&sent); 2]);
}

#[test]
fn a_spur_gets_no_copy_of_a_weak_packet() {
    let sent: Vec<_> = bits(4, 36)
        .iter()
        .flat_map(|&bit| [true, false, false, false, false].into_iter().take(if bit { 5 } else { 3 }))
        .chain([true])
        .collect();
    let packet = Keying::Ook.send(&sent, 125.0);
    for level in [0.4, 0.45, 0.55, 0.65] {
        let air = Air::new(83_000, 1.0, 2.0).add(0, 0.387, &vec![Complex64::from(level); 83_000]);
        let air = [11_000, 32_400, 53_800].into_iter().fold(air, |air, start| air.add(start, -0.163, &packet));
        assert_eq!(texts(&read(&air)), vec![binary(&sent); 3], "{level}");
    }
}
