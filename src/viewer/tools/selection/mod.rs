//! The selected band and time: drawing it, labelling it and saving it.

mod panel;

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use egui::{Key, Pos2, Rect, Stroke, StrokeKind, Ui};

use self::panel::{SelectionAction, SelectionFacts};
use super::{Registration, Tool};
use crate::dsp::axis::{Band, Scale};
use crate::export::export_band;
use crate::formats::sigmf::Annotation;
use crate::viewer::files::{FileFormat, FileKind, JobKind, ask_where};
use crate::viewer::gestures::Gesture;
use crate::viewer::motion::go_to;
use crate::viewer::period::{Period, Scope};
use crate::viewer::session::{Selection, Session};
use crate::widgets::bars;
use crate::widgets::plot::Plot;
use crate::widgets::theme::ACCENT;

pub const TOOL: Registration = Registration {
    start: |_| Box::new(SelectionTool::default()),
    keys: &[["Explore", "Shift-drag", "Select. Z zooms to it, Escape clears it"]],
    files: &[CUT],
};

const CUT: FileKind = FileKind {
    menu: Some(("Selection, as SigMF…", Key::E)),
    title: "Export the selection",
    explanation: "Shifted to 0 Hz, filtered and decimated to its band, as cf32.",
    suffix: "_cut",
    format: FileFormat::Selection,
};
/// A drag that comes this near to the waterfall's top or bottom, in points, has reached it.
const EDGE: f32 = 1.0;

#[derive(Default)]
struct SelectionTool {
    /// Whether the panel was there when the mouse was last up.
    had_panel: bool,
    wants_annotation: bool,
}

impl Tool for SelectionTool {
    fn show_bars(&mut self, ui: &mut Ui, session: &mut Session) {
        if self.hold_still(ui, session) {
            return;
        }
        let keys = [(Key::Escape, SelectionAction::Close), (Key::Z, SelectionAction::Zoom)];
        let pressed = keys.into_iter().find_map(|(key, action)| bars::shortcut(ui, key).then_some(action));
        let clicked = self.show_panel(ui, session);
        let Some(Selection { band, samples, .. }) = &session.selection else { return };
        let (band, samples) = (*band, samples.clone());
        match pressed.or(clicked) {
            Some(SelectionAction::Close) => session.selection = None,
            Some(SelectionAction::Zoom) => go_to(session, samples.as_ref(), Some(band), 1.25),
            Some(SelectionAction::LookClosely) => session.wants_close_look = true,
            Some(SelectionAction::Export) => ask_where(session, &CUT),
            Some(SelectionAction::Annotate) => self.wants_annotation = true,
            None => {}
        }
    }

    fn follow_gesture(&mut self, gesture: Gesture, plot: &Plot<'_>, session: &mut Session) -> bool {
        match gesture {
            Gesture::Select { from, to, is_done } => drag(session, plot, [from, to], is_done),
            Gesture::Click(at) if !plot.layout.spectrum.contains(at) => {
                session.selection = None;
                // The trigger may have a burst there.
                let Some(annotation) = session.annotation_at(plot, at).cloned() else { return false };
                session.select_annotation(&annotation);
            }
            _ => return false,
        }
        true
    }

    fn show_overlay(&mut self, ui: &Ui, plot: &Plot<'_>, session: &mut Session) {
        let Some(Selection { band, samples, .. }) = &session.selection else { return };
        let (shade, columns) = (ACCENT.gamma_multiply(0.12), plot.x_range(*band));
        plot.on_spectrum(ui.painter()).rect_filled(
            Rect::from_x_y_ranges(columns, plot.layout.spectrum.y_range()),
            0.0,
            shade,
        );
        if let Some(samples) = samples.as_ref().filter(|samples| session.has_place(samples)) {
            let (painter, area) = (plot.on_waterfall(ui.painter()), plot.box_of(samples, Some(*band)));
            let colour = ACCENT.on_waterfall();
            painter.rect(area, 0.0, colour.gamma_multiply(0.12), Stroke::new(1.5, colour), StrokeKind::Outside);
        }
    }

    fn begin_file(&mut self, _kind: &FileKind, path: PathBuf, session: &mut Session) -> Result<()> {
        let Selection { band, label, clip, .. } = session.selection.as_ref().context("nothing is selected")?;
        let (clip, label) =
            (clip.clone().unwrap_or_else(|| session.clip(session.plots.samples_in_view(), *band)), label.clone());
        let (compute, length) = (session.playback.compute()?, clip.samples.end - clip.samples.start);
        session.files.jobs.export(JobKind::OnDevice, path, move |path, job| {
            export_band(&compute, &clip, label.trim(), path, &|done| job.reach(done.min(length), length)).map(drop)
        });
        Ok(())
    }

