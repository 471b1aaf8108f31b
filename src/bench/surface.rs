//! The whole viewer off screen with its waterfall in 3-D, while samples arrive and the mouse turns the camera.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use egui::{Event, Modifiers, PointerButton, pos2};

use super::test_signal;
use super::viewer::{SIZE, Stage};
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::gpu::opengl::is_software;
use crate::playback::{Controls, Tempo};
use crate::render::{Detail, Style, View};
use crate::screen::{Offscreen, Screen};
use crate::settings::ViewerSettings;
use crate::source::Source;
use crate::spectrum::Framing;
use crate::viewer::Viewer;

/// A window in which a GPU has room for all of its detail.
const LARGE: [usize; 2] = [2560, 1600];
const RATE: f64 = 2.4e6;
const PERIODS: usize = 5;
const PERIOD: Duration = Duration::from_secs(1);

/// Frames a second, in each of several periods. Nothing paces them.
pub(super) fn run(offscreen: &mut Offscreen) -> Result<Vec<f64>> {
    let (size, detail) =
        if is_software(offscreen.gui.gl.renderer()) { (SIZE, Detail::COARSE) } else { (LARGE, Detail::FINE) };
    let source =
        Source::repeating("bench", test_signal(1 << 20), SampleFormat::complex(Encoding::I16), RATE, Some(1 << 40))?;
    let controls = Controls::suited_to(&source.info, Framing::default());
    let settings = ViewerSettings { controls, style: Style { view: View::Surface, ..Style::default() } };
    let mut screen = Viewer::start(&offscreen.devices, source, settings, Tempo::RealTime, Arc::new(|| ()))?;
    let mut stage = Stage::new(offscreen, size)?;
    // The waterfall is full before it is timed.
    while (screen.counts().samples_analysed as f64) < controls.picture.span * RATE {
        stage.frame(&mut screen, Vec::new())?;
    }
    let grip = pos2(size[0] as f32 / 2.0, size[1] as f32 * 0.7);
    let press =
        Event::PointerButton { pos: grip, button: PointerButton::Primary, pressed: true, modifiers: Modifiers::NONE };
    stage.frame(&mut screen, vec![Event::PointerMoved(grip), press])?;
    let (mut rates, mut frames) = (Vec::new(), 0_u32);
    for _ in 0..PERIODS {
        let (started, before) = (Instant::now(), frames);
        while started.elapsed() < PERIOD {
            frames += 1;
            let sway = 4.0 * (frames % 100).abs_diff(50) as f32 - 100.0;
            stage.frame(&mut screen, vec![Event::PointerMoved(pos2(grip.x + sway, grip.y))])?;
        }
        rates.push(f64::from(frames - before) / started.elapsed().as_secs_f64());
    }
    let points = screen.surface_points();
    ensure!(points == Some(detail.points), "the surface has {points:?} points, so it is not timed");
    screen.stop()?;
    Ok(rates)
}
