//! A zoom on a stream that runs, and the trigger beside it.

use std::fs;
use std::io::Write;
use std::sync::mpsc;

use egui::vec2;
use serde_json::json;
use wavefall::dsp::axis::Band;
use wavefall::dsp::level::decibels;
use wavefall::dsp::mask::Mask;
use wavefall::playback::{Activity, AnalysisRequest, Controls, ResolutionChoice, SeekTarget, Tempo};
use wavefall::source::{Info, InputOptions};
use wavefall::spectrum::{Framing, Trace};

use crate::engine::{Rig, WIDTH};
use crate::live::{repeat, serve};
use crate::program::{Desk, wait_for};
use crate::sigmf::meta;
use crate::sources::{as_ci16, ci16_tone, open, raw};
use crate::support::tone;
use crate::tabs::{Tabs, alone};

#[test]
fn a_stream_sharpens_from_its_kept_samples_and_then_as_more_come() {
    // Two tones 4 Hz apart throughout, and in the 26th second a burst far from the view.
    let parts = tone(0.25, 0.25, 2_800_000).into_iter().zip(tone(0.250_04, 0.025, 2_800_000));
    let mut samples: Vec<_> = parts.map(|(strong, weak)| strong + weak).collect();
    samples[2_500_000..2_510_000].iter_mut().zip(tone(-0.25, 0.5, 10_000)).for_each(|(sum, burst)| *sum += burst);
    let bytes = as_ci16(&samples);
    let (feed, fed) = mpsc::channel::<Vec<u8>>();
    let address = serve(move |mut client, _| fed.iter().try_for_each(|bytes| client.write_all(&bytes)));
    let source = open(format!("tcp://{address}"), InputOptions { is_for_window: true, ..raw("ci16", 1e5) });
    source.handle.start();
    let controls = Controls {
        has_trigger: true,
        ..Controls::suited_to(&source.info, Framing { fft_size: 256, ..Framing::default() })
    };
    let mut request = AnalysisRequest::new(controls);
    (request.trigger.searches, request.trigger.mask) = (1, Mask::level(-30.0, Some(Band { low: -30e3, high: -20e3 })));
    let mut rig = Rig::start(Tempo::RealTime, source, request);
    feed.send(bytes[..4 * 200_000].to_vec()).unwrap();
    rig.picture_when(|_, progress| progress.position == 200_000);

    // The view calls for frames of 5.2 s, and the 2 s that are kept allow a quarter of that.
    rig.controls().picture.zoom = Some(Band { low: 24_992.0, high: 25_008.0 });
    let mut sent = 200_000;
    for (position, size) in [(200_000, 1 << 17), (2_000_000, 1 << 19), (2_800_000, 1 << 19)] {
        feed.send(bytes[4 * std::mem::replace(&mut sent, position)..4 * position].to_vec()).unwrap();
        let (snapshot, progress) = rig.picture_when(|snapshot, progress| {
            let timeline = snapshot.legend.timeline;
            let is_up_to_date = timeline.sample_at(timeline.end_row as f64) + 0.75 * size as f64 > position as f64;
            progress.position == position as u64 && snapshot.legend.framing.fft_size == size && is_up_to_date
        });
        assert_eq!(progress.sharpened.is_some(), size == 1 << 17);
        // Max hold would show any break where the zoom went from the kept samples to the new ones.
        let highest =
            |pixels: std::ops::Range<usize>| pixels.map(|x| rig.level(&snapshot, Trace::Max, x)).fold(-300.0, f64::max);
        assert!((highest(120..136) + 12.04).abs() < 0.02 && (highest(184..200) + 32.04).abs() < 0.4);
        assert!(highest(0..64).max(highest(240..WIDTH)) < if size == 1 << 17 { -65.0 } else { -90.0 });
    }
    let bursts =
        wait_for("the burst", || rig.link.take_hits().into_iter().map(|hits| hits.new).find(|new| !new.is_empty()));
    assert!(bursts.len() == 1 && bursts[0].samples.start.abs_diff(2_500_000) < 256, "{bursts:?}");
    let counts = rig.link.stop().unwrap();
    assert_eq!([counts.samples_in, counts.samples_analysed], [2_800_000; 2]);
}

