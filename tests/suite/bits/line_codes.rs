//! Codes whose symbols come in fixed groups, and so look much like a tone or a slower signal.

use num_complex::Complex64;
use wavefall::dsp::bits::{Modulation, binary};

use super::air::{Air, Keying, bits, hear, read, texts};

/// A preamble of `cycles`, and then each of `data` as one of `groups`.
fn coded(cycles: usize, data: &[bool], groups: [&str; 2]) -> Vec<bool> {
    let text = "10".repeat(cycles) + &data.iter().map(|&bit| groups[usize::from(bit)]).collect::<String>() + "1";
    text.bytes().map(|digit| digit == b'1').collect()
}

#[test]
fn a_pulse_width_code_on_fsk_is_read_at_its_own_rate() {
    for (keying, seed) in [Keying::Fsk(1.0), Keying::Fsk(5.0), Keying::Gfsk(1.0)]
        .into_iter()
        .flat_map(|keying| (1..5).map(move |seed| (keying, seed)))
    {
        let sent = coded(0, &bits(seed, 40), ["100", "110"]);
        let found = read(&Air::new(24_000, 92.0, 35.0).add(6000, 0.19, &keying.send(&sent, 92.0)));
        assert_eq!(texts(&found), [binary(&sent)], "{keying:?}, {seed}");
    }
}

#[test]
fn weak_manchester_is_read_after_its_preamble() {
    for seed in 1..7 {
        let sent = coded(16, &bits(seed, 16), ["01", "10"]);
        // A transmitter takes time to start, so its pulses are narrow.
        let mut packet = Keying::Ook.send(&sent, 9.0);
        (2..packet.len()).rev().for_each(|n| packet[n] = packet[n] * packet[n - 2]);
        let found = read(&Air::new(8000, 9.0, 19.0).add(3000, 0.14, &packet));
        assert_eq!(texts(&found), [binary(&sent)], "{seed}");
    }
}

#[test]
fn manchester_with_no_carrier_is_two_levels_and_not_two_tones() {
    let sent = coded(16, &bits(3, 64), ["01", "10"]);
    let levels = Keying::ShapedPsk(Modulation::Bpsk).send(&sent, 30.0);
    assert_eq!(texts(&hear(&Air::new(14_000, 30.0, 30.0).add(5000, 0.0, &levels))), [binary(&sent)]);
}

#[test]
fn a_remote_whose_code_has_long_runs_of_one_digit_is_read() {
    for code in [0x00_0003_u32, 0xff_f000, 0x55_5555, 0x0f_00ff] {
        let data: Vec<_> = (0..24).map(|place| code >> place & 1 == 1).collect();
        let sent = coded(0, &data, ["1000", "1110"]);
        let found = read(&Air::new(16_000, 60.0, 25.0).add(5000, -0.1, &Keying::Ook.send(&sent, 60.0)));
        assert_eq!(texts(&found), [binary(&sent)], "{code:x}");
    }
}

#[test]
fn a_few_bits_are_read_after_a_preamble_of_hundreds() {
    let qpsk = Keying::Psk(Modulation::Qpsk);
    for keying in [Keying::Ook, Keying::Fsk(1.0), Keying::Gfsk(1.0), Keying::Psk(Modulation::Bpsk), qpsk] {
        // QPSK's preamble uses only two of its phases.
        let preamble = if keying.modulation() == Modulation::Qpsk { "1100".repeat(64) } else { "10".repeat(128) };
        let sent: Vec<_> = (preamble + "1101001110001011").bytes().map(|digit| digit == b'1').collect();
        let found = read(&Air::new(22_000, 25.0, 25.0).add(8000, 0.16, &keying.send(&sent, 25.0)));
        assert_eq!(texts(&found), [binary(&sent)], "{keying:?}");
    }
}

#[test]
fn a_frame_that_repeats_with_no_pause_is_read() {
    let sent = coded(0, &[true; 12], ["", "1101001110001010"]);
    let found = read(&Air::new(20_000, 25.0, 25.0).add(8000, 0.16, &Keying::Gfsk(1.0).send(&sent, 25.0)));
    assert_eq!(texts(&found), [binary(&sent)]);
}

#[test]
fn a_pulse_width_code_is_not_lost_to_the_beats_of_its_clipped_carrier() {
    let sent = coded(12, &bits(5, 66), ["110", "100"]);
    let mut air = Air::new(40_000, 100.0, 50.0).add(8000, -0.2224, &Keying::Ook.send(&sent, 100.0));
    air.0.iter_mut().for_each(|z| (z.re, z.im) = (z.re.clamp(-0.33, 0.33), z.im.clamp(-0.33, 0.33)));
    assert_eq!(texts(&read(&air)), [binary(&sent)]);
}

/// `packet` with each pulse `extra` samples longer.
fn widened(packet: &[Complex64], extra: usize) -> Vec<Complex64> {
    let near = |n: usize| packet[n.saturating_sub(extra)..packet.len().min(n + 1)].iter().map(|sample| sample.re);
    (0..packet.len() + extra).map(|n| near(n).fold(0.0, f64::max).into()).collect()
}

