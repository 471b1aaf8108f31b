//! ACPR, IM3, PAPR, the noise floor, phase noise and harmonics, on signals that are made to have them.

use std::f64::consts::TAU;

use num_complex::Complex64;
use wavefall::dsp::axis::Band;
use wavefall::dsp::fourier::transform;
use wavefall::dsp::level::decibels;
use wavefall::fft::Shape;
use wavefall::measure::{MeasureOptions, measure, phase_noise};

use super::inputs::{Recording, near, sampled, wave};
use crate::program::Desk;
use crate::support::compute;

const RATE: f64 = 100e3;

/// Noise with `density` per hertz at each frequency. It is half of a period, so its ends are abrupt.
fn coloured(seed: u64, count: usize, density: impl Fn(f64) -> f64) -> Vec<Complex64> {
    coloured_period(seed, (2 * count).next_power_of_two(), density)[..count].to_vec()
}

fn coloured_period(seed: u64, size: usize, density: impl Fn(f64) -> f64) -> Vec<Complex64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let bin = |bin: usize| {
        let frequency = -RATE * (bin as f64 / size as f64 - (2 * bin / size) as f64);
        let power = density(frequency) * RATE / size as f64 * -(1.0 - random.f64()).ln();
        Complex64::from_polar(power.sqrt(), TAU * random.f64())
    };
    transform((0..size).map(bin), size)
}

fn mean_power(samples: &[Complex64]) -> f64 {
    samples.iter().map(Complex64::norm_sqr).sum::<f64>() / samples.len() as f64
}

fn in_band(low: f64, high: f64) -> MeasureOptions {
    MeasureOptions { band: Some(Band { low, high }), ..MeasureOptions::default() }
}

#[test]
fn adjacent_bands_are_not_limited_by_leakage_and_are_null_outside_the_span() {
    let channel = coloured(1, 20_000, |at| if (at - 30e3).abs() < 4.7e3 { 1e-6 } else { 0.0 });
    let beside = sampled(RATE, 0.2, 0.0, |time| wave(21e3, 1e-5, time) + wave(38e3, 1e-3, time));
    let recording = Recording::complex(RATE, channel.iter().zip(beside).map(|(a, b)| a + b).collect());
    let ratios = |spacing| {
        recording.measured_with(MeasureOptions { adjacent: Some(spacing), ..in_band(25e3, 35e3) }).adjacent.unwrap()
    };
    let ([lower, upper], own) = (ratios(10e3), decibels(mean_power(&channel)));
    near(lower.ok(), -100.0 - own, 0.1);
    near(upper.ok(), -60.0 - own, 0.1);
    assert!(ratios(16e3)[1].as_ref().is_err_and(|reason| reason.contains("outside the signal")));
}

#[test]
fn a_channel_that_is_full_to_its_edges_gives_a_right_ratio_or_none() {
    for (seed, reach) in (0..8).zip([5000.0, 4990.0, 4970.0, 4900.0].into_iter().cycle()) {
        let density = |at: f64| if (at - 30e3).abs() < reach { 1e-6 } else { 1e-11 };
        // The whole period has no ends, so its bands can be cut out exactly. The recording is a part of it.
        let (size, count) = (32_768, 8192);
        let spectrum = transform(coloured_period(seed, size, density), size);
        let power = |low: f64| {
            let is_in = |bin: usize| (low..low + 10e3).contains(&(RATE * bin as f64 / size as f64));
            let band = spectrum.iter().enumerate().map(|(bin, value)| value.conj() * f64::from(is_in(bin)));
            mean_power(&transform(band, size)[..count])
        };
        let options = MeasureOptions { adjacent: Some(10e3), ..in_band(25e3, 35e3) };
        let recording = Recording::complex(RATE, coloured_period(seed, size, density)[..count].to_vec());
        for (ratio, low) in recording.measured_with(options).adjacent.unwrap().into_iter().zip([15e3, 35e3]) {
            if ratio.is_ok() || reach <= 4900.0 {
                near(ratio.ok(), decibels(power(low) / power(25e3)), 0.2);
            }
        }
    }
}

