//! Zooming, marking, selecting and exporting, on a file and in the past of a stream.

use std::fs::File;
use std::io::Write;

use num_complex::Complex32;
use serde_json::json;

use crate::program::{Desk, parse_table};
use crate::session::Session;
use crate::sigmf::meta;
use crate::sources::{as_ci16, open, take};
use crate::support::{noise, tone};
use crate::window::hot_pixels;

/// The waterfall's left, top, right and bottom, with a file's overview beside it.
const WATERFALL: [u32; 4] = [68, 293, 536, 574];

/// 40 s at 100 kS/s around 10 MHz: a carrier at -25 kHz, and from 30 s to 31 s a tone at +25 kHz.
fn write_recording(desk: &Desk) {
    let mut samples: Vec<_> = noise(4, 4_000_000)
        .into_iter()
        .zip(tone(-0.25, 0.05, 4_000_000))
        .map(|(noise, tone)| noise * 0.01 + tone)
        .collect();
    samples[3_000_000..3_100_000].iter_mut().zip(tone(0.25, 0.5, 100_000)).for_each(|(sum, tone)| *sum += tone);
    desk.write("x.sigmf-data", as_ci16(&samples));
    let old = json!([{"core:sample_start": 5, "core:sample_count": 5, "core:label": "=1+1", "my:key": 1}]);
    desk.write(
        "x.sigmf-meta",
        meta(
            json!({"core:sample_rate": 1e5, "my:global": 2}),
            json!([{"core:sample_start": 0, "core:frequency": 1e7}]),
            old,
        ),
    );
}

fn axes(session: &Session, name: &str) -> [Vec<f64>; 2] {
    session.answer("ctrl+g", name);
    let axes: serde_json::Value = serde_json::from_str(&session.read_when_written(&format!("{name}.json"))).unwrap();
    ["time_s", "frequency_hz"].map(|key| serde_json::from_value(axes[key].clone()).unwrap())
}

#[test]
fn managed_a_burst_is_found_zoomed_to_marked_labelled_and_cut_out() {
    let desk = Desk::new().with_sharing();
    write_recording(&desk);
    let session = Session::start(desk, "x --fft 256");
    let [left, top, right, bottom] = WATERFALL;
    // The overview has it, three quarters of the way up and across, long before play gets there.
    let strip = |picture: &image::RgbImage| image::imageops::crop_imm(picture, 638, 180, 16, 20).to_image();
    session.wait_until("the overview", |picture| hot_pixels(&strip(picture)) > 5);
    session.act("windowactivate --sync W key 0");
    session.wait_until_still();
    let [times, frequencies] = axes(&session, "whole.npy");
    assert!(times[0] < 0.1 && times[times.len() - 1] > 39.9 && frequencies.len() == 256);

    // The wheel keeps what is under the pointer where it is, down to single frames.
    let (x, y) = (left + (right - left) * 3 / 4, bottom - (bottom - top) * 305 / 400);
    session.act(&format!("mousemove --window W {x} {y} sleep 0.3 click --repeat 5 4"));
    session.wait_until_still();
    let [times, frequencies] = axes(&session, "near.npy");
    let share = |values: &[f64], at: f64| (at - values[0]) / (values[values.len() - 1] - values[0]);
    assert!((share(&frequencies, 10_025_000.0) - 0.75).abs() < 0.1 && frequencies.len() < 100, "{frequencies:?}");
    assert!((share(&times, 30.5) - 0.7625).abs() < 0.1 && times[times.len() - 1] - times[0] < 12.0);
    let array = npyz::NpyFile::new(File::open(session.desk.path("near.npy")).unwrap()).unwrap();
    assert_eq!(array.shape(), [times.len() as u64, frequencies.len() as u64]);
    let (levels, column) =
        (array.into_vec::<f32>().unwrap(), frequencies.iter().position(|&at| at == 10_025_000.0).unwrap());
    for (time, row) in
        times.iter().zip(levels.chunks(frequencies.len())).filter(|(time, _)| (*time - time.round()).abs() > 0.01)
    {
        assert!(
            if (30.0..31.0).contains(time) { (row[column] + 6.02).abs() < 0.05 } else { row[column] < -55.0 },
            "{time} s"
        );
    }

    // A marker goes to the peak, and is in the exported picture.
    let tone_x = left + (share(&frequencies, 10_025_000.0) * f64::from(right - left)) as u32;
    session.click(tone_x - 25, 200);
    session.act("mousemove 0 0 key p");
    session.wait_until_still();
    session.export("ctrl+p", "view.png");
    let view = session.desk.picture("view.png");
    // Only its triangle has a solid block of its colour.
    let is_solid = |x: u32, y: u32| {
        (0..9).all(|cell| {
            view.get_pixel_checked(x + cell % 3, y + cell / 3).is_some_and(|pixel| pixel.0 == [104, 216, 150])
        })
    };
    let (tip, ..) = view.enumerate_pixels().find(|&(x, y, _)| is_solid(x, y)).unwrap();
    assert!(view.width().abs_diff(598) <= 2 && tip.abs_diff(tone_x) <= 10, "{tip} for {tone_x}");
    let traces = parse_table::<4>(&session.export("ctrl+t", "traces.csv"));
    assert!(traces.len() == 256 && traces[192][0] == 10_025_000.0 && (traces[192][2] + 6.02).abs() < 0.05);

    session.drag([x - 30, y - 10], [x + 30, y + 10], "shift");
    session.click(360, 440);
    session.act("type @burst");
    session.act("key Return");
    let saved = crate::program::wait_for("the annotation", || {
        Some(session.desk.json("x.sigmf-meta")).filter(|saved| saved["annotations"][1].is_object())
    });
    let (old, new) = (&saved["annotations"][0], &saved["annotations"][1]);
    assert!(saved["global"]["my:global"] == 2 && old["my:key"] == 1 && new["core:label"] == "@burst");
    assert!((3_000_000..3_100_000).contains(&new["core:sample_start"].as_u64().unwrap()), "{new}");
    let events = session.export("ctrl+b", "events.csv");
    assert!(events.contains(",\"'=1+1\"\n") && events.contains(",\"'@burst\"\n"), "{events}");

    session.export("ctrl+e", "cut.sigmf-meta");
    let mut cut = open(session.desk.path("cut"), Default::default());
    let (rate, center) = (cut.info.rate.unwrap(), cut.info.center.unwrap());
    let samples: Vec<Complex32> = bytemuck::pod_collect_to_vec(&take(&mut cut, 1 << 20));
    assert!(
        rate < 5e3
            && (samples.len() as f64 / rate - new["core:sample_count"].as_f64().unwrap() / 1e5).abs() <= 1.0 / rate
    );
    for pair in samples.windows(2) {
        let frequency = center + f64::from((pair[1] / pair[0]).arg()) / std::f64::consts::TAU * rate;
        assert!(
            (pair[1].norm() - 0.5).abs() < 0.005 && (frequency - 10_025_000.0).abs() < 3.0,
            "{} at {frequency}",
            pair[1].norm()
        );
    }
    assert!(!session.close().hand_overs().is_empty() || crate::program::has_real_sharing());
}

