//! `wavefall bench`: how fast the product's own code runs here.

use anyhow::Result;
use serde_json::json;

use super::options::DeviceArguments;
use super::{interrupt, print, warn};
use crate::bench::{self, BenchResult};
use crate::dsp::units::rate_text;
use crate::gpu::interop::InteropChoice;
use crate::screen::Offscreen;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Run only the benchmarks whose names contain this, or one of several with commas between
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    #[command(flatten)]
    device: DeviceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let is_wanted = |name: &str| arguments.only.split(',').any(|text| name.contains(text));
    let chosen: Vec<_> = bench::ALL.iter().filter(|benchmark| is_wanted(benchmark.name)).collect();
    if chosen.is_empty() {
        let names: Vec<_> = bench::ALL.iter().map(|benchmark| benchmark.name).collect();
        return Err(super::Usage(format!("--only {} matches none of: {}", arguments.only, names.join(", "))).into());
    }
    interrupt::watch()?;
    let mut offscreen = None;
    if chosen.iter().any(|benchmark| benchmark.needs_gl()) {
        let options = arguments.device.options();
        let is_needed = options.interop == InteropChoice::Shared || chosen.iter().all(|benchmark| benchmark.needs_gl());
        match Offscreen::open(&options) {
            Ok(opened) => offscreen = Some(opened),
            Err(error) if is_needed => return Err(error),
            Err(error) => warn([format!("the viewer cannot be timed: {error:#}")]),
        }
    }
    let compute = match &offscreen {
        Some(offscreen) => crate::fft::Compute::new(offscreen.devices.interop.context())?,
        None => arguments.device.compute()?,
    };
    let device = compute.context().device();
    if !arguments.json {
        print(format_args!(
            "{}, driver {}\n{:<28}{:>16}   lowest to highest",
            device.name, device.driver_version, "benchmark", "median"
        ))?;
    }
    // The shape must not fall back, because timing another shape than the one reported would mislead.
    let compute = &crate::fft::Compute::in_shape(compute.context(), compute.target.shape)?;
    let mut results = Vec::new();
    for benchmark in chosen {
        let Some(result) = benchmark.run(compute, offscreen.as_mut())? else { continue };
        if !arguments.json {
            print(describe(&result))?;
        }
        results.push(result);
    }
    if arguments.json {
        let report = json!({ "device": device.name, "driver_version": device.driver_version, "shape": compute.target.shape, "results": results });
        print(format_args!("{report:#}"))?;
    }
    Ok(())
}

fn describe(result: &BenchResult) -> String {
    let [median, lowest, highest] =
        [result.median, result.lowest, result.highest].map(|rate| rate_text(rate, result.unit));
    let viewer = result.viewer.as_ref().map(|viewer| {
        format!(
            "; {:.0} frames a second, {} samples dropped, {} path",
            viewer.frames_per_second, viewer.samples_dropped, viewer.interop
        )
    });
    format!("{:<28}{median:>16}   {lowest} to {highest}{}", result.name, viewer.unwrap_or_default())
}
