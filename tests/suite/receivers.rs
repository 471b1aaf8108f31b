//! Receivers: their sound, their squelch, and `wavefall demod`.

mod air;
mod command;
mod squelch;

use std::f64::consts::TAU;

use num_complex::Complex64;
use wavefall::dsp::axis::Band;
use wavefall::dsp::demod::{Mode, ReceiverSettings, Squelch};
use wavefall::stream::Discontinuity;

use self::air::{Air, Listener, RATE, am, amplitude_at, broadcast, carrier, decibels, fm, hear, sinad};

#[test]
fn a_clean_tone_is_clean_in_each_mode_and_at_its_true_time() {
    let air = Air::quiet(RATE, 1.0)
        .with(-40e3, -20.0, .., fm(2500.0, 1000.0))
        .with(-20e3, -50.0, .., am(0.8, 1000.0))
        .with(11e3, -70.0, .., carrier)
        .with(29e3, -10.0, .., carrier)
        .with(45_300.0, -30.0, .., carrier);
    let at = [(-40e3, Mode::Nfm), (-20e3, Mode::Am), (10e3, Mode::Usb), (30e3, Mode::Lsb), (45e3, Mode::Cw)];
    let mut settings = at.map(|(frequency, mode)| ReceiverSettings::new(frequency, mode));
    settings[4].passband.high = 500.0;
    let heard = hear(&air, &settings);
    // NFM's full scale is half its width. AGC brings AM's peaks to 0.9, and the others' to a half, or up to 2 dB less.
    for (receiver, amplitude) in [0.4, 0.4, 0.5, 0.5, 0.5].into_iter().enumerate() {
        let (sound, mode) = (heard.sound(receiver, 0.2..0.9), at[receiver].1);
        assert!(sinad(&sound, 1000.0) > 55.0, "{mode:?}: {}", sinad(&sound, 1000.0));
        let tone = amplitude_at(&sound, 1000.0);
        assert!((-2.0..0.1).contains(&decibels(tone.norm() / amplitude)), "{mode:?}: {tone}");
        // A tenth of a radian is less than a frame.
        assert!(tone.arg().abs() < 0.1, "{mode:?}: {tone}");
    }
    for (receiver, level) in [-20.0, -50.0 + 1.2, -70.0, -10.0, -30.0].into_iter().enumerate() {
        assert!((heard.statuses[receiver].level.unwrap() - level).abs() < 0.1, "{:?}", heard.statuses[receiver]);
    }
}

#[test]
fn the_opposite_sideband_and_a_strong_neighbour_are_not_heard() {
    let air = Air::quiet(RATE, 0.6)
        .with(-40e3, -3.0, .., fm(2500.0, 1700.0))
        .with(-15e3, -63.0, .., fm(2500.0, 1000.0))
        .with(20_150.0, -20.0, .., carrier)
        .with(39e3, -20.0, .., carrier);
    let plain = |frequency, mode| ReceiverSettings { agc: false, ..ReceiverSettings::new(frequency, mode) };
    let sidebands = [(20e3, Mode::Usb), (20e3, Mode::Lsb), (40e3, Mode::Lsb), (40e3, Mode::Usb)];
    let settings: Vec<_> =
        sidebands.into_iter().chain([(-15e3, Mode::Nfm)]).map(|(at, mode)| plain(at, mode)).collect();
    let heard = hear(&air, &settings);
    for (wanted, pitch) in [(0, 150.0), (2, 1000.0)] {
        assert!(decibels(amplitude_at(&heard.sound(wanted, 0.1..0.5), pitch).norm() / 0.1).abs() < 0.01);
        let loudest = heard.sound(wanted + 1, 0.1..0.5).into_iter().map(f64::abs).fold(0.0, f64::max);
        assert!(decibels(loudest / 0.1) < -75.0, "{pitch}: {loudest}");
    }
    assert!(sinad(&heard.sound(4, 0.1..0.5), 1000.0) > 45.0);
}

#[test]
fn nfm_is_flat_for_decoders_unless_deemphasis_is_asked_for_and_shows_its_tone() {
    let voice =
        |time| fm(500.0, 2900.0)(time) * fm(500.0, 2400.0)(time) * fm(500.0, 10.0)(time) * fm(300.0, 159.8)(time);
    let air = Air::noisy(RATE, 1.0, -70.0).with(250.0, -20.0, .., voice).with(30e3, -20.0, .., fm(3000.0, 900.0));
    let flat = ReceiverSettings::new(0.0, Mode::Nfm);
    let lopsided = ReceiverSettings { passband: Band { low: -5e3, high: 7.5e3 }, deemphasis: Some(75e-6), ..flat };
    let heard = hear(&air, &[flat, lopsided, ReceiverSettings::new(30e3, Mode::Nfm)]);
    let level = |receiver, pitch| decibels(amplitude_at(&heard.sound(receiver, 0.1..0.9), pitch).norm() / 0.08);
    assert!(level(0, 10.0).abs() < 0.05 && level(0, 2900.0).abs() < 0.1, "{}", level(0, 2900.0));
    assert!((level(1, 2400.0) + decibels((TAU * 2400.0 * 75e-6).hypot(1.0))).abs() < 0.2);
    // The carrier's 250 Hz are measured from the receiver's frequency, wherever the passband lies.
    assert!(level(0, 0.0).abs() < 0.05 && level(1, 0.0).abs() < 0.05);
    assert_eq!(heard.statuses.iter().map(|status| status.ctcss).collect::<Vec<_>>(), [Some(159.8), Some(159.8), None]);
}