#[test]
fn a_zoom_catches_up_with_a_stream_that_never_waits() {
    let address = serve(|mut client, _| repeat(&mut client, &ci16_tone(0.25, 0.5, 1000)));
    let source = open(format!("tcp://{address}"), InputOptions { is_for_window: true, ..raw("ci16", 1e5) });
    source.handle.start();
    let controls = Controls::suited_to(&source.info, Framing { fft_size: 256, ..Framing::default() });
    let mut rig = Rig::start(Tempo::RealTime, source, AnalysisRequest::new(controls));
    rig.picture_when(|_, progress| progress.position > 50_000);
    rig.controls().picture.zoom = Some(Band { low: 20e3, high: 30e3 });
    let (snapshot, _) =
        rig.picture_when(|snapshot, progress| snapshot.legend.is_zoomed || progress.position > 6_000_000);
    assert!(snapshot.legend.is_zoomed && snapshot.legend.framing.fft_size == 8192);
}

#[test]
fn a_zoom_follows_a_retune_a_seek_and_a_pan_in_every_channel() {
    let desk = Desk::new();
    // The second channel is 20 dB down. At the retune, the tones move from 25 kHz to 25.05 kHz above the centre.
    let both = |frequency| tone(frequency, 0.5, 200_000).into_iter().flat_map(|sample| [sample, 0.1 * sample]);
    desk.write("x.sigmf-data", as_ci16(&both(0.25).chain(both(0.2505)).collect::<Vec<_>>()));
    let captures =
        json!([{"core:sample_start": 0, "core:frequency": 1e6}, {"core:sample_start": 200_000, "core:frequency": 2e6}]);
    desk.write("x.sigmf-meta", meta(json!({"core:sample_rate": 1e5, "core:num_channels": 2}), captures, json!([])));
    let source = open(desk.path("x"), InputOptions::default());
    let mut controls = Controls::suited_to(&source.info, Framing { fft_size: 256, ..Framing::default() });
    (controls.picture.zoom, controls.traces.all_channels) = (Some(Band { low: 24_900.0, high: 25_100.0 }), true);
    let mut rig = Rig::start(Tempo::FlatOut, source, AnalysisRequest::new(controls));
    let check = |rig: &mut Rig, low: f64, activity: Activity, frequency: f64| {
        let (snapshot, _) = rig.picture_when(|snapshot, progress| {
            let legend = snapshot.legend;
            legend.is_zoomed
                && legend.axis.band.low == low
                && progress.activity == activity
                && progress.sharpened.is_none()
        });
        let lines = rig.compute.queue.read_all(&snapshot.traces).unwrap();
        for (line, level) in [(Trace::Max as usize, -6.02), (Trace::ALL.len(), -26.02)] {
            let (x, &power) =
                lines[line * WIDTH..][..WIDTH].iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).unwrap();
            let at = snapshot.legend.axis.frequency_at((x as f64 + 0.5) / WIDTH as f64);
            // Between bins, Hann loses up to 1.42 dB.
            assert!(
                (at - frequency).abs() < 2.0 && (decibels(power.into()) - level + 0.71).abs() < 0.73,
                "{power} at {at}"
            );
        }
    };
    check(&mut rig, 2_024_900.0, Activity::Ended, 2_025_050.0);
    rig.link.request.is_paused = true;
    rig.seek(SeekTarget::Top(150_000));
    check(&mut rig, 1_024_900.0, Activity::Paused, 1_025_000.0);
    rig.controls().picture.zoom = Some(Band { low: 24_980.0, high: 25_180.0 });
    check(&mut rig, 1_024_980.0, Activity::Paused, 1_025_000.0);
    rig.link.request.is_paused = false;
    check(&mut rig, 2_024_980.0, Activity::Ended, 2_025_050.0);
}

#[test]
fn frequent_gaps_keep_a_zooms_frames_short_enough_to_fill_the_waterfall() {
    let desk = Desk::new();
    desk.write("x.sigmf-data", ci16_tone(0.25, 0.5, 1_000_000));
    // One stretch of 3 s, and then a gap every half second.
    let starts = [0].into_iter().chain((300_000..1_000_000).step_by(50_000)).enumerate();
    let captures: Vec<_> = starts
        .map(|(gaps, start)| json!({"core:sample_start": start, "core:global_index": start + 100 * gaps}))
        .collect();
    desk.write("x.sigmf-meta", meta(json!({"core:sample_rate": 1e5}), json!(captures), json!([])));
    let source = open(desk.path("x"), InputOptions::default());
    let mut controls = Controls::suited_to(&source.info, Framing { fft_size: 256, ..Framing::default() });
    controls.picture.zoom = Some(Band { low: 24_950.0, high: 25_050.0 });
    assert_eq!(controls.zoomed_size(&source.info), Some(1 << 17));
    let mut rig = Rig::start(Tempo::FlatOut, source, AnalysisRequest::new(controls));
    let (snapshot, _) = rig.picture_when(|snapshot, progress| {
        snapshot.legend.is_zoomed && progress.activity == Activity::Ended && progress.sharpened.is_none()
    });
    assert_eq!(snapshot.legend.framing.fft_size, 1 << 14);
}

