//! What `render` draws.

mod cells;

use image::RgbImage;
use num_complex::Complex32;

use crate::program::{Desk, has_real_sharing};
use crate::support::tone;

/// In grey, a pixel's value gives its level to a twelfth of a decibel.
const GREY: &str = "--size 644x460 --colormap gray --range=-20:1";
/// The waterfall of a 644 x 460 picture.
const PANE: [std::ops::Range<u32>; 2] = [90..560, 178..410];

/// The place, as fractions from the left and from the top, and the level of the brightest pixel.
fn brightest(picture: &RgbImage) -> (f64, f64, f64) {
    let [columns, lines] = PANE;
    let pixels = lines.clone().flat_map(|y| columns.clone().map(move |x| (x, y)));
    let (x, y) = pixels.max_by_key(|&(x, y)| picture[(x, y)][0]).unwrap();
    let fraction = |at: u32, range: &std::ops::Range<u32>| (f64::from(at - range.start) + 0.5) / range.len() as f64;
    (fraction(x, &columns), fraction(y, &lines), f64::from(picture[(x, y)][0]) / 255.0 * 21.0 - 20.0)
}

fn burst_at(start: usize, length: usize, total: usize) -> Vec<u8> {
    let mut samples = vec![Complex32::ZERO; total];
    samples[start..start + length].copy_from_slice(&tone(0.25, 0.5, length));
    samples
        .iter()
        .flat_map(|z| [z.re, z.im].map(|part| ((part * 32768.0).round() as i16).to_le_bytes()))
        .flatten()
        .collect()
}

#[test]
fn one_short_burst_anywhere_shows_at_full_level() {
    const TOTAL: usize = 5_000_777;
    const BURST: usize = 4096 * 3 / 2;
    let desk = Desk::new();
    // The very start, across two blocks, off every boundary, and the very end.
    for start in [0, (1 << 20) - 3000, 3_333_333, TOTAL - BURST] {
        let bytes = burst_at(start, BURST, TOTAL);
        desk.write("x.ci16", &bytes);
        assert_eq!(desk.run("spectrum x.ci16 --rate 1M --trace max").peak(), (250_000.0, -6.021), "{start}");
        desk.run(&format!("render x.ci16 --rate 1M -o file.png {GREY}")).text();
        desk.pipe(&format!("render - --format ci16 --rate 1M -o pipe.png {GREY}"), &bytes).text();
        for name in ["file.png", "pipe.png"] {
            let (across, down, level) = brightest(&desk.picture(name));
            assert!((level + 6.02).abs() < 0.1, "{name}, {start}: {level} dB");
            assert!(
                (across - 0.75).abs() < 0.005 && (1.0 - down - start as f64 / TOTAL as f64).abs() < 0.02,
                "{name}, {start}: {across}, {down}"
            );
        }
    }
}

#[test]
fn band_scale_and_detector_move_and_dim_the_tone() {
    let desk = Desk::new();
    desk.write("x.ci16", burst_at(0, 100_000, 100_000));
    let find = |options: &str| {
        desk.run(&format!("render x.ci16 --rate 4k -o x.png {GREY} {options}")).text();
        brightest(&desk.picture("x.png"))
    };
    assert!((find("--band 900:1400").0 - 0.2).abs() < 0.005);
    assert!((find("--band 500:2000 --scale log").0 - 0.5).abs() < 0.005);
    // Hann spreads 1.5 bins' worth of power, and a pixel here is 9 bins.
    assert!((find("--detector average").2 + 6.02 - 10.0 * (1.5_f64 / 9.0).log10()).abs() < 0.1);
}

#[test]
fn a_sweeps_weak_harmonic_is_in_the_picture() {
    const LENGTH: usize = 480_000;
    let sample = |(n, hiss): (usize, Complex32)| {
        let phase = std::f64::consts::TAU * 0.1 * (n as f64).powi(2) / LENGTH as f64;
        (0.5 * phase.sin() + 0.5e-4 * (2.0 * phase).sin()) as f32 + hiss.re * 3e-5
    };
    let samples: Vec<_> = crate::support::noise(1, LENGTH).into_iter().enumerate().map(sample).collect();
    let desk = Desk::new();
    desk.write("x.rf32", bytemuck::cast_slice(&samples));
    for detector in ["peak", "average"] {
        desk.run(&format!("render x.rf32 --rate 48k --size 644x460 --colormap gray --detector {detector} -o x.png"))
            .text();
        // Half-way through, the harmonic is two fifths of the way across.
        let picture = desk.picture("x.png");
        let [harmonic, beside] =
            [272..284, 322..422].map(|columns| columns.map(|x| picture[(x, 294)][0]).max().unwrap());
        assert!(beside > 0 && harmonic > beside + 30, "{detector}: {harmonic} beside {beside}");
    }
}

#[test]
fn shared_and_copy_draw_the_same_picture() {
    let desk = Desk::new().with_sharing();
    let bindings: &[&str] = if has_real_sharing() { &["glx"] } else { &["glx", "egl"] };
    for gl in bindings {
        for path in ["shared", "copy"] {
            desk.run(&format!("render demo --duration 1 --size 901x603 --gl {gl} --interop {path} -o {path}.png"))
                .text();
        }
        let shared = desk.picture("shared.png");
        assert_eq!(shared.dimensions(), (901, 603));
        assert!(
            shared.pixels().filter(|pixel| pixel[0] > 200 && pixel[2] < 100).count() > 20_000,
            "the waterfall is missing"
        );
        assert!(shared == desk.picture("copy.png"), "{gl}");
        if !has_real_sharing() {
            // The child process's proof is cached by now, which leaves the program's own, and the picture.
            let before = desk.hand_overs().len();
            desk.run(&format!("render demo --duration 0.1 --gl {gl} --interop shared -o again.png")).text();
            assert_eq!(desk.hand_overs()[before..], ["acquire 3"; 2]);
        }
    }
}

#[test]
fn samples_far_above_full_scale_still_get_persistence() {
    let desk = Desk::new();
    let loud: Vec<_> = crate::support::scene(1, 400_000).iter().map(|z| z * 1e6).collect();
    desk.write("x.cf32", bytemuck::cast_slice(&loud));
    desk.run("render x.cf32 --rate 1M --size 600x400 -o x.png").text();
    let glowing = desk
        .picture("x.png")
        .enumerate_pixels()
        .filter(|(_, y, pixel)| *y < 130 && pixel[0] < 60 && pixel[2] > 150)
        .count();
    assert!(glowing > 1000, "{glowing}");
}
