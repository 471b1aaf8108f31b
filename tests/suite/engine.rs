//! The analysis thread, driven as the viewer drives it.

use std::io::Write;
use std::sync::{Arc, mpsc};

use serde_json::json;
use wavefall::dsp::level::decibels;
use wavefall::dsp::mask::Mask;
use wavefall::fft::{Compute, Shape};
use wavefall::playback::{Controls, *};
use wavefall::source::{InputOptions, Source};
use wavefall::spectrum::{Framing, Snapshot, Trace};
use wavefall::stream::Counts;
use wavefall::threads::Waker;

use crate::files::wav;
use crate::live::serve;
use crate::program::{Desk, wait_for};
use crate::sigmf::meta;
use crate::sources::{ci16_tone, open, pattern, raw};
use crate::support::{compute, tone};

pub const WIDTH: usize = 256;

pub struct Rig {
    pub link: AnalysisLink,
    woken: mpsc::Receiver<()>,
    pub compute: Compute,
}

impl Rig {
    fn new(source: Source) -> Self {
        Self::at(Tempo::FlatOut, source)
    }

    fn at(tempo: Tempo, source: Source) -> Self {
        let controls = Controls::suited_to(&source.info, Framing { fft_size: 256, ..Framing::default() });
        Self::start(tempo, source, AnalysisRequest::new(controls))
    }

    pub fn start(tempo: Tempo, source: Source, request: AnalysisRequest) -> Self {
        let (compute, (wake, woken)) = (compute(Shape::Lanes), mpsc::channel());
        let (own, pace) = (Compute::new(compute.context()).unwrap(), Pace { blocks_per_second: 30.0, tempo });
        let wake: Waker = Arc::new(move || _ = wake.send(()));
        Self { link: AnalysisLink::start(own, source, request, pace, None, &wake), woken, compute }
    }

    pub fn controls(&mut self) -> &mut Controls {
        &mut self.link.request.controls
    }

    pub fn seek(&mut self, to: SeekTarget) {
        let number = self.link.request.seek.map_or(0, |last| last.number + 1);
        self.link.request.seek = Some(Seek { number, to });
    }

    pub fn picture_when(&mut self, ready: impl Fn(&Snapshot, &Progress) -> bool) -> (Box<Snapshot>, Progress) {
        loop {
            self.link.send(Some(WIDTH));
            self.woken.recv_timeout(std::time::Duration::from_secs(120)).expect("a picture");
            let Reply { picture, refusal, .. } = self.link.take().unwrap();
            assert_eq!(refusal, None);
            match picture {
                Some((snapshot, progress)) if ready(&snapshot, &progress) => return (snapshot, progress),
                Some((snapshot, _)) => self.link.recycle(snapshot),
                None => {}
            }
        }
    }

    pub fn level(&self, snapshot: &Snapshot, trace: Trace, pixel: usize) -> f64 {
        decibels(self.compute.queue.read_all(&snapshot.traces).unwrap()[trace as usize * WIDTH + pixel].into())
    }
}

#[test]
fn a_finished_file_is_analysed_again_for_a_new_setting() {
    let desk = Desk::new();
    // Half-way between bins, where Hann loses 1.42 dB and the flat top nothing.
    desk.write("x.cf32", bytemuck::cast_slice(&tone(64.5 / 256.0, 1.0, 100_003)));
    let mut rig = Rig::new(
        Source::open(desk.path("x.cf32").as_os_str(), &InputOptions { rate: Some(1e5), ..InputOptions::default() })
            .unwrap(),
    );
    let (hann, progress) = rig.picture_when(|_, progress| progress.activity == Activity::Ended);
    assert!((rig.level(&hann, Trace::Average, 192) + 1.42).abs() < 0.01);
    assert_eq!(progress.counts, Counts { samples_in: 100_003, samples_analysed: 100_003, ..Counts::default() });

    rig.controls().framing.window = "flat-top".parse().unwrap();
    let (flat, _) =
        rig.picture_when(|snapshot, progress| progress.activity == Activity::Ended && snapshot.legend != hann.legend);
    assert!(rig.level(&flat, Trace::Average, 192).abs() < 0.02);
    assert_eq!(flat.legend.timeline.rows(), hann.legend.timeline.rows());
    assert_eq!(rig.link.stop().unwrap(), progress.counts);
}

