//! A tone's figures, when it is close to others, starts, stops, drifts or is weak, and when there is none.

use num_complex::Complex64;
use wavefall::dsp::audio::Weighting;
use wavefall::dsp::axis::Band;
use wavefall::dsp::level::decibels;
use wavefall::measure::{MeasureOptions, Measurement};

use super::inputs::{Recording, near, sampled, wave};
use crate::program::Desk;

const RATE: f64 = 48e3;
/// It lies 90 dB under a real tone of amplitude 0.5.
const HISS: f64 = 1.118e-5;

/// At -6 dBFS, with a second harmonic at -70 dBc. `cycles` is its phase.
fn distorted(cycles: f64) -> Complex64 {
    wave(1.0, 0.5, cycles) + wave(2.0, 1.581e-4, cycles)
}

#[track_caller]
fn assert_peak(measured: &Measurement, hertz: [f64; 2], level: [f64; 2]) {
    near(measured.figures.peak.map(|peak| peak.frequency), hertz[0], hertz[1]);
    near(measured.figures.peak.map(|peak| decibels(peak.power)), level[0], level[1]);
}

#[track_caller]
fn assert_clean_between(measured: &Measurement, [start, end]: [f64; 2], within: f64) {
    near(measured.figures.distortion.snr, 90.0, 0.3);
    near(measured.figures.distortion.thd, -70.0, 0.2);
    near(measured.figures.peak.map(|peak| decibels(peak.power)), -6.02, 0.05);
    near(measured.tone_samples.as_ref().map(|samples| samples.start as f64 / RATE), start, within);
    near(measured.tone_samples.as_ref().map(|samples| samples.end as f64 / RATE), end, within);
}

#[test]
fn what_the_length_can_resolve_is_resolved_at_any_rate() {
    for rate in [8e3, 192e3] {
        let of = |tones: &[(f64, f64)]| {
            let sum = |t| tones.iter().map(|&(hertz, amplitude)| wave(hertz, amplitude, t)).sum();
            Recording::real(rate, sampled(rate, 2.0, 1e-6, sum)).measured()
        };
        let hum = of(&[(1000.0, 0.5), (50.0, 0.005), (0.0, 0.02)]).figures.distortion;
        near(hum.sinad, 40.0, 0.05);
        near(hum.sfdr, 40.0, 0.05);
        for apart in [4.0, 20.0] {
            let pair = of(&[(1000.0, 0.4), (1000.0 + apart, 0.2)]);
            assert_peak(&pair, [1000.0, 0.01], [-7.96, 0.05]);
            near(pair.figures.distortion.sfdr, 6.02, 0.05);
        }
        let low = of(&[(20.0, 0.5), (40.0, 5e-4)]);
        assert_peak(&low, [20.0, 0.01], [-6.02, 0.01]);
        near(low.figures.distortion.thd, -60.0, 0.05);
    }
}

#[test]
fn tones_too_close_for_the_clean_window_are_parted_by_a_narrower_one() {
    for (apart, under) in [(1.7, 2.0), (1.7, 20.0), (2.0, 6.0), (2.0, 50.0)] {
        let other = 0.5 * 10_f64.powf(-under / 20.0);
        let samples = sampled(RATE, 3.0, HISS, |t| wave(997.0, 0.5, t) + wave(997.0 + apart, other, t));
        let measured = Recording::real(RATE, samples).measured();
        assert_peak(&measured, [997.0, 0.01], [-6.02, 0.05]);
        near(measured.figures.distortion.sinad, under, 0.2);
    }
}

#[test]
fn the_figures_come_from_where_the_tone_is_steady() {
    let of = |signal: &dyn Fn(f64) -> Complex64| Recording::real(RATE, sampled(RATE, 4.0, HISS, signal)).measured();
    let gated = |gain: &dyn Fn(f64) -> f64| of(&|t| distorted(997.0 * t) * gain(t));
    let during = |start: f64, end: f64, t: f64| f64::from((start..end).contains(&t));
    assert_clean_between(&gated(&|_| 1.0), [0.0, 4.0], 0.0);
    assert_clean_between(&gated(&|t| during(1.0, 3.0, t)), [1.0, 3.0], 0.005);
    assert_clean_between(&gated(&|t| during(3.5, 4.0, t)), [3.5, 4.0], 0.005);
    assert_clean_between(&gated(&|t| (t / 0.3).min((4.0 - t) / 0.3).min(1.0)), [0.3, 3.7], 0.05);
    assert_clean_between(&gated(&|t| 1.0 - during(1.5, 1.51, t)), [1.51, 4.0], 0.01);
    assert_clean_between(&gated(&|t| if t < 1.5 { 0.98 } else { 1.0 }), [1.5, 4.0], 0.01);
    // One sample is lost, and then the frequency changes.
    assert_clean_between(&of(&|t| distorted(997.0 * (t + during(2.5, 4.0, t) / RATE))), [0.0, 2.5], 0.01);
    assert_clean_between(&of(&|t| distorted(t * if t < 1.0 { 1020.0 } else { 997.0 })), [1.0, 4.0], 0.01);
    for period in [0.4, 0.15] {
        let beeps = gated(&|t| during(0.0, period / 2.0, t % period));
        assert_peak(&beeps, [997.0, 0.01], [-6.02, 0.05]);
        near(beeps.figures.distortion.snr, 90.0, 0.5);
    }
}

