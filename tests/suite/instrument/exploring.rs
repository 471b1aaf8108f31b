//! Zooming, marking, selecting and exporting, on a file and in the past of a stream.

use std::fs::File;
use std::io::Write;

use egui::{Modifiers, vec2};
use image::{RgbImage, imageops};
use num_complex::Complex32;
use serde_json::json;

use crate::program::{Desk, parse_table};
use crate::session::Session;
use crate::sigmf::meta;
use crate::sources::{as_ci16, ci16_tone, open, take};
use crate::support::{noise, tone};
use crate::tabs::{Tabs, alone};
use crate::window::hot_pixels;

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

#[test]
fn a_burst_is_found_zoomed_to_marked_labelled_and_cut_out() {
    alone(|desk| {
        write_recording(&desk);
        let mut tabs = Tabs::start("x --fft 256");
        // The overview has it, three quarters of the way up and across, long before play gets there.
        let (across, down) = (0.75, 1.0 - 30.5 / 40.0);
        tabs.look_until("Overview", "the burst", |strip| {
            let (x, y) = (strip.width() as f32 * across, strip.height() as f32 * down);
            hot_pixels(&imageops::crop_imm(strip, x as u32 - 8, y as u32 - 10, 16, 20).to_image()) > 5
        });
        tabs.press("0");
        tabs.axes_when("whole.npy", |times, frequencies| {
            times[0] < 0.1 && times[times.len() - 1] > 39.9 && frequencies.len() == 256
        });

        // The wheel keeps what is under the pointer where it is, down to single frames.
        let burst = tabs.place("Waterfall", across, down);
        tabs.zoom(burst, 6);
        let [times, frequencies] = tabs.axes_when("near.npy", |times, frequencies| {
            frequencies.len() < 70 && times[times.len() - 1] - times[0] < 12.0
        });
        let share = |values: &[f64], at: f64| (at - values[0]) / (values[values.len() - 1] - values[0]);
        assert!((share(&frequencies, 10_025_000.0) - 0.75).abs() < 0.1, "{frequencies:?}");
        assert!((share(&times, 30.5) - 0.7625).abs() < 0.1);
        let array = npyz::NpyFile::new(File::open(desk.path("near.npy")).unwrap()).unwrap();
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

        // A marker goes to the peak.
        let beside = tabs.place("Spectrum", across - 0.05, 0.7);
        tabs.click_at(beside, 1);
        tabs.click("Measure");
        tabs.wait("the marker to go to the tone", |tabs| {
            tabs.press("p");
            tabs.names().into_iter().find(|name| name.starts_with("1 10.0250") || name.starts_with("1 10.0249"))
        });
        let traces = parse_table::<4>(&tabs.export("ctrl+t", "traces.csv"));
        assert!(traces.len() == 256 && traces[192][0] == 10_025_000.0 && (traces[192][2] + 6.02).abs() < 0.05);

        tabs.drag(burst - vec2(20.0, 10.0), burst + vec2(20.0, 10.0), Modifiers::SHIFT);
        tabs.enter("Label", "@burst");
        tabs.click("Source");
        tabs.find("ANNOTATIONS (2)");
        let saved = desk.json("x.sigmf-meta");
        let (old, new) = (&saved["annotations"][0], &saved["annotations"][1]);
        assert!(saved["global"]["my:global"] == 2 && old["my:key"] == 1 && new["core:label"] == "@burst");
        assert!((3_000_000..3_100_000).contains(&new["core:sample_start"].as_u64().unwrap()), "{new}");
        let events = tabs.export("ctrl+b", "events.csv");
        assert!(events.contains(",\"'=1+1\"\n") && events.contains(",\"'@burst\"\n"), "{events}");

        tabs.export("ctrl+e", "cut.sigmf-meta");
        let mut cut = open(desk.path("cut"), Default::default());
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
        tabs.close();
    });
}

