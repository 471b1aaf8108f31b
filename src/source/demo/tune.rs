//! Music, as a function of time.

use std::f64::consts::TAU;

use num_complex::Complex64;

/// The seconds in which a note rises, and in which it dies at its end.
const ATTACK: f64 = 0.012;
const RELEASE: f64 = 0.05;

/// The amplitudes of a note's harmonics, and how fast it fades, in nepers a second.
#[derive(Clone, Copy)]
pub struct Timbre(&'static [f64], f64);

pub const PLUCKED: Timbre = Timbre(&[0.55, 0.25, 0.12, 0.08], 1.6);
pub const REED: Timbre = Timbre(&[0.6, 0.15, 0.25], 0.4);
pub const WHISTLE: Timbre = Timbre(&[0.9, 0.1], 0.0);

/// One voice, which repeats for ever.
pub struct Tune {
    /// For each beat, its note's frequency, first beat and length in beats. A rest has no frequency.
    beats: Vec<(Option<f64>, f64, f64)>,
    beat_seconds: f64,
    timbre: Timbre,
}

impl Tune {
    /// `score` is of notes such as `F#5`, and `-` for a rest. `:4` after one makes it four beats long.
    pub fn new(score: &str, beat_seconds: f64, timbre: Timbre) -> Self {
        let mut beats = Vec::new();
        for note in score.split_whitespace() {
            let (name, length) = note.split_once(':').unwrap_or((note, "1"));
            let length = length.parse().expect("a note's length is a number");
            beats.extend(std::iter::repeat_n((pitch(name), beats.len() as f64, length as f64), length));
        }
        Self { beats, beat_seconds, timbre }
    }

    pub fn seconds(&self) -> f64 {
        self.beats.len() as f64 * self.beat_seconds
    }

    /// The harmonics that sound at `seconds`: each one's frequency, and its analytic signal.
    pub fn harmonics(&self, seconds: f64) -> impl Iterator<Item = (f64, Complex64)> {
        let beat = (seconds / self.beat_seconds).rem_euclid(self.beats.len() as f64);
        let (pitch, first, length) = self.beats[beat as usize % self.beats.len()];
        let (age, Timbre(amplitudes, fading)) = ((beat - first) * self.beat_seconds, self.timbre);
        pitch.into_iter().flat_map(move |pitch| {
            let envelope = ramp(age / ATTACK) * ramp((length * self.beat_seconds - age) / RELEASE);
            let turn = Complex64::cis(TAU * (pitch * age).fract());
            let mut wave = Complex64::from(envelope * (-fading * age).exp());
            amplitudes.iter().zip(1..).map(move |(amplitude, number)| {
                wave *= turn;
                (pitch * f64::from(number), amplitude * wave)
            })
        })
    }

    /// The sound is the real part, and peaks at no more than 1.
    pub fn analytic(&self, seconds: f64) -> Complex64 {
        self.harmonics(seconds).map(|(_, wave)| wave).sum()
    }
}

/// Rises smoothly from 0 to 1 as `share` does.
pub fn ramp(share: f64) -> f64 {
    let share = share.clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

fn pitch(name: &str) -> Option<f64> {
    let semitone = "C D EF G A B".find(name.get(..1)?)? + usize::from(name.contains('#'));
    let octave = name.chars().last()?.to_digit(10)?;
    Some(440.0 * (f64::from(octave) - 4.0 + (semitone as f64 - 9.0) / 12.0).exp2())
}
