//! A file whose rate changes is opened one rate at a time.

use anyhow::{Result, bail};

use super::{Chapters, InputOptions};

const MOST_LISTED: usize = 8;

/// The rate of the samples that `--start` and `--duration` choose among `total`, and the options that would choose
/// them if all had that rate. It fails if they have several.
pub(super) fn within_one_rate(
    chapters: &Chapters,
    total: u64,
    options: &InputOptions,
) -> Result<(Option<f64>, InputOptions)> {
    let mut parts = chapters.during(0..total);
    parts.dedup_by_key(|chapter| chapter.rate);
    if let [only] = parts[..] {
        return Ok((only.rate, *options));
    }
    let ends = parts.iter().skip(1).map(|next| next.start).chain([total]);
    let spans: Vec<_> = parts.iter().zip(ends).map(|(part, end)| (part, part.seconds_of(&(part.start..end)))).collect();
    let start = options.start.unwrap_or(0.0);
    let half_sample = |rate: Option<f64>| 0.5 / rate.unwrap_or(1.0);
    let place = spans.partition_point(|(part, span)| span.start - half_sample(part.rate) <= start).saturating_sub(1);
    let (part, span) = &spans[place];
    let fits = options.duration.is_some_and(|duration| start + duration <= span.end + half_sample(part.rate));
    if fits || place + 1 == spans.len() {
        return Ok((part.rate, InputOptions { start: Some(start - part.time_offset), ..*options }));
    }
    let lines = spans.iter().take(MOST_LISTED).map(|(part, span)| {
        let (duration, rate) = (span.end - span.start, part.rate.unwrap_or(1.0));
        format!("\n  --start {} --duration {duration}  (at {rate} samples a second)", span.start)
    });
    let more = if spans.len() > MOST_LISTED { "\n  and so on" } else { "" };
    bail!("it has {} stretches at different sample rates. Pick one:{}{more}", spans.len(), lines.collect::<String>())
}
