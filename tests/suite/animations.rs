//! `sim --every`, and `--init` from a picture.

use std::fs;

use image::{GrayImage, Luma, RgbImage, Rgba, RgbaImage};

use crate::arrays::read_npy;
use crate::program::Desk;

const RIPPLE: &str = "sim ripple --size 64";

/// Each frame, with its delay in hundredths of a second.
pub fn read_gif(desk: &Desk, name: &str) -> Vec<(RgbImage, u16)> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let frames = options.read_info(fs::File::open(desk.path(name)).unwrap()).unwrap().into_iter().map(Result::unwrap);
    let picture =
        |frame: &gif::Frame| RgbaImage::from_raw(frame.width.into(), frame.height.into(), frame.buffer.to_vec());
    frames.map(|frame| (image::DynamicImage::from(picture(&frame).unwrap()).into_rgb8(), frame.delay)).collect()
}

#[test]
fn frames_are_the_pictures_of_their_steps_and_leave_the_run_alone() {
    let desk = Desk::new();
    desk.write("f-003.png", "older");
    desk.write("f-004.png", "older");
    let numbered = desk.run(&format!("{RIPPLE} --steps 100 --every 30 -o f-%03d.png --dump filmed.npy"));
    assert!(numbered.text().is_empty() && numbered.errors().contains("f-004.png is older"));
    desk.run(&format!("{RIPPLE} --steps 100 --every 30 --set speed=900 -o all.gif")).text();
    desk.run(&format!("{RIPPLE} --steps 60 -o still.png")).text();
    desk.run(&format!("{RIPPLE} --steps 100 --dump plain.npy")).text();
    assert!(
        desk.picture("f-002.png") == desk.picture("still.png")
            && desk.picture("f-003.png") != desk.picture("still.png")
    );
    assert_eq!(fs::read(desk.path("filmed.npy")).unwrap(), fs::read(desk.path("plain.npy")).unwrap());
    assert!(desk.names().iter().all(|name| !name.starts_with('.')), "{:?}", desk.names());

    let frames = read_gif(&desk, "all.gif");
    assert_eq!(frames.iter().map(|frame| frame.1).collect::<Vec<_>>(), [3, 4, 3, 3], "30 frames a second");
    for (number, (frame, _)) in frames.iter().enumerate() {
        let exact = desk.picture(&format!("f-{number:03}.png"));
        let error: f64 = frame.iter().zip(exact.iter()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
        assert!(frame.dimensions() == (64, 64) && error / (exact.len() as f64) < 2.0, "frame {number}: {error}");
    }
}

#[test]
fn an_animation_that_fails_leaves_nothing_and_replaces_nothing() {
    let desk = Desk::new();
    GrayImage::new(64, 64).save(desk.path("f1.png")).unwrap();
    desk.write("old.gif", "old");
    let before = desk.names();
    for output in ["old.gif", "g%d.png"] {
        desk.run(&format!("{RIPPLE} --set dt=1 --steps 4 --every 2 -o {output}")).fails(1, &["error: the run blew up"]);
    }
    desk.run("sim ripple --init f1.png --steps 4 --every 2 -o f%d.png").fails(1, &["f1.png is the input"]);
    desk.run(&format!("{RIPPLE} --steps 4 --every 2 -o one.png")).fails(2, &["frame-%04d.png"]);
    desk.run(&format!("{RIPPLE} --steps 4 --every 2 -o f%d.npy")).fails(2, &[".png"]);
    desk.run(&format!("{RIPPLE} --steps 4 --every 0 -o a.gif")).fails(2, &["--every"]);
    desk.run(&format!("{RIPPLE} --steps 4 --every 2")).fails(2, &["--output"]);
    assert_eq!((desk.names(), fs::read(desk.path("old.gif")).unwrap()), (before, b"old".to_vec()));
}

#[test]
fn a_picture_starts_a_run_as_its_brightness() {
    let desk = Desk::new();
    let start = |options: &str| {
        desk.run(&format!("sim ripple --steps 0 --dump start.npy {options}")).text();
        read_npy(&desk, "start.npy", "<f4", [64; 2])
    };
    let colour =
        RgbaImage::from_fn(64, 64, |x, y| Rgba([4 * x as u8, 3 * y as u8, 200, if x == 5 { 51 } else { 255 }]));
    colour.save(desk.path("colour.png")).unwrap();
    for (value, pixel) in start("--init colour.png").into_iter().zip(colour.pixels()) {
        let [red, green, blue, alpha] = pixel.0.map(|part| f64::from(part) / 255.0);
        assert!((value.re - alpha * (0.299 * red + 0.587 * green + 0.114 * blue)).abs() < 1e-6, "{pixel:?}");
    }

    // Its middle square is white on the right, and what is cropped away is grey.
    let wide = GrayImage::from_fn(256, 128, |x, _| Luma([[128, 0, 255, 128][x as usize / 64]]));
    wide.save(desk.path("wide.png")).unwrap();
    desk.run("sim ripple --steps 0 --init wide.png").fails(2, &["square", "--size"]);
    let fitted = start("--init wide.png --size 64");
    assert!(
        [(0, 0.0), (30, 0.0), (33, 1.0), (63, 1.0)].iter().all(|&(x, value)| (fitted[640 + x].re - value).abs() < 1e-5)
    );
}
