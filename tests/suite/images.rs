//! `wavefall image` against double precision.

use image::codecs::png::PngEncoder;
use image::{
    ColorType, DynamicImage, GrayImage, ImageBuffer, ImageDecoder, ImageEncoder, ImageReader, Luma, LumaA, Rgb,
    RgbImage, Rgba,
};
use num_complex::Complex64;
use wavefall::fft::Shape;
use wavefall::sims::{Model, Phase, Recipe, Stroke};

use crate::arrays::{npy, read_npy, wavenumber};
use crate::program::Desk;
use crate::reference::{fft2, inverse_fft2, relative_rms};
use crate::support::{compute, noise, widen};

/// A prime and a product of small primes.
const WIDTH: usize = 61;
const HEIGHT: usize = 30;

fn colour_noise() -> RgbImage {
    let mut random = fastrand::Rng::with_seed(1);
    RgbImage::from_fn(WIDTH as u32, HEIGHT as u32, |_, _| Rgb([random.u8(..), random.u8(..), random.u8(..)]))
}

fn channel(picture: &RgbImage, value: impl Fn([f64; 3]) -> f64) -> Vec<Complex64> {
    picture.pixels().map(|pixel| value(pixel.0.map(f64::from)).into()).collect()
}

#[test]
fn the_dump_is_the_unfiltered_spectrum_of_the_stored_values() {
    let (desk, picture, array) = (Desk::new(), colour_noise(), widen(&noise(1, WIDTH * HEIGHT)));
    picture.save(desk.path("colour.png")).unwrap();
    picture.save(desk.path("photo.jpg")).unwrap();
    GrayImage::from_fn(WIDTH as u32, HEIGHT as u32, |x, y| Luma([picture[(x, y)][0]]))
        .save(desk.path("grey.png"))
        .unwrap();
    ImageBuffer::from_fn(WIDTH as u32, HEIGHT as u32, |x, y| Luma([u16::from(picture[(x, y)][0]) * 200 + 1]))
        .save(desk.path("deep.png"))
        .unwrap();
    desk.write("array.npy", npy("<c16", true, WIDTH, &array));

    let brightness = |[red, green, blue]: [f64; 3]| 0.299 * red + 0.587 * green + 0.114 * blue;
    for (name, values) in [
        ("colour.png", channel(&picture, brightness)),
        ("photo.jpg", channel(&desk.picture("photo.jpg"), brightness)),
        ("grey.png", channel(&picture, |pixel| pixel[0])),
        ("deep.png", channel(&picture, |pixel| pixel[0] * 200.0 + 1.0)),
        ("array.npy", array),
    ] {
        desk.run(&format!("image {name} --filter low:0.1 --dump out.npy")).text();
        let error = relative_rms(&read_npy(&desk, "out.npy", "<c8", [WIDTH, HEIGHT]), &fft2(values, WIDTH));
        assert!(error < 3e-6, "{name}: {error:e}");
    }
}

#[test]
fn filters_keep_their_band_in_every_channel() {
    let (desk, picture) = (Desk::new(), colour_noise());
    picture.save(desk.path("in.png")).unwrap();
    // Bins of the 30 rows lie exactly on 0.1 and on 0.2.
    type Passes = fn(f64) -> bool;
    let filters: [(&str, Passes); 4] = [
        ("", |_| true),
        ("--filter low:0.1", |size| size <= 0.1),
        ("--filter high:0.1", |size| size > 0.1),
        ("--filter band:0.1:0.2", |size| (0.1..=0.2).contains(&size)),
    ];
    for (option, passes) in filters {
        desk.run(&format!("image in.png {option} -o out.png")).text();
        let result = desk.picture("out.png");
        let size = |cell: usize| {
            (wavenumber(cell % WIDTH, WIDTH) / WIDTH as f64).hypot(wavenumber(cell / WIDTH, HEIGHT) / HEIGHT as f64)
        };
        for index in 0..3 {
            let spectrum = fft2(channel(&picture, |pixel| pixel[index]), WIDTH);
            let expected = inverse_fft2(
                spectrum.iter().enumerate().map(|(cell, z)| z * f64::from(passes(size(cell)))).collect(),
                WIDTH,
            );
            let grey = if passes(0.0) { 0.0 } else { 127.5 };
            for (actual, expected) in result.pixels().zip(expected) {
                assert!((f64::from(actual[index]) - (expected.re + grey).clamp(0.0, 255.0)).abs() < 0.501, "{option}");
            }
        }
    }
}

