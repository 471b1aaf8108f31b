//! The chart that stands beside a simulation's field.

use anyhow::Result;

use crate::formats::output::{Output, Staged};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChartKind {
    /// The energy at each wavenumber.
    Energy,
    /// The probability for each unit of y that has crossed a screen, which stands at `x`.
    Pattern { x: f64 },
    /// The share of the probability that has crossed the line at `x`, against time. It was `before` for the last packet.
    Passed { x: f64, before: Option<f64> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Chart {
    pub kind: ChartKind,
    pub points: Vec<[f64; 2]>,
    /// Theory's value at each point, or why there is none.
    pub theory: Result<Vec<f64>, &'static str>,
}

impl Chart {
    /// The names of a point's two numbers, and of theory's if there is one.
    pub fn headings(&self) -> Vec<&'static str> {
        let own = match self.kind {
            ChartKind::Energy => ["k", "energy"],
            ChartKind::Pattern { .. } => ["y", "arrived"],
            ChartKind::Passed { .. } => ["time", "passed"],
        };
        own.into_iter().chain(self.theory.is_ok().then_some("theory")).collect()
    }

    /// Stages it as CSV.
    pub fn stage<'a>(&self, output: &'a Output) -> Result<Staged<'a>> {
        let theory = self.theory.as_ref().ok();
        output.stage(|file| {
            let mut table = csv::Writer::from_writer(file);
            table.write_record(self.headings())?;
            for (index, point) in self.points.iter().enumerate() {
                let row = point.iter().chain(theory.map(|theory| &theory[index]));
                table.serialize(row.map(|&number| number as f32).collect::<Vec<_>>())?;
            }
            Ok(table.flush()?)
        })
    }
}
