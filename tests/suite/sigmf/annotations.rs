//! Annotations are true of the recording that holds them, and no writer undoes another's.

use std::sync::Barrier;
use std::{fs, thread};

use serde_json::{Value, json};
use wavefall::dsp::axis::Band;
use wavefall::dsp::sample::SampleFormat;
use wavefall::formats::sigmf::Annotation;
use wavefall::source::{Annotations, Handle, InputOptions};

use crate::program::Desk;
use crate::sigmf::meta;
use crate::sources::{ci16_tone, open, raw};

pub fn note(start: u64, low: f64, high: f64) -> Annotation {
    Annotation { samples: start..start + 10, band: Some(Band { low, high }), label: "a".into() }
}

/// At 1 kS/s: 100 samples at 1 MHz, and then 100 at 2 MHz.
fn recording(desk: &Desk, name: &str) {
    let captures =
        json!([{"core:sample_start": 0, "core:frequency": 1e6}, {"core:sample_start": 100, "core:frequency": 2e6}]);
    desk.write(&format!("{name}.sigmf-data"), ci16_tone(0.25, 0.5, 200));
    desk.write(&format!("{name}.sigmf-meta"), meta(json!({}), captures, json!([])));
}

fn handle(desk: &Desk, name: &str, options: InputOptions) -> Handle {
    open(desk.path(name), options).handle
}

fn all(annotations: &Annotations) -> Vec<Annotation> {
    annotations.during(0..u64::MAX).cloned().collect()
}

fn shown(desk: &Desk, name: &str, options: InputOptions) -> Vec<Annotation> {
    all(&handle(desk, name, options).annotations.unwrap())
}

fn edges(saved: &Value) -> Vec<[f64; 2]> {
    let edges = |note: &Value| ["core:freq_lower_edge", "core:freq_upper_edge"].map(|key| note[key].as_f64().unwrap());
    saved["annotations"].as_array().unwrap().iter().map(edges).collect()
}

#[test]
fn they_are_saved_and_shown_through_any_rate_centre_and_swap() {
    let plain = InputOptions::default();
    for (options, seen) in [
        (InputOptions { swap_iq: true, ..plain }, [note(0, 999_800.0, 999_900.0), note(150, 1_999_800.0, 1_999_900.0)]),
        (raw("ci16", 2e3), [note(0, 1_000_200.0, 1_000_400.0), note(150, 2_000_200.0, 2_000_400.0)]),
        (InputOptions { center: Some(0.0), ..plain }, [note(0, 100.0, 200.0), note(150, 1_000_100.0, 1_000_200.0)]),
        (
            InputOptions { swap_iq: true, rate: Some(500.0), center: Some(5e6), start: Some(0.3), ..plain },
            [note(0, 4_999_900.0, 4_999_950.0), note(150, 5_999_900.0, 5_999_950.0)],
        ),
    ] {
        let desk = Desk::new();
        recording(&desk, "x");
        for name in ["copy.sigmf-meta", "x.sigmf-meta"] {
            handle(&desk, "x", options).annotate(&desk.path(name), seen.clone()).unwrap();
            assert_eq!(edges(&desk.json(name)), [[1_000_100.0, 1_000_200.0], [2_000_100.0, 2_000_200.0]]);
        }
        assert_eq!(shown(&desk, "x", options), seen);
    }
}

#[test]
fn they_follow_the_windows_switch() {
    let desk = Desk::new();
    recording(&desk, "x");
    let (opened, mirrored) = (handle(&desk, "x", InputOptions::default()), note(150, 1_999_800.0, 1_999_900.0));
    let swapped = opened.with_view(SampleFormat { swap_iq: true, ..opened.info.format });
    swapped.annotate(&desk.path("x.sigmf-meta"), [mirrored.clone()]).unwrap();
    let mut annotations = handle(&desk, "x", InputOptions::default()).annotations.unwrap();
    assert_eq!(all(&annotations), [note(150, 2_000_100.0, 2_000_200.0)]);
    assert_eq!(all(&annotations), [swapped.unswapped(mirrored.clone())]);
    annotations.set_swap_iq(true);
    assert_eq!(all(&annotations), [mirrored]);
}