#[test]
fn a_finished_file_gets_new_traces_when_i_and_q_are_swapped() {
    let desk = Desk::new();
    desk.write("x.ci16", ci16_tone(0.25, 0.5, 20_000));
    let mut rig = Rig::new(open(desk.path("x.ci16"), raw("ci16", 1e5)));
    rig.picture_when(|_, progress| progress.activity == Activity::Ended);
    rig.controls().input.swap_iq = true;
    let (swapped, _) = rig.picture_when(|_, progress| progress.activity == Activity::Ended);
    assert!(swapped.legend.has_spectra && (rig.level(&swapped, Trace::Average, 64) + 6.02).abs() < 0.01);
}

#[test]
fn max_hold_keeps_an_early_burst_when_only_the_last_span_is_analysed_again() {
    let desk = Desk::new();
    desk.write("x.cf32", bytemuck::cast_slice(&[tone(0.25, 1.0, 1000), tone(-0.25, 1e-9, 300_000)].concat()));
    let mut rig = Rig::new(
        Source::open(desk.path("x.cf32").as_os_str(), &InputOptions { rate: Some(1e5), ..InputOptions::default() })
            .unwrap(),
    );
    rig.picture_when(|_, progress| progress.activity == Activity::Ended);
    for (span, averaging_time) in [(0.5, rig.controls().traces.averaging_time), (0.2, None)] {
        (rig.controls().picture.span, rig.controls().traces.averaging_time) = (span, averaging_time);
        let (snapshot, _) = rig.picture_when(|_, progress| progress.activity == Activity::Ended);
        assert!(snapshot.legend.timeline.sample_at(snapshot.legend.timeline.oldest_row as f64) > 200_000.0);
        assert!(rig.level(&snapshot, Trace::Max, 192).abs() < 0.01);
    }
}

#[test]
fn changes_in_play_and_an_absent_display_lose_no_sample() {
    let mut rig = Rig::new(Source::open("demo".as_ref(), &InputOptions::default()).unwrap());
    let mut position = 0;
    for (fft_size, span) in [(256, 1.0), (4096, 1.0), (4096, 3600.0), (256, 0.1)] {
        (rig.controls().framing.fft_size, rig.controls().picture.span) = (fft_size, span);
        let (snapshot, progress) = rig.picture_when(|_, progress| progress.position > position + 500_000);
        assert!((snapshot.legend.noise_bandwidth - 1.5 * 2.4e6 / fft_size as f64).abs() < 1e-6);
        assert_eq!(progress.counts.samples_in, progress.position);
        position = progress.position;
    }
    rig.link.request.is_paused = true;
    let (_, paused) = rig.picture_when(|_, progress| progress.activity == Activity::Paused);
    let counts = rig.link.stop().unwrap();
    assert_eq!((counts.samples_in, counts.samples_analysed), (paused.position, paused.position));
}

#[test]
fn a_seek_shows_that_stretch_alone_and_a_retune_clears_the_holds() {
    let desk = Desk::new();
    desk.write(
        "x.sigmf-data",
        [ci16_tone(0.25, 0.5, 100_000), ci16_tone(0.125, 0.5, 100_000), ci16_tone(-0.25, 0.25, 100_000)].concat(),
    );
    let captures =
        json!([{"core:sample_start": 0, "core:frequency": 1e6}, {"core:sample_start": 200_000, "core:frequency": 2e6}]);
    desk.write("x.sigmf-meta", meta(json!({"core:sample_rate": 1e5}), captures, json!([])));
    let mut rig = Rig::new(open(desk.path("x"), InputOptions::default()));
    let holds = |rig: &Rig, snapshot: &Snapshot| {
        [192, 160, 64].map(|pixel| rig.level(snapshot, Trace::Max, pixel).round().max(-60.0))
    };
    let (ended, _) = rig.picture_when(|_, progress| progress.activity == Activity::Ended);
    assert_eq!((holds(&rig, &ended), ended.legend.axis.band.middle()), ([-60.0, -60.0, -12.0], 2e6));

    rig.controls().picture.span = 0.01;
    rig.link.request.is_paused = true;
    rig.seek(SeekTarget::Top(150_000));
    let (near, _) = rig.picture_when(|_, progress| progress.activity == Activity::Paused && progress.is_explored);
    assert_eq!((holds(&rig, &near), near.legend.axis.band.middle()), ([-60.0, -6.0, -60.0], 1e6));
    let timeline = near.legend.timeline;
    assert!(
        timeline.samples_per_row == 128.0
            && (150_000.0..150_300.0).contains(&timeline.sample_at(timeline.end_row as f64))
    );

    rig.controls().speed.is_looping = true;
    rig.link.request.is_paused = false;
    rig.picture_when(|_, progress| progress.counts.samples_in > 1_000_000);
}

