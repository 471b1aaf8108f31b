//! `.npy` arrays, and the PNG and JPEG files that open the same way.

#![no_main]

use wavefall::formats::npy::{ArrayFile, stage_array};
use wavefall::formats::output::Output;
use wavefall::formats::picture::{PictureFile, Planes};
use wavefall_fuzz::Scratch;

/// Stands for the device's memory, which the program checks before it reads any pixel.
const MOST_PIXELS: usize = 1 << 16;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let scratch = Scratch::default();
    let path = scratch.write("a", bytes);
    let Ok(file) = PictureFile::open(&path) else { return };
    let (size, is_array) = (file.size(), matches!(file, PictureFile::Array(_)));
    let pixels = size[0].saturating_mul(size[1]);
    assert!(!is_array || (1..=bytes.len()).contains(&pixels));
    let Some(Ok(picture)) = (pixels <= MOST_PIXELS).then(|| file.read()) else { return };

    let [black, white] = picture.tones;
    assert!(black < white && (white - black).is_finite(), "{black} to {white}");
    let (Planes::Grey(values) | Planes::Complex(values) | Planes::Colour(values, _)) = picture.planes;
    assert!(values.len() == pixels && values.iter().all(|value| value.norm_sqr().is_finite()));
    if is_array {
        stage_array(&Output::new(&path, &[]).unwrap(), size, &values, true).unwrap().commit().unwrap();
        let again = ArrayFile::open(&path).unwrap();
        assert_eq!((again.size, again.read().unwrap()), (size, values));
    }
});
