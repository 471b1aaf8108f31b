//! The rate and the gaps that a column of rounded times gives.

use anyhow::{Result, ensure};

use crate::dsp::fourier::quantile;
use crate::dsp::sample::RATES;
use crate::formats::sigmf::Capture;

const MOST_GAPS: usize = 100_000;

/// The time from one row to the next, in the column's unit.
#[derive(Clone, Copy)]
pub(super) struct TimeStep {
    time: f64,
    /// Its relative uncertainty, which comes from the rounding of the times.
    uncertainty: f64,
}

impl TimeStep {
    /// The roundest rate that agrees with it. `unit` is in seconds.
    pub fn rate(self, unit: f64) -> Option<f64> {
        let rate = 1.0 / (self.time * unit);
        let rounded = (0..15).filter_map(|digits| format!("{rate:.digits$e}").parse::<f64>().ok());
        rounded
            .chain([rate])
            .find(|rounded| (rounded / rate - 1.0).abs() <= self.uncertainty)
            .filter(|rate| RATES.contains(rate))
    }
}

/// Fits one slope to all the stretches between gaps, as the times come.
pub(super) struct Clock {
    /// The usual step, and the longest that rounding and jitter explain, both from the first rows.
    usual: f64,
    longest: f64,
    /// The last time, and the step that led to it.
    last: Option<[f64; 2]>,
    rows: u64,
    captures: Vec<Capture>,
    /// This stretch's first time, and its mean lead: how many steps its times run ahead of the usual step.
    start: f64,
    mean: f64,
    /// The regression's sums of row × row, row × lead and lead × lead, each about its stretch's means.
    sums: [f64; 3],
}

impl Clock {
    pub fn new(first: &[f64]) -> Self {
        let steps = || first.windows(2).map(|pair| pair[1] - pair[0]).filter(|&step| step >= 0.0);
        // Rounding makes steps of two lengths, which differ by no more than the shorter, unless that is zero.
        let longest = quantile(steps().filter(|&step| step > 0.0), 0.9);
        let (sum, count) = steps()
            .filter(|&step| step < 1.6 * longest)
            .fold((0.0, 0.0), |(sum, count), step| (sum + step, count + 1.0));
        let (usual, captures) = (sum / count, vec![Capture { stream_index: Some(0), ..Capture::default() }]);
        Self { usual, longest, last: None, rows: 0, captures, start: 0.0, mean: 0.0, sums: [0.0; 3] }
    }

    /// Adds a row's time. It fails if time runs backwards, or has too many gaps.
    pub fn tick(&mut self, time: f64) -> Result<()> {
        let (step, before) = self.last.map_or((self.usual, self.usual), |[last, before]| (time - last, before));
        ensure!(
            step >= 0.0 || self.last.is_none(),
            "its time runs backwards there. Sort the rows, or save each run by itself"
        );
        let mut capture = self.captures[self.captures.len() - 1];
        // Times with few digits get coarser as they grow, and then repeat before they jump.
        if step > 1.6 * self.longest && (before > 0.0 || step > 20.0 * self.longest) {
            ensure!(self.captures.len() <= MOST_GAPS, "its times have more than the limit of {MOST_GAPS} gaps");
            let missing = ((step / self.usual).round() as u64).clamp(2, 1 << 40) - 1;
            let stream_index = capture.stream_index.map(|index| index + self.rows - capture.start + missing);
            capture = Capture { start: self.rows, stream_index, ..capture };
            self.captures.push(capture);
            (self.start, self.mean) = (time, 0.0);
        }
        let row = (self.rows - capture.start) as f64;
        let lead = (time - self.start) / self.usual - row;
        let ([across, ahead], weight) = ([(row + 1.0) / 2.0, lead - self.mean], row / (row + 1.0));
        self.sums
            .iter_mut()
            .zip([across * across, across * ahead, ahead * ahead])
            .for_each(|(sum, term)| *sum += weight * term);
        self.mean += ahead / (row + 1.0);
        (self.last, self.rows) = (Some([time, step]), self.rows + 1);
        Ok(())
    }

    /// Returns the step, if there are enough rows, and a capture for each stretch. It fails if the times are uneven.
    pub fn finish(self) -> Result<(Option<TimeStep>, Vec<Capture>)> {
        let [across, both, ahead] = self.sums;
        if !(self.usual > 0.0 && across > 0.0) {
            return Ok((None, self.captures));
        }
        let last = self.captures[self.captures.len() - 1];
        ensure!(
            self.captures.len() as u64 <= 3.max(self.rows / 200) || last.stream_index < Some(2 * last.start),
            "its times are uneven: rows come in bunches, as when they are stamped on arrival. \
             Take the time column out and give --rate"
        );
        let scatter = ((ahead - both * both / across).max(0.0) / self.rows as f64).sqrt();
        ensure!(
            scatter < 0.5 * self.longest / self.usual,
            "its times are uneven: they stray from a steady rate by {scatter:.1} samples. \
             Resample it, or take the time column out and give --rate"
        );
        let uncertainty = (scatter * (self.rows as f64 / across).sqrt()).min(4.0 * scatter / across.sqrt()).max(1e-12);
        Ok((Some(TimeStep { time: self.usual * (1.0 + both / across), uncertainty }), self.captures))
    }
}