#[test]
fn rows_older_than_the_kept_samples_are_magnified() {
    alone(|desk| {
        // 400 MB, of which the newest 256 MiB are kept. The only tone comes a tenth of the way through.
        let pipe = desk.path("pipe");
        assert!(desk.tool("mkfifo").arg(&pipe).status().unwrap().success());
        let writer = std::thread::spawn(move || {
            let (mut pipe, silence, burst) = (File::create(pipe)?, vec![0; 8_000_000], tone(0.25, 0.5, 1_000_000));
            (0..50)
                .try_for_each(|block| pipe.write_all(if block == 5 { bytemuck::cast_slice(&burst) } else { &silence }))
        });
        let mut tabs = Tabs::start("pipe --format cf32 --rate 100M --fft 256 --span 0.5 --range=-40:0");
        tabs.find("ended");
        writer.join().unwrap().unwrap();
        let tone_in = |picture: &RgbImage| -> Vec<_> {
            let bright = picture.enumerate_pixels().filter(|(.., pixel)| pixel[0] > 220 && pixel[2] < 100);
            bright.map(|(x, y, _)| (x, y)).collect()
        };
        let bounds = |pixels: &[(u32, u32)]| {
            let spread = |values: Vec<u32>| *values.iter().min().unwrap()..values.iter().max().unwrap() + 1;
            <[_; 2]>::from(pixels.iter().copied().unzip()).map(spread)
        };
        let has_sunk =
            |picture: &RgbImage| tone_in(picture).first().is_some_and(|&(_, y)| y > picture.height() * 5 / 6);
        let before = tone_in(&tabs.look_until("Waterfall", "the tone to sink", has_sunk));
        // At its edge, less than a pixel's error would be magnified until the tone lay beside the pointer.
        let [x, y] = bounds(&before).map(|side| (side.start + side.end) / 2);
        let pointer = tabs.find("Waterfall").min + vec2(x as f32, y as f32);
        tabs.zoom(pointer, 10);
        tabs.find("Only the waterfall is kept from this time");
        let after =
            tabs.look_until("Waterfall", "the tone to grow", |picture| tone_in(picture).len() > 9 * before.len());
        let after = bounds(&tone_in(&after));
        for ((new, old), pointer) in after.into_iter().zip(bounds(&before)).zip([x, y]) {
            assert!(new.contains(&pointer) && new.len() >= 3 * old.len(), "from {old:?} to {new:?} about {pointer}");
        }
    });
}

#[test]
fn managed_a_marker_is_in_the_exported_picture_and_the_screen_is_filled() {
    let desk = Desk::new().with_sharing();
    desk.write("x.ci16", ci16_tone(0.25, 0.5, 20_000));
    let session = Session::start(desk, "x.ci16 --rate 100k --fft 256 --range=-100:0");
    session.find("ended");
    session.click("Measure");
    // The first marker is put at about 22 kHz, and then goes to the peak.
    session.point_at("Spectrum", 0.72, 0.7);
    session.act("click 1 mousemove 0 0");
    session.read("1 2");
    session.act("key p");
    session.read("1 25.0");
    session.export("ctrl+p", "view.png");
    let view = session.desk.picture("view.png");
    // Only its triangle has a solid block of its colour.
    let is_solid = |x: u32, y: u32| {
        (0..9).all(|cell| {
            view.get_pixel_checked(x + cell % 3, y + cell / 3).is_some_and(|pixel| pixel.0 == [104, 216, 150])
        })
    };
    let (tip, ..) = view.enumerate_pixels().find(|&(x, y, _)| is_solid(x, y)).unwrap();
    // The picture reaches from the window's edge to the overview, with 22 pixels more on each side for the axes' titles.
    let [window, spectrum, overview] = ["x.ci16 - Wavefall", "Spectrum", "Overview"].map(|name| session.find(name));
    let [tone, width] = [spectrum.lerp_inside(vec2(0.75, 0.0)).x, overview.left()].map(|x| (x - window.left()) as u32);
    assert!(view.width().abs_diff(width + 44) <= 2 && tip.abs_diff(tone + 22) <= 10, "{tip} for {tone}");

    let before = hot_pixels(&session.wait_until("the tone", |picture| hot_pixels(picture) > 100));
    session.act("key F11");
    session.wait_until("full screen", |picture| picture.width() == 1000 && hot_pixels(picture) > before);
    assert!(!session.close().hand_overs().is_empty() || crate::program::has_real_sharing());
}
