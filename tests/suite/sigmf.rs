//! SigMF in each of its forms.

pub mod annotations;

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};

use serde_json::{Value, json};
use wavefall::formats::raw::format_name;
use wavefall::source::{InputOptions, Transition};

use crate::program::Desk;
use crate::sources::{ci16_tone, open, pattern, take};
use crate::window::hot_pixels;

pub fn meta(global: Value, captures: Value, annotations: Value) -> String {
    let mut all = json!({"core:datatype": "ci16_le", "core:sample_rate": 1000, "core:version": "1.2.0"});
    all.as_object_mut().unwrap().extend(global.as_object().unwrap().clone());
    format!("{:#}", json!({"global": all, "captures": captures, "annotations": annotations}))
}

fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        builder.append_data(&mut header, name, *bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

#[test]
fn every_name_of_a_recording_opens_it() {
    let (desk, data) = (Desk::new(), pattern(1, 4000));
    let text = meta(json!({}), json!([{"core:sample_start": 0, "core:frequency": 5e6}]), json!([]));
    fs::create_dir(desk.path("Mes données")).unwrap();
    desk.write("Mes données/été 1.5.SIGMF-META", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    desk.write("Mes données/Été 1.5.sigmf-Data", &data);
    let inside = format!("{}/x", "a long folder/".repeat(12).trim_end_matches('/'));
    let (meta_name, data_name) = (format!("{inside}.sigmf-meta"), format!("{inside}.sigmf-data"));
    let packed =
        archive(&[("._x.sigmf-meta", b"junk"), (&meta_name, text.as_bytes()), (&data_name, &data), ("README", b"!")]);
    desk.write("Mes données/packed.SigMF", &packed);
    for name in ["été 1.5.SIGMF-META", "Été 1.5.sigmf-Data", "été 1.5", "packed.SigMF"] {
        let mut source = open(desk.path("Mes données").join(name), InputOptions::default());
        assert_eq!((source.info.rate, source.info.center), (Some(1000.0), Some(5e6)), "{name}");
        assert!(source.warnings().is_empty() && take(&mut source, 9999) == data, "{name}");
    }

    // A download that stopped still has the samples that came.
    let start = packed.windows(16).position(|found| found == &data[..16]).unwrap();
    desk.write("cut.sigmf", &packed[..start + 400]);
    assert_eq!(take(&mut open(desk.path("cut.sigmf"), InputOptions::default()), 9999), data[..400]);
}

#[test]
fn all_28_types_are_known_with_their_channels() {
    let desk = Desk::new();
    desk.write("x.sigmf-data", pattern(2, 960));
    let wide =
        ["f32", "f64", "i32", "i16", "u32", "u16"].map(|number| [format!("{number}_le"), format!("{number}_be")]);
    let numbers: Vec<_> = wide.into_iter().flatten().chain(["i8".into(), "u8".into()]).collect();
    for (name, parts) in numbers.iter().flat_map(|number| [(format!("r{number}"), 1), (format!("c{number}"), 2)]) {
        desk.write("x.sigmf-meta", meta(json!({"core:datatype": name, "core:num_channels": 3}), json!([]), json!([])));
        let info = open(desk.path("x"), InputOptions { channel: 2, ..Default::default() }).info;
        let bits: u64 = name[2..].split('_').next().unwrap().parse().unwrap();
        assert_eq!((format_name(&info.format), info.samples), (name, Some(960 * 8 / (3 * parts * bits))));
    }
}

#[test]
fn headers_and_trailers_are_not_samples() {
    let (desk, data) = (Desk::new(), pattern(3, 400));
    desk.write("capture.bin", [&[0xaa; 5], &data[..120], &[0xbb; 7], &data[120..], &[0xcc; 3]].concat());
    let captures =
        json!([{"core:sample_start": 500, "core:header_bytes": 5}, {"core:sample_start": 530, "core:header_bytes": 7}]);
    let global = json!({"core:dataset": "capture.bin", "core:trailing_bytes": 3, "core:offset": 500});
    desk.write("capture.sigmf-meta", meta(global, captures, json!([])));
    for name in ["capture.sigmf-meta", "capture.bin"] {
        assert_eq!(take(&mut open(desk.path(name), InputOptions::default()), 999), data);
    }
    let late = InputOptions { start: Some(0.029), duration: Some(0.002), ..Default::default() };
    assert_eq!(take(&mut open(desk.path("capture"), late), 999), data[116..124]);
}

#[test]
fn what_cannot_be_opened_says_why() {
    let desk = Desk::new();
    desk.write("secret.bin", [1; 400]);
    fs::create_dir(desk.path("in")).unwrap();
    for (global, fault) in [
        (json!({"core:dataset": "../secret.bin"}), "same folder"),
        (json!({"core:dataset": desk.path("secret.bin")}), "same folder"),
        (json!({"core:dataset": "..\\secret.bin"}), "same folder"),
        (json!({"core:metadata_only": true}), "metadata only"),
        (json!({}), "x.sigmf-data, are missing"),
    ] {
        desk.write("in/x.sigmf-meta", meta(global, json!([]), json!([])));
        desk.run("info in/x.sigmf-meta").fails(1, &[fault]);
    }
    desk.write("in/x.sigmf-meta", "[".repeat(100_000));
    desk.run("info in/x").fails(1, &["not valid SigMF"]);
    desk.write("y.sigmf", pattern(4, 2000));
    desk.run("info y.sigmf").fails(1, &["tar archive"]);
    desk.write("z.sigmf-data", [0; 64]);
    desk.run("info z.sigmf-data").fails(1, &["--format"]);
}

#[test]
fn nothing_crosses_a_retune() {
    let desk = Desk::new();
    desk.write("x.sigmf-data", [ci16_tone(0.25, 0.5, 700), ci16_tone(-0.125, 0.25, 1301)].concat());
    let captures = json!([
        {"core:sample_start": 0, "core:frequency": 1e6, "core:datetime": "2024-01-02T03:04:05Z"},
        {"core:sample_start": 300, "core:frequency": 1e6},
        {"core:sample_start": 700, "core:frequency": 2e6},
    ]);
    desk.write("x.sigmf-meta", meta(json!({}), captures, json!([])));
    for command in ["spectrum", "measure"] {
        desk.run(&format!("{command} x")).fails(1, &["--start 0 --duration 0.7 ", "--start 0.7 --duration 1.301 "]);
    }
    assert_eq!(desk.run("spectrum x --fft 32 --start 0 --duration 0.7").peak(), (1_000_250.0, -6.021));
    assert_eq!(desk.run("spectrum x --fft 32 --start 0.7 --duration 1.301").peak(), (1_999_875.0, -12.041));
    assert_eq!(desk.run("spectrum x --fft 32 --start 0.7 --swap-iq").peak(), (2_000_125.0, -12.041));
    // A frame across the transition would splatter into every bin.
    assert_eq!(
        desk.run("detect x --fft 256 --above=-70").table(),
        [[0.0, 0.7, 1_000_244.141, 1_000_255.859, -6.021], [0.7, 2.001, 1_999_869.141, 1_999_880.859, -12.041]]
    );

    let mut source = open(desk.path("x"), InputOptions { start: Some(0.5), ..Default::default() });
    assert_eq!((source.info.start_time, take(&mut source, 200).len()), (None, 800));
    assert_eq!((source.cross().unwrap().transition, source.info.center), (Transition::Retune, Some(2e6)));
}

#[test]
fn a_render_shows_every_capture_and_the_annotations() {
    let desk = Desk::new();
    desk.write("x.sigmf-data", [ci16_tone(0.25, 0.5, 100_000), ci16_tone(-0.25, 0.5, 100_000)].concat());
    let captures =
        json!([{"core:sample_start": 0, "core:frequency": 1e6}, {"core:sample_start": 100_000, "core:frequency": 9e8}]);
    let label = json!([{"core:sample_start": 120_000, "core:sample_count": 40_000, "core:freq_lower_edge": 9e8 + 100.0, "core:freq_upper_edge": 9e8 + 300.0}]);
    desk.write("x.sigmf-meta", meta(json!({}), captures, label));
    desk.run("render x -o x.png --size 674x645 --range=-100:20").text();
    // The waterfall is 500 x 350, from (90, 245).
    let picture = desk.picture("x.png");
    let part =
        |x: u32, y: u32, width, height| image::imageops::crop_imm(&picture, 90 + x, 245 + y, width, height).to_image();
    assert!(hot_pixels(&part(370, 200, 10, 140)) >= 140 && hot_pixels(&part(120, 25, 10, 140)) >= 140);
    assert_eq!(hot_pixels(&part(370, 25, 10, 140)) + hot_pixels(&part(120, 200, 10, 140)), 0);
    let outline = part(290, 60, 120, 90);
    let green: Vec<_> = outline
        .enumerate_pixels()
        .filter(|(.., pixel)| pixel[1] > 200 && pixel[0] < 160)
        .map(|(x, y, _)| (x, y))
        .collect();
    let ((left, top), (right, bottom)) = (green[0], green[green.len() - 1]);
    assert!(
        [left.abs_diff(9), top.abs_diff(9), right.abs_diff(110), bottom.abs_diff(80)].iter().all(|&off| off <= 2),
        "{left} {top} {right} {bottom}"
    );
}

#[test]
fn a_burst_is_found_deep_in_a_60_gb_recording() {
    const RATE: f64 = 1e6;
    const START: u64 = 14_000_123_456;
    let desk = Desk::new();
    let mut data = File::create(desk.path("x.sigmf-data")).unwrap();
    data.set_len(60_000_000_000).unwrap();
    data.seek(SeekFrom::Start(4 * START)).unwrap();
    data.write_all(&ci16_tone(123_456.7 / RATE, 0.5, 50_000)).unwrap();
    let note = |index: u64| json!({"core:sample_start": index * 150_000, "core:sample_count": 1000, "core:label": format!("n{index}")});
    let captures = json!([{"core:sample_start": 0, "core:frequency": 5_999_000_001_u64}]);
    desk.write("x.sigmf-meta", meta(json!({"core:sample_rate": RATE}), captures, (0..100_000).map(note).collect()));

    let info = desk.run("info x --json").json();
    assert_eq!((&info["samples"], &info["annotations"]), (&json!(15_000_000_000_u64), &json!(100_000)));
    let [[start, end, low, high, _]] =
        desk.run("detect x --start 13999 --duration 3 --fft 256 --above=-12").table()[..]
    else {
        panic!()
    };
    assert!((start * RATE - START as f64).abs() <= 256.0 && (end * RATE - (START + 50_000) as f64).abs() <= 256.0);
    assert!((low..high).contains(&5_999_123_457.7));
    let figures = desk.run("measure x --json --start 14000.124 --duration 0.049 --fft 256").json();
    assert!((figures["peak_frequency_hz"].as_f64().unwrap() - 5_999_123_457.7).abs() < 1.0, "{figures}");

    let annotations = open(desk.path("x"), InputOptions::default()).handle.annotations.unwrap();
    let near: Vec<_> = annotations.during(START..START + 200_000).map(|note| note.label.as_str()).collect();
    assert_eq!(near, ["n93335"]);
}