#[test]
fn a_notch_takes_out_its_stripes_and_can_be_erased() {
    let wave = |across: f64, down: f64| -> Vec<Complex64> {
        let phase =
            |cell: usize| across * (cell % WIDTH) as f64 / WIDTH as f64 + down * (cell / WIDTH) as f64 / HEIGHT as f64;
        (0..WIDTH * HEIGHT).map(|cell| (std::f64::consts::TAU * phase(cell)).sin().into()).collect()
    };
    let both: Vec<_> = wave(11.0, -4.0).iter().zip(wave(11.0, 4.0)).map(|(a, b)| a + b).collect();
    let (desk, compute) = (Desk::new(), compute(Shape::Lanes));
    desk.write("x.npy", npy("<f8", false, WIDTH, &both));
    let mut run = Recipe::of(Model::Image(Some(desk.path("x.npy")))).resolve(None).unwrap().build(&compute).unwrap();

    let place = [((WIDTH / 2 + 11) as f32 + 0.5) / WIDTH as f32, ((HEIGHT / 2 - 4) as f32 + 0.5) / HEIGHT as f32];
    for (secondary, expected) in [(false, wave(11.0, 4.0)), (true, both)] {
        run.stroke(&Stroke { tool: 0, secondary, phase: Phase::Pressed, origin: place, from: place, to: place })
            .unwrap();
        assert!(relative_rms(&widen(&run.read_field().unwrap()), &expected) < 3e-6);
    }
}

#[test]
fn both_paths_show_the_same_three_panes() {
    let desk = Desk::new().with_sharing();
    colour_noise().save(desk.path("in.png")).unwrap();
    for path in ["copy", "shared"] {
        desk.run(&format!(
            "image in.png --filter low:0.2 --interop {path} --frames 5 --screenshot {path}.png --stats stats.json"
        ))
        .text();
    }
    assert!(desk.json("stats.json")["readback_bytes"].as_u64().unwrap() < 4096);
    let [copy, shared] = ["copy.png", "shared.png"].map(|name| crate::window::above_status(&desk.picture(name)));
    assert!(copy == shared && shared.pixels().filter(|pixel| pixel[1] > 90).count() > 50_000);
}

#[test]
fn bad_pictures_and_filters_are_refused() {
    let desk = Desk::new();
    colour_noise().save(desk.path("whole.png")).unwrap();
    desk.write("cut.png", &std::fs::read(desk.path("whole.png")).unwrap()[..3000]);
    desk.write("notes.txt", "hello");
    for (name, words) in [("cut.png", "damaged"), ("notes.txt", "not a PNG, JPEG or .npy"), ("gone.png", "cannot open")]
    {
        desk.run(&format!("image {name} -o out.png")).fails(1, &[name, words]);
    }
    for filter in ["low", "low:-1", "low:20", "band:0.2:0.1", "notch:0.1"] {
        desk.run(&format!("image whole.png --filter {filter} -o out.png")).fails(2, &["--filter"]);
    }
    desk.run("image whole.png -o whole.png").fails(1, &["overwritten"]);
}

