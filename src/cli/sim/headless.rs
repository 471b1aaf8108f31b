//! `wavefall sim --steps`: a run with no window, and its files.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use image::ColorType;

use super::Arguments;
use crate::cli::progress::progress_bar;
use crate::cli::{Usage, warn};
use crate::formats::animation::Animation;
use crate::formats::file_type::{FileType, PICTURES};
use crate::formats::output::{Output, Staged};
use crate::formats::raster::{Raster, picture_type};
use crate::gpu::opengl::open_offscreen;
use crate::screen::Devices;
use crate::sim_viewer::{SkyCamera, picture_size};
use crate::sims::thread::start_run;
use crate::sims::{Export, Model, ProbeAnalysis, Recipe, Run};
use crate::spectrum::Framing;

/// How often a run is checked for having blown up.
const STEPS_BETWEEN_CHECKS: u64 = 200;

/// The fields drop in order: the run before the contexts that it was built on.
struct HeadlessRun {
    run: Run,
    probe: Option<ProbeAnalysis>,
    camera: Option<SkyCamera>,
}

pub fn run(arguments: &Arguments, recipe: &Recipe, steps: u64, inputs: &[PathBuf]) -> Result<()> {
    let is_animation = |path: &&PathBuf| arguments.every.is_some() || Animation::is_gif(path);
    let still = arguments.output.clone().filter(|path| !is_animation(&path));
    let tables = &[FileType::Csv][..];
    let outputs = [
        (&arguments.dump, &[FileType::Npy][..]),
        (&still, PICTURES),
        (&arguments.probe, tables),
        (&arguments.chart, tables),
    ];
    let protected: Vec<_> = inputs.iter().chain(outputs.iter().flat_map(|output| output.0)).cloned().collect();
    let [dump, picture, probe_table, chart] = Output::each(outputs, inputs)?;
    let animation =
        arguments.output.as_ref().filter(is_animation).map(|path| Animation::new(path, &protected)).transpose()?;

    let framing = Framing { fft_size: arguments.fft.unwrap_or(Framing::default().fft_size), ..Framing::default() };
    let mut headless = arguments.device.run(|compute| {
        let mut camera = None;
        if matches!(recipe.model, Model::Galaxy) && arguments.output.is_some() {
            let devices = Devices::open(&open_offscreen(arguments.device.options().gl)?, &arguments.device.options())?;
            warn(&devices.notes);
            camera = Some(SkyCamera::new(devices)?);
        }
        let compute = camera.as_ref().map_or(compute, |camera| &camera.compute);
        let setup = recipe.resolve(Some(&compute.target))?;
        picture.as_ref().map(|output| picture_type(output, setup.size, ColorType::Rgb8)).transpose()?;
        animation.as_ref().map(|animation| animation.check_size(picture_size(&setup))).transpose()?;
        let run = start_run(compute, &setup)?;
        let probe = probe_table.as_ref().map(|_| ProbeAnalysis::headless(compute, run.values()["dt"], framing));
        Ok(HeadlessRun { probe: probe.transpose()?, run, camera })
    })?;
    ensure!(
        chart.is_none() || headless.run.simulation.chart()?.is_some(),
        Usage("--chart is for turbulence, and for quantum with slits or a barrier".into())
    );

    let progress = progress_bar(Some(steps), "steps");
    let every = arguments.every.unwrap_or_else(|| headless.run.values().steps_a_frame());
    let interval = every as f64 / headless.run.values()["speed"];
    let frames = (0..=steps / every).map(|frame| headless.frame_at(frame * every, &progress));
    let staged_animation = animation.as_ref().map(|animation| animation.stage(interval, frames)).transpose()?;
    headless.advance_to(steps, &progress)?;
    drop(progress);

    let HeadlessRun { run, probe, camera } = &mut headless;
    if let Some(galaxy) = run.simulation.as_galaxy() {
        warn(galaxy.census()?.caution());
    }
    if let Some(signal) = run.simulation.as_user().and_then(|user| user.signal()) {
        warn(signal.newest().last_notes());
    }
    let mut staged = Vec::new();
    for (export, output) in [(Export::State, &dump), (Export::Picture, &picture), (Export::Chart, &chart)] {
        match (export, output, &mut *camera) {
            (Export::Picture, Some(output), Some(camera)) => staged.push(camera.photograph(run)?.stage(output)?),
            (_, Some(output), _) => staged.push(run.stage(export, output)?),
            (_, None, _) => {}
        }
    }
    if let (Some(output), Some(probe)) = (&probe_table, probe) {
        probe.stream.finish()?;
        staged.push(probe.stage(output)?);
    }
    warn(staged_animation.map(|animation| animation.commit()).transpose()?.flatten());
    staged.into_iter().try_for_each(Staged::commit)
}

impl HeadlessRun {
    fn advance_to(&mut self, step: u64, progress: &impl Fn(u64)) -> Result<()> {
        while let left @ 1.. = step - self.run.clock().0 {
            progress(step - left);
            let feed = |samples: &_, count| self.probe.as_mut().map_or(Ok(()), |probe| probe.feed(samples, count));
            self.run.advance(left.min(STEPS_BETWEEN_CHECKS), feed)?;
            self.run.check()?;
        }
        Ok(())
    }

    /// The colour scale moves smoothly from frame to frame, as in the window.
    fn frame_at(&mut self, step: u64, progress: &impl Fn(u64)) -> Result<Raster> {
        self.advance_to(step, progress)?;
        let found = self.run.check()?;
        self.run.scale_colours(found, true);
        match &mut self.camera {
            Some(camera) => camera.photograph(&mut self.run),
            None => self.run.read_frame(),
        }
    }
}