#[test]
fn a_carrier_that_drifts_in_its_channel_puts_nothing_beside_it() {
    let chirp = |time: f64| Complex64::from_polar(0.5, TAU * (26.5e3 + 3.5e3 * time) * time);
    let (samples, hiss) = (sampled(RATE, 1.0, 0.0, chirp), coloured(4, 100_000, |_| 1e-14));
    let recording = Recording::complex(RATE, samples.iter().zip(hiss).map(|(a, b)| a + b).collect());
    for ratio in
        recording.measured_with(MeasureOptions { adjacent: Some(10e3), ..in_band(25e3, 35e3) }).adjacent.unwrap()
    {
        near(ratio.ok(), decibels(1e-10 / 0.25), 0.2);
    }
}

#[test]
fn the_splatter_of_a_burst_counts_however_soon_it_starts() {
    let channel = coloured(6, 16_384, |at| if (at - 30e3).abs() < 1e3 { 1e-6 } else { 0.0 });
    let hiss = sampled(RATE, 0.16384, 1e-5, |_| Complex64::ZERO);
    for start in [300, 700, 5000] {
        let keyed = |n: usize| hiss[n] + channel[n] * f64::from((start..start + 6000).contains(&n));
        let samples: Vec<_> = (0..channel.len()).map(keyed).collect();
        // Both ends are quiet, so one transform has every band's energy.
        let spectrum = transform(samples.iter().copied(), 100_000);
        let energy = |low: usize| spectrum[low..low + 2500].iter().map(Complex64::norm_sqr).sum::<f64>();
        let options = MeasureOptions { adjacent: Some(2500.0), ..in_band(28_750.0, 31_250.0) };
        let ratios = Recording::complex(RATE, samples).measured_with(options).adjacent.unwrap();
        for (ratio, low) in ratios.into_iter().zip([26_250, 31_250]) {
            near(ratio.ok(), decibels(energy(low) / energy(28_750)), 0.1);
        }
    }
}

#[test]
fn a_band_keeps_its_power_when_a_noiseless_signal_ends_in_silence() {
    for seed in 0..4 {
        let mut samples = coloured(seed, 30_000, |at| if (at + 18e3).abs() < 1.4e3 { 1e-6 } else { 0.0 });
        samples[18_000..].fill(Complex64::ZERO);
        let measured = Recording::complex(RATE, samples.clone()).measured_with(in_band(-22e3, -14e3));
        near(decibels(measured.channel_power), decibels(mean_power(&samples)), 0.05);
    }
}

#[test]
fn one_sample_sets_the_papr_and_the_ccdf_counts_them_all() {
    let mut samples = sampled(RATE, 0.20003, 0.01, |_| Complex64::ZERO);
    *samples.last_mut().unwrap() = Complex64::new(0.0, 0.9);
    let recording =
        Recording { rate: RATE, complex: true, stretches: vec![samples[..7001].to_vec(), samples[7001..].to_vec()] };
    let crest = recording.measured_with(MeasureOptions { with_ccdf: true, ..MeasureOptions::default() }).crest.unwrap();
    let mean = mean_power(&samples);
    near(crest.ratio, decibels(0.81 / mean), 0.001);
    for [level, share] in [0, 30, 60, 200].map(|step| crest.ccdf[step]) {
        let above = samples.iter().filter(|sample| decibels(sample.norm_sqr() / mean) > level).count();
        near(share * samples.len() as f64 / above as f64, 1.0, 0.04);
    }
}

