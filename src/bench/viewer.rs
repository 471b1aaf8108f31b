//! The whole viewer at its defaults, drawing off screen while a source in host memory runs flat out.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use egui::{Event, RawInput};
use serde::Serialize;

use super::test_signal;
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::fft::Compute;
use crate::gpu::opencl::{DeviceKind, PixelFormat};
use crate::gpu::opengl::{Framebuffer, Texture};
use crate::playback::{Controls, Tempo};
use crate::render::{Painter, Style};
use crate::screen::{Chrome, Gui, Offscreen, Screen};
use crate::settings::ViewerSettings;
use crate::source::Source;
use crate::spectrum::Framing;
use crate::viewer::Viewer;

pub(super) const SIZE: [usize; 2] = [1440, 900];
const PERIODS: usize = 5;
const PERIOD: Duration = Duration::from_secs(1);

#[derive(Serialize)]
pub struct ViewerFigures {
    pub frames_per_second: f64,
    pub samples_dropped: u64,
    pub interop: String,
}

/// Draws a viewer off screen, as the window would.
pub(super) struct Stage<'a> {
    offscreen: &'a mut Offscreen,
    painter: Painter,
    target: Texture,
}

impl<'a> Stage<'a> {
    pub fn new(offscreen: &'a mut Offscreen, size: [usize; 2]) -> Result<Self> {
        let painter = Painter::new(&Compute::new(offscreen.devices.interop.context())?)?;
        Ok(Self { target: Texture::new(&offscreen.gui.gl, PixelFormat::Rgba8, size)?, painter, offscreen })
    }

    pub fn frame(&mut self, screen: &mut Viewer, events: Vec<Event>) -> Result<()> {
        let Offscreen { devices, gui, .. } = &mut *self.offscreen;
        let size = self.target.size();
        screen.paint(devices, &self.painter)?;
        gui.lay_out(RawInput { events, ..Gui::offscreen_input(size) }, |ui| {
            screen.lay_out(ui, &mut Chrome { devices, frames_per_second: 0.0, menus: &mut |_| (), notice: None })?;
            screen.carry_out(ui.ctx());
            Ok(())
        })?;
        Framebuffer::draw_to(&self.target, || gui.draw(size, || screen.draw(size[1])))?;
        Ok(())
    }

    /// Waits until the last frame has been drawn.
    pub fn finish(&self) -> Result<()> {
        Ok(self.offscreen.gui.gl.finish()?)
    }
}

/// Samples analysed a second, in each of several periods.
pub(super) fn run(offscreen: &mut Offscreen) -> Result<(Vec<f64>, ViewerFigures)> {
    // The stated rate sets only the size of a block and of a row.
    let rate = if offscreen.devices.interop.context().device().kind == DeviceKind::Cpu { 50e6 } else { 1e9 };
    let source = Source::looping("bench", test_signal(1 << 24), SampleFormat::complex(Encoding::I16), rate)?;
    let settings =
        ViewerSettings { controls: Controls::suited_to(&source.info, Framing::default()), style: Style::default() };
    let mut screen = Viewer::start(&offscreen.devices, source, settings, Tempo::FlatOut, Arc::new(|| ()))?;
    let interval = Duration::from_secs_f64(1.0 / offscreen.devices.frames_per_second());

    let (interop, mut stage) = (offscreen.devices.interop.path().to_string(), Stage::new(offscreen, SIZE)?);
    let mut due = Instant::now();
    let mut frame = |screen: &mut Viewer| -> Result<()> {
        // Paced as the window is, so that a sleep's overshoot does not add up.
        let now = Instant::now();
        due = (due + interval).clamp(now, now + interval);
        stage.frame(screen, Vec::new())?;
        thread::sleep(due.saturating_duration_since(Instant::now()));
        Ok(())
    };
    while screen.counts().samples_analysed < rate as u64 / 4 {
        frame(&mut screen)?;
    }
    let (mut rates, mut frames, began) = (Vec::new(), 0, Instant::now());
    for _ in 0..PERIODS {
        let (started, before) = (Instant::now(), screen.counts().samples_analysed);
        while started.elapsed() < PERIOD {
            frame(&mut screen)?;
            frames += 1;
        }
        rates.push((screen.counts().samples_analysed - before) as f64 / started.elapsed().as_secs_f64());
    }
    let frames_per_second = f64::from(frames) / began.elapsed().as_secs_f64();
    let counts = screen.stop()?;
    ensure!(counts.samples_waiting == 0, "the viewer left samples unanalysed");
    Ok((rates, ViewerFigures { frames_per_second, samples_dropped: counts.samples_dropped(), interop }))
}