#[test]
fn managed_rows_older_than_the_kept_samples_are_magnified() {
    // 400 MB, of which the newest 256 MiB are kept. The only tone comes a tenth of the way through.
    let desk = Desk::new().with_display();
    let pipe = desk.path("pipe");
    assert!(desk.tool("mkfifo").arg(&pipe).status().unwrap().success());
    let writer = std::thread::spawn(move || {
        let (mut pipe, silence, burst) = (File::create(pipe)?, vec![0; 8_000_000], tone(0.25, 0.5, 1_000_000));
        (0..50).try_for_each(|block| pipe.write_all(if block == 5 { bytemuck::cast_slice(&burst) } else { &silence }))
    });
    let session = Session::start(desk, "pipe --format cf32 --rate 100M --fft 256 --span 0.5 --range=-40:0");
    writer.join().unwrap().unwrap();
    let tone_in = |picture: &image::RgbImage| -> Vec<_> {
        let bright = picture.enumerate_pixels().filter(|(.., pixel)| pixel[0] > 220 && pixel[2] < 100);
        bright.map(|(x, y, _)| (x, y)).filter(|(x, y)| (120..590).contains(x) && (296..572).contains(y)).collect()
    };
    let bounds = |pixels: &[(u32, u32)]| {
        let spread = |values: Vec<u32>| *values.iter().min().unwrap()..values.iter().max().unwrap() + 1;
        <[_; 2]>::from(pixels.iter().copied().unzip()).map(spread)
    };
    session.wait_until("the tone to sink", |picture| tone_in(picture).first().is_some_and(|&(_, y)| y > 530));
    let before = tone_in(&session.wait_until_still());
    // At its edge, less than a pixel's error would be magnified until the tone lay beside the pointer.
    let [x, y] = bounds(&before).map(|side| (side.start + side.end) / 2);
    session.act(&format!("windowactivate --sync W mousemove --window W {x} {y} sleep 0.3 click --repeat 8 4"));
    session.act("sleep 0.5 mousemove 0 0");
    session.wait_until("the tone to grow", |picture| tone_in(picture).len() > 9 * before.len());
    // Not that very pixel, which the pointer's hairs cover until a busy machine draws its next frame.
    let after = bounds(&tone_in(&session.wait_until_still()));
    for ((new, old), pointer) in after.into_iter().zip(bounds(&before)).zip([x, y]) {
        assert!(new.contains(&pointer) && new.len() >= 3 * old.len(), "from {old:?} to {new:?} about {pointer}");
    }
}

#[test]
fn managed_the_keys_are_listed_and_the_screen_is_filled() {
    let session = Session::start(Desk::new().with_display(), "demo --duration 0.1 --fft 256");
    session.wait_until("the waterfall", |picture| hot_pixels(picture) > 5000);
    let before = hot_pixels(&session.wait_until_still());
    session.act("windowactivate --sync W key question");
    session.wait_until("the list to cover it", |picture| hot_pixels(picture) < before / 2);
    session.act("key Escape key F11");
    session.wait_until("full screen", |picture| picture.width() == 1000 && hot_pixels(picture) > before);
}
