//! Recordings to measure, and measuring them in this process.

use std::f64::consts::TAU;

use num_complex::Complex64;
use serde_json::json;
use wavefall::fft::Shape;
use wavefall::measure::{MeasureOptions, Measurement, measure};
use wavefall::source::{InputOptions, Source};

use crate::program::Desk;
use crate::sigmf::meta;
use crate::sources::open;
use crate::support::{compute, narrow};

/// Unbroken stretches with gaps between them. Real ones keep only their real parts.
pub struct Recording {
    pub rate: f64,
    pub complex: bool,
    pub stretches: Vec<Vec<Complex64>>,
}

impl Recording {
    pub fn real(rate: f64, samples: Vec<Complex64>) -> Self {
        Self { rate, complex: false, stretches: vec![samples] }
    }

    pub fn complex(rate: f64, samples: Vec<Complex64>) -> Self {
        Self { rate, complex: true, stretches: vec![samples] }
    }

    /// As `x.sigmf-meta`.
    pub fn write(&self, desk: &Desk) {
        let (mut start, parts) = (0, 1 + usize::from(self.complex));
        let capture = |(index, stretch): (usize, &Vec<Complex64>)| {
            start += stretch.len();
            let start = start - stretch.len();
            json!({"core:sample_start": start, "core:global_index": start + 5000 * index})
        };
        let captures: Vec<_> = self.stretches.iter().enumerate().map(capture).collect();
        let global =
            json!({"core:datatype": if self.complex { "cf32_le" } else { "rf32_le" }, "core:sample_rate": self.rate});
        desk.write("x.sigmf-meta", meta(global, captures.into(), json!([])));
        let values =
            self.stretches.iter().flatten().flat_map(|&z| [narrow(z).re, narrow(z).im].into_iter().take(parts));
        desk.write("x.sigmf-data", bytemuck::cast_slice(&values.collect::<Vec<_>>()));
    }

    pub fn with_source<T>(&self, work: impl FnOnce(&mut Source) -> T) -> T {
        let desk = Desk::new();
        self.write(&desk);
        work(&mut open(desk.path("x.sigmf-meta"), InputOptions::default()))
    }

    pub fn measured_with(&self, options: MeasureOptions) -> Measurement {
        self.with_source(|source| measure(&compute(Shape::Lanes), source, &options, &|_| Ok(())).unwrap())
    }

    pub fn measured(&self) -> Measurement {
        self.measured_with(MeasureOptions::default())
    }
}

/// `signal` of each time in seconds, over Gaussian noise. Both parts of the noise have an RMS of `hiss`.
pub fn sampled(rate: f64, seconds: f64, hiss: f64, mut signal: impl FnMut(f64) -> Complex64) -> Vec<Complex64> {
    let mut random = fastrand::Rng::with_seed(14);
    let mut noise = || Complex64::from_polar(hiss * (-2.0 * (1.0 - random.f64()).ln()).sqrt(), TAU * random.f64());
    (0..(rate * seconds).round() as usize).map(|n| signal(n as f64 / rate) + noise()).collect()
}

pub fn wave(hertz: f64, amplitude: f64, time: f64) -> Complex64 {
    Complex64::from_polar(amplitude, TAU * hertz * time + 0.3)
}

#[track_caller]
pub fn near(actual: impl Into<Option<f64>>, expected: f64, within: f64) {
    let actual = actual.into();
    assert!(
        actual.is_some_and(|actual| (actual - expected).abs() <= within),
        "{actual:?} is not {expected} ± {within}"
    );
}