#[test]
fn a_zoom_of_a_fading_tone_reads_the_same_however_it_was_reached() {
    let desk = Desk::new();
    let fading = tone(0.25, 0.5, 600_000).into_iter().zip(0..).map(|(sample, n)| sample * (1.0 - n as f32 / 7e5));
    desk.write("x.ci16", as_ci16(&fading.collect::<Vec<_>>()));
    let source = open(desk.path("x.ci16"), raw("ci16", 1e5));
    let mut controls = Controls::suited_to(&source.info, Framing { fft_size: 256, ..Framing::default() });
    let view = |half: f64| Band { low: 25e3 - half, high: 25e3 + half };
    controls.picture.zoom = Some(view(100.0));
    let mut rig = Rig::start(Tempo::FlatOut, source, AnalysisRequest::new(controls));
    // While it plays, and at its end from a wider view and from a narrower one.
    let levels = [100.0, 2000.0, 100.0, 10.0, 100.0].map(|half| {
        rig.controls().picture.zoom = Some(view(half));
        let (snapshot, _) = rig.picture_when(|snapshot, progress| {
            let is_there = snapshot.legend.is_zoomed && snapshot.legend.axis.band == view(half);
            is_there && progress.activity == Activity::Ended && progress.sharpened.is_none()
        });
        (0..WIDTH).map(|x| rig.level(&snapshot, Trace::Average, x)).fold(-300.0, f64::max)
    });
    assert!([2, 4].iter().all(|&again| (levels[again] - levels[0]).abs() < 0.1), "{levels:?}");
}

#[test]
fn the_zoom_reaches_a_tenth_of_a_hertz_at_ten_million_samples_a_second() {
    let info = Info { rate: Some(1e7), samples: None, ..open("demo", Default::default()).info };
    let mut controls = Controls::suited_to(&info, Framing::default());
    let bandwidth_at = |controls: &mut Controls, width: f64| {
        controls.picture.zoom = Some(Band { low: 1e6, high: 1e6 + width });
        let settings = controls
            .zoomed_size(&info)
            .and_then(|size| controls.zoomed_settings(controls.settings(&info), &info, size));
        1.5e7 / settings.map_or(4096, |settings| settings.whole_framing().fft_size) as f64
    };
    assert!(controls.narrowest_view(&info) < 1.0 && bandwidth_at(&mut controls, 1.0) <= 0.1);
    controls.resolution = ResolutionChoice::Bandwidth(0.1);
    assert!((0.05..=0.1).contains(&bandwidth_at(&mut controls, 1000.0)));
    controls.resolution = ResolutionChoice::Fft;
    assert_eq!(bandwidth_at(&mut controls, 1000.0), 1.5e7 / 4096.0);
}

#[test]
fn a_burst_that_reaches_beyond_the_view_is_saved_whole() {
    alone(|desk| {
        let silence = vec![0; 4 * 100_000];
        desk.write("x.ci16", [&silence[..], &ci16_tone(0.25, 0.5, 100_000), &silence].concat());
        let mut tabs = Tabs::start("x.ci16 --rate 100k --fft 256 --range=-100:0");
        tabs.find("ended");
        let time_axis = tabs.place("Waterfall", 0.0, 0.5) - vec2(28.0, 0.0);
        tabs.zoom(time_axis, 14);
        tabs.click("Trigger");
        tabs.click("Level");
        tabs.click("Save: the samples");
        // The burst's second, and a tenth on each side.
        tabs.wait("the whole burst", |_| {
            let sizes = fs::read_dir("bursts").ok()?.flatten().filter_map(|entry| Some(entry.metadata().ok()?.len()));
            sizes.max().filter(|bytes| (bytes / 4).abs_diff(120_000) < 600)
        });
        tabs.find("EVENTS (1)");
        tabs.close();
        let saved: Vec<_> = fs::read_dir("bursts").unwrap().flatten().map(|entry| entry.path()).collect();
        let meta = saved.iter().find(|path| path.extension().is_some_and(|ending| ending == "sigmf-meta")).unwrap();
        let notes = desk.json(meta.to_str().unwrap())["annotations"].as_array().unwrap().clone();
        assert!(
            notes.len() == 1 && notes[0]["core:sample_count"].as_u64().unwrap().abs_diff(100_000) < 600,
            "{notes:?}"
        );
    });
}
