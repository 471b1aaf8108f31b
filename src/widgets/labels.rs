//! Frequencies and times as text, in whatever units the source allows.

use jiff::SignedDuration;
use jiff::civil::DateTime;

use super::ticks::{clock_step, multiples, round_step};
use crate::dsp::sweep::SweepGrid;
use crate::dsp::units::{decimals_for, duration_text, prefix_for, significant, with_prefix};
use crate::formats::raw::format_name;
use crate::source::{Info, Segment};
use crate::spectrum::{Detector, Framing};

#[derive(Clone, Copy, Debug)]
pub struct Units {
    /// Without it, frequency is in cycles a sample and time in samples.
    pub rate: Option<f64>,
    /// When the source began. Without it, time counts from there.
    pub start_time: Option<DateTime>,
    /// In seconds: what the samples that came at other rates add to a sample's number over `rate`.
    pub time_offset: f64,
}

impl Units {
    /// For samples that all have one rate, and no clock.
    pub fn at_rate(rate: Option<f64>) -> Self {
        Self { rate, start_time: None, time_offset: 0.0 }
    }

    pub fn during(segment: &Segment) -> Self {
        Self { rate: segment.rate, start_time: segment.origin_time(), time_offset: segment.time_offset }
    }

    /// The unit for frequencies up to `largest`, and what it divides by.
    pub fn frequency_unit(&self, largest: f64) -> (String, f64) {
        if self.rate.is_none() {
            return ("cyc/sample".into(), 1.0);
        }
        // 1090 MHz, not 1.09 GHz, as radio people say it.
        let (prefix, factor) = prefix_for(if largest < 1e10 { largest.min(1e6) } else { largest });
        (format!("{prefix}Hz"), factor)
    }

    /// Precise enough to tell apart frequencies `step` from each other.
    pub fn frequency(&self, value: f64, step: f64) -> String {
        let (unit, factor) = self.frequency_unit(value.abs());
        format!("{:.*} {unit}", decimals_for(step / factor), value / factor)
    }

    /// Round times from `first` to `last`, at least `gap` apart, each with its label. All three are in samples.
    pub fn time_ticks(&self, first: f64, last: f64, gap: f64) -> Vec<(f64, String)> {
        let rate = self.rate.unwrap_or(1.0);
        let step = if self.rate.is_some() { clock_step(gap / rate) } else { round_step(gap.max(1.0)) };
        // Clock ticks fall on round times of day, not on round times since the start.
        let origin = self.clock().map_or(0.0, |start| start.duration_since(start.start_of_day()).as_secs_f64())
            + self.time_offset;
        let samples = multiples(origin + first.max(0.0) / rate, origin + last / rate, step)
            .into_iter()
            .map(|time| (time - origin) * rate);
        samples.map(|sample| (sample, self.time(sample, step * rate, last))).collect()
    }

    /// The time of `sample`, precise to `step`, in the style that suits times up to `latest`.
    pub fn time(&self, sample: f64, step: f64, latest: f64) -> String {
        let Some(rate) = self.rate else {
            let (prefix, factor) = prefix_for(latest);
            return format!("{:.*} {prefix}S", decimals_for(step / factor), sample / factor);
        };
        let decimals = decimals_for(step / rate).min(9);
        let precision = 10_f64.powi(decimals as i32);
        let seconds = (sample.max(0.0) / rate + self.time_offset).max(0.0);
        let half_digit = 0.5 / precision;
        if let Some(time) = self
            .clock()
            .and_then(|start| start.checked_add(SignedDuration::try_from_secs_f64(seconds + half_digit).ok()?).ok())
        {
            return format!("{:.decimals$}", time.time());
        }
        let seconds = (seconds * precision).round() / precision;
        let (minutes, width) = ((seconds / 60.0) as u64, if decimals > 0 { decimals + 3 } else { 2 });
        match latest / rate + self.time_offset {
            ..1.0 => format!("{:.*} ms", decimals.saturating_sub(3), seconds * 1e3),
            ..100.0 => format!("{seconds:.decimals$} s"),
            ..3600.0 => format!("{minutes}:{:0width$.decimals$}", seconds % 60.0),
            _ => format!("{}:{:02}:{:0width$.decimals$}", minutes / 60, minutes % 60, seconds % 60.0),
        }
    }

    /// The unit of what `time` writes for times up to `latest`.
    pub fn time_unit(&self, latest: f64) -> &'static str {
        let Some(rate) = self.rate else { return "samples" };
        match latest / rate + self.time_offset {
            _ if self.clock().is_some() => "h:min:s",
            ..1.0 => "ms",
            ..100.0 => "s",
            ..3600.0 => "min:s",
            _ => "h:min:s",
        }
    }

    /// For a list: to the millisecond, or to a thousand samples if that is finer.
    pub fn moment(&self, sample: u64) -> String {
        let (step, latest) = self.rate.map_or((1.0, 1.0), |rate| {
            ((rate / 1000.0).min(1000.0), (sample as f64).max(rate * (1.0 - self.time_offset)))
        });
        self.time(sample as f64, step, latest)
    }

    /// How far `sample` is into `length`, to a hundredth of the `span` on view, and at least to a tenth of a second.
    pub fn position(&self, sample: f64, length: f64, span: f64) -> String {
        let step = (span.min(length) / 100.0).max(1.0).min(self.rate.map_or(f64::INFINITY, |rate| rate / 10.0));
        format!("{} of {}", self.time(sample, step, length), self.time(length, step, length))
    }

    /// How long `samples` last.
    pub fn length(&self, samples: u64) -> String {
        self.rate.map_or(format!("{samples} samples"), |rate| duration_text(samples as f64 / rate))
    }

    /// What lies between two time cursors, to the nearest sample.
    pub fn difference(&self, samples: f64) -> String {
        let samples = samples.round();
        let count = format!("{samples} sample{}", if samples == 1.0 { "" } else { "s" });
        let Some(rate) = self.rate.filter(|_| samples > 0.0) else { return format!("Δt {count}") };
        let (seconds, digits) = (samples / rate, (samples.log10() as usize + 1).max(4));
        let sizes = [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)];
        let (unit, size) = sizes.into_iter().find(|(_, size)| seconds >= *size).unwrap_or(("ns", 1e-9));
        let inverse = with_prefix(rate / samples, "Hz", digits.min(6));
        format!("Δt {} {unit}    {count}    1/Δt {inverse}", significant(seconds / size, digits))
    }

    pub fn clock(&self) -> Option<DateTime> {
        self.rate.and(self.start_time)
    }
}