#[test]
fn a_band_has_the_papr_of_what_is_in_it() {
    // Two equal tones for half of the time, beside a far stronger one.
    let pair = |time: f64| (wave(20e3, 0.01, time) + wave(21.3e3, 0.01, time)) * (TAU * 2.5 * time).sin().powi(2);
    let samples = sampled(RATE, 0.2, 0.0, |time| pair(time) + wave(26e3, 0.9, time));
    let own = sampled(RATE, 0.2, 0.0, pair);
    let of_complex = own.iter().map(Complex64::norm_sqr).fold(0.0, f64::max) / mean_power(&own);
    let of_real = own.iter().map(|sample| 2.0 * sample.re * sample.re).fold(0.0, f64::max) / mean_power(&own);
    for (complex, ratio) in [(true, of_complex), (false, of_real)] {
        let recording = Recording { rate: RATE, complex, stretches: vec![samples.clone()] };
        near(recording.measured_with(in_band(15e3, 25e3)).crest.unwrap().ratio, decibels(ratio), 0.02);
    }
}

#[test]
fn a_band_s_peak_is_seen_at_the_very_end() {
    let pulse = |time: f64| wave(20e3, 0.1 + 0.05 * (-((time - 0.198) / 1e-3).powi(2)).exp(), time);
    let own = sampled(RATE, 0.2, 0.0, pulse);
    let recording = Recording::complex(RATE, sampled(RATE, 0.2, 0.0, |time| pulse(time) + wave(31e3, 0.5, time)));
    let crest = recording.measured_with(in_band(15e3, 25e3)).crest.unwrap();
    near(crest.ratio, decibels(0.15 * 0.15 / mean_power(&own)), 0.05);
}

#[test]
fn a_signal_that_fills_the_band_or_the_span_is_not_the_floor() {
    let channel = coloured(7, 60_000, |at| if (at - 20e3).abs() < 5e3 { 1e-8 } else { 1e-12 });
    let in_channel = Recording::complex(RATE, channel).measured_with(in_band(16e3, 24e3));
    near(decibels(in_channel.noise_density.unwrap()), -120.0, 0.2);
    let regrown =
        |at: f64| [(5e3, 1e-6), (8e3, 1e-9)].iter().find(|(reach, _)| at.abs() < *reach).map_or(1e-12, |step| step.1);
    let with_shoulders = Recording::complex(RATE, coloured(9, 60_000, regrown)).measured_with(in_band(-7.5e3, 7.5e3));
    near(decibels(with_shoulders.noise_density.unwrap()), -120.0, 0.2);
    let mut random = fastrand::Rng::with_seed(8);
    let qpsk = (0..20_000).map(|_| Complex64::from_polar(0.5, TAU * f64::from(random.u8(..4)) / 4.0)).collect();
    assert!(Recording::complex(RATE, qpsk).measured().noise_density.is_err_and(|reason| reason.contains("fills")));
}

#[test]
fn the_floor_is_between_signals_whatever_fills_the_span_or_the_time() {
    let floor = |samples| decibels(Recording::complex(RATE, samples).measured().noise_density.unwrap());
    let crowded = |at: f64| if (at / 20e3).rem_euclid(1.0) < 0.8 { 1e-9 } else { 1e-12 };
    near(floor(coloured(2, 60_000, crowded)), -120.0, 0.2);
    let rolled_off = coloured(3, 30_000, |at| 1e-12 / (1.0 + (at / 42e3).powi(40)));
    near(floor(rolled_off.clone()), -120.0, 0.2);
    // A third is digital silence, and a third a burst over the whole span.
    let gains = [0.0, 1.0, 30.0].into_iter().flat_map(|gain| std::iter::repeat_n(gain, 10_000));
    near(floor(rolled_off.iter().zip(gains).map(|(sample, gain)| sample * gain).collect()), -120.0, 0.2);
    assert!(Recording::complex(RATE, vec![Complex64::ZERO; 5000]).measured().noise_density.is_err());
}

#[test]
fn im3_follows_unequal_tones_that_start_late_and_drift() {
    let im3 = |levels: [f64; 4], hiss: f64| {
        let samples = sampled(RATE, 0.4, hiss, |time| {
            let lines = levels
                .iter()
                .zip([9e3, 11e3, 13e3, 15e3])
                .map(|(&level, hertz)| wave(hertz + 100.0 * time, level, time));
            lines.sum::<Complex64>() * f64::from(time > 0.15)
        });
        Recording::complex(RATE, samples).measured().im3
    };
    near(im3([1e-4, 0.1, 0.4, 4e-4], 1e-5).unwrap().ok(), -60.0, 0.05);
    assert!(im3([0.0, 0.4, 0.4, 1e-6], 1e-3).unwrap().is_err_and(|reason| reason.contains("noise")));
    assert_eq!(im3([0.0, 0.4, 0.0, 0.0], 1e-3), None);
}

