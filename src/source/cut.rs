//! Applies `--start` and `--duration`. A file whose rate changes is opened one rate at a time.

use anyhow::{Context, Result, bail, ensure};

use super::{Info, InputOptions, Segments};
use crate::dsp::units::duration_text;

const MOST_LISTED: usize = 8;

/// The samples that `--start` and `--duration` leave.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub first: u64,
    pub count: Option<u64>,
}

impl Cut {
    /// Fails if the options need a rate that is unknown, or leave less than one sample.
    pub fn new(info: &Info, options: &InputOptions) -> Result<Self> {
        let in_samples = |seconds: Option<f64>| -> Result<Option<u64>> {
            let Some(seconds) = seconds else { return Ok(None) };
            let rate = info.rate.context("--start and --duration are in seconds, so they need --rate")?;
            Ok(Some(((seconds * rate).round() as u64).min(u64::MAX / 4 / info.format.stride_bytes() as u64)))
        };
        let cut = Self { first: in_samples(options.start)?.unwrap_or(0), count: in_samples(options.duration)? };
        ensure!(cut.count != Some(0), "--duration is shorter than one sample");
        Ok(cut)
    }
}

/// Returns the rate of the part that `--start` and `--duration` select, with options that would select it if all
/// `total` samples had that rate. It fails if the part has several rates.
pub(super) fn within_one_rate(
    segments: &Segments,
    total: u64,
    options: &InputOptions,
) -> Result<(Option<f64>, InputOptions)> {
    let mut parts = segments.during(0..total);
    parts.dedup_by_key(|segment| segment.rate);
    if let [only] = parts[..] {
        return Ok((only.rate, *options));
    }
    let ends = parts.iter().skip(1).map(|next| next.start).chain([total]);
    let stretches: Vec<_> = parts.iter().zip(ends).map(|(part, end)| (part, part.start..end)).collect();
    let start = options.start.unwrap_or(0.0);
    let chosen = stretches.iter().find_map(|(part, samples)| {
        let rate = part.rate.unwrap_or(1.0);
        let first = (((start - part.time_offset) * rate).round() as u64).max(samples.start);
        (first < samples.end).then_some((rate, first, samples.end))
    });
    let Some((rate, first, end)) = chosen else {
        bail!("--start lies past its end, at {}", duration_text(parts[parts.len() - 1].seconds_to(total as f64)));
    };
    let left = (end - first) as f64 / rate;
    let lines = stretches.iter().take(MOST_LISTED).map(|(part, samples)| {
        let (start, rate) = (part.seconds_to(samples.start as f64), part.rate.unwrap_or(1.0));
        let duration = (samples.end - samples.start) as f64 / rate;
        format!("\n  --start {start} --duration {duration}  (at {rate} samples a second)")
    });
    // Rounding both options may add one sample, which is of the next rate and so is left out.
    ensure!(
        end == total || options.duration.is_some_and(|duration| duration <= left + 1.0 / rate),
        "it has {} stretches at different sample rates. Pick one:{}{}",
        stretches.len(),
        lines.collect::<String>(),
        if stretches.len() > MOST_LISTED { "\n  and so on" } else { "" }
    );
    let duration = options.duration.map(|duration| duration.min(left));
    Ok((Some(rate), InputOptions { start: Some(first as f64 / rate), duration, ..*options }))
}