/// With every digit that it has, down to the hertz.
pub fn center_text(center: f64) -> String {
    let (unit, factor) = Units::at_rate(Some(1.0)).frequency_unit(center.abs());
    format!("{} {unit}", significant(center / factor, 11))
}

pub fn describe_source(info: &Info) -> String {
    let center = info.center.map(center_text);
    let rate = info.rate.map_or("rate unknown".into(), |rate| with_prefix(rate, "S/s", 7));
    let channel =
        (info.format.channels > 1).then(|| format!("channel {} of {}", info.format.channel + 1, info.format.channels));
    let date = info.start_time.map(|start| format!("{}{}", start.date(), if info.is_utc { " UTC" } else { "" }));
    if let Some(grid) = info.sweep {
        let [low, high] = [0, grid.count - 1]
            .map(|bin| Units::at_rate(Some(1.0)).frequency(grid.frequency(bin), 10.0 * grid.spacing));
        return [Some(format!("sweeps of {low} to {high}")), date]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("  ·  ");
    }
    [center, Some(rate), Some(format_name(&info.format)), channel, date]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("  ·  ")
}

pub fn describe_analysis(framing: &Framing, noise_bandwidth: f64, sweep: Option<SweepGrid>, units: &Units) -> String {
    let bandwidth = match units.rate {
        Some(_) => with_prefix(noise_bandwidth, "Hz", 4),
        None => format!("{} cyc/sample", significant(noise_bandwidth, 3)),
    };
    match sweep {
        None => format!("RBW {bandwidth}  ·  FFT {}  ·  {}", framing.fft_size, framing.window),
        Some(SweepGrid { window: Some(window), .. }) => format!("RBW {bandwidth}  ·  swept  ·  {window}"),
        Some(_) => format!("bins of {bandwidth}  ·  levels as written"),
    }
}

pub fn describe_detector(detector: Detector) -> &'static str {
    if detector == Detector::Peak { "peak detector" } else { "average detector" }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(units: Units, first: f64, last: f64, gap: f64) -> Vec<String> {
        units.time_ticks(first, last, gap).into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn time_labels_suit_the_span() {
        let units = Units::at_rate(Some(1000.0));
        assert_eq!(labels(units, -50.0, 120.0, 40.0), ["0 ms", "50 ms", "100 ms"]);
        assert_eq!(labels(units, 1000.0, 2000.0, 400.0), ["1.0 s", "1.5 s", "2.0 s"]);
        assert_eq!(labels(units, 100e3, 160e3, 20e3), ["2:00", "2:30"]);
        assert_eq!(labels(units, 3000e3, 7300e3, 3000e3), ["1:00:00", "2:00:00"]);
        assert_eq!(labels(Units { rate: None, ..units }, 0.0, 2500.0, 900.0), ["0 kS", "1 kS", "2 kS"]);
    }

    #[test]
    fn times_have_the_digits_that_they_need() {
        let at = |rate| Units::at_rate(Some(rate));
        assert_eq!(at(1e6).position(34e3, 68e3, 68e3), "34.0 ms of 68.0 ms");
        assert_eq!(at(1e3).position(12_345.0, 40e3, 10e3), "12.3 s of 40.0 s");
        assert_eq!(at(1e3).position(12_345.0, 40e3, 200.0), "12.345 s of 40.000 s");
        assert_eq!(Units::at_rate(None).position(250.0, 500.0, 500.0), "250 S of 500 S");
        assert_eq!([at(48e3).moment(600_000), at(20e6).moment(2400)], ["12.500 s", "0.00012 s"]);
        assert_eq!(labels(at(1e9), 0.0, 450.0, 150.0), ["0.0000 ms", "0.0002 ms", "0.0004 ms"]);
    }

    #[test]
    fn clock_labels_fall_on_round_times_of_day() {
        let units = Units {
            start_time: Some(jiff::civil::datetime(2024, 1, 2, 23, 59, 43, 0)),
            ..Units::at_rate(Some(1000.0))
        };
        assert_eq!(units.time_ticks(0.0, 20e3, 9e3), [(7000.0, "23:59:50".into()), (17000.0, "00:00:00".into())]);
        assert_eq!(labels(units, 50.0, 350.0, 100.0), ["23:59:43.1", "23:59:43.2", "23:59:43.3"]);
    }

    #[test]
    fn frequencies_keep_the_digits_that_differ() {
        let units = Units::at_rate(Some(2e6));
        assert_eq!(units.frequency(1_089_933_593.75, 488.0), "1089.9336 MHz");
        assert_eq!(units.frequency(440.0, 11.7), "440 Hz");
    }
}
