//! How samples arrive makes no difference to the analysis.

use proptest::prelude::*;
use wavefall::dsp::axis::Scale;
use wavefall::dsp::bursts::Burst;
use wavefall::dsp::level::decibels;
use wavefall::dsp::mask::Mask;
use wavefall::dsp::sample::SampleFormat;
use wavefall::fft::Compute;
use wavefall::spectrum::*;
use wavefall::stream::{DeviceStream, Signal};

use super::{feed, signal, sized};
use crate::property::{for_all, sizes};
use crate::support::{in_both_shapes, scene};

in_both_shapes!(any_split_of_a_stream_gives_the_same_results, a_device_view_gives_what_host_blocks_do);

/// What a kernel does beyond the average, the maximum and the waterfall.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Extra {
    Nothing,
    Minimum,
    DcRemoval,
    Persistence,
    Trigger,
}

#[derive(Clone, Copy, Debug)]
struct Analysis {
    settings: Settings,
    complex: bool,
    samples: usize,
    seed: u64,
}

/// Between them, these use every method in each shape.
fn kernels() -> impl Strategy<Value = (usize, bool, Extra)> {
    prop_oneof![
        (sizes(&[1000, 105]), any::<bool>(), Just(Extra::Nothing)),
        (sizes(&[1009]), Just(true), Just(Extra::Nothing)),
        (sizes(&[22]), Just(false), Just(Extra::Nothing)),
        (sizes(&[256]), any::<bool>(), prop_oneof![Just(Extra::Minimum), Just(Extra::DcRemoval)]),
        (sizes(&[64, 256, 16384]), Just(true), Just(Extra::Persistence)),
        (sizes(&[32]), Just(false), Just(Extra::Trigger)),
        (sizes(&[16384]), Just(true), Just(Extra::Trigger)),
    ]
}

fn analyses(kernels: impl Strategy<Value = (usize, bool, Extra)>) -> impl Strategy<Value = Analysis> {
    let overlap = prop_oneof![Just(0.0), Just(50.0), 0.0..99.9];
    let rows = (1..12_u64, 2..40_usize, prop_oneof![Just(Detector::Peak), Just(Detector::Average)]);
    (kernels, overlap, rows, 0.0..1.0_f64, any::<u64>()).prop_map(|(kernel, overlap, rows, share, seed)| {
        let ((size, complex, extra), (frames_per_row, slots, detector)) = (kernel, rows);
        let (timing, persistence) = (Timing { frames_per_row, slots }, extra == Extra::Persistence);
        let settings = Settings {
            framing: Framing { overlap, remove_dc: extra == Extra::DcRemoval, ..sized(size).framing },
            traces: TraceSettings { detector, track_minimum: extra == Extra::Minimum, ..TraceSettings::default() },
            keep_powers: extra == Extra::Trigger,
            picture: Some(PictureSettings { band: None, scale: Scale::Linear, timing, persistence }),
            ..Settings::default()
        };
        // The square makes input shorter than a frame common.
        let longest = size + settings.framing.hop() * (100_000 / size).clamp(3, 150);
        Analysis { settings, complex, samples: 1 + (share * share * longest as f64) as usize, seed }
    })
}

impl Analysis {
    /// Puts the mask a little above the noise, where hits are many and ragged.
    fn arm(&self, analyzer: &mut Analyzer) {
        let mask = Mask::level(decibels(4e-4 / self.settings.framing.fft_size as f64), None);
        analyzer.trigger.iter_mut().for_each(|trigger| trigger.set_mask(&mask).unwrap());
    }

    /// Feeds blocks of the given lengths, over and over.
    fn in_blocks(&self, compute: &Compute, blocks: &[usize]) -> DeviceStream<Analyzer> {
        let longest = *blocks.iter().max().unwrap();
        let mut stream = Analyzer::stream(compute, signal(self.complex), self.settings, longest, 0).unwrap();
        self.arm(&mut stream.consumer);
        let mut blocks = blocks.iter().cycle();
        feed(&mut stream, &scene(self.seed, self.samples), self.complex, || *blocks.next().unwrap());
        stream
    }
}

/// Sums differ by their rounding, as their terms are grouped differently. All else is exact.
const SUM_TOLERANCE: f64 = 1e-5;

#[track_caller]
fn assert_close<T: Copy + Into<f64>>(what: &str, a: &[T], b: &[T], tolerance: f64) {
    assert_eq!(a.len(), b.len(), "{what}");
    for (index, (a, b)) in a.iter().zip(b).map(|(&a, &b)| (a.into(), b.into())).enumerate() {
        assert!((a - b).abs() <= tolerance * b, "{what}, at {index}: {a:e} and {b:e}");
    }
}

