//! Every sample weighs the same, whatever its place and the length of its stretch.

use num_complex::Complex64;
use proptest::prelude::*;
use wavefall::dsp::audio::Octaves;
use wavefall::dsp::axis::Band;
use wavefall::dsp::level::decibels;
use wavefall::fft::Shape;
use wavefall::measure::{MeasureOptions, octave_powers};

use super::inputs::{Recording, near, sampled, wave};
use crate::program::Desk;
use crate::property::for_all;
use crate::reference;
use crate::support::compute;

/// Parseval's sum over the bins of each whole stretch that lie in `band`, as a mean power in dBFS.
fn parseval(recording: &Recording, band: Band) -> f64 {
    let energy = |stretch: &Vec<Complex64>| {
        let size = (4 * stretch.len()).next_power_of_two().max(4096);
        let mut line: Vec<_> = stretch.iter().map(|&z| if recording.complex { z } else { z.re.into() }).collect();
        line.resize(size, Complex64::ZERO);
        let is_inside = |bin: usize| {
            let frequency = (bin as f64 / size as f64 + 0.5).fract() - 0.5;
            band.contains(if recording.complex { frequency } else { frequency.abs() })
        };
        let bins = reference::fft(line, size).into_iter().enumerate().filter(|(bin, _)| is_inside(*bin));
        bins.map(|(_, value)| value.norm_sqr()).sum::<f64>() / size as f64
    };
    let samples: usize = recording.stretches.iter().map(Vec::len).sum();
    let sides = if recording.complex { 1.0 } else { 2.0 };
    decibels(sides * recording.stretches.iter().map(energy).sum::<f64>() / samples as f64)
}

#[test]
fn channel_power_is_parsevals_sum_over_any_pulses_gaps_and_lengths() {
    let length = prop_oneof![1..300_usize, 300..70_000_usize, 65_530..65_540_usize, 70_000..200_000_usize];
    let place = prop_oneof![Just(0.0), Just(1.0), 0.0..1.0];
    let pulse = (place, prop_oneof![1..4_usize, 4..3000_usize], 0.15..0.25_f64, 0.05..0.5_f64);
    let stretches = prop::collection::vec((length, prop::collection::vec(pulse, 1..4)), 1..4);
    for_all(24, (stretches, any::<bool>()), |(stretches, complex)| {
        let stretch = |(length, pulses): (usize, Vec<(f64, usize, f64, f64)>)| {
            let mut samples = sampled(1.0, length as f64, 1e-5, |_| Complex64::ZERO);
            for (place, width, frequency, amplitude) in pulses {
                let start = (place * length.saturating_sub(width) as f64) as usize;
                let pulse = samples[start..].iter_mut().take(width).enumerate();
                pulse.for_each(|(n, sample)| *sample += wave(frequency, amplitude, n as f64));
            }
            samples
        };
        let recording = Recording { rate: 1.0, complex, stretches: stretches.into_iter().map(stretch).collect() };
        near(decibels(recording.measured().channel_power), parseval(&recording, Band { low: -0.5, high: 0.5 }), 0.001);
        let band = Band { low: 0.05, high: 0.35 };
        let in_band = recording.measured_with(MeasureOptions { band: Some(band), ..MeasureOptions::default() });
        near(decibels(in_band.channel_power), parseval(&recording, band), 0.1);
    });
}

#[test]
fn the_ends_of_a_strong_neighbour_do_not_spill_into_a_weak_band() {
    for (complex, seconds) in [(true, 0.2), (false, 3.0)] {
        let samples = sampled(48e3, seconds, 1e-7, |t| wave(997.0, 0.5, t) + wave(1600.0, 1e-4, t));
        let band = Some(Band { low: 1200.0, high: 2000.0 });
        let recording = Recording { rate: 48e3, complex, stretches: vec![samples] };
        let measured = recording.measured_with(MeasureOptions { band, ..MeasureOptions::default() });
        near(decibels(measured.channel_power), -80.0, 0.1);
        assert!(measured.occupied.unwrap().width() < 200.0);
    }
}

#[test]
fn a_few_samples_after_a_gap_do_not_spill_into_a_weak_band() {
    let of = |length: f64| sampled(1e6, length / 1e6, 1e-8, |t| wave(100e3, 0.5, t) + wave(250e3, 1e-5, t));
    let band = Some(Band { low: 200e3, high: 300e3 });
    for crumb in [1.0, 3.0, 11.0, 12.0, 30.0] {
        let recording = Recording { rate: 1e6, complex: true, stretches: vec![of(200_000.0), of(crumb)] };
        let measured = recording.measured_with(MeasureOptions { band, ..MeasureOptions::default() });
        near(decibels(measured.channel_power), -100.0, 0.1);
        assert_eq!(measured.tone_samples, Some(0..200_000));
    }
}

#[test]
fn a_tone_just_inside_the_band_counts_and_one_just_outside_does_not() {
    let samples = sampled(1e6, 0.9, 1e-6, |t| wave(100_040.0, 0.1, t) + wave(99_960.0, 0.2, t));
    let band = Some(Band { low: 100e3, high: 200e3 });
    let measured = Recording::complex(1e6, samples).measured_with(MeasureOptions { band, ..MeasureOptions::default() });
    near(decibels(measured.channel_power), -20.0, 0.1);
}

