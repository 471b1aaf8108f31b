//! Samples in volts, pascals and the like. The expected values are NumPy's and SciPy's, for the same signals.

use std::f64::consts::TAU;

use num_complex::Complex32;

use super::inputs::near;
use crate::program::Desk;

/// A tone of amplitude 1 on bin 128 of 1,024, as `x.cf32`. `x.rf32` is its real part, over a constant of 0.25.
fn desk_with_tones() -> Desk {
    let tone: Vec<_> = (0..8192).map(|n| Complex32::cis((TAU * f64::from(n % 8) / 8.0) as f32)).collect();
    let desk = Desk::new();
    desk.write("x.cf32", bytemuck::cast_slice(&tone));
    desk.write("x.rf32", bytemuck::cast_slice(&tone.iter().map(|z| z.re + 0.25).collect::<Vec<_>>()));
    desk
}

#[test]
fn a_spectrum_is_in_rms_as_welchs_is() {
    let desk = desk_with_tones();
    // 10 log10 of scipy.signal.welch(scale * x, 51200, nperseg=1024, detrend=False), at 6.4 kHz.
    for (options, heading, expected) in [
        ("x.rf32 --calibration 1V", "level_dbv", -3.010),
        ("x.cf32 --calibration 500mV", "level_dbv", -6.021),
        ("x.rf32 --calibration 9.81m/s2 --unit dbfs/hz", "level_db_re_1_m_per_s2_rms_per_rthz", -1.928),
        ("x.rf32 --calibration 20Pa", "level_db_spl", 116.990),
    ] {
        let ran = desk.run(&format!("spectrum --rate 51.2k --fft 1024 {options}"));
        assert!(ran.text().starts_with(&format!("frequency_hz,{heading}\n")), "{options}");
        assert_eq!(ran.peak(), (6400.0, expected), "{options}");
    }
    // A constant's RMS is the constant.
    assert_eq!(desk.run("spectrum x.rf32 --rate 51.2k --fft 1024 --calibration 4V").rows()[0], (0.0, 0.0));
    desk.run("spectrum x.rf32 --calibration 2kg").fails(2, &["500mV", "Pa, g, m/s2"]);
    desk.run("spectrum x.rf32 --calibration=-1V").fails(2, &["1e-9 to 1e9 V"]);
}

#[test]
fn measure_gives_rms_values_in_the_unit() {
    let desk = desk_with_tones();
    // The last of each is numpy.sqrt(numpy.mean(abs(scale * x) ** 2)).
    for (options, units, [level, tone, whole]) in [
        ("x.rf32 --calibration 2g", ["dB re 1 g rms", "g"], [3.0103, std::f64::consts::SQRT_2, 1.5]),
        ("x.cf32 --calibration 25mm/s", ["dB re 1 m/s rms", "m/s"], [-32.0412, 0.025, 0.025]),
        ("x.rf32 --calibration 20Pa", ["dB SPL", "Pa"], [116.9897, 14.142_14, 15.0]),
    ] {
        let figures = desk.run(&format!("measure --json --rate 51.2k --fft 1024 {options}")).json();
        assert_eq!([&figures["unit"], &figures["rms_unit"]], units);
        near(figures["peak_level"].as_f64(), level, 0.001);
        near(figures["peak_rms"].as_f64(), tone, tone * 1e-4);
        near(figures["channel_rms"].as_f64(), whole, whole * 1e-3);
    }
}
