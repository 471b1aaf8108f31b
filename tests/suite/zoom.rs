//! Resolution that follows the zoom or `--rbw`, and cutting a band out.

mod cut;
mod playing;

use std::f64::consts::TAU;

use num_complex::Complex32;
use serde_json::json;
use wavefall::dsp::axis::{Band, Scale};
use wavefall::dsp::level::decibels;
use wavefall::fft::{Compute, Shape};
use wavefall::source::InputOptions;
use wavefall::spectrum::{Framing, LEVELS, PictureSettings, Readings, Settings, Timing, Trace, analyse_to_end};
use wavefall::stream::Signal;

use crate::program::{Desk, parse_table};
use crate::sigmf::meta;
use crate::sources::{as_ci16, ci16_tone, open, raw};
use crate::support::{compute, in_both_shapes, tone};
use crate::tabs::{Tabs, alone};

in_both_shapes!(persistence_joins_bins_that_are_many_pixels_apart);

const SIDEBANDS: &str = "x.ci16 --rate 2.4M --center 100M";
const CARRIER: f64 = 100_600_000.0;
/// The carrier's level, and that of the sidebands 1.5 Hz from it.
const LEVELS_OF_LINES: [(f64, f64); 3] = [(-1.5, -40.0), (0.0, -6.02), (1.5, -40.0)];

/// 8 s at 2.4 MS/s, with the carrier three quarters of the way across.
fn write_sidebands(desk: &Desk) {
    let piece = |index: usize| ci16_tone(0.25, 0.5 + 0.02 * (TAU * 1.5 * index as f64 / 1e4).cos(), 4).repeat(60);
    desk.write("x.ci16", (0..80_000).map(piece).collect::<Vec<_>>().concat());
}

#[test]
fn rbw_resolves_sidebands_at_their_true_level() {
    let desk = Desk::new();
    write_sidebands(&desk);
    let band = format!("--band={}:{}", CARRIER - 5.0, CARRIER + 5.0);
    let rows = desk.run(&format!("spectrum {SIDEBANDS} {band} --rbw 0.5 --window flat-top")).rows();
    let near = |offset: f64| *rows.iter().find(|(at, _)| *at > CARRIER + offset - 0.04).unwrap();
    for (offset, level) in LEVELS_OF_LINES {
        assert!((near(offset).1 - level).abs() < 0.05, "{:?}", near(offset));
    }
    assert!(near(0.75).1 < -80.0 && near(-0.75).1 < -80.0);
    assert!(rows[0].0 >= CARRIER - 5.0 && rows[0].0 < CARRIER - 4.9 && rows[rows.len() - 1].0 <= CARRIER + 5.0);

    // A tone's level per hertz gives the bandwidth away.
    let density = desk.run(&format!("spectrum {SIDEBANDS} {band} --rbw 0.5 --unit dbfs/hz")).peak().1;
    assert!((0.25..=0.5).contains(&10_f64.powf((-6.02 - density) / 10.0)), "{density}");

    let upper = format!("--band={}:{}", CARRIER + 0.9, CARRIER + 2.5);
    let figures = desk.run(&format!("measure {SIDEBANDS} {upper} --rbw 0.35 --json")).json();
    let figure = |key: &str| figures[key].as_f64().unwrap();
    assert!((0.175..=0.35).contains(&figure("rbw_hz")), "{figures}");
    assert!((figure("peak_frequency_hz") - CARRIER - 1.5).abs() < 0.005, "{figures}");
    assert!(
        (figure("peak_dbfs") + 40.0).abs() < 0.05 && (figure("channel_power_dbfs") + 40.0).abs() < 0.1,
        "{figures}"
    );

    desk.run(&format!("spectrum {SIDEBANDS} {band} --rbw 0.1")).fails(1, &["needs 15 s", "has 8 s"]);
    desk.run(&format!("render {SIDEBANDS} --rbw 0.5 -o x.png")).fails(2, &["at most 937 kHz", "--band"]);
    desk.run(&format!("spectrum {SIDEBANDS} --band=100000001:100000002")).fails(2, &["between two bins", "--rbw"]);
    desk.run(&format!("spectrum {SIDEBANDS} --rbw 1M")).fails(2, &["225000 Hz"]);
    desk.run(&format!("spectrum {SIDEBANDS} --rbw 1k --fft 256")).fails(2, &["--rbw", "--fft"]);
    let short = desk.pipe("spectrum - --format ci16 --rate 2.4M --rbw 1k", &ci16_tone(0.25, 0.5, 3000));
    short.fails(1, &["needs 1.5 ms", "has 1.25 ms"]);
}

#[test]
fn rbw_leaves_out_a_stretch_that_is_too_short_for_it() {
    let desk = Desk::new();
    desk.write("x.sigmf-data", [ci16_tone(0.25, 0.5, 3900), ci16_tone(-0.25, 0.5, 100)].concat());
    let captures = json!([{"core:sample_start": 0, "core:global_index": 0}, {"core:sample_start": 3900, "core:global_index": 5000}]);
    desk.write("x.sigmf-meta", meta(json!({"core:sample_rate": 4096}), captures, json!([])));
    let ran = desk.run("spectrum x.sigmf-meta --rbw 2");
    let rows = ran.rows();
    assert!(rows.len() == 4096 && (rows[3072].1 + 6.02).abs() < 0.01 && rows[1024].1 < -100.0);
    assert!(ran.errors().contains("2.5% of the samples are left out"), "{}", ran.errors());
}

