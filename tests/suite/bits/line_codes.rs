//! Codes whose symbols come in fixed groups, and so look much like a tone or a slower signal.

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