#[test]
fn a_result_has_the_depth_channels_and_profile_of_its_input() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(2));
    let all = DynamicImage::ImageRgba16(ImageBuffer::from_fn(WIDTH as u32, HEIGHT as u32, |_, _| {
        Rgba([(); 4].map(|()| random.u16(..)))
    }));
    let kinds: [DynamicImage; 8] = [
        all.to_luma8().into(),
        all.to_luma16().into(),
        all.to_luma_alpha8().into(),
        all.to_luma_alpha16().into(),
        all.to_rgb8().into(),
        all.to_rgb16().into(),
        all.to_rgba8().into(),
        all,
    ];
    for picture in kinds {
        let profile = [&[0; 16][..], if picture.color().has_color() { b"RGB " } else { b"GRAY" }, &[7; 112]].concat();
        let mut encoder = PngEncoder::new(std::fs::File::create(desk.path("in.png")).unwrap());
        encoder.set_icc_profile(profile.clone()).unwrap();
        picture.write_with_encoder(encoder).unwrap();
        desk.run("image in.png -o out.png").text();
        assert!(image::open(desk.path("out.png")).unwrap() == picture, "{:?}", picture.color());
        let mut decoder = ImageReader::open(desk.path("out.png")).unwrap().into_decoder().unwrap();
        assert_eq!(decoder.icc_profile().unwrap(), Some(profile));

        let ran = desk.run("image in.png --filter low:0.1 -o out.jpg");
        if matches!(picture.color(), ColorType::L8 | ColorType::Rgb8) {
            ran.text();
            assert_eq!(image::open(desk.path("out.jpg")).unwrap().color(), picture.color());
        } else {
            ran.fails(2, &["JPEG cannot hold", ".png"]);
        }
    }
}

#[test]
fn few_bits_in_sixteen_are_shown_to_their_white_and_filtered_at_their_own_scale() {
    let (desk, compute) = (Desk::new(), compute(Shape::Lanes));
    for bits in [10, 12, 14, 16] {
        let (white, mut random) = (u16::MAX >> (16 - bits), fastrand::Rng::with_seed(3));
        let picture = ImageBuffer::from_fn(WIDTH as u32, HEIGHT as u32, |x, _| {
            LumaA([random.u16(white / 4..white / 4 * 3), if x == 0 { 0 } else { u16::MAX }])
        });
        picture.save(desk.path("in.png")).unwrap();
        let recipe = Recipe::of(Model::Image(Some(desk.path("in.png"))));
        let shown = recipe.resolve(None).unwrap().build(&compute).unwrap().read_picture().unwrap();
        for (shown, pixel) in shown.chunks(4).zip(picture.pixels()) {
            let is_right = if pixel[1] == 0 {
                [64, 89].contains(&shown[0])
            } else {
                (f64::from(shown[0]) - 255.0 * f64::from(pixel[0]) / f64::from(white)).abs() < 0.51
            };
            assert!(is_right, "{bits} bits: {pixel:?} is shown as {shown:?}");
        }

        let mean = picture.pixels().map(|pixel| f64::from(pixel[0])).sum::<f64>() / (WIDTH * HEIGHT) as f64;
        desk.run("image in.png --filter high:0 -o out.png").text();
        for (after, before) in
            image::open(desk.path("out.png")).unwrap().to_luma_alpha16().pixels().zip(picture.pixels())
        {
            assert!(
                (f64::from(after[0]) - (f64::from(before[0]) - mean + 32767.5)).abs() < 0.9 && after[1] == before[1]
            );
        }
    }
}

#[test]
fn a_filtered_array_can_be_kept_as_its_values() {
    let (desk, array) = (Desk::new(), widen(&noise(1, WIDTH * HEIGHT)));
    desk.write("in.npy", npy("<c16", false, WIDTH, &array));
    desk.run("image in.npy --filter high:0 -o out.npy").text();
    let mean = array.iter().sum::<Complex64>() / array.len() as f64;
    let expected: Vec<_> = array.iter().map(|z| z - mean).collect();
    assert!(relative_rms(&read_npy(&desk, "out.npy", "<c8", [WIDTH, HEIGHT]), &expected) < 3e-6);
}

#[test]
fn sixteen_bits_keep_what_lies_between_their_steps() {
    let desk = Desk::new();
    let picture = ImageBuffer::from_fn(16, 16, |x, _| Luma([3000 + u16::from(x < 4)]));
    picture.save(desk.path("in.png")).unwrap();
    desk.run("image in.png --filter low:0 -o out.png").text();
    let result = image::open(desk.path("out.png")).unwrap().into_luma16();
    assert!(result.iter().all(|value| (3000..=3001).contains(value)));
    assert_eq!(result.iter().map(|&value| f64::from(value)).sum::<f64>() / 256.0, 3000.25);
}
