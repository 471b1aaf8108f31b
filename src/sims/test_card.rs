//! The picture that is shown until the user opens one: hills at dusk, spoilt by two sets of stripes.

use std::f32::consts::TAU;

use num_complex::Complex32;

use crate::formats::picture::{ImageData, Planes};

pub(super) const SIDE: usize = 512;

pub(super) fn picture() -> ImageData {
    let mut random = fastrand::Rng::with_seed(3);
    let pixel = |cell: usize| {
        let (x, y) = ((cell % SIDE) as f32 / SIDE as f32, (cell / SIDE) as f32 / SIDE as f32);
        let stripes = 16.0 * (TAU * (81.0 * x + 47.0 * y)).sin() + 11.0 * (TAU * (-52.0 * x + 134.0 * y)).sin();
        let grain = 4.0 * (random.f32() - 0.5);
        let [red, green, blue] = scene(x, y).map(|channel| channel + stripes + grain);
        (Complex32::new(red, green), Complex32::from(blue))
    };
    let (red_green, blue) = (0..SIDE * SIDE).map(pixel).unzip();
    ImageData { planes: Planes::Colour(red_green, blue), tones: [0.0, 255.0], storage: None }
}

fn scene(x: f32, y: f32) -> [f32; 3] {
    let mix = |from: [f32; 3], to: [f32; 3], part: f32| {
        [0, 1, 2].map(|index| from[index] + (to[index] - from[index]) * part.clamp(0.0, 1.0))
    };
    let inside = |depth: f32| depth * SIDE as f32 + 0.5;
    let sky = mix([44.0, 52.0, 110.0], [232.0, 140.0, 92.0], y / 0.6);
    let mut colour = mix(sky, [238.0, 222.0, 168.0], inside(0.11 - (x - 0.64).hypot(y - 0.4)));
    for ridge in [0.0, 1.0, 2.0, 3.0] {
        let wobble =
            |octave: f32| (TAU * x * 1.9_f32.powf(octave) + 5.0 * ridge * (octave + 1.0)).sin() / 1.9_f32.powf(octave);
        let top = 0.52 + 0.115 * ridge + 0.035 * (0..6).map(|octave| wobble(octave as f32)).sum::<f32>();
        colour = mix(colour, mix([150.0, 92.0, 112.0], [30.0, 34.0, 58.0], ridge / 3.0), inside(y - top));
    }
    colour
}