fn bursts(analyzer: &mut Analyzer) -> Vec<Burst> {
    let Some(trigger) = &mut analyzer.trigger else { return Vec::new() };
    trigger.bursts.end_all();
    let mut bursts = trigger.bursts.take_ended();
    bursts.sort_by(|a, b| a.order(b).then(a.peak_power.total_cmp(&b.peak_power)));
    bursts
}

fn assert_same_results(compute: &Compute, mut both: [&mut Analyzer; 2]) {
    let settings = *both[0].settings();
    assert_eq!(both[0].frames(), both[1].frames());
    for (trace, tolerance) in [(Trace::Average, SUM_TOLERANCE), (Trace::Max, 0.0), (Trace::Min, 0.0)] {
        let [a, b] = both.each_ref().map(|analyzer| analyzer.read_trace(trace).unwrap());
        assert_close(&format!("{trace:?}"), &a, &b, tolerance);
    }

    let [a, b] = both.each_ref().map(|analyzer| analyzer.read_spectrogram().unwrap());
    assert_eq!(a.timeline, b.timeline);
    let tolerance = if settings.traces.detector == Detector::Peak { 0.0 } else { SUM_TOLERANCE };
    assert_close("the waterfall", &a.powers, &b.powers, tolerance);

    if settings.picture.is_some_and(|picture| picture.persistence) {
        let shares = |analyzer: &&mut Analyzer| analyzer.snapshot(None, a.frequencies.len()).unwrap().persistence;
        let [a, b] = both.each_ref().map(|analyzer| compute.queue.read_all(&shares(analyzer)).unwrap());
        assert_close("persistence", &a, &b, 0.0);
    }

    let [a, b] = both.each_mut().map(|analyzer| bursts(analyzer));
    assert!(a == b, "the bursts differ: there are {} and {}", a.len(), b.len());
}

fn any_split_of_a_stream_gives_the_same_results(compute: &Compute) {
    let cases = analyses(kernels()).prop_flat_map(|analysis| {
        let (size, hop) = (analysis.settings.framing.fft_size, analysis.settings.framing.hop());
        let block = prop_oneof![0..3_usize, hop - 1..=hop + 1, size - 1..=size + 1, 0..=analysis.samples / 2];
        // The last block of each round sees to it that the stream ends soon.
        (Just(analysis), prop::collection::vec(block, 0..8), 1 + analysis.samples / 20..=1 + analysis.samples / 4)
    });
    for_all(48, cases, |(analysis, mut blocks, last)| {
        blocks.push(last);
        let mut streams = [&blocks[..], &[analysis.samples]].map(|blocks| analysis.in_blocks(compute, blocks));
        streams.iter_mut().for_each(|stream| stream.finish().unwrap());
        assert_eq!(
            streams.each_ref().map(|stream| stream.samples() - stream.consumer.samples_waiting()),
            [analysis.samples as u64; 2]
        );
        assert_same_results(compute, streams.each_mut().map(|stream| &mut stream.consumer));
    });
}

/// The view is one channel of a buffer, from some sample on. Whatever else the buffer holds is NaN.
fn a_device_view_gives_what_host_blocks_do(compute: &Compute) {
    let among_others = analyses((sizes(&[32]), Just(false), Just(Extra::Trigger)));
    let channels = prop_oneof![4 => (analyses(kernels()), Just((0, 1))), 1 => (among_others, Just((1, 3)))];
    for_all(32, (channels, 0..100_usize), |((analysis, (channel, channels)), offset)| {
        let Analysis { settings, complex, samples, seed } = analysis;
        let format = SampleFormat { channel, channels, ..signal(complex).format };
        let (signal, parts) = (Signal { format, ..signal(complex) }, format.components());
        let length = offset + samples.max(settings.framing.fft_size);
        let mut values = vec![f32::NAN; signal.buffer_bytes(length) / 4];
        for (stored, z) in values.chunks_mut(channels * parts).skip(offset).zip(scene(seed, samples)) {
            stored[channel * parts..][..parts].copy_from_slice(&[z.re, z.im][..parts]);
        }

        let mut on_device = Analyzer::new(compute, signal, settings, samples, 0).unwrap();
        analysis.arm(&mut on_device);
        let frames = settings.framing.frames_in(samples as u64) as usize;
        on_device.analyse(&compute.table(&values).unwrap().cast(), offset, frames).unwrap();
        let mut from_host = analysis.in_blocks(compute, &[1 + samples / 3]).consumer;

        // A burst's place counts from the start of the buffer.
        let from_view_start = |burst: Burst| Burst {
            samples: burst.samples.start - offset as u64..burst.samples.end - offset as u64,
            ..burst
        };
        let found: Vec<_> = bursts(&mut on_device).into_iter().map(from_view_start).collect();
        assert!(found == bursts(&mut from_host), "the bursts differ");
        assert_same_results(compute, [&mut on_device, &mut from_host]);
    });
}