#[test]
fn agc_holds_a_sudden_rise_and_comes_back_after_it() {
    let air = Air::quiet(RATE, 4.0).with(1e3, -70.0, .., carrier).with(1.5e3, -20.0, 0.5..0.7, carrier);
    let heard = hear(&air, &[ReceiverSettings::new(0.0, Mode::Usb)]);
    let peak = |seconds| heard.sound(0, seconds).into_iter().map(f64::abs).fold(0.0, f64::max);
    assert!(peak(0.0..4.0) < 0.52 && peak(0.3..0.4) > 0.4 && peak(0.8..0.9) < 0.01 && peak(3.0..3.1) > 0.35);

    let mut air = Air::quiet(RATE, 1.0).with(1e3, -80.0, .., carrier);
    air.samples[50_000].re = 1.0;
    let after_a_click = hear(&air, &[ReceiverSettings::new(0.0, Mode::Usb)]).sound(0, 0.6..0.7);
    assert!(amplitude_at(&after_a_click, 1000.0).norm() > 0.39);
}

#[test]
fn a_change_breaks_no_sound_and_a_gap_is_silence_of_its_length() {
    let air = Air::quiet(RATE, 1.6).with(-30e3, -20.0, .., fm(2500.0, 1000.0)).with(11e3, -20.0, .., carrier);
    let steady = ReceiverSettings::new(-30e3, Mode::Nfm);
    let mut dragged = ReceiverSettings { agc: false, ..ReceiverSettings::new(10e3, Mode::Usb) };
    let other = ReceiverSettings { squelch: Squelch::Auto, ..ReceiverSettings::new(40e3, Mode::Am) };
    let mut listener = Listener::new(&air, &[dragged, steady]);
    for step in 0..40 {
        listener.feed(f64::from(step) * 0.025..f64::from(step + 1) * 0.025);
        dragged.passband.high -= 20.0;
        let list = [dragged, steady, other];
        listener.stream.consumer.set(&list[..2 + step as usize % 2]).unwrap();
    }
    listener.resume_at(1.25, Discontinuity::Gap);
    listener.feed(1.25..1.6);
    let heard = listener.finish();
    for receiver in 0..2 {
        assert!(
            sinad(&heard.sound(receiver, 0.1..0.9), 1000.0) > 50.0,
            "{}",
            sinad(&heard.sound(receiver, 0.1..0.9), 1000.0)
        );
        assert!(heard.sound(receiver, 1.001..1.25).iter().all(|&sample| sample == 0.0));
        let [before, after] = [0.8..0.99, 1.3..1.5].map(|seconds| amplitude_at(&heard.sound(receiver, seconds), 1e3));
        assert!((after / before).arg().abs() < 0.01 && decibels((after / before).norm()).abs() < 1.0);
    }
    assert_eq!(heard.calls.len(), 2);
}

#[test]
fn a_station_stays_in_stereo_when_another_receiver_goes() {
    let air = Air::quiet(16.0 * RATE, 0.6).with(300e3, -20.0, .., broadcast(1000.0));
    let station = ReceiverSettings::new(300e3, Mode::Wfm);
    let mut listener = Listener::new(&air, &[ReceiverSettings::new(0.0, Mode::Wfm), station]);
    listener.feed(0.0..0.5);
    listener.stream.consumer.set(&[station]).unwrap();
    listener.feed(0.5..0.52);
    listener.stream.consumer.set(&[ReceiverSettings { passband: Mode::Wfm.passband(180e3), ..station }]).unwrap();
    listener.feed(0.52..0.54);
    assert!(listener.stream.consumer.status(0).is_stereo);
    let calls = listener.finish().calls;
    assert_eq!(calls.iter().map(|call| call.frequency).collect::<Vec<_>>(), [0.0, 300e3]);
}

#[test]
fn a_receiver_falls_silent_while_the_radio_is_tuned_away() {
    let air = Air::quiet(RATE, 1.5).with(20e3, -20.0, .., |time| Complex64::cis(TAU * 1e3 * time));
    let mut listener = Listener::new(&air, &[ReceiverSettings::new(20e3, Mode::Usb)]);
    listener.feed(0.0..0.5);
    listener.resume_at(0.5, Discontinuity::Retune { center: 1e6 });
    listener.feed(0.5..1.0);
    assert_eq!((listener.stream.consumer.status(0).level, listener.stream.consumer.heard_until()), (None, 48_000));
    listener.resume_at(1.0, Discontinuity::Retune { center: 0.0 });
    listener.feed(1.0..1.5);
    let heard = listener.finish();
    assert!(heard.sound(0, 0.501..1.0).iter().all(|&sample| sample == 0.0));
    assert!(sinad(&heard.sound(0, 1.1..1.4), 1000.0) > 50.0);
}

#[test]
fn a_signal_that_is_too_narrow_for_the_mode_is_silence() {
    let heard = hear(&Air::noisy(10.0, 3.0, -20.0), &Mode::ALL.map(|mode| ReceiverSettings::new(0.0, mode)));
    assert!(heard.calls.is_empty() && heard.statuses.iter().all(|status| status.level.is_none()));
}
