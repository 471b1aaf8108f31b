//! `wavefall cut`.

use std::f64::consts::TAU;
use std::fs;

use num_complex::Complex32;
use serde_json::json;

use crate::program::Desk;
use crate::sigmf::meta;
use crate::sources::as_ci16;
use crate::support::tone;

/// The wanted tone is 100 Hz above its middle, and the output's rate is an eighth of the input's.
const BAND: &str = "--band=1020000:1028000";

fn samples_of(desk: &Desk, name: &str) -> Vec<Complex32> {
    bytemuck::pod_collect_to_vec(&fs::read(desk.path(&format!("{name}.sigmf-data"))).unwrap())
}

/// Whether they are the wanted tone alone, at its level.
fn is_the_tone(samples: &[Complex32]) -> bool {
    let step = Complex32::cis((TAU * 100.0 / 12_500.0) as f32);
    samples.windows(2).all(|pair| (pair[0].norm() - 0.25).abs() < 2e-4 && (pair[1] - pair[0] * step).norm() < 2e-4)
}

#[test]
fn a_start_time_from_the_name_is_kept_if_it_is_utc() {
    let desk = Desk::new();
    for (name, time) in
        [("20250102T030400Z_1000000_KIWI_iq", Some("2025-01-02T03:04:00")), ("20250102_030400zone", None)]
    {
        desk.write(&format!("{name}.ci16"), as_ci16(&tone(0.241, 0.25, 20_000)));
        desk.run(&format!("cut {name}.ci16 --rate 100k --center 1M {BAND} -o x.sigmf-meta")).text();
        let described = desk.json("x.sigmf-meta");
        assert_eq!(described["captures"][0]["core:datetime"].as_str().map(|time| &time[..19]), time);
    }
}

#[test]
fn a_band_is_cut_from_a_file_with_a_gap_from_part_of_it_and_from_a_pipe() {
    let desk = Desk::new();
    let parts = tone(0.241, 0.25, 200_000).into_iter().zip(tone(0.3, 0.5, 200_000));
    let bytes = as_ci16(&parts.map(|(wanted, other)| wanted + other).collect::<Vec<_>>());
    desk.write("x.sigmf-data", &bytes);
    let captures = json!([
        {"core:sample_start": 0, "core:frequency": 1e6, "core:datetime": "2025-01-02T03:04:00Z"},
        {"core:sample_start": 120_000, "core:frequency": 1e6, "core:datetime": "2025-01-02T03:04:11.2Z"},
    ]);
    desk.write("x.sigmf-meta", meta(json!({"core:sample_rate": 1e5}), captures, json!([])));

    desk.run(&format!("cut x.sigmf-meta {BAND} -o all.sigmf-meta --label =1")).text();
    let (all, described) = (samples_of(&desk, "all"), desk.json("all.sigmf-meta"));
    assert!(all.len() == 25_000 && is_the_tone(&all[100..14_900]) && is_the_tone(&all[15_100..24_900]));
    assert_eq!(described["global"]["core:sample_rate"], 12_500.0);
    assert_eq!(described["annotations"][0]["core:label"], "=1");
    let after = &described["captures"][1];
    assert!(after["core:sample_start"] == 15_000 && after["core:global_index"] == 140_000, "{described}");
    assert!(after["core:frequency"] == 1_024_000.0 && after["core:datetime"].as_str().unwrap().contains("03:04:11.2"));

    // The filter reads beyond --start and --duration, so the ends are as good as the middle.
    desk.run(&format!("cut x.sigmf-meta {BAND} --start 0.4 --duration 0.2 -o part")).text();
    let part = samples_of(&desk, "part");
    assert!(part.len() == 2500 && is_the_tone(&part) && (part[0] - all[5000]).norm() < 1e-5);
    assert!(desk.json("part.sigmf-meta")["captures"][0]["core:datetime"].as_str().unwrap().contains("03:04:00.4"));

    desk.pipe(&format!("cut - --format ci16 --rate 100k --center 1M {BAND} -o piped.sigmf-meta"), &bytes).text();
    let piped = samples_of(&desk, "piped");
    assert!(piped.len() == 25_000 && is_the_tone(&piped[100..24_900]));

    desk.run(&format!("cut x.sigmf-meta {BAND} -o x.sigmf-meta")).fails(1, &["x.sigmf-data"]);
    desk.run(&format!("cut x.sigmf-meta {BAND} -o no.wav")).fails(2, &[".sigmf-meta"]);
    desk.run("cut x.sigmf-meta --band=1M:2M -o no").fails(2, &["reaches beyond"]);
    assert!(
        fs::read(desk.path("x.sigmf-data")).unwrap() == bytes
            && !desk.names().iter().any(|name| name.starts_with("no"))
    );
}

#[test]
fn a_gap_that_only_the_global_index_tells_keeps_its_length_and_the_clock() {
    let desk = Desk::new();
    desk.write("x.sigmf-data", as_ci16(&tone(0.241, 0.25, 16_000)));
    for clock in [json!("2025-01-02T03:04:00Z"), json!(null)] {
        let mut captures = json!([
            {"core:sample_start": 0, "core:frequency": 1e6, "core:global_index": 0},
            {"core:sample_start": 8000, "core:frequency": 1e6, "core:global_index": 1_008_000},
        ]);
        if clock.is_string() {
            captures[0]["core:datetime"] = clock.clone();
        }
        desk.write("x.sigmf-meta", meta(json!({"core:sample_rate": 1e5}), captures, json!([])));
        desk.run(&format!("cut x.sigmf-meta {BAND} -o all.sigmf-meta")).text();
        let after = &desk.json("all.sigmf-meta")["captures"][1];
        assert!(after["core:sample_start"] == 1000 && after["core:global_index"] == 126_000, "{after}");
        assert_eq!(
            after["core:datetime"].as_str().map(|time| time.contains("03:04:10.08")),
            clock.as_str().map(|_| true)
        );
    }
}
