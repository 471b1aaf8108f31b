//! The whole of a file, analysed in the background for the strip beside the plots.

mod strip;

use std::time::{Duration, Instant};

use anyhow::Result;
use egui::{Rect, Ui};

use super::{Registration, Tool};
use crate::dsp::level::LevelRange;
use crate::playback::{Activity, AnalysisLink, AnalysisRequest, Controls, InputChoice, Pace, Tempo};
use crate::render::{Look, Painter, SpectrumView, TimeDirection};
use crate::screen::Devices;
use crate::source::Kind;
use crate::spectrum::{Framing, Placing};
use crate::viewer::motion::centre_on;
use crate::viewer::session::Session;
use crate::widgets::plot::{Plot, viewport};

pub const TOOL: Registration = Registration { start: |_| Box::new(OverviewTool::default()), keys: &[], files: &[] };

const INTERVAL: Duration = Duration::from_millis(200);
/// A longer transform would only cost memory: the strip is a few dozen pixels wide.
const LARGEST_FFT: usize = 8192;
/// The highest of very many noise powers lies about this many dB over their mean.
const NOISE_PEAKS: f64 = 10.0;

#[derive(Default)]
struct OverviewTool {
    overview: Option<Overview>,
    /// Where the strip lies, and the pixels in a point.
    place: Option<(Rect, f32)>,
}

impl Tool for OverviewTool {
    /// The viewer is of use without it, so its failure is only a note.
    fn prepare(&mut self, session: &mut Session, devices: &Devices, painter: &Painter) {
        // It waits for the first picture, which has compiled the kernels that it needs.
        let may_start = session.kind() == Kind::File && session.legend().is_some() && session.refusal.is_none();
        // Nor does it take time from a sound file's first look at the same samples.
        let may_start =
            may_start && (session.playback.sound.is_none() || session.transport().activity() != Activity::Reanalysing);
        let input = session.playback.controls.input;
        self.overview.take_if(|overview| overview.input != input && overview.wind_down());
        let outcome = match &mut self.overview {
            Some(overview) if overview.input != input => return session.repaint_within(Duration::ZERO),
            Some(overview) => overview.paint(devices, painter).inspect_err(|_| overview.done = 1.0),
            None if may_start => Overview::start(devices, session).map(|overview| self.overview = Some(overview)),
            None => return,
        };
        if let Err(error) = outcome {
            session.refusal = Some(format!("there is no overview: {error:#}"));
        }
    }

    fn take_room(&mut self, ui: &Ui, area: &mut Rect, session: &Session) {
        let (scale, time) = (ui.pixels_per_point(), session.plots.look.style.direction());
        let is_shown = session.kind() == Kind::File && !session.files.jobs.is_taking_picture();
        self.place = is_shown.then(|| (strip::take_place(area, time, scale), scale));
    }

    fn show_overlay(&mut self, ui: &Ui, plot: &Plot<'_>, session: &mut Session) {
        let Some((overview, (place, _))) = self.overview.as_mut().zip(self.place.as_mut()) else { return };
        // Under a view of the whole file, the two pictures line up.
        if plot.layout.time == TimeDirection::Right {
            place.max.x = plot.layout.turn(plot.layout.history()).right();
        }
        overview.look.style = plot.look.style;
        if let Some(sample) = strip::show(
            ui,
            *place,
            plot.layout.time,
            session.playback.extent(),
            session.plots.shown.clone(),
            overview.done,
        ) {
            centre_on(session, sample);
        }
    }

    fn act(&mut self, session: &mut Session) {
        let Some((overview, (place, scale))) = self.overview.as_mut().zip(self.place) else { return };
        let wait = overview.painted_at.map_or(Duration::ZERO, |time| INTERVAL.saturating_sub(time.elapsed()));
        let [width, _] = overview.look.style.direction().order(viewport(place, scale, 0).size);
        match &mut overview.link {
            Some(link) if wait.is_zero() && overview.done < 1.0 => link.send(Some(width)),
            Some(_) => session.repaint_within(wait.max(INTERVAL / 4)),
            None => {}
        }
    }

    fn draw(&mut self, height: usize) -> Result<()> {
        let Some((overview, (place, scale))) = self.overview.as_mut().zip(self.place) else { return Ok(()) };
        Ok(overview.view.draw_waterfall_alone(&overview.look, viewport(place, scale, height))?)
    }

    fn wind_down(&mut self) -> bool {
        self.overview.as_mut().is_none_or(Overview::wind_down)
    }

    fn suspend(&mut self) -> bool {
        self.overview.take_if(Overview::wind_down);
        self.overview.is_none()
    }
}

struct Overview {
    /// It goes once the whole file has been seen.
    link: Option<AnalysisLink>,
    view: SpectrumView,
    look: Look,
    input: InputChoice,
    /// The share that is filled in.
    done: f64,
    first: u64,
    painted_at: Option<Instant>,
}

impl Overview {
    fn start(devices: &Devices, session: &Session) -> Result<Self> {
        let (handle, shown) = (&session.playback.handle, &session.playback.controls);
        let (whole, info) = (handle.extent(), &handle.info);
        // With the same framing it needs no kernels of its own.
        let framing = Some(shown.framing).filter(|framing| framing.fft_size <= LARGEST_FFT).unwrap_or_default();
        let length = (whole.end - whole.start) as f64;
        let mut controls = Controls::suited_to(info, Framing { overlap: framing.overlap.min(50.0), ..framing });
        (controls.input, controls.traces.averaging_time) = (shown.input, None);
        // That gives it a sound's range of levels.
        controls.has_playhead = shown.has_playhead;
        let picture = &mut controls.picture;
        (picture.scale, picture.placing, picture.span) =
            (shown.picture.scale, Placing::ByOffset, length / info.playback_rate());
        let pace = Pace { blocks_per_second: devices.frames_per_second(), tempo: Tempo::Background };
        let (compute, source) = (session.playback.compute()?, handle.excerpt_for_spectra(whole.clone())?);
        Ok(Self {
            view: SpectrumView::new(devices.interop.gl())?,
            link: Some(AnalysisLink::start(compute, source, AnalysisRequest::new(controls), pace, None, &session.wake)),
            look: Look {
                style: session.plots.look.style,
                span: Some(length),
                top: Some(whole.end as f64),
                ..Look::default()
            },
            input: shown.input,
            done: 0.0,
            first: whole.start,
            painted_at: None,
        })
    }

    fn paint(&mut self, devices: &Devices, painter: &Painter) -> Result<()> {
        if self.done == 1.0 {
            self.link.take_if(AnalysisLink::close);
            return Ok(());
        }
        let Some(link) = &mut self.link else { return Ok(()) };
        let Some((snapshot, progress)) = link.take()?.picture else { return Ok(()) };
        self.view.paint(&devices.interop, painter, &snapshot)?;
        let (LevelRange { low, high }, length) = (progress.automatic_range, self.look.span.unwrap_or(1.0));
        let is_folded = snapshot.legend.timeline.samples_per_row > snapshot.legend.bins.fft_size as f64;
        self.look.range = LevelRange { low: low + if is_folded { NOISE_PEAKS } else { 0.0 }, high };
        let share = ((progress.position - self.first) as f64 / length).min(0.999);
        self.done = if progress.activity == Activity::Ended { 1.0 } else { share };
        self.painted_at = Some(Instant::now());
        link.recycle(snapshot);
        Ok(())
    }

    fn wind_down(&mut self) -> bool {
        self.link.as_mut().is_none_or(AnalysisLink::close)
    }
}