#[test]
fn what_the_metadata_lacks_is_not_assumed() {
    let desk = Desk::new();
    desk.write("x.sigmf-data", [0; 400]);
    let at_radio_frequency = json!([{"core:sample_start": 0, "core:sample_count": 10, "core:label": "a",
        "core:freq_lower_edge": 7_000_010, "core:freq_upper_edge": 7_000_020}]);
    desk.write("x.sigmf-meta", meta(json!({"core:sample_rate": null}), json!([]), at_radio_frequency));
    let options = InputOptions { rate: Some(1e3), center: Some(7e6), ..Default::default() };
    handle(&desk, "x", options).annotate(&desk.path("x.sigmf-meta"), [note(50, 7_000_100.0, 7_000_200.0)]).unwrap();
    let saved = desk.json("x.sigmf-meta");
    assert_eq!((edges(&saved)[1], &saved["global"]["core:sample_rate"]), ([100.0, 200.0], &json!(1e3)));
    assert_eq!(shown(&desk, "x", options), [note(0, 7_000_010.0, 7_000_020.0), note(50, 7_000_100.0, 7_000_200.0)]);
}

#[test]
fn new_metadata_keeps_what_a_files_name_says() {
    let (desk, name) = (Desk::new(), "g001_1M_250k.cu8");
    desk.write(name, [0; 400]);
    let options = InputOptions { rate: Some(500e3), center: Some(0.0), swap_iq: true, ..Default::default() };
    handle(&desk, name, options).annotate(&desk.path(&format!("{name}.sigmf-meta")), [note(0, 2e3, 4e3)]).unwrap();
    let reopened = handle(&desk, name, InputOptions::default());
    assert_eq!((reopened.info.rate, reopened.info.center), (Some(250e3), Some(1e6)));
    assert_eq!(all(&reopened.annotations.unwrap()), [note(0, 998e3, 999e3)]);
}

#[test]
fn under_another_type_they_are_refused_and_shown_by_time_alone() {
    let desk = Desk::new();
    recording(&desk, "x");
    handle(&desk, "x", InputOptions::default())
        .annotate(&desk.path("x.sigmf-meta"), [note(20, 1e6, 1.0001e6)])
        .unwrap();
    let before = desk.json("x.sigmf-meta");
    for (option, word) in [("--format cu8", "--format"), ("--format cu16", "--format"), ("--audio", "--audio")] {
        for name in ["x.sigmf-meta", "new.sigmf-meta"] {
            desk.run(&format!("detect x --above=-20 --sigmf {name} {option}")).fails(2, &[word, "ci16"]);
        }
    }
    assert_eq!((desk.json("x.sigmf-meta"), desk.names().len()), (before, 2));
    assert_eq!(shown(&desk, "x", raw("cu8", 1e3)), [Annotation { samples: 40..60, band: None, label: "a".into() }]);

    desk.write("x.sigmf-meta", meta(json!({"core:datatype": "ri16_le", "core:num_channels": 2}), json!([]), json!([])));
    desk.run("detect x --above=-20 --sigmf x.sigmf-meta --iq").fails(2, &["--iq"]);
    desk.run("detect x --above=-20 --sigmf x.sigmf-meta --channel 2 --fft 32").text();
    assert_eq!(desk.json("x.sigmf-meta")["annotations"][0]["core:comment"], "Channel 2");
}

#[test]
fn the_same_burst_on_two_channels_is_saved_once_for_each() {
    let desk = Desk::new();
    desk.write("x.sigmf-data", [0; 400]);
    desk.write("x.sigmf-meta", meta(json!({"core:datatype": "ri16_le", "core:num_channels": 2}), json!([]), json!([])));
    let opened = handle(&desk, "x", InputOptions::default());
    for channel in [0, 1, 0, 1] {
        let view = opened.with_view(SampleFormat { channel, ..opened.info.format });
        view.annotate(&desk.path("x.sigmf-meta"), [note(0, 1.0, 2.0)]).unwrap();
    }
    assert_eq!(edges(&desk.json("x.sigmf-meta")).len(), 2);
}

