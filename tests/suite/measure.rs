//! Each measurement, on signals whose answers are known.

mod calibration;
mod inputs;
mod power;
mod tones;
mod transmitter;

use std::f64::consts::TAU;

use num_complex::Complex64;
use serde_json::Value;
use wavefall::dsp::audio::Weighting;
use wavefall::dsp::axis::{Band, Bins};
use wavefall::dsp::level::decibels;
use wavefall::dsp::measure::{CLEAN_WINDOW, Distortion, Spectrum, ToneShape};
use wavefall::dsp::window::Window;
use wavefall::spectrum::Framing;

use self::inputs::near;
use crate::files::wav;
use crate::program::Desk;
use crate::reference;

const FFT: usize = 1024;

/// Tones as frequency in bins and level in dB, over Gaussian noise of the given power.
fn signal(tones: &[(f64, f64)], noise_db: f64, complex: bool, length: usize) -> Vec<Complex64> {
    let mut random = fastrand::Rng::with_seed(9);
    let sample = |n: usize| {
        let noise = Complex64::from_polar(
            (-(1.0 - random.f64()).ln()).sqrt() * 10_f64.powf(noise_db / 20.0),
            TAU * random.f64(),
        );
        let tone = |&(bin, level): &(f64, f64)| {
            Complex64::from_polar(10_f64.powf(level / 20.0), TAU * bin * n as f64 / FFT as f64 + bin)
        };
        let sum = noise + tones.iter().map(tone).sum::<Complex64>();
        if complex { sum } else { sum.re.into() }
    };
    (0..length).map(sample).collect()
}

