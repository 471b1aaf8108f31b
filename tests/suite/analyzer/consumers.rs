//! One stream with several consumers, over gaps, retunes and changes of rate.

use std::cell::Cell;
use std::io::Write;
use std::ops::Range;

use num_complex::Complex32;
use wavefall::dsp::bursts::Burst;
use wavefall::dsp::mask::Mask;
use wavefall::fft::{Compute, Shape};
use wavefall::gpu::Result;
use wavefall::source::live::Tuning;
use wavefall::source::{InputOptions, Transition};
use wavefall::spectrum::{Analyzer, Framing, Settings, Timeline, Trace, TraceSettings, analyse_to_end};
use wavefall::stream::{Consumer, DeviceBlock, DeviceStream, Discontinuity, Needs, Signal};

use super::{feed, signal, sized, with_picture};
use crate::live::{repeat, serve};
use crate::sources::open;
use crate::support::{compute, in_both_shapes, scene};

in_both_shapes!(each_of_two_consumers_gives_what_it_gives_alone, a_new_rate_starts_the_analysis_afresh);

const BLOCK: usize = 700;
const NEW_RATE: Discontinuity = Discontinuity::NewRate { rate: 2500.0, center: -40.0 };
/// The samples of each stretch, and what comes before it. The second is shorter than the longer frame.
const STRETCHES: [(Discontinuity, Range<u64>); 5] = [
    (Discontinuity::Gap, 0..3001),
    (Discontinuity::Gap, 3500..3650),
    (Discontinuity::Gap, 4000..6100),
    (Discontinuity::Retune { center: 125.0 }, 6101..8000),
    (NEW_RATE, 8200..11_111),
];

fn framings() -> [Settings; 2] {
    let short = Settings { framing: Framing { overlap: 75.0, ..sized(32).framing }, ..Settings::default() };
    [sized(256), short].map(|settings| with_picture(Settings { keep_powers: true, ..settings }, 3))
}

fn analyzer(compute: &Compute, signal: Signal, settings: Settings, origin: i64) -> Analyzer {
    let mut analyzer = Analyzer::new(compute, signal, settings, BLOCK, origin).unwrap();
    analyzer.trigger.as_mut().unwrap().set_mask(&Mask::level(-30.0, None)).unwrap();
    analyzer
}

/// Feeds `stretches`, each with one bad sample, and finishes the stream.
fn run<C: Consumer>(compute: &Compute, signal: Signal, stretches: &[(Discontinuity, Range<u64>)], consumer: C) -> C {
    let mut stream = DeviceStream::new(compute, signal, BLOCK, stretches[0].1.start as i64, consumer).unwrap();
    for (index, (discontinuity, numbers)) in stretches.iter().enumerate() {
        if index > 0 {
            stream.resume_at(numbers.start, *discontinuity).unwrap();
        }
        let mut samples = scene(numbers.start, (numbers.end - numbers.start) as usize);
        samples[100].re = f32::NAN;
        let mut lengths = [BLOCK, 1, 0, 333].into_iter().cycle();
        feed(&mut stream, &samples, true, || lengths.next().unwrap());
    }
    stream.finish().unwrap();
    assert_eq!(stream.bad_samples().unwrap(), stretches.len() as u64);
    stream.consumer
}

/// The traces, the waterfall, the persistence and the bursts.
#[derive(PartialEq)]
struct Results([Vec<f64>; 3], Timeline, [Vec<f32>; 2], Vec<Burst>);

/// Bursts are taken from sample `first` on.
fn results(compute: &Compute, mut analyzer: Analyzer, first: u64) -> Results {
    let traces = [Trace::Live, Trace::Average, Trace::Max].map(|trace| analyzer.read_trace(trace).unwrap());
    let rows = analyzer.read_spectrogram().unwrap();
    let shares = compute.queue.read_all(&analyzer.snapshot(None, 32).unwrap().persistence).unwrap();
    let mut bursts = analyzer.trigger.as_mut().unwrap().bursts.take_ended();
    bursts.retain(|burst| burst.samples.start >= first);
    bursts.sort_by(Burst::order);
    assert!(analyzer.has_spectra() && !rows.powers.is_empty() && !bursts.is_empty());
    Results(traces, rows.timeline, [rows.powers, shares], bursts)
}

/// Notes what it is told, and where each block lies in the device's memory.
struct Witness<'a> {
    compute: &'a Compute,
    blocks: Vec<(usize, Range<usize>)>,
    stretches: Vec<(Discontinuity, Range<u64>)>,
}

