//! The curves of a selection's charts: its band's amplitude, phase and frequency against time.

use std::f64::consts::PI;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use num_complex::Complex32;

use super::Clip;
use crate::channels::{Channel, ChannelBank, Detector, REACH, decimation};
use crate::dsp::level::decibels;
use crate::fft::Compute;
use crate::source::Transition;
use crate::stream::{DeviceStream, Signal};
use crate::threads::JobProgress;

const BLOCK_BYTES: usize = 1 << 20;
/// About the widest that a chart is drawn.
const MOST_COLUMNS: u64 = 1500;
/// The samples on each side that `interpolate` reads.
const NEIGHBOURS: i64 = 32;

/// Each column holds its lowest and its highest value.
pub struct Detail {
    /// In dBFS.
    pub amplitude: Vec<[f32; 2]>,
    /// In degrees, relative to a tone in the middle of the band.
    pub phase: Vec<[f32; 2]>,
    /// In hertz from the middle of the band.
    pub frequency: Vec<[f32; 2]>,
}

impl Detail {
    /// Fails if the source holds nothing of the clip, or if the clip crosses a gap or a retune.
    pub fn of(compute: &Compute, clip: Clip, job: &JobProgress) -> Result<Self> {
        let (clip, signal) = trimmed(clip)?;
        let (length, factor) = (clip.samples.end - clip.samples.start, decimation(clip.band.width() / signal.rate));
        // A short clip gets more points than its band needs, so that its curves are smooth.
        let step = factor.min((length / MOST_COLUMNS).max(1));
        let (count, rate) = (length.div_ceil(step), signal.rate / step as f64);
        let columns = count.min(MOST_COLUMNS);
        let mut lines = [(); 3].map(|()| vec![[f32::INFINITY, f32::NEG_INFINITY]; columns as usize]);
        let (mut index, mut before) = (0, None);
        let mut add = |sample: Complex32| {
            // The first sample has no frequency, and `min` and `max` ignore its NaN.
            let turn = before.replace(sample).map_or(f32::NAN, |before: Complex32| (sample * before.conj()).arg());
            let frequency = turn * (rate / (2.0 * PI)) as f32;
            for (line, value) in lines.iter_mut().zip([sample.norm_sqr(), sample.arg().to_degrees(), frequency]) {
                let [low, high] = &mut line[(index * columns / count) as usize];
                (*low, *high) = (low.min(value), high.max(value));
            }
            index += 1;
        };
        if step == factor {
            convert(compute, (&clip, signal), 0..count as i64, job, |_, sample| add(sample))?;
        } else {
            let wanted = -NEIGHBOURS..length.div_ceil(factor) as i64 + NEIGHBOURS;
            let mut samples = vec![Complex32::ZERO; (wanted.end - wanted.start) as usize];
            let keep = |number: i64, sample| samples[(number + NEIGHBOURS) as usize] = sample;
            convert(compute, (&clip, signal), wanted, job, keep)?;
            (0..count).for_each(|point| add(interpolate(&samples, (point * step) as f64 / factor as f64)));
        }
        let [powers, phase, frequency] = lines;
        let amplitude = powers.into_iter().map(|column| column.map(|power| decibels(power.into()) as f32)).collect();
        Ok(Self { amplitude, phase, frequency })
    }
}

/// The part of the clip that the source holds, and the signal during it.
fn trimmed(mut clip: Clip) -> Result<(Clip, Signal)> {
    clip.handle = clip.handle.frozen();
    let kept = clip.handle.extent();
    clip.samples = clip.samples.start.max(kept.start)..clip.samples.end.min(kept.end);
    ensure!(!clip.samples.is_empty(), "{} has no samples there any more", clip.handle.name);
    let segments = clip.handle.segments.during(clip.samples.clone());
    ensure!(
        segments[1..].iter().all(|segment| segment.transition == Transition::Smooth),
        "it crosses a gap or a retune. Select on one side"
    );
    let mut info = clip.handle.info.during(&segments[0]);
    info.format = clip.format;
    let signal = Signal::of(&info);
    clip.band = clip.band.overlap(signal.bins(2).span()).context("it lies outside the signal")?;
    Ok((clip, signal))
}

/// Gives `take` the band's `wanted` samples, which are numbered from the clip's start. The filter reads past the clip's
/// ends as far as the source is unbroken.
fn convert(
    compute: &Compute,
    (Clip { handle, format, samples, band }, signal): (&Clip, Signal),
    wanted: Range<i64>,
    job: &JobProgress,
    mut take: impl FnMut(i64, Complex32),
) -> Result<()> {
    let (stride, channel) = (signal.format.stride_bytes(), Channel { band: *band, detector: Detector::Baseband });
    let (block, factor) = ((BLOCK_BYTES / stride).max(1), decimation(band.width() / signal.rate));
    let margin = (REACH + NEIGHBOURS as u64) * factor;
    let earliest = samples.start.saturating_sub(margin);
    let segments = handle.segments.during(earliest..samples.start + 1);
    let unbroken_from =
        segments.iter().rfind(|segment| segment.transition != Transition::Smooth).map_or(0, |at| at.start);
    let mut source = handle.excerpt(earliest.max(unbroken_from)..samples.end + margin)?;
    source.info.format = *format;
    let (first, origin) = (source.first(), source.first() as i64 - samples.start as i64);
    let bank = ChannelBank::new(compute, signal, &[channel], block, origin)?;
    let mut stream = DeviceStream::new(compute, signal, block, origin, bank)?;
    let mut drain = |bank: &mut ChannelBank| {
        bank.drain(|given| {
            let numbered = (given.first..).zip(given.samples).filter(|(number, _)| wanted.contains(number));
            numbered.for_each(|(number, &sample)| take(number, sample));
        })
    };
    while !source.has_ended() && source.cross().is_none_or(|crossing| crossing.transition == Transition::Smooth) {
        stream.feed(|block| source.read(block, None))?;
        drain(&mut stream.consumer);
        job.reach(stream.samples(), source.info.samples.unwrap_or(0))?;
    }
    ensure!(first + stream.samples() >= samples.end, "it crosses a gap, or the samples end before it does");
    stream.finish()?;
    drain(&mut stream.consumer);
    Ok(())
}

/// The signal at `place`, which counts from sample `NEIGHBOURS`. It is right to -90 dB if its band fills no more than
/// 0.8 of the rate.
fn interpolate(samples: &[Complex32], place: f64) -> Complex32 {
    let weighted = samples.iter().zip(-NEIGHBOURS..).skip(place as usize + 1).take(2 * NEIGHBOURS as usize);
    let terms = weighted.map(|(sample, number)| {
        let distance = number as f64 - place;
        let sinc = if distance == 0.0 { 1.0 } else { (PI * distance).sin() / (PI * distance) };
        sample * (sinc * (-0.5 * (distance / 7.0).powi(2)).exp()) as f32
    });
    terms.sum()
}
