//! A line behind the slits or the barrier, which adds up the probability that flows through it.

use std::f64::consts::{PI, TAU};

use anyhow::Result;
use num_complex::Complex32;

use super::theory::{BARRIER_THICKNESS, Scattering};
use crate::gpu::opencl::Buffer;
use crate::sims::chart::{Chart, ChartKind};
use crate::sims::grid::GridProgram;

/// Just short of the absorbing border.
const SCREEN_X: f64 = 5.4;
/// How far from the middle the screen reaches, which keeps it out of the absorbing border too.
const SCREEN_REACH: f64 = 2.5;
/// The share is noted this often while a packet crosses the square, and no more than `MOST_NOTES` times.
const NOTES_A_CROSSING: f64 = 100.0;
const MOST_NOTES: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Obstacle {
    Slits,
    Barrier,
}

pub(super) struct Detector {
    obstacle: Obstacle,
    column: usize,
    /// For each row, the current summed over time.
    flows: Buffer<f32>,
    /// The probability that there was at the start, and that packets have added since.
    pub sent: f64,
    time: f64,
    note_interval: f64,
    notes: Vec<[f64; 2]>,
    /// Where the last packet's share ended.
    before: Option<f64>,
    /// For slits, the pattern at each point of the screen. For a barrier, one share.
    theory: Result<Vec<f64>, &'static str>,
}

impl Detector {
    /// `expected` is the packet on its way, or why theory has nothing to say.
    pub fn new(
        program: &GridProgram,
        obstacle: Obstacle,
        momentum: f64,
        expected: Result<Scattering, &'static str>,
    ) -> Result<Self> {
        let side = program.size[0];
        let spacing = TAU / side as f64;
        let behind_barrier = PI + 0.4 + BARRIER_THICKNESS * PI / momentum;
        let x = if obstacle == Obstacle::Slits { SCREEN_X } else { behind_barrier.min(SCREEN_X) };
        let column = (x / spacing).round() as usize;
        let theory = expected.and_then(|packet| match obstacle {
            Obstacle::Slits => {
                packet.pattern(column as f64 * spacing, &screen(side).map(|(_, y)| y).collect::<Vec<_>>())
            }
            Obstacle::Barrier => Ok(vec![packet.transmission(2.0 * spacing)]),
        });
        Ok(Self {
            obstacle,
            column,
            flows: program.compute.queue.zeros(side)?,
            sent: 0.0,
            time: 0.0,
            note_interval: TAU / momentum / NOTES_A_CROSSING,
            notes: vec![[0.0; 2]],
            before: None,
            theory,
        })
    }

    /// Carries on from `old`, if that saw the same experiment. A pattern builds up, and a share starts again.
    pub fn follow(&mut self, program: &GridProgram, old: Self) -> Result<()> {
        match self.obstacle {
            _ if old.theory != self.theory => {}
            Obstacle::Slits => (self.flows, self.sent) = (old.flows, old.sent + self.sent),
            Obstacle::Barrier => self.before = Some(old.passed(program)?),
        }
        Ok(())
    }

    /// Call it once in each step.
    pub fn count(&mut self, program: &GridProgram, psi: &Buffer<Complex32>, dt: f64) -> Result<()> {
        program.run_on([self.flows.len(), 1], "count_flow", |launch| {
            launch.scalars(self.column as i32).scalars(dt as f32).arg(psi).arg(&self.flows)
        })?;
        self.time += dt;
        let is_due = self.notes.last().is_some_and(|&[time, _]| self.time >= time + self.note_interval);
        if self.obstacle == Obstacle::Barrier && is_due && self.notes.len() < MOST_NOTES {
            self.notes.push([self.time, self.passed(program)?]);
        }
        Ok(())
    }

    fn shares(&self, program: &GridProgram) -> Result<Vec<f64>> {
        let flows = program.compute.queue.read_all(&self.flows)?;
        Ok(flows.into_iter().map(|flow| f64::from(flow) / self.sent.max(1e-30)).collect())
    }

    fn passed(&self, program: &GridProgram) -> Result<f64> {
        Ok(self.shares(program)?.iter().sum::<f64>() * TAU / self.flows.len() as f64)
    }

    pub fn chart(&self, program: &GridProgram) -> Result<Chart> {
        let (side, theory) = (self.flows.len(), self.theory.as_ref().map_err(|reason| *reason));
        let x = TAU * self.column as f64 / side as f64;
        if self.obstacle == Obstacle::Barrier {
            let mut points = self.notes.clone();
            points.pop_if(|&mut [time, _]| time == self.time);
            points.push([self.time, self.passed(program)?]);
            let theory = theory.map(|share| vec![share[0]; points.len()]);
            return Ok(Chart { kind: ChartKind::Passed { x, before: self.before }, points, theory });
        }
        let shares = self.shares(program)?;
        let points: Vec<_> = screen(side).map(|(row, y)| [y, shares[row]]).collect();
        // Theory gives the shape alone, so it is scaled to what has arrived.
        let arrived: f64 = points.iter().map(|point| point[1]).sum();
        let theory = theory.map(|shape| {
            let scale = arrived / shape.iter().sum::<f64>();
            shape.iter().map(|flow| flow * scale).collect()
        });
        Ok(Chart { kind: ChartKind::Pattern { x }, points, theory })
    }
}

/// The rows of the screen, each with its y.
fn screen(side: usize) -> impl Iterator<Item = (usize, f64)> {
    (0..side).map(move |row| (row, TAU * row as f64 / side as f64)).filter(|(_, y)| (y - PI).abs() <= SCREEN_REACH)
}
