//! The whole of a file, analysed in the background for the strip beside the plots.

use std::time::{Duration, Instant};

use anyhow::Result;
use egui::{Rect, Ui};

use super::line::Line;
use crate::app::Devices;
use crate::dsp::level::LevelRange;
use crate::playback::{Activity, Pace, Report, Tempo};
use crate::render::{Look, Painter, SpectrumView};
use crate::settings::Controls;
use crate::source::Handle;
use crate::spectrum::{Framing, Placing};
use crate::threads::Waker;
use crate::ui::plot::viewport;

const INTERVAL: Duration = Duration::from_millis(200);
/// A longer transform would only cost memory: the strip is a few dozen pixels wide.
const LARGEST_FFT: usize = 8192;
/// The highest of very many noise powers lies about this many dB over their mean.
const NOISE_PEAKS: f64 = 10.0;

pub(super) struct Overview {
    /// Until the whole file has been seen.
    line: Option<Line>,
    view: SpectrumView,
    look: Look,
    /// The channel and the order of I and Q that it shows.
    pub of: (usize, bool),
    /// The share that is filled in.
    pub done: f64,
    first: u64,
    painted_at: Option<Instant>,
    place: Option<(Rect, f32)>,
}

impl Overview {
    pub fn start(devices: &Devices, handle: &Handle, shown: &Controls, wake: &Waker) -> Result<Self> {
        let (whole, info) = (handle.extent(), &handle.info);
        // With the same framing it needs no kernels of its own.
        let framing = Some(shown.framing).filter(|framing| framing.fft_size <= LARGEST_FFT).unwrap_or_default();
        let length = (whole.end - whole.start) as f64;
        let controls = Controls {
            channel: shown.channel,
            swap_iq: shown.swap_iq,
            scale: shown.scale,
            placing: Placing::ByOffset,
            span: length / info.playback_rate(),
            averaging_time: None,
            ..Controls::suited_to(info, Framing { overlap: framing.overlap.min(50.0), ..framing })
        };
        let pace = Pace { blocks_per_second: devices.frames_per_second(), tempo: Tempo::Background };
        Ok(Self {
            line: Some(Line::start(devices.interop.context(), handle.excerpt(whole.clone())?, controls, pace, wake)?),
            view: SpectrumView::new(devices.interop.gl())?,
            look: Look { span: Some(length), top: Some(whole.end as f64), ..Look::default() },
            of: (shown.channel, shown.swap_iq),
            done: 0.0,
            first: whole.start,
            painted_at: None,
            place: None,
        })
    }

    pub fn paint(&mut self, devices: &Devices, painter: &Painter) -> Result<()> {
        if self.done == 1.0 {
            self.line.take_if(|line| line.engine.close());
            return Ok(());
        }
        let Some(line) = &mut self.line else { return Ok(()) };
        while let Some(report) = line.poll()? {
            let Report::Picture(snapshot, progress) = report else { continue };
            self.view.paint(&devices.interop, painter, &snapshot)?;
            let (LevelRange { low, high }, length) = (progress.automatic_range, self.look.span.unwrap_or(1.0));
            let is_folded = snapshot.legend.timeline.samples_per_row > snapshot.legend.bins.fft_size as f64;
            self.look.range = LevelRange { low: low + if is_folded { NOISE_PEAKS } else { 0.0 }, high };
            self.done = if progress.activity == Activity::Ended {
                1.0
            } else {
                ((progress.position - self.first) as f64 / length).min(0.999)
            };
            (line.spent, line.awaited_width, self.painted_at) = (Some(snapshot), None, Some(Instant::now()));
        }
        Ok(())
    }

    pub fn lay_out(&mut self, ui: &Ui, place: Rect, shown: &Look) {
        (self.place, self.look.colormap) = (Some((place, ui.pixels_per_point())), shown.colormap);
        let wait = self.painted_at.map_or(Duration::ZERO, |time| INTERVAL.saturating_sub(time.elapsed()));
        match &mut self.line {
            Some(line) if wait.is_zero() && self.done < 1.0 => {
                line.ask_for_picture(viewport(place, ui.pixels_per_point(), 0).size[0])
            }
            Some(_) => ui.ctx().request_repaint_after(wait.max(INTERVAL / 4)),
            None => {}
        }
    }

    pub fn draw(&mut self, height: usize) -> Result<()> {
        let Some((place, pixels_per_point)) = self.place else { return Ok(()) };
        Ok(self.view.draw_waterfall_alone(&self.look, viewport(place, pixels_per_point, height))?)
    }

    pub fn wind_down(&mut self) -> bool {
        self.line.as_mut().is_none_or(|line| line.engine.close())
    }
}
