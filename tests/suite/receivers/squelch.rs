//! What opens a squelch, and when.

use std::f64::consts::TAU;

use num_complex::Complex64;
use rustfft::FftPlanner;
use wavefall::dsp::demod::{Mode, ReceiverSettings, SOUND_RATE, Squelch};
use wavefall::stream::Discontinuity;

use super::air::{Air, Listener, RATE, am, carrier, fm, hear};

/// From -50 to 50 kHz.
fn channels(mode: Mode, squelch: Squelch) -> Vec<ReceiverSettings> {
    let at = |channel: i32| ReceiverSettings { squelch, ..ReceiverSettings::new(f64::from(channel) * 12.5e3, mode) };
    (-4..=4).map(at).collect()
}

#[test]
fn calls_that_are_weak_brief_off_tune_drifting_or_always_there_are_whole() {
    let drifting = |time: f64| fm(1500.0, 700.0)(time) * Complex64::cis(TAU * 1500.0 * time * time);
    let fading = |time: f64| fm(2500.0, 900.0)(time) * (1.0 + 0.9 * (TAU * 9.0 * time).sin());
    let rising = |time: f64| fm(2500.0, 900.0)(time) * (1.0 + 4.0 * (time - 0.5).min(0.5));
    let air = Air::noisy(RATE, 2.0, -70.0)
        .with(-50e3, -40.0, .., fm(2500.0, 1000.0))
        .with(-37.5e3, -62.0, 0.303..1.7, fm(2500.0, 1000.0))
        .with(-25e3, -50.0, 0.511..0.551, fm(2500.0, 1000.0))
        .with(-25e3, -50.0, 0.9..1.2, carrier)
        .with(4e3, -30.0, 0.4..1.0, fm(2000.0, 1000.0))
        .with(22e3, -50.0, 0.1..1.9, drifting)
        .with(37.5e3, -55.0, 0.22..1.6, fading)
        .with(50e3, -65.5, 0.5..1.5, rising);
    let heard = hear(&air, &channels(Mode::Nfm, Squelch::Auto));
    let calls = [
        (-50e3, 0.0..2.0),
        (-37.5e3, 0.303..1.7),
        (-25e3, 0.511..0.551),
        (-25e3, 0.9..1.2),
        (0.0, 0.4..1.0),
        (25e3, 0.1..1.9),
        (37.5e3, 0.22..1.6),
        (50e3, 0.5..1.5),
    ];
    heard.assert_calls(&calls, 0.03);
    assert!((heard.calls[0].peak + 40.0).abs() < 0.2);
}

#[test]
fn a_strong_call_opens_no_neighbour_but_a_weak_call_beside_it_does() {
    for (squelch, noise) in [(Squelch::Auto, -90.0), (Squelch::Auto, -300.0), (Squelch::Level(-75.0), -90.0)] {
        let air = Air::noisy(RATE, 2.0, noise)
            .with(-37.5e3, -6.0, 0.1..0.4, fm(5000.0, 1000.0))
            .with(-37.5e3, -6.0, 0.7..1.0, fm(3000.0, 2500.0))
            .with(-36e3, -6.0, 1.3..1.6, fm(2500.0, 3000.0))
            .with(25e3, -6.0, 0.2..1.8, fm(2500.0, 1000.0))
            .with(37.5e3, -40.0, 0.6..1.2, fm(2500.0, 800.0));
        let calls =
            [(-37.5e3, 0.1..0.4), (-37.5e3, 0.7..1.0), (-37.5e3, 1.3..1.6), (25e3, 0.2..1.8), (37.5e3, 0.6..1.2)];
        hear(&air, &channels(Mode::Nfm, squelch)).assert_calls(&calls, 0.03);
    }
}

#[test]
fn noise_clicks_and_a_change_of_gain_open_nothing_and_shut_nothing() {
    let sent = [(Mode::Nfm, 0.0), (Mode::Am, 0.0), (Mode::Usb, 900.0), (Mode::Lsb, -900.0), (Mode::Cw, 0.0)];
    for (mode, offset) in sent {
        let mut air = Air::noisy(RATE, 2.0, -80.0).with(25e3 + offset, -65.0, .., am(0.3, 200.0));
        air.samples[60_000..150_000].iter_mut().for_each(|sample| *sample *= 100.0);
        air.samples.iter_mut().step_by(31_013).skip(1).for_each(|sample| sample.re = 1.0);
        hear(&air, &channels(mode, Squelch::Auto)).assert_calls(&[(25e3, 0.0..2.0)], 0.03);
    }
}

#[test]
fn am_needs_a_carrier_and_pauses_do_not_split_speech_or_morse() {
    let air = Air::noisy(RATE, 1.5, -80.0).with(-25e3, -10.0, 0.2..0.7, am(0.9, 8e3)).with(
        12.5e3,
        -68.0,
        0.5..1.1,
        am(1.0, 700.0),
    );
    hear(&air, &channels(Mode::Am, Squelch::Auto)).assert_calls(&[(-25e3, 0.2..0.7), (12.5e3, 0.5..1.1)], 0.04);

    let keyed = |time: f64| Complex64::from(f64::from(u8::from((0.3..0.33).contains(&time) || time % 0.7 > 0.45)));
    let air = Air::noisy(RATE, 2.0, -70.0).with(200.0, -65.0, 0.3..1.4, keyed);
    for mode in [Mode::Cw, Mode::Usb] {
        hear(&air, &channels(mode, Squelch::Auto)).assert_calls(&[(0.0, 0.3..1.4)], 0.35);
    }
}