#[test]
fn a_raw_files_metadata_follows_a_rename_and_takes_nothing_from_options_that_contradict_it() {
    let desk = Desk::new();
    desk.write("x.ci16", ci16_tone(0.25, 0.5, 320));
    desk.run("detect x.ci16 --rate 1k --center 1M --fft 32 --above=-20 --sigmf x.ci16.sigmf-meta").text();
    for ending in ["ci16", "ci16.sigmf-meta"] {
        fs::rename(desk.path(&format!("x.{ending}")), desk.path(&format!("y.{ending}"))).unwrap();
    }
    let detect = "detect y.ci16 --fft 64 --above=-20 --sigmf y.ci16.sigmf-meta";
    for option in ["--rate 2k", "--center 2M", "--format cu8"] {
        desk.run(&format!("{detect} {option}")).fails(2, &[&option[..6], "correct or remove"]);
    }
    desk.run(&format!("{detect} --rate 1k")).text();
    let saved = desk.json("y.ci16.sigmf-meta");
    assert_eq!(edges(&saved).into_iter().map(|[low, high]| low.midpoint(high)).collect::<Vec<_>>(), [1_000_250.0; 2]);
    assert_eq!(saved["global"]["core:dataset"], "y.ci16");
}

#[test]
fn another_recordings_metadata_is_refused() {
    let desk = Desk::new();
    fs::create_dir(desk.path("far")).unwrap();
    ["a", "b", "far/a"].into_iter().for_each(|name| recording(&desk, name));
    ["lone.sigmf-data", "other.ci16"].into_iter().for_each(|name| desk.write(name, [0; 400]));
    let [a, b] = ["a", "b"].map(|name| handle(&desk, name, InputOptions::default()));
    for name in ["b.json", "far/b.sigmf-meta"] {
        (0..2).for_each(|start| b.annotate(&desk.path(name), [note(start, 1e6, 1.0001e6)]).unwrap());
        assert_eq!(edges(&desk.json(name)).len(), 2);
    }
    for name in
        ["b.sigmf-meta", "far/a.sigmf-meta", "b.json", "far/b.sigmf-meta", "lone.sigmf-meta", "other.ci16.sigmf-meta"]
    {
        let (path, before) = (desk.path(name), fs::read(desk.path(name)).ok());
        for outcome in [a.check_annotations_path(&path), a.annotate(&path, [note(0, 1.0, 2.0)])] {
            assert!(outcome.unwrap_err().to_string().contains("another recording"), "{name}");
        }
        assert_eq!(fs::read(path).ok(), before);
    }
    let piped = "detect - --format ci16 --rate 1k --above=-20 --fft 32 --sigmf";
    desk.pipe(&format!("{piped} a.sigmf-meta"), &[0; 400]).fails(1, &["another recording"]);
    desk.pipe(&format!("{piped} piped.sigmf-meta"), &[0; 400]).text();
    desk.pipe(&format!("{piped} piped.sigmf-meta"), &[1; 400]).fails(1, &["another recording"]);
    desk.pipe(&format!("{piped} own.sigmf-meta --record own --swap-iq"), &ci16_tone(0.25, 0.5, 320)).text();
    let [[low, high]] = edges(&desk.json("own.sigmf-meta"))[..] else { panic!() };
    assert_eq!(f64::midpoint(low, high), 250.0);
}

#[test]
fn writers_at_once_all_keep_their_work_even_in_a_new_file() {
    let desk = Desk::new();
    desk.write("x.ci16", [0; 4000]);
    let (start, path) = (Barrier::new(8), desk.path("x.ci16.sigmf-meta"));
    thread::scope(|scope| {
        for writer in 0..8 {
            let (handle, start, path) = (handle(&desk, "x.ci16", raw("ci16", 1e3)), &start, &path);
            scope.spawn(move || {
                start.wait();
                (0..5).for_each(|turn| handle.annotate(path, [note(10 * writer + turn, 1.0, 2.0)]).unwrap());
            });
        }
    });
    assert_eq!(shown(&desk, "x.ci16", InputOptions::default()).len(), 40);
    assert_eq!(desk.names(), ["x.ci16", "x.ci16.sigmf-meta"]);
}