#[test]
fn each_stretch_counts_in_the_spectrum_by_its_length_and_keeps_the_scale() {
    let desk = Desk::new();
    let stretch =
        |length: usize, amplitude: f64| sampled(1e6, length as f64 / 1e6, 1e-3, |t| wave(125e3, amplitude, t));
    let levels = |stretches: Vec<Vec<Complex64>>, options: &str| {
        Recording { rate: 1e6, complex: true, stretches }.write(&desk);
        let mut levels: Vec<_> =
            desk.run(&format!("spectrum x --fft 1024 {options}")).rows().iter().map(|row| row.1).collect();
        levels.sort_by(f64::total_cmp);
        (levels[1023], levels[512])
    };
    let (tone, density) = (-6.02, decibels(2e-6 / 1e6));
    for lengths in [vec![200_000, 100], vec![100, 200_000], vec![100_000, 500, 500, 1024, 1500, 90_000]] {
        let stretches = || lengths.iter().map(|&length| stretch(length, 0.5)).collect();
        near(levels(stretches(), "").0, tone, 0.01);
        near(levels(stretches(), "--unit dbfs/hz").1, density, 0.2);
    }
    // A frame's worth of tone, and then three times as long of silence, with or without a whole frame in each part.
    for (loud, quiet) in [(1024, vec![3072]), (1500, vec![900; 5]), (600, vec![1800]), (400, vec![400; 3])] {
        let stretches = [stretch(loud, 0.5)].into_iter().chain(quiet.into_iter().map(|length| stretch(length, 0.0)));
        near(levels(stretches.collect(), "").0, tone - 6.02, 0.01);
    }
    let [unbroken, with_scrap] =
        [vec![], vec![stretch(5, 0.0)]].map(|more| levels([vec![stretch(50_000, 0.5)], more].concat(), "--trace max"));
    near(with_scrap.1, unbroken.1, 0.1);
}

#[test]
fn every_third_octave_band_that_the_length_allows_reads_its_tone_at_any_rate() {
    for (rate, seconds, lowest) in
        [(8e3, 2.0, 12.59), (48e3, 7.0, 12.59), (48e3, 0.5, 50.12), (192e3, 2.0, 12.59), (2e6, 1.8, 12.59)]
    {
        // Every fourth band holds a tone, each 10 dB under the last.
        let tones =
            [0, 1, 2, 3, 4].map(|step| (lowest * 10_f64.powf(0.4 * f64::from(step)), -10.0 - 10.0 * f64::from(step)));
        let sum = |t| tones.iter().map(|&(hertz, level)| wave(hertz, 10_f64.powf(level / 20.0), t)).sum();
        let (bands, _) = Recording::real(rate, sampled(rate, seconds, 1e-5, sum)).with_source(|source| {
            octave_powers(&compute(Shape::Lanes), source, Octaves::Third, &MeasureOptions::default(), &|_| Ok(()))
                .unwrap()
        });
        near(bands[0].middle, lowest, 0.01);
        for (found, (_, level)) in bands.iter().step_by(4).zip(tones) {
            near(decibels(found.power), level, 0.2);
        }
    }
}

#[test]
fn samples_at_full_scale_are_counted() {
    let desk = Desk::new();
    let values: Vec<i16> = (0..100_003).map(|n| [0, 32767, 32766, -32768, 5, 7, -9][n % 7]).collect();
    desk.write("x.raw", bytemuck::cast_slice(&values));
    let is_clipped = |value: &i16| [32767, -32768].contains(value);
    for shape in ["groups", "lanes"] {
        let clipped = |format: &str| {
            let mut command = desk.command(&format!("measure x.raw --format {format} --trace max --fft 256 --json"));
            crate::program::Ran(command.env("WAVEFALL_KERNEL_SHAPE", shape).output().unwrap()).json()["clipped_samples"]
                .clone()
        };
        assert_eq!(clipped("ri16"), values.iter().filter(|value| is_clipped(value)).count());
        assert_eq!(clipped("ci16"), values.chunks_exact(2).filter(|pair| pair.iter().any(is_clipped)).count());
    }
    let overdriven = sampled(1e3, 2.0, 0.0, |t| wave(10.0, 1.5, t).re.clamp(-1.0, 1.0).into());
    let count = overdriven.iter().filter(|sample| sample.re.abs() == 1.0).count();
    assert_eq!(Recording::real(1e3, overdriven).measured().clipped_samples, Some(count as u64));
}

#[test]
fn plain_numbers_have_no_full_scale_to_clip_at() {
    let desk = Desk::new();
    let volts: Vec<_> = (0..2000).map(|n| 5.0 * (n as f32).sin()).collect();
    desk.write("a.csv", volts.iter().map(|value| format!("{value} V\n")).collect::<String>());
    let array = |descr, data: &[u8]| [&crate::arrays::npy_header(descr, false, "2000,"), data].concat();
    desk.write("floats.npy", array("<f4", bytemuck::cast_slice(&volts)));
    desk.write("codes.npy", array("<i2", bytemuck::cast_slice(&[[i16::MAX, 0]; 1000])));
    for (arguments, count) in [("a.csv", None), ("floats.npy --trace max", None), ("codes.npy --trace max", Some(1000))]
    {
        let ran = desk.run(&format!("measure {arguments} --rate 1k --fft 256 --json"));
        assert_eq!(ran.json()["clipped_samples"].as_u64(), count, "{arguments}");
        assert_eq!(ran.errors().contains("no full scale"), count.is_none(), "{arguments}");
    }
}
