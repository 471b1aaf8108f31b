//! Acoustic measures: frequency weightings, octave bands and notes.

use super::axis::{Band, Bins};

/// The frequency weightings of IEC 61672.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Weighting {
    #[default]
    #[value(alias = "z")]
    None,
    A,
    C,
}

impl Weighting {
    /// The power gain at `frequency`, which is 1 at 1 kHz. It never reaches 0, so that it can be divided out again.
    pub fn gain(self, frequency: f64) -> f64 {
        if self == Self::None {
            return 1.0;
        }
        let response = |frequency: f64| {
            let square = frequency * frequency;
            let high_pass = |pole: f64| square / (square + pole * pole);
            let c = (high_pass(20.598_997) * (1.0 - high_pass(12_194.217))).powi(2);
            if self == Self::A { c * high_pass(107.652_65) * high_pass(737.862_23) } else { c }
        };
        (response(frequency) / response(1000.0)).max(1e-100)
    }

    /// Multiplies the power of each bin by its gain.
    pub fn apply(self, bins: &Bins, powers: &mut [f64]) {
        if self != Self::None {
            powers.iter_mut().enumerate().for_each(|(bin, power)| *power *= self.gain(bins.frequency(bin)));
        }
    }

    /// The text that follows a unit, as in `dBFS(A)`.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::A => "(A)",
            Self::C => "(C)",
        }
    }
}

/// IEC 61260's base-ten bands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Octaves {
    Octave,
    Third,
}

impl Octaves {
    /// The exact centre and the edges of each band, from 12.5 Hz up to the last that ends by `highest`.
    pub fn bands(self, highest: f64) -> impl Iterator<Item = (f64, Band)> {
        let thirds = if self == Self::Octave { 3 } else { 1 };
        let at = |third: f64| 1000.0 * 10_f64.powf(third / 10.0);
        let half = f64::from(thirds) / 2.0;
        let numbers = (-19..).filter(move |third| third % thirds == 0).map(f64::from);
        numbers
            .map(move |third| (at(third), Band { low: at(third - half), high: at(third + half) }))
            .take_while(move |(_, band)| band.high <= highest)
    }
}

/// The nearest note of the equal scale with A4 at 440 Hz, and how far off it is: `A4 +12 cents`.
pub fn note_name(frequency: f64) -> Option<String> {
    const NAMES: [&str; 12] = ["C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"];
    let pitch = Some(57.0 + 12.0 * (frequency / 440.0).log2()).filter(|pitch| (-0.5..131.5).contains(pitch))?;
    let note = pitch.round().max(0.0) as usize;
    Some(format!("{}{} {:+} cents", NAMES[note % 12], note / 12, ((pitch - note as f64) * 100.0).round() as i32))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::level::decibels;

    #[test]
    fn weightings_match_the_standards_table() {
        // By the number of the third-octave band, counted from 1 kHz.
        for (band, a, c) in [
            (-20, -70.4, -14.3),
            (-15, -39.4, -3.0),
            (-10, -19.1, -0.3),
            (0, 0.0, 0.0),
            (4, 1.3, -0.3),
            (13, -9.3, -11.2),
        ] {
            let frequency = 1000.0 * 10_f64.powf(f64::from(band) / 10.0);
            assert!((decibels(Weighting::A.gain(frequency)) - a).abs() <= 0.05, "A at {frequency}");
            assert!((decibels(Weighting::C.gain(frequency)) - c).abs() <= 0.05, "C at {frequency}");
        }
    }

    #[test]
    fn bands_tile_the_audio_range() {
        let middles = |octaves: Octaves| octaves.bands(24e3).map(|(middle, _)| middle.round()).collect::<Vec<_>>();
        assert_eq!(
            middles(Octaves::Octave),
            [16.0, 32.0, 63.0, 126.0, 251.0, 501.0, 1000.0, 1995.0, 3981.0, 7943.0, 15849.0]
        );
        let thirds: Vec<_> = Octaves::Third.bands(24e3).collect();
        assert_eq!((thirds.len(), thirds[32].0.round()), (33, 19953.0));
        assert!(thirds.windows(2).all(|pair| pair[0].1.high == pair[1].1.low));
    }

    #[test]
    fn notes_are_named() {
        let names = [440.0, 261.63, 1000.0, 0.0, 1e6].map(|frequency| note_name(frequency).unwrap_or_default());
        assert_eq!(names, ["A4 +0 cents", "C4 +0 cents", "B5 +21 cents", "", ""]);
    }
}