#[test]
fn the_wheel_resolves_sidebands_at_their_true_level() {
    alone(|desk| {
        write_sidebands(&desk);
        let mut tabs = Tabs::start(SIDEBANDS);
        tabs.read("RBW 878.9 Hz");
        let carrier = tabs.place("Spectrum", 0.75, 0.5);
        tabs.zoom(carrier, 53);
        tabs.find("RBW 0.4292 Hz  ·  FFT 8388608  ·  hann");
        tabs.click("Measure");
        for (key, offsets) in [("p", &[0.0][..]), ("n", &[-1.5, 1.5])] {
            tabs.press(key);
            let level = if key == "p" { "-6.0" } else { "-40.0" };
            let is_there = |name: &String| {
                let words: Vec<_> = name.split_whitespace().collect();
                let at =
                    words.get(1).and_then(|megahertz| megahertz.parse::<f64>().ok()).unwrap_or(0.0) * 1e6 - CARRIER;
                words[0] == "1" && name.contains(level) && offsets.iter().any(|offset| (at - offset).abs() < 0.02)
            };
            tabs.wait("the marker", |tabs| tabs.names().into_iter().find(is_there));
        }
        let traces = parse_table::<4>(&tabs.export("ctrl+t", "traces.csv"));
        let near = |offset: f64| traces.iter().find(|row| row[0] > CARRIER + offset - 0.143).unwrap()[1];
        // The sidebands lie a quarter of a bin from their bins, where Hann loses 0.33 dB.
        assert!((near(0.0) + 6.02).abs() < 0.02 && [-1.5, 1.5].iter().all(|&side| (near(side) + 40.33).abs() < 0.05));
        assert!(near(0.86) < -55.0, "{}", near(0.86));
        tabs.axes_when("view.npy", |_, frequencies| (frequencies[1] - frequencies[0] - 0.2861).abs() < 1e-3);

        tabs.click("View");
        tabs.choose("Resolution", "by FFT size");
        tabs.read("RBW 878.9 Hz");
        let counts = tabs.close();
        assert_eq!(counts.samples_dropped(), 0);
        assert!(std::fs::read_to_string(desk.path("config/settings.toml")).unwrap().contains("rbw = \"fft\""));
    });
}

#[test]
fn a_zoom_of_real_samples_has_the_levels_of_the_long_transform() {
    const SIZE: usize = 1 << 15;
    let (desk, compute) = (Desk::new(), compute(Shape::Lanes));
    // An offset of a quarter, a tone 40 bins up, and one at Nyquist.
    let sample = |n: usize| 0.25 + 0.5 * (TAU * 40.0 * n as f64 / SIZE as f64).sin() + [0.125, -0.125][n % 2];
    let samples: Vec<i16> = (0..3 * SIZE).map(|n| (sample(n) * 32768.0).round() as i16).collect();
    desk.write("x.raw", bytemuck::cast_slice(&samples));
    let levels = |low: f64, high: f64, remove_dc: bool, wanted: [f64; 2]| {
        let mut source = open(desk.path("x.raw"), InputOptions { complex: Some(false), ..raw("ri16", SIZE as f64) });
        let settings =
            Settings { framing: Framing { fft_size: SIZE, remove_dc, ..Framing::default() }, ..Settings::default() };
        let settings = settings.zoomed(&Signal::of(&source.info), Band { low, high }, 0..=4096).unwrap();
        let analyzer = analyse_to_end(&compute, &mut source, settings, None, |_| ()).unwrap().0;
        let readings = Readings::of(&analyzer, &[Trace::Average], None).unwrap();
        let spectrum = readings.spectrum(Trace::Average).unwrap();
        assert!(spectrum.bins.frequency(0) >= 0.0 && (readings.noise_bandwidth - 1.5).abs() < 1e-6);
        let level = |at: f64| decibels(spectrum.powers[(at - spectrum.bins.frequency(0)) as usize]);
        wanted.map(|at| (level(at).max(-90.0) * 50.0).round() / 50.0)
    };
    assert_eq!(levels(0.0, 100.0, false, [0.0, 40.0]), [-9.04, -6.02]);
    assert_eq!(levels(0.0, 100.0, true, [0.0, 40.0]), [-90.0, -6.02]);
    assert_eq!(levels(16_000.0, 16_384.0, false, [16_300.0, 16_384.0]), [-90.0, -15.06]);
}

fn persistence_joins_bins_that_are_many_pixels_apart(compute: &Compute) {
    const WIDTH: usize = 200;
    let desk = Desk::new();
    let samples: Vec<Complex32> = tone(64.3 / 256.0, 0.5, 256 * 20);
    desk.write("x.ci16", as_ci16(&samples));
    let (band, timing) = (Some(Band { low: 60.0, high: 68.0 }), Timing { frames_per_row: 1, slots: 64 });
    let settings = Settings {
        framing: Framing { fft_size: 256, ..Framing::default() },
        picture: Some(PictureSettings { band, scale: Scale::Linear, timing, persistence: true }),
        ..Settings::default()
    };
    let analyzer = analyse_to_end(compute, &mut open(desk.path("x.ci16"), raw("ci16", 256.0)), settings, None, |_| ());
    let snapshot = analyzer.unwrap().0.snapshot(None, WIDTH).unwrap();
    let [shares, traces] =
        [&snapshot.persistence, &snapshot.traces].map(|lines| compute.queue.read_all(lines).unwrap());
    let range = snapshot.legend.persistence_range.unwrap();
    // A steady tone's glow lies along its trace in every pixel, and holds every spectrum once.
    for x in 0..WIDTH {
        let level = decibels(traces[Trace::Average as usize * WIDTH + x].into());
        let is_near =
            |row: &usize| (range.low + (*row as f64 + 0.5) / LEVELS as f64 * range.width() - level).abs() < 2.0;
        let near: f32 = (0..LEVELS).filter(is_near).map(|row| shares[row * WIDTH + x]).sum();
        assert!((near - 1.0).abs() < 1e-3, "{near} in pixel {x}");
    }
}
