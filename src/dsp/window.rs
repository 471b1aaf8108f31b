//! Periodic analysis windows.

use std::f64::consts::{FRAC_PI_2, TAU};
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    Rect,
    Hann,
    Hamming,
    Blackman,
    BlackmanHarris,
    FlatTop,
    Kaiser(f64),
    /// At half overlap its squares add up to 1, so every sample weighs the same. Only measurements use it.
    Complementary,
}

/// Past this the Bessel function overflows, and long before it the sidelobes are below float precision.
const LARGEST_BETA: f64 = 700.0;

impl Window {
    pub const NAMED: [Self; 6] =
        [Self::Rect, Self::Hann, Self::Hamming, Self::Blackman, Self::BlackmanHarris, Self::FlatTop];

    /// The fewest samples over which the noise bandwidth is at most `bandwidth`, in cycles a sample.
    pub fn length_for(self, bandwidth: f64) -> f64 {
        const MODEL_LENGTH: usize = 1024;
        // Rounding must not double a length that is just enough.
        (noise_bandwidth(&self.values(MODEL_LENGTH)) * MODEL_LENGTH as f64 / bandwidth * (1.0 - 1e-12)).ceil()
    }

    pub fn values(self, length: usize) -> Vec<f64> {
        // As in SciPy. A lone Hann point would be zero, and could not be normalised.
        if length == 1 {
            return vec![1.0];
        }
        let phases = (0..length).map(|n| n as f64 / length as f64);
        let terms: &[f64] = match self {
            Self::Rect => &[1.0],
            Self::Hann => &[0.5, -0.5],
            Self::Hamming => &[0.54, -0.46],
            Self::Blackman => &[0.42, -0.5, 0.08],
            Self::BlackmanHarris => &[0.35875, -0.48829, 0.14128, -0.01168],
            Self::FlatTop => &[0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368],
            Self::Kaiser(beta) => {
                let peak = bessel_i0(beta * beta / 4.0);
                return sampled(|phase| bessel_i0(beta * beta * phase * (1.0 - phase)) / peak, length);
            }
            Self::Complementary => {
                let middle = 0.5 / length as f64;
                return sampled(|phase| complementary_slope(2.0 * (phase + middle)), length);
            }
        };
        phases
            .map(|phase| terms.iter().enumerate().map(|(k, term)| term * (TAU * k as f64 * phase).cos()).sum())
            .collect()
    }
}

/// The window's noise bandwidth, in cycles a sample.
pub fn noise_bandwidth(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>() / values.iter().sum::<f64>().powi(2)
}

/// Rises from 0 at `place` 0 to 1 at 1, and falls again to 0 at 2. Its square and that of its mirror image add up to 1.
/// Each inner sine makes the ends flatter, so that its sidelobes fall by 30 dB an octave.
pub fn complementary_slope(place: f64) -> f64 {
    let sine = |x: f64| (FRAC_PI_2 * x).sin();
    sine(sine(sine(place).powi(2)).powi(2))
}

/// Evaluates a smooth `curve` at `length` phases from 0. Long windows are interpolated by cubics, to within 1e-10.
fn sampled(curve: impl Fn(f64) -> f64, length: usize) -> Vec<f64> {
    const KNOTS: usize = 16_384;
    if length <= 2 * KNOTS {
        return (0..length).map(|n| curve(n as f64 / length as f64)).collect();
    }
    let knots: Vec<_> = (0..KNOTS + 3).map(|knot| curve((knot as f64 - 1.0) / KNOTS as f64)).collect();
    let value = |n: usize| {
        let place = n as f64 * (KNOTS as f64 / length as f64);
        let (knot, t) = (place as usize, place - (place as usize) as f64);
        let [a, b, c, d] = [0, 1, 2, 3].map(|step| knots[knot + step]);
        (t + 1.0) * (t - 2.0) * (b * (t - 1.0) - c * t) / 2.0 + t * (t - 1.0) * (d * (t + 1.0) - a * (t - 2.0)) / 6.0
    };
    (0..length).map(value).collect()
}

/// The modified Bessel function I0(x), given x * x / 4.
fn bessel_i0(quarter_square: f64) -> f64 {
    let (mut sum, mut term, mut k) = (1.0_f64, 1.0_f64, 1.0);
    while term.abs() > sum.abs() * f64::EPSILON {
        term *= quarter_square / (k * k);
        sum += term;
        k += 1.0;
    }
    sum
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rect => "rect",
            Self::Hann => "hann",
            Self::Hamming => "hamming",
            Self::Blackman => "blackman",
            Self::BlackmanHarris => "blackman-harris",
            Self::FlatTop => "flat-top",
            Self::Complementary => "power-complementary",
            Self::Kaiser(beta) => return write!(f, "kaiser:{beta}"),
        })
    }
}

impl FromStr for Window {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase();
        if let Some(beta) = text.strip_prefix("kaiser:") {
            let beta = beta.parse().ok().filter(|beta| (0.0..=LARGEST_BETA).contains(beta));
            return beta
                .map(Self::Kaiser)
                .ok_or(format!("BETA must be a number from 0 to {LARGEST_BETA}, as in kaiser:9"));
        }
        let names = || Self::NAMED.map(|window| window.to_string()).join(", ");
        Self::NAMED
            .into_iter()
            .find(|window| window.to_string() == text)
            .ok_or_else(|| format!("choose from {} and kaiser:BETA", names()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_bandwidths_match_scipy() {
        // scipy.signal.get_window(name, 16)[3], and the noise bandwidth in bins at 1,024 points.
        for (name, third, bins) in [
            ("rect", 1.0, 1.0),
            ("hann", 0.30865828381746, 1.5),
            ("hamming", 0.36396562111206, 1.36282578875),
            ("blackman", 0.17208974132253, 1.72675736961),
            ("blackman-harris", 0.08278037370415, 2.00435293822),
            ("flat-top", -0.06269683377894, 3.77024644744),
            ("kaiser:8.6", 0.17238843402053, 1.72137435493),
        ] {
            let window: Window = name.parse().unwrap();
            assert!((window.values(16)[3] - third).abs() < 1e-12, "{name}");
            assert!((noise_bandwidth(&window.values(1024)) * 1024.0 - bins).abs() < 1e-9, "{name}");
            assert_eq!(window.to_string(), name);
        }
    }

    #[test]
    fn a_long_window_is_as_exact_as_a_short_one() {
        for window in [Window::Kaiser(0.5), Window::Kaiser(20.0), Window::Kaiser(LARGEST_BETA)] {
            let (short, long) = (window.values(10_000), window.values(70_000));
            assert!(short.iter().zip(long.iter().step_by(7)).all(|(a, b)| (a - b).abs() < 1e-10), "{window}");
        }
        let values = Window::Complementary.values(65_536);
        assert!(values.iter().zip(&values[32_768..]).all(|(a, b)| (a * a + b * b - 1.0).abs() < 1e-10));
    }

    #[test]
    fn bad_names_are_refused() {
        for name in ["", "han", "kaiser", "kaiser:", "kaiser:-1", "kaiser:nan", "kaiser:1e9"] {
            assert!(name.parse::<Window>().is_err(), "{name}");
        }
    }
}
