//! A built-in simulation's steps, with nothing drawn.

use anyhow::Result;

use super::rates;
use crate::fft::Compute;
use crate::sims::{BuiltIn, Model, Recipe};

const STEPS: usize = 40;

/// Steps a second: at 2048 x 2048 on a GPU, and at the default size on a CPU.
pub(super) fn run(compute: &Compute, kind: &'static BuiltIn) -> Result<Vec<f64>> {
    let size = (!compute.target.is_cpu).then_some([2048; 2]);
    let mut run = Recipe { size, ..Recipe::of(Model::BuiltIn(kind)) }.resolve(Some(&compute.target))?.build(compute)?;
    run.reset()?;
    run.advance(STEPS as u64, |_, _| Ok(()))?;
    run.check()?;
    let rates = rates(compute, STEPS, || run.advance(STEPS as u64, |_, _| Ok(())))?;
    run.check().map(|_| rates)
}