    fn act(&mut self, session: &mut Session) {
        let format = session.format();
        let clip = session.selection.as_mut().and_then(|selection| selection.clip.as_mut());
        clip.into_iter().for_each(|clip| clip.format = format);
        if std::mem::take(&mut self.wants_annotation) {
            session.annotate(annotation_of(session));
        }
    }
}

impl SelectionTool {
    /// While the button is down the plot must not move, so the panel neither opens nor closes, and play stops.
    /// Says whether the panel has to wait.
    fn hold_still(&mut self, ui: &mut Ui, session: &mut Session) -> bool {
        let has_panel = session.selection.as_ref().is_some_and(|selection| selection.clip.is_some());
        if !session.plots.is_held {
            self.had_panel = has_panel;
            return false;
        }
        let (origin, is_selecting) = ui.input(|input| (input.pointer.press_origin(), input.modifiers.shift));
        let is_on_waterfall =
            session.plots.layout.zip(origin).is_some_and(|(layout, at)| layout.waterfall.contains(layout.turn(at)));
        if is_selecting && is_on_waterfall && !session.transport().is_still() {
            session.playback.pause();
        }
        if self.had_panel && !has_panel {
            panel::show_empty(ui);
        }
        self.had_panel != has_panel
    }

    fn show_panel(&self, ui: &mut Ui, session: &mut Session) -> Option<SelectionAction> {
        let clip = session.selection.as_ref()?.clip.as_ref()?;
        let (samples, band, units) = (&clip.samples, clip.band, session.units_at(clip.samples.start));
        let length = units.length(samples.end - samples.start);
        let [width, middle] = [band.width(), band.middle()].map(|hertz| units.frequency(hertz, band.width() / 100.0));
        let summary = format!("{length} from {}  ·  {width} at {middle}", units.moment(samples.start));
        let (can_annotate, has_samples) = (session.annotations.is_some(), session.info().sweep.is_none());
        panel::show(ui, &SelectionFacts { summary, can_annotate, has_samples }, &mut session.selection.as_mut()?.label)
    }
}

fn annotation_of(session: &Session) -> Result<Annotation> {
    let Selection { band, samples, label, .. } = session.selection.as_ref().context("nothing is selected")?;
    let samples = samples.clone().context("select a stretch of time first")?;
    Ok(Annotation { samples, band: Some(*band), label: label.trim().into() })
}

fn drag(session: &mut Session, plot: &Plot<'_>, [from, to]: [Pos2; 2], is_done: bool) {
    let (pane, kept, on_view) = (plot.layout.waterfall, session.playback.extent(), Period::on_view(session));
    // An edge of the pane stands for an end of the samples, which the rows stop a little short of.
    let sample = |y: f32| match y {
        _ if y >= pane.bottom() - EDGE => on_view.samples.start,
        _ if y <= pane.top() + EDGE => on_view.samples.end,
        _ => (plot.sample_at(y) as u64).max(kept.start).min(kept.end),
    };
    let (older, newer) = (from.y.max(to.y), from.y.min(to.y));
    let samples = pane.contains(from).then(|| sample(older)..sample(newer).max(sample(older)));
    let [low, high] = [from.x.min(to.x), from.x.max(to.x)].map(|x| plot.frequency_at(x));
    let round = |edge: f64| if plot.legend.axis.scale == Scale::Linear { session.rounded(edge) } else { edge };
    let band = Band { low: round(low), high: round(high) };
    if samples.is_some() && !session.transport().is_still() {
        session.playback.pause();
    }
    if !is_done {
        session.selection = Some(Selection { band, samples, label: String::new(), clip: None });
        return;
    }
    let is_empty = samples.as_ref().is_some_and(Range::is_empty);
    let has_older_rows = matches!(on_view.scope, Scope::PartOfView(_));
    if samples.is_some() && has_older_rows && plot.sample_at(older) < kept.start as f64 {
        session.announce(Err(match is_empty {
            true => anyhow!("Nothing is selected: only the waterfall is kept from that time, and not its samples"),
            false => anyhow!("The selection starts at the oldest sample. Only the waterfall is kept before that"),
        }));
    }
    if is_empty || band.width() <= 0.0 { session.selection = None } else { session.select(band, samples, "") }
}