#[test]
fn other_channels_are_overlaid_and_only_the_chosen_one_lights_clip() {
    let desk = Desk::new();
    // A quarter of the rate at half of full scale on the left, and at all of it on the right.
    let frames: Vec<i16> = [[16384, 32767], [0, 0], [-16384, -32767], [0, 0]].as_flattened().repeat(2000);
    desk.write("x.wav", wav(1, 2, 16, 16_000, bytemuck::cast_slice(&frames)));
    let mut rig = Rig::at(Tempo::RealTime, open(desk.path("x.wav"), InputOptions::default()));
    for (channel, levels) in [(0, [-6.0, 0.0]), (1, [0.0, -6.0])] {
        (rig.controls().input.channel, rig.controls().traces.all_channels) = (channel, true);
        let played = rig.picture_when(|snapshot, _| snapshot.legend.overlaid == 1).1.counts.samples_in;
        rig.seek(SeekTarget::Start);
        let (snapshot, progress) = rig.picture_when(|_, progress| {
            progress.activity == Activity::Ended && progress.counts.samples_in >= played + 8000
        });
        let lines = rig.compute.queue.read_all(&snapshot.traces).unwrap();
        let level =
            |line: usize| decibels(lines[line * WIDTH..][..WIDTH].iter().copied().fold(0.0, f32::max).into()).round();
        assert_eq!([level(Trace::Average as usize), level(Trace::ALL.len())], levels);
        assert_eq!(progress.clipped_at.is_some(), channel == 1);
    }
}

/// Returns the counts of an analysis that is closed once all of `samples` have arrived.
fn close_live(samples: usize, overlap: f64) -> Counts {
    let (go, told) = mpsc::channel();
    let address = serve(move |mut client, _| {
        told.recv().ok();
        client.write_all(&pattern(3, 4 * samples))
    });
    let source = open(format!("tcp://{address}"), InputOptions { is_for_window: true, ..raw("ci16", 1e6) });
    let (handle, mut rig) = (source.handle.clone(), Rig::at(Tempo::RealTime, source));
    rig.controls().framing.overlap = overlap;
    rig.link.request.is_paused = true;
    rig.picture_when(|_, progress| progress.activity == Activity::Paused);
    handle.start();
    go.send(()).unwrap();
    wait_for("the samples", || (handle.extent().end == samples as u64).then_some(()));
    rig.link.stop().unwrap()
}

#[test]
fn a_live_sources_last_samples_are_analysed_or_counted_as_dropped() {
    let counts = close_live(1000, 50.0);
    assert_eq!((counts.samples_in, counts.samples_analysed), (1000, 1000));
    assert_eq!(close_live(10_000_000, 99.0).samples_in, 10_000_000);
}

#[test]
fn bursts_that_nobody_has_asked_for_are_told_before_the_device_goes() {
    let desk = Desk::new();
    desk.write("x.ci16", [vec![0; 40_000], ci16_tone(0.25, 0.5, 2000), vec![0; 40_000]].concat());
    let mut rig = Rig::new(open(desk.path("x.ci16"), raw("ci16", 1e6)));
    rig.picture_when(|_, progress| progress.activity == Activity::Ended);
    rig.controls().has_trigger = true;
    rig.link.request.trigger = TriggerRequest { searches: 1, mask: Mask::level(-20.0, None), ..Default::default() };
    rig.picture_when(|_, progress| progress.activity == Activity::Ended);
    wait_for("the device", || rig.link.suspend().then_some(()));
    assert_eq!(rig.link.take_hits().iter().map(|hits| hits.new.len() + hits.found_again.len()).sum::<usize>(), 1);
}