#[test]
fn weak_and_widened_pulses_keep_the_grid_that_their_code_fits_exactly() {
    for groups in [["100", "10000"], ["1000", "1000000"], ["110", "11110"], ["1000", "11000"]] {
        for extra in [0, 4, 7] {
            let sent = coded(0, &bits(extra as u64, 36), groups);
            let frame = widened(&Keying::Ook.send(&sent, 40.0), extra);
            let starts = (0..3).map(|index| 4000 + index * (frame.len() + 9 * 40));
            let air = starts.fold(Air::new(40_000, 40.0, 18.0), |air, start| air.add(start, 0.12, &frame));
            assert_eq!(texts(&read(&air)), vec![binary(&sent); 3], "{groups:?}, {extra}");
        }
    }
}

#[test]
fn a_gap_that_stands_for_a_digit_ends_no_packet() {
    let data = bits(2, 36);
    let pulse = |bit: &bool| [vec![Complex64::ONE; 47], vec![Complex64::ZERO; if *bit { 385 } else { 190 }]].concat();
    let frame: Vec<_> = data.iter().chain([&false]).flat_map(pulse).collect();
    let found = read(&Air::new(24_000, 47.0, 28.0).add(4000, 0.12, &frame));
    assert_eq!(texts(&found), [binary(&coded(0, &data, ["1000", "1000000"]))]);
}

#[test]
fn a_code_whose_carrier_is_mostly_on_is_not_fsk() {
    for (groups, seed) in
        [["10", "1110"], ["110", "11110"]].into_iter().flat_map(|groups| (1..4).map(move |seed| (groups, seed)))
    {
        let sent = coded(0, &bits(seed, 36), groups);
        let found = read(&Air::new(16_000, 43.0, 30.0).add(4000, 0.19, &widened(&Keying::Ook.send(&sent, 43.0), 9)));
        assert_eq!(texts(&found), [binary(&sent)], "{groups:?}, {seed}");
    }
}

#[test]
fn pulse_codes_on_fsk_and_bpsk_are_not_read_by_the_group() {
    let (fsk, bpsk) = (Keying::Fsk(1.0), Keying::Psk(Modulation::Bpsk));
    for (keying, groups) in
        [(fsk, ["100", "10000"]), (fsk, ["110", "11110"]), (bpsk, ["100", "110"]), (bpsk, ["1000", "1110"])]
    {
        for seed in 1..4 {
            let sent = coded(0, &bits(seed, 48), groups);
            let found = read(&Air::new(14_000, 24.0, 30.0).add(4000, 0.14, &keying.send(&sent, 24.0)));
            assert_eq!(texts(&found), [binary(&sent)], "{keying:?}, {groups:?}, {seed}");
        }
    }
}

#[test]
fn the_sidelobes_of_manchester_on_bpsk_are_no_packets() {
    for (period, decibels) in [5.05, 7.66].into_iter().flat_map(|period| (26..34).map(move |level| (period, level))) {
        let sent = coded(8, &bits(decibels, 100), ["01", "10"]);
        let packet = Keying::Psk(Modulation::Bpsk).send(&sent, period);
        let air = Air::new(10_000, period, decibels as f64).add(2800, -0.131, &packet).add(5200, -0.131, &packet);
        assert_eq!(texts(&read(&air)), vec![binary(&sent); 2], "{period}, {decibels} dB");
    }
}

#[test]
fn a_weak_neighbour_with_the_same_clock_is_no_sidelobe() {
    let (keying, strong, weak) = (Keying::ShapedPsk(Modulation::Bpsk), bits(1, 200), bits(2, 200));
    let faint: Vec<_> = keying.send(&weak, 40.0).iter().map(|sample| sample / 7.0).collect();
    let found = read(&Air::new(16_000, 40.0, 40.0).add(4000, 0.1, &keying.send(&strong, 40.0)).add(4020, 0.17, &faint));
    assert_eq!(texts(&found), [binary(&strong), binary(&weak)]);
}

#[test]
fn a_time_signal_that_is_nearly_always_on_is_not_inverted() {
    let mut sent = coded(0, &bits(7, 70), ["1111111110", "1111111100"]);
    // The last second of a minute has no dip.
    sent[400..410].fill(true);
    let carrier: Vec<_> = Keying::Ook.send(&sent, 600.0).iter().map(|level| 0.36 + 0.45 * level).collect();
    for frequency in [0.0, 0.083] {
        assert_eq!(
            texts(&read(&Air::new(carrier.len(), 600.0, 55.0).add(0, frequency, &carrier))),
            [binary(&sent)],
            "{frequency}"
        );
    }
}

#[test]
fn a_clipped_manchester_packet_has_one_row() {
    for seed in 1..5 {
        let sent = coded(8, &bits(seed, 80), ["01", "10"]);
        let mut air =
            Air::new(44_000, 25.0, 55.0).add(20_000, 0.0785, &Keying::Psk(Modulation::Bpsk).send(&sent, 25.0));
        air.0.iter_mut().for_each(|z| (z.re, z.im) = (z.re.clamp(-0.62, 0.62), z.im.clamp(-0.62, 0.62)));
        assert_eq!(texts(&read(&air)), [binary(&sent)], "{seed}");
    }
}

#[test]
fn a_steady_carrier_that_each_strong_pulse_blocks_is_no_packet() {
    let sent = coded(0, &bits(3, 24), ["1000", "1110"]);
    let packet = Keying::Ook.send(&sent, 120.0);
    let mut air = Air::new(50_000, 1.0, 45.0).add(8000, -0.128, &packet).add(28_000, -0.128, &packet);
    air.0.iter_mut().filter(|sample| sample.norm() < 0.5).for_each(|sample| *sample += 0.09);
    assert_eq!(texts(&read(&air)), vec![binary(&sent); 2]);
}
