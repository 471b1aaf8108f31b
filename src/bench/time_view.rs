//! The whole viewer off screen, while the mouse drags the time view of a long recording to and fro.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use egui::{Event, Key, Modifiers, PointerButton, Pos2, pos2};

use super::viewer::{SIZE, Stage};
use super::{TONE_AMPLITUDE, test_signal};
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::playback::{Controls, Tempo};
use crate::render::Style;
use crate::screen::{Offscreen, Screen};
use crate::settings::ViewerSettings;
use crate::source::Source;
use crate::spectrum::Framing;
use crate::viewer::Viewer;
use crate::waveform::Columns;

const LENGTH: u64 = 200_000_000;
const RATE: f64 = 20e6;
const PERIODS: usize = 5;
const PERIOD: Duration = Duration::from_secs(1);
/// Where the mouse takes hold of the strips, and how it moves: this many points in each frame, for this many frames.
const GRIP: Pos2 = pos2(200.0, 200.0);
const STEP: f32 = 8.0;
const FRAMES_EACH_WAY: u32 = 60;

/// Frames a second, in each of several periods, with `span` samples on view. A frame counts only if it shows a new
/// picture for which every sample has been read. Nothing paces them.
pub(super) fn run(offscreen: &mut Offscreen, span: u64) -> Result<Vec<f64>> {
    let source =
        Source::repeating("bench", test_signal(1 << 20), SampleFormat::complex(Encoding::I16), RATE, Some(LENGTH))?;
    let mut controls = Controls::suited_to(&source.info, Framing::default());
    controls.picture.span = span as f64 / RATE;
    let settings = ViewerSettings { controls, style: Style::default() };
    let mut screen = Viewer::start(&offscreen.devices, source, settings, Tempo::FlatOut, Arc::new(|| ()))?;
    let mut stage = Stage::new(offscreen, SIZE)?;
    let whole = |screen: &Viewer| -> Option<Columns> {
        screen.time_picture().filter(|picture| picture.done == 1.0).map(|picture| picture.columns)
    };

    let key = |key| Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers: Modifiers::NONE };
    stage.frame(&mut screen, vec![key(Key::Y)])?;
    while screen.counts().samples_in < LENGTH || whole(&screen).is_none() {
        std::thread::sleep(Duration::from_millis(100));
        stage.frame(&mut screen, Vec::new())?;
    }
    let press =
        Event::PointerButton { pos: GRIP, button: PointerButton::Primary, pressed: true, modifiers: Modifiers::NONE };
    stage.frame(&mut screen, vec![Event::PointerMoved(GRIP), press])?;
    let (mut rates, mut frames, mut last) = (Vec::new(), 0, None);
    for _ in 0..PERIODS {
        let (started, mut new) = (Instant::now(), 0);
        while started.elapsed() < PERIOD {
            frames += 1;
            let steps = FRAMES_EACH_WAY - (frames % (2 * FRAMES_EACH_WAY)).abs_diff(FRAMES_EACH_WAY);
            stage.frame(&mut screen, vec![Event::PointerMoved(pos2(GRIP.x + STEP * steps as f32, GRIP.y))])?;
            stage.finish()?;
            new += u32::from(whole(&screen).is_some_and(|columns| last.replace(columns) != Some(columns)));
        }
        rates.push(f64::from(new) / started.elapsed().as_secs_f64());
    }
    // The weak tone and the noise add at most a tenth to the strong tone.
    let peak = screen.time_picture().map_or(0.0, |picture| f64::from(picture.extremes.amplitude)) / TONE_AMPLITUDE;
    ensure!((1.05..1.1).contains(&peak), "the time view's peak is {peak:.3} times its tone, so it is not timed");
    screen.stop()?;
    Ok(rates)
}