#[test]
fn a_short_gap_stays_within_a_call_and_a_long_or_untimed_one_ends_it() {
    let air = Air::noisy(RATE, 2.0, -70.0).with(0.0, -50.0, 0.1..1.9, fm(2500.0, 1000.0));
    let mut listener = Listener::new(&air, &channels(Mode::Nfm, Squelch::Auto));
    for (start, end) in [(0.0, 0.5), (0.55, 1.0), (1.5, 1.7), (1.7, 2.0)] {
        listener.resume_at(start, Discontinuity::Gap);
        listener.feed(start..end);
    }
    listener.finish().assert_calls(&[(0.0, 0.1..1.0), (0.0, 1.503..1.7), (0.0, 1.703..1.9)], 0.03);
}

#[test]
fn a_call_that_shares_its_channel_is_whole_but_two_neighbours_sidebands_are_no_call() {
    let air = Air::noisy(RATE, 1.5, -73.0)
        .with(-50e3, -15.0, 0.1..1.4, fm(2500.0, 1100.0))
        .with(-37.5e3, -55.0, 0.4..1.2, fm(2500.0, 1500.0))
        .with(-12.5e3, -30.0, 0.3..1.0, fm(2500.0, 700.0))
        .with(-12.1e3, -31.0, 0.3..1.0, fm(2500.0, 1100.0))
        .with(25e3, -10.0, 0.2..1.3, fm(2500.0, 1100.0))
        .with(50e3, -10.0, 0.2..1.3, fm(2500.0, 1100.0));
    let calls = [(-50e3, 0.1..1.4), (-37.5e3, 0.4..1.2), (-12.5e3, 0.3..1.0), (25e3, 0.2..1.3), (50e3, 0.2..1.3)];
    hear(&air, &channels(Mode::Nfm, Squelch::Auto)).assert_calls(&calls, 0.03);
}

#[test]
fn an_fm_call_starts_and_ends_without_a_burst_of_noise() {
    let air = Air::noisy(RATE, 1.0, -70.0).with(0.0, -40.0, 0.303..0.707, fm(2500.0, 1000.0));
    for squelch in [Squelch::Auto, Squelch::Level(-55.0)] {
        let heard = hear(&air, &channels(Mode::Nfm, squelch));
        let peak = |seconds| heard.sound(4, seconds).into_iter().map(f64::abs).fold(0.0, f64::max);
        assert!(
            peak(0.0..0.3) < 0.03 && peak(0.71..1.0) < 0.03 && peak(0.304..0.306) > 0.35 && peak(0.704..0.706) > 0.35
        );
    }
}

#[test]
fn steady_sidebands_side_by_side_all_open() {
    let mut air = Air::noisy(RATE, 0.5, -80.0);
    for tone in (0..5).flat_map(|channel| (300..2700).step_by(70).map(move |pitch| channel * 3000 + pitch)) {
        air = air.with(tone.into(), -45.0, .., |_| Complex64::cis(f64::from(tone).powi(2)));
    }
    let middle = ReceiverSettings { squelch: Squelch::Auto, ..ReceiverSettings::new(6e3, Mode::Usb) };
    hear(&air, &[middle]).assert_calls(&[(6e3, 0.0..0.5)], 0.01);
}

#[test]
fn a_call_that_cancels_a_spur_does_not_shut_the_squelch() {
    let air = Air::noisy(RATE, 1.0, -63.0).with(0.0, -32.0, .., |_| -Complex64::ONE);
    let air = air.with(0.0, -30.0, 0.2..0.8, |time| fm(700.0, 900.0)(time) * fm(400.0, 530.0)(time));
    hear(&air, &channels(Mode::Nfm, Squelch::Auto)).assert_calls(&[(0.0, 0.0..1.0)], 0.01);
}

#[test]
fn the_edge_of_a_radios_filter_opens_no_sideband_but_a_signal_there_does() {
    // The noise falls by 50 dB between 20 and 21 kHz from the centre.
    let mut air = Air::noisy(RATE, 2.0, -60.0);
    let (length, mut planner) = (air.samples.len(), FftPlanner::new());
    planner.plan_fft_forward(length).process(&mut air.samples);
    for (bin, value) in air.samples.iter_mut().enumerate() {
        let hertz = bin.min(length - bin) as f32 * RATE as f32 / length as f32;
        *value *= 10_f32.powf(-2.5 * ((hertz - 20e3) / 1e3).clamp(0.0, 1.0)) / length as f32;
    }
    planner.plan_fft_inverse(length).process(&mut air.samples);
    let air = air.with(-19.5e3, -55.0, 0.7..1.2, carrier);
    for (mode, heard_at) in [(Mode::Usb, -20.5e3), (Mode::Lsb, -18.5e3), (Mode::Cw, -19.5e3)] {
        let places = (0..32).map(|step| 16e3 + 250.0 * f64::from(step)).chain([heard_at]);
        let settings: Vec<_> =
            places.map(|at| ReceiverSettings { squelch: Squelch::Auto, ..ReceiverSettings::new(at, mode) }).collect();
        hear(&air, &settings).assert_calls(&[(heard_at, 0.7..1.2)], 0.35);
    }
}

#[test]
fn live_sound_does_not_wait_for_a_slow_squelch() {
    let air = Air::noisy(RATE, 0.5, -70.0);
    let [patient, live] = [false, true].map(|is_live| {
        let mut listener = Listener::new(&air, &channels(Mode::Usb, Squelch::Auto)[..1]);
        if is_live {
            listener.stream.consumer.favour_low_delay();
        }
        listener.feed(0.0..0.5);
        listener.stream.consumer.heard_until() as f64 / SOUND_RATE
    });
    assert!((0.035..0.045).contains(&(live - patient)) && live > 0.44, "{live} {patient}");
}