#[test]
fn the_longest_stretch_between_gaps_gives_the_tone() {
    let stretches = [0.5, 2.0, 0.002].map(|seconds| sampled(RATE, seconds, HISS, |t| distorted(997.0 * t)));
    let measured = Recording { rate: RATE, complex: false, stretches: stretches.into() }.measured();
    assert_clean_between(&measured, [0.5, 2.5], 0.0);
}

#[test]
fn a_tone_is_found_in_a_recording_longer_than_the_longest_window() {
    for [start, end] in [[3.0, 104.0], [100.0, 101.5]] {
        let samples = sampled(RATE, 110.0, HISS, |t| distorted(997.0 * t) * f64::from((start..end).contains(&t)));
        assert_clean_between(&Recording::real(RATE, samples).measured(), [start, end], 0.02);
    }
}

#[test]
fn a_long_tone_goes_on_through_a_harmonic_that_sets_in() {
    let samples = sampled(RATE, 120.0, HISS, |t| wave(997.0, 0.5, t) + wave(1994.0, 0.005, t) * f64::from(t > 90.0));
    let measured = Recording::real(RATE, samples).measured();
    assert_eq!(measured.tone_samples, Some(0..120 * RATE as u64));
    near(measured.figures.distortion.thd, -46.02, 0.2);
}

#[test]
fn a_long_recording_gets_the_longest_window_when_something_lies_close() {
    let samples = sampled(RATE, 100.0, HISS, |t| wave(997.0, 0.5, t) + wave(997.1, 5e-4, t));
    near(Recording::real(RATE, samples).measured().figures.distortion.sfdr, 60.0, 0.1);
}

#[test]
fn a_tone_that_drifts_keeps_its_level_and_its_figures() {
    for drift in [0.1, 1.0, 12.0] {
        let samples = sampled(RATE, 4.0, HISS, |t| distorted(997.0 * t + drift * t * t / 8.0));
        let measured = Recording::real(RATE, samples).measured();
        assert_clean_between(&measured, [0.0, 4.0], 0.0);
        assert_peak(&measured, [997.0 + drift / 2.0, 0.05 * drift], [-6.02, 0.05]);
    }
    // It occupies what it sweeps through, and the ends of 3 s spread that by 1.7 Hz on each side.
    let samples = sampled(RATE, 3.0, HISS, |t| wave(1.0, 0.5, 997.0 * t + 40.0 * t * t / 6.0));
    near(Recording::real(RATE, samples).measured().occupied.map(|band| band.width()), 43.4, 1.0);
}

#[test]
fn a_tone_under_the_noise_is_measured() {
    let measured = Recording::complex(1e6, sampled(1e6, 0.5, 0.1, |t| wave(-123_456.0, 0.01, t))).measured();
    assert_peak(&measured, [-123_456.0, 0.5], [-40.0, 0.7]);
    near(measured.figures.distortion.snr, -23.0, 0.7);
}

#[test]
fn noise_counts_wherever_it_falls() {
    for start in [0.3, 1.9, 3.5] {
        let mut random = fastrand::Rng::with_seed(3);
        let mut burst = |t: f64| if (start..start + 0.2).contains(&t) { 1e-3 * (random.f64() - 0.5) } else { 0.0 };
        let measured = Recording::real(RATE, sampled(RATE, 4.0, 0.0, |t| wave(997.0, 0.5, t) + burst(t))).measured();
        near(measured.figures.distortion.snr, decibels(0.125 / (1e-6 / 12.0 * 0.05)), 0.7);
    }
}

#[test]
fn hum_harmonics_and_spurs_count_wherever_they_fall() {
    for start in [0.0, 1.2, 2.4] {
        // It is 40 dB down for a fifth of the time.
        let with = |hertz: f64| {
            let signal = |t| wave(997.0, 0.5, t) + wave(hertz, 0.005, t) * f64::from((start..start + 0.6).contains(&t));
            Recording::real(RATE, sampled(RATE, 3.0, HISS, signal)).measured().figures.distortion
        };
        near(with(50.0).sinad, 46.99, 0.5);
        near(with(2991.0).thd, -46.99, 0.5);
        near(with(7300.0).sfdr, 46.99, 0.5);
    }
}