#[test]
fn phase_noise_is_spoiled_by_no_drift_amplitude_noise_or_other_signal() {
    let level = |offset: f64| 1e-8 * (1e3 / offset.abs().max(10.0)).powi(2);
    let (phase, amplitude) = (coloured(4, 100_000, |at| 2.0 * level(at)), coloured(5, 100_000, |_| 1e-7));
    let mut modulation = phase.iter().zip(&amplitude).map(|(phase, by)| Complex64::from_polar(1.0 + by.re, phase.re));
    let samples = sampled(RATE, 1.0, 1e-6, |time| {
        let drift = Complex64::cis(TAU * 40.0 * (-3.0 * time).exp());
        wave(-12e3, 0.5, time) * drift * modulation.next().unwrap() * f64::from(time > 0.2) + wave(-2e3, 0.01, time)
    });
    let found = Recording::complex(RATE, samples).with_source(|source| {
        let (compute, progress) = (compute(Shape::Lanes), &|_| Ok(()));
        let measured = measure(&compute, source, &MeasureOptions::default(), progress).unwrap();
        phase_noise(&compute, source, &measured, &[1e3, 10e3, 10.0, 45e3], false, progress).unwrap().levels
    });
    near(found[0].clone().ok(), -80.0, 1.0);
    near(found[1].clone().ok(), -100.0, 1.0);
    assert!(found[2].as_ref().is_err_and(|reason| reason.contains("too short")), "{found:?}");
    assert!(found[3].as_ref().is_err_and(|reason| reason.contains("outside")), "{found:?}");
}

#[test]
fn the_command_lists_a_sound_s_harmonics_and_refuses_bad_options() {
    let desk = Desk::new();
    let lines = [(1e3, 0.5), (2e3, 5e-3), (3e3, 5e-4), (9e3, 5e-5)];
    Recording::real(
        48e3,
        sampled(48e3, 0.25, 1e-5, |time| lines.iter().map(|&(hertz, level)| wave(hertz, level, time)).sum()),
    )
    .write(&desk);
    let found = desk.run("measure x.sigmf-meta --json --calibration 1V").json();
    near(found["thd_n_db"].as_f64(), decibels(1e-4 + 1e-6 + 1e-8 + 8e-10), 0.01);
    near(found["noise_density"].as_f64(), decibels(1e-10 / 24e3), 0.2);
    for (number, level) in [(2, -40.0), (3, -60.0), (9, -80.0)] {
        let harmonic = &found["harmonics"][number - 2];
        near(harmonic["frequency_hz"].as_f64(), 1e3 * number as f64, 0.01);
        near(harmonic["level_dbc"].as_f64(), level, 0.1);
        near(harmonic["level_dbfs"].as_f64(), level - 6.02, 0.1);
    }
    assert!(found["harmonics"][2]["level_dbc"].is_null() && found["im3_db"].is_null(), "{found}");
    for options in ["--adjacent 1k", "--band 1k:2k --adjacent 0", "--phase-noise 1k,,2k", "--phase-noise -1k"] {
        assert_eq!(desk.run(&format!("measure x.sigmf-meta {options}")).0.status.code(), Some(2), "{options}");
    }
}

#[test]
fn a_marker_for_density_reads_the_noise_even_on_a_line() {
    let samples = super::signal(&[(100.0, -30.0)], -50.0, true, 100 * super::FFT);
    super::measured(&samples, true, wavefall::dsp::window::Window::Hann, |spectrum| {
        for frequency in [100.0, -300.0] {
            let density = spectrum.noise_at(frequency).unwrap().power / spectrum.shape.noise_bins;
            near(decibels(density), -50.0 - decibels(super::FFT as f64), 0.2);
        }
    });
}
