//! The demo's narrow stations, each at baseband.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::tune::{PLUCKED, REED, Tune, WHISTLE, ramp};

const ODE_TO_JOY: &str = "E5:2 E5:2 F5:2 G5:2 G5:2 F5:2 E5:2 D5:2 C5:2 C5:2 D5:2 E5:2 E5:3 D5 D5:4 \
                          E5:2 E5:2 F5:2 G5:2 G5:2 F5:2 E5:2 D5:2 C5:2 C5:2 D5:2 E5:2 D5:3 C5 C5:4";
const GREENSLEEVES: &str = "A4:2 C5:4 D5:2 E5:3 F5 E5:2 D5:4 B4:2 G4:3 A4 B4:2 C5:4 A4:2 A4:3 G#4 A4:2 B4:4 G#4:2 E4:4 \
                            A4:2 C5:4 D5:2 E5:3 F5 E5:2 D5:4 B4:2 G4:3 A4 B4:2 C5:3 B4 A4:2 G#4:3 F#4 G#4:2 A4:6 -:10";
const FRERE_JACQUES: &str = "F4:2 G4:2 A4:2 F4:2 F4:2 G4:2 A4:2 F4:2 A4:2 A#4:2 C5:4 A4:2 A#4:2 C5:4 \
                             C5 D5 C5 A#4 A4:2 F4:2 C5 D5 C5 A#4 A4:2 F4:2 F4:2 C4:2 F4:4 F4:2 C4:2 F4:4 -:12";
/// Bugle calls and chimes, each ending with a beep.
const CALLS: [&str; 4] = [
    "-:2 G4 C5 E5 G5:2 E5 G5:4 - B5",
    "-:2 E5:2 G#5:2 F#5:2 B4:4 E5:2 F#5:2 G#5:2 E5:4 - B5",
    "-:2 G5 E5 C5 G4:2 - B5",
    "-:2 C5 E5 C5 G4 C5 E5 C5 G4 C5 E5 C5 G4 E5:3 - B5",
];
/// "CQ CQ DE WAVEFALL K".
const MORSE: &str = "-.-. --.-  -.-. --.-  -.. .  .-- .- ...- . ..-. .- .-.. .-..  -.-    ";
/// The length of a dot, at 18 words a minute.
const DOT_SECONDS: f64 = 1.2 / 18.0;
/// How long a key takes to rise and fall, which keeps its clicks narrow.
const KEY_SECONDS: f64 = 0.005;

pub struct DemoStation {
    /// From the demo's centre, in hertz.
    pub offset: f64,
    amplitude: f64,
    modulation: Modulation,
}

enum Modulation {
    /// A call that starts at `first` seconds, and again every `period`.
    Nfm {
        tune: Tune,
        ctcss: f64,
        first: f64,
        period: f64,
    },
    Am(Tune),
    Usb(Tune),
    Lsb(Tune),
    /// Whether the key is down, for each length of a dot.
    Morse(Vec<bool>),
    Fading,
}

pub fn stations() -> Vec<DemoStation> {
    let call = |index: usize, ctcss, first, period| Modulation::Nfm {
        tune: Tune::new(CALLS[index], 0.14, WHISTLE),
        ctcss,
        first,
        period,
    };
    let keying = |sign| match sign {
        '.' => &[true, false][..],
        '-' => &[true, true, true, false],
        _ => &[false; 2],
    };
    // A gap between words is seven dots, of which the sign before it has given one.
    let morse = MORSE.replace("  ", "   ").chars().flat_map(keying).copied().collect();
    [
        (-1000e3, 0.03, call(0, 88.5, 0.3, 5.3)),
        (-975e3, 0.008, call(1, 123.0, 1.6, 8.9)),
        (-950e3, 0.05, call(2, 151.4, 2.9, 4.3)),
        (-925e3, 0.003, call(3, 203.5, 4.4, 7.1)),
        (-525e3, 0.012, Modulation::Lsb(Tune::new(FRERE_JACQUES, 0.22, PLUCKED))),
        (-475e3, 0.03, Modulation::Am(Tune::new(ODE_TO_JOY, 0.22, REED))),
        (-425e3, 0.015, Modulation::Usb(Tune::new(GREENSLEEVES, 0.19, REED))),
        (-375e3, 0.008, Modulation::Morse(morse)),
        (125e3, 0.004, Modulation::Fading),
    ]
    .map(|(offset, amplitude, modulation)| DemoStation { offset, amplitude, modulation })
    .into()
}

impl DemoStation {
    pub fn baseband(&self, seconds: f64) -> Complex64 {
        let unit = match &self.modulation {
            Modulation::Nfm { tune, ctcss, first, period } => call(tune, *ctcss, (seconds - first).rem_euclid(*period)),
            Modulation::Am(tune) => (1.0 + 0.8 * tune.analytic(seconds).re).into(),
            Modulation::Usb(tune) => tune.analytic(seconds),
            Modulation::Lsb(tune) => tune.analytic(seconds).conj(),
            Modulation::Morse(keying) => {
                let is_down = |dots: usize| f64::from(u8::from(keying[dots % keying.len()]));
                let dots = seconds / DOT_SECONDS + keying.len() as f64;
                let (before, now) = (is_down(dots as usize - 1), is_down(dots as usize));
                (before + (now - before) * ramp(dots.fract() * DOT_SECONDS / KEY_SECONDS)).into()
            }
            Modulation::Fading => (1.6 * (TAU * 0.21 * seconds).sin()).exp().into(),
        };
        self.amplitude * unit
    }
}

/// The tune has 2 kHz of deviation, and the CTCSS tone 400 Hz.
fn call(tune: &Tune, ctcss: f64, age: f64) -> Complex64 {
    if age >= tune.seconds() {
        return Complex64::ZERO;
    }
    let sound: f64 = tune.harmonics(age).map(|(hertz, wave)| 2000.0 / hertz * wave.im).sum();
    let key = ramp(age.min(tune.seconds() - age) / KEY_SECONDS);
    Complex64::from_polar(key, sound + 400.0 / ctcss * (TAU * ctcss * age).sin())
}