/// On the host, in double precision, with a bin one hertz wide.
fn measured<T>(samples: &[Complex64], complex: bool, window: Window, read: impl FnOnce(Spectrum<'_>) -> T) -> T {
    let powers = reference::average(&reference::spectra(
        samples,
        complex,
        &Framing { fft_size: FFT, window, ..Framing::default() },
    ));
    read(Spectrum {
        bins: Bins { fft_size: FFT, complex, rate: FFT as f64, center: 0.0 },
        whole: None,
        shape: &ToneShape::new(window, FFT, FFT),
        powers: &powers,
        weighting: Weighting::None,
    })
}

fn distortion(spectrum: &Spectrum<'_>, band: Option<Band>) -> Distortion {
    let band = band.unwrap_or(spectrum.bins.span());
    spectrum.distortion(band, &spectrum.highest_line(band).unwrap(), None)
}

#[test]
fn a_peak_is_placed_wherever_it_falls_between_bins_with_any_window() {
    for window in Window::NAMED.into_iter().chain([Window::Kaiser(6.0), CLEAN_WINDOW]) {
        for (complex, base) in [(true, -300.0), (true, 510.9), (false, 255.0)] {
            for bin in (0..=10).map(|tenth| base + f64::from(tenth) / 10.0) {
                let samples = signal(&[(bin, -7.0)], -90.0, complex, 4 * FFT);
                let peak =
                    measured(&samples, complex, window, |spectrum| spectrum.strongest(spectrum.bins.span()).unwrap());
                let is_right = (peak.frequency - bin).abs() < 0.01 && (decibels(peak.power) + 7.0).abs() < 0.05;
                assert!(is_right, "{window} at {bin}: {peak:?}");
            }
        }
    }
}

#[test]
fn the_top_of_something_wide_is_read_as_it_stands() {
    let sweep = |n: usize| Complex64::cis(TAU * (0.1 + 0.05 * n as f64 / (200 * FFT) as f64) * n as f64);
    measured(&(0..200 * FFT).map(sweep).collect::<Vec<_>>(), true, Window::Hann, |spectrum| {
        let (peak, highest) =
            (spectrum.strongest(spectrum.bins.span()), spectrum.powers.iter().copied().reduce(f64::max));
        assert_eq!(peak.map(|peak| peak.power), highest);
    });
}

#[test]
fn peaks_come_in_order_and_a_tone_between_bins_is_not_passed_over() {
    // On the bins, Hann makes the first look 0.9 dB lower than the second.
    let samples = signal(&[(100.5, -10.0), (-200.0, -10.5), (300.25, -40.0)], -80.0, true, 40 * FFT);
    measured(&samples, true, Window::Hann, |spectrum| {
        near(spectrum.strongest(spectrum.bins.span()).map(|peak| peak.frequency), 100.5, 0.01);
        let peaks: Vec<_> = spectrum
            .peaks(spectrum.bins.span(), 8)
            .iter()
            .map(|peak| (peak.frequency * 100.0).round() / 100.0)
            .collect();
        assert_eq!(peaks, [100.5, -200.0, 300.25]);
        near(spectrum.reading_at(300.0).map(|peak| decibels(peak.power)), -40.0, 0.05);
    });
}

#[test]
fn power_and_bandwidth_cover_the_band() {
    for complex in [true, false] {
        // A comb of 100 equal tones, from 200 to 299, and one more far off.
        let tones: Vec<_> = (200..300).map(|bin| (f64::from(bin), -40.0)).chain([(30.0, -20.0)]).collect();
        measured(&signal(&tones, -200.0, complex, FFT), complex, Window::Rect, |spectrum| {
            let (powers, comb) = (spectrum.distribution(), Band { low: 100.0, high: 400.0 });
            near(decibels(powers.sum_in(comb)), -20.0, 0.001);
            near(powers.occupied(comb).map(Band::width), 99.0, 0.001);
            near(decibels(powers.sum_in(spectrum.bins.span())), -16.99, 0.001);
        });
        measured(&signal(&[], -30.0, complex, 400 * FFT), complex, CLEAN_WINDOW, |spectrum| {
            let quarter = spectrum.bins.span().width() / 4.0;
            near(
                Some(decibels(spectrum.distribution().sum_in(Band { low: 10.3, high: 10.3 + quarter }))),
                -36.02,
                0.06,
            );
        });
    }
}

#[test]
fn distortion_counts_aliased_harmonics_and_leaves_dc_out() {
    for complex in [true, false] {
        // The second to sixth harmonics alias. The seventh is noise, and DC is louder than the tone.
        let tones = [(301.3, -10.0), (602.6, -70.0), (903.9, -76.0), (1807.8, -80.0), (2109.1, -66.0), (0.0, -6.0)];
        let samples = signal(&tones, -75.0, complex, 200 * FFT);
        let (distortion, narrow, peak) = measured(&samples, complex, CLEAN_WINDOW, |spectrum| {
            let span = spectrum.bins.span();
            near(spectrum.highest_line(span).map(|line| line.peak.frequency), 301.3, 0.01);
            let narrow = distortion(&spectrum, Some(Band { low: 250.0, high: 350.0 }));
            (distortion(&spectrum, None), narrow, spectrum.strongest(span))
        });
        let sum = |levels: &[f64]| decibels(levels.iter().map(|level| 10_f64.powf(level / 10.0)).sum());
        near(distortion.thd, sum(&[-60.0, -66.0, -70.0]), 0.05);
        near(distortion.snr, -sum(&[-65.0, -56.0]), 0.05);
        near(distortion.sinad, -sum(&[-60.0, -66.0, -70.0, -65.0, -56.0]), 0.05);
        near(distortion.sfdr, 56.0, 0.05);
        near(peak.map(|peak| peak.frequency), if complex { 0.0 } else { 301.3 }, 0.01);
        near(narrow.snr, 65.0 + decibels(if complex { 10.24 } else { 5.12 }), 0.15);
        assert_eq!(narrow.thd, None);
    }
}

fn write_real(desk: &Desk, samples: &[Complex64]) {
    desk.write(
        "x.wav",
        wav(3, 1, 32, 51_200, &samples.iter().flat_map(|z| (z.re as f32).to_le_bytes()).collect::<Vec<_>>()),
    );
}

#[test]
fn the_command_reads_an_snr_of_120_db() {
    let desk = Desk::new();
    let number = |figures: &Value, key: &str| figures[key].as_f64();
    write_real(&desk, &signal(&[(57.37, -1.0), (114.74, -111.0)], -121.0, false, 300 * FFT));
    let figures = desk.run("measure x.wav --fft 1024 --json --calibration 100dBSPL").json();
    for (key, expected, within) in [
        ("peak_frequency_hz", 2868.5, 0.5),
        ("peak_dbfs", -1.0, 0.001),
        ("peak_level", 99.0, 0.001),
        ("channel_power_dbfs", -1.0, 0.001),
        ("snr_db", 120.0, 0.25),
        ("thd_db", -110.0, 0.1),
        ("sinad_db", 109.59, 0.1),
        ("sfdr_db", 110.0, 0.1),
    ] {
        near(number(&figures, key), expected, within);
    }
    assert!(number(&figures, "occupied_bandwidth_hz").unwrap() < 300.0);
    assert!(number(&desk.run("measure x.wav --fft 1024 --json --window hann").json(), "snr_db").unwrap() < 80.0);
    near(number(&desk.run("measure x.wav --fft 1024 --json --band=5k:6k").json(), "peak_dbfs"), -111.0, 0.1);
    let filled = desk.run("measure x.wav --fft 1024 --json --band=2800:2950");
    assert!(filled.json()["snr_db"].is_null() && filled.errors().contains("the tone fills the band"));
    desk.run("measure x.wav --band=30k:40k").fails(2, &["--band"]);

    // Shorter than a frame, and silent.
    write_real(&desk, &signal(&[(200.3, -3.0)], -200.0, false, 600));
    let short = desk.run("measure x.wav --fft 1024 --json").json();
    near(number(&short, "peak_frequency_hz"), 10_015.0, 0.5);
    near(number(&short, "channel_power_dbfs"), -3.0, 0.01);
    write_real(&desk, &[Complex64::ZERO; 2000]);
    let silent = desk.run("measure x.wav --fft 1024 --json").json();
    assert!(silent["snr_db"].is_null() && silent["channel_power_dbfs"] == -300.0);
}

#[test]
fn bands_and_weightings_read_a_tone_as_the_standards_say() {
    let desk = Desk::new();
    // 500 Hz and 8 kHz, where A takes 3.25 and 1.15 dB.
    write_real(&desk, &signal(&[(10.0, -10.0), (160.0, -20.0)], -200.0, false, 8 * FFT));
    let ran = desk.run("spectrum x.wav --fft 1024 --bands octave --weighting A");
    assert!(ran.text().starts_with("frequency_hz,level_dbfs_a,low_hz,high_hz\n"));
    let level = |middle: f64| ran.table::<4>().iter().find(|row| row[0].round() == middle).map(|row| row[1]);
    near(level(501.0), -13.25, 0.05);
    near(level(7943.0), -21.15, 0.02);
    assert!(level(1995.0).unwrap() < -120.0);
    near(Some(desk.run("spectrum x.wav --fft 1024 --weighting c --calibration=-30dBm").peak().1), -39.97, 0.01);
    desk.run("spectrum demo --weighting a").fails(2, &["--weighting"]);
}

#[test]
fn what_lies_near_dc_is_not_taken_for_it() {
    let real = |tones: &[(f64, f64)]| signal(tones, -120.0, false, 20 * FFT);
    let hum =
        measured(&real(&[(85.3, -6.0), (4.3, -66.0)]), false, CLEAN_WINDOW, |spectrum| distortion(&spectrum, None));
    near(hum.sfdr, 60.0, 0.1);
    near(hum.snr, 60.0, 0.1);

    // Nor is the slope of a tone outside the band a peak in it.
    let beside = measured(&real(&[(85.3, -6.0), (213.6, -46.0)]), false, CLEAN_WINDOW, |spectrum| {
        spectrum.strongest(Band { low: 87.0, high: 300.0 })
    });
    near(beside.map(|peak| peak.frequency), 213.6, 0.01);

    let desk = Desk::new();
    write_real(&desk, &real(&[(0.0, 0.0)]));
    let constant = desk.run("measure x.wav --json").json();
    assert!(constant["peak_frequency_hz"] == 0.0 && constant["peak_dbfs"] == 3.0103 && constant["snr_db"].is_null());
}

#[test]
fn a_tone_too_low_for_the_fft_that_was_asked_for_has_no_figures() {
    let desk = Desk::new();
    write_real(&desk, &signal(&[(1.0, -6.0), (2.0, -66.0)], -120.0, false, 40 * FFT));
    for options in ["", "--trace max"] {
        let ran = desk.run(&format!("measure x.wav --json {options}"));
        assert_eq!(ran.errors(), "");
        near(ran.json()["thd_db"].as_f64(), -60.0, 0.02);
    }
    let ran = desk.run("measure x.wav --fft 1024 --json");
    assert!(
        ran.errors().contains("larger --fft") && ran.json()["thd_db"].is_null() && ran.json()["peak_dbfs"].is_null()
    );
}

#[test]
fn a_marker_on_noise_reads_its_mean_and_one_on_a_tone_its_level() {
    for frames in [1, 8, 100] {
        let samples = signal(&[(100.4, -30.0)], -30.0, true, (frames + 1) * FFT / 2);
        measured(&samples, true, Window::Hann, |spectrum| {
            // A click goes to the highest of the bins near it.
            let clicked = |at: f64| {
                let found = spectrum.strongest(Band { low: at - 15.0, high: at + 15.0 }).unwrap();
                spectrum.reading_at(found.frequency).unwrap().power
            };
            let mean = (0..12).map(|step| decibels(clicked(-450.0 + 40.0 * f64::from(step)))).sum::<f64>() / 12.0;
            near(mean, -30.0 + decibels(1.5 / FFT as f64), 0.5);
            near(decibels(clicked(100.0)), -30.0, 0.5);
        });
    }
}