impl Consumer for Witness<'_> {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn process(&mut self, block: &DeviceBlock<'_>) -> Result<()> {
        self.blocks.push((std::ptr::from_ref(block.buffer).addr(), block.samples.clone()));
        let numbers = &mut self.stretches.last_mut().unwrap().1;
        assert_eq!(block.buffer_origin + block.samples.start as i64, numbers.end as i64);
        numbers.end += block.samples.len() as u64;
        let samples = self.compute.queue.read(&block.buffer.cast::<Complex32>(), block.samples.clone())?;
        assert!(samples.iter().all(|sample| sample.is_finite()));
        Ok(())
    }

    fn resume_at(&mut self, _: &DeviceBlock<'_>, origin: u64, discontinuity: Discontinuity) -> Result<()> {
        self.stretches.push((discontinuity, origin..origin));
        Ok(())
    }

    fn finish(&mut self, _: &DeviceBlock<'_>) -> Result<()> {
        Ok(())
    }
}

fn each_of_two_consumers_gives_what_it_gives_alone(compute: &Compute) {
    // A retune and a new rate clear what came before, so results are also compared just before each.
    for count in 3..=STRETCHES.len() {
        let (stretches, signal) = (&STRETCHES[..count], signal(true));
        let make = || framings().map(|settings| analyzer(compute, signal, settings, 0));
        let alone = make().map(|analyzer| results(compute, run(compute, signal, stretches, analyzer), 0));

        let witness = || Witness { compute, blocks: Vec::new(), stretches: vec![(Discontinuity::Gap, 0..0)] };
        let [long, short] = make();
        let ((first, long), (short, last)) = run(compute, signal, stretches, ((witness(), long), (short, witness())));
        assert!([long, short].map(|analyzer| results(compute, analyzer, 0)) == alone, "over {count} stretches");

        // There is one upload: the first consumer and the last read each sample once, from the same place.
        assert_eq!(first.blocks, last.blocks);
        assert_eq!([&first.stretches, &last.stretches], [stretches; 2]);
    }
}

fn a_new_rate_starts_the_analysis_afresh(compute: &Compute) {
    let (old, new) = (signal(true), Signal { rate: 2500.0, center: -40.0, ..signal(true) });
    let (settings, origin) = (
        Settings { traces: TraceSettings { averaging_time: Some(0.5), ..framings()[0].traces }, ..framings()[0] },
        STRETCHES[4].1.start,
    );
    let changed = run(compute, old, &STRETCHES, analyzer(compute, old, settings, 0));
    let fresh = run(compute, new, &STRETCHES[4..], analyzer(compute, new, settings, origin as i64));
    assert_eq!((changed.bins(), changed.noise_bandwidth()), (fresh.bins(), fresh.noise_bandwidth()));
    assert!(results(compute, changed, origin) == results(compute, fresh, origin));
}

#[test]
fn a_command_follows_a_live_retune_and_refuses_a_new_rate() {
    let compute = compute(Shape::Lanes);
    let analyse = |change: fn(Tuning) -> Tuning| {
        let address = serve(|mut client, _| {
            client.write_all(b"RTL0\0\0\0\x05\0\0\0\x1d")?;
            repeat(&mut client, &[200; 50_000])
        });
        let mut source = open(format!("rtl_tcp://{address}"), InputOptions::default());
        let (handle, stop_signal) = (source.handle.clone(), source.stop_signal());
        let remote = handle.remote.as_ref().unwrap();
        let (wanted, step) = (change(remote.status().radio.unwrap().tuning), Cell::new(0));
        // The radio is tuned after the first samples, and stopped once it has sent some at the new tuning.
        let steer = |samples| match step.get() {
            0 if samples > 0 => {
                remote.tune(wanted);
                step.set(1);
            }
            1 if handle.segments.at(handle.extent().end.saturating_sub(1)).transition == Transition::Retune => {
                stop_signal.stop()
            }
            _ => {}
        };
        analyse_to_end(&compute, &mut source, sized(256), None, steer).map(|(analyzer, _)| *analyzer.signal())
    };
    assert_eq!(analyse(|tuning| Tuning { center: 101e6, ..tuning }).unwrap().center, 101e6);
    let refusal = analyse(|tuning| Tuning { rate: 1.024e6, ..tuning }).unwrap_err().to_string();
    assert!(refusal.contains("changed from 2048000 to 1024000 samples a second"), "{refusal}");
}