#[test]
fn a_tone_outside_the_band_is_not_its_tone() {
    let band = Some(Band { low: 1040.0, high: 2000.0 });
    let recording = Recording::real(RATE, sampled(RATE, 0.1, HISS, |t| wave(1000.0, 0.5, t)));
    assert_eq!(recording.measured_with(MeasureOptions { band, ..MeasureOptions::default() }).figures.fundamental, None);
}

#[test]
fn noise_data_and_a_sweep_have_no_tone() {
    let mut random = fastrand::Rng::with_seed(5);
    let symbols: Vec<_> = (0..100_000).map(|_| Complex64::i().powi(random.i32(0..4)) * 0.3).collect();
    let qpsk = |baud: f64| sampled(RATE, 2.0, 1e-4, |t| symbols[(t * baud) as usize] * wave(5000.0, 1.0, t));
    let mut cycles = 0.0;
    let fsk = sampled(RATE, 4.0, 1e-4, |t| {
        cycles += if symbols[(t * 50.0) as usize].im == 0.0 { 5000.0 } else { 9130.0 } / RATE;
        wave(1.0, 0.3, cycles)
    });
    let mut state = [Complex64::ZERO; 3];
    let mut narrow = sampled(RATE, 8.0, 3.0, |_| Complex64::ZERO);
    for sample in &mut narrow {
        *sample = state.iter_mut().fold(*sample, |input, state| {
            *state = *state * Complex64::from_polar(0.99, 0.6) + input * 0.01;
            *state
        });
    }
    for (name, recording) in [
        ("narrow-band noise", Recording::complex(RATE, narrow)),
        ("noise", Recording::real(RATE, sampled(RATE, 2.0, 0.1, |_| Complex64::ZERO))),
        ("noise on DC", Recording::complex(RATE, sampled(RATE, 2.0, 0.01, |_| 0.1.into()))),
        ("fast QPSK", Recording::complex(RATE, qpsk(12_000.0))),
        ("slow QPSK", Recording::complex(RATE, qpsk(150.0))),
        ("fifty symbols of QPSK", Recording::complex(RATE, qpsk(25.0))),
        ("FSK", Recording::complex(RATE, fsk)),
        ("a sweep", Recording::real(RATE, sampled(RATE, 4.0, HISS, |t| wave(20.0, 0.5, (1.7 * t).exp_m1() / 1.7)))),
    ] {
        let Measurement { figures, tone_samples, .. } = recording.measured();
        assert!(figures.peak.is_some() && figures.absence.is_some(), "{name}: {figures:?}");
        assert_eq!((figures.fundamental, figures.distortion, tone_samples), Default::default(), "{name}");
    }
}

#[test]
fn a_weighting_changes_a_peaks_level_and_not_its_frequency() {
    let recording = Recording::real(RATE, sampled(RATE, 1.0, 1e-6, |t| wave(31.62, 0.5, t)));
    for fft_size in [None, Some(16_384)] {
        let options = MeasureOptions { weighting: Weighting::A, fft_size, overlap: 50.0, ..MeasureOptions::default() };
        let measured = recording.measured_with(options);
        assert_peak(&measured, [31.62, 0.01], [-6.02 - 39.44, 0.05]);
        near(decibels(measured.channel_power), -6.02 - 39.44, 0.1);
    }
    // Ten cycles have a lobe across which the weighting changes by 20 dB.
    let short = Recording::real(RATE, sampled(RATE, 0.2, 1e-6, |t| wave(50.0, 0.5, t)));
    let measured = short.measured_with(MeasureOptions { weighting: Weighting::A, ..MeasureOptions::default() });
    assert_peak(&measured, [50.0, 0.05], [-6.02 - 30.27, 0.05]);
}

#[test]
fn a_pipe_gives_what_its_file_gives() {
    let desk = Desk::new();
    Recording::real(RATE, sampled(RATE, 3.0, HISS, |t| distorted(997.0 * t) * f64::from(t > 1.0))).write(&desk);
    let of_file = desk.run("measure x --json").json();
    near(of_file["tone_start_s"].as_f64(), 1.0, 0.005);
    near(of_file["tone_end_s"].as_f64(), 3.0, 0.0);
    let piped = desk
        .pipe("measure - --format rf32 --rate 48k --json", &std::fs::read(desk.path("x.sigmf-data")).unwrap())
        .json();
    for key in ["channel_power_dbfs", "peak_dbfs", "snr_db", "thd_db", "tone_start_s", "clipped_samples"] {
        near(piped[key].as_f64(), of_file[key].as_f64().unwrap(), 0.001);
    }
}
