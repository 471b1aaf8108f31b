//! The selected band and time: looking at it closely, and labelling it.

use std::ops::Range;

use anyhow::{Context, Result};
use egui::{Key, Ui};

use super::AnalyzerScreen;
use super::exports::Purpose;
use crate::dsp::axis::Band;
use crate::export::{Clip, Detail};
use crate::formats::sigmf::Annotation;
use crate::threads::{Background, JobProgress};
use crate::ui::bars;
use crate::ui::menus::Export;
use crate::ui::selection_panel::{self, Action, Facts};

pub(super) struct Selection {
    /// In absolute hertz.
    pub band: Band,
    /// `None` where only a band was selected, on the spectrum.
    pub samples: Option<Range<u64>>,
    pub label: String,
    /// Set once the drag is over.
    study: Option<Study>,
}

struct Study {
    /// It holds a stream's samples, which would otherwise be pushed out.
    clip: Clip,
    effort: JobProgress,
    coming: Background<Result<Detail>>,
    detail: Option<Result<Detail>>,
}

impl Drop for Study {
    fn drop(&mut self) {
        self.effort.cancel();
    }
}

impl Selection {
    pub fn new(band: Band, samples: Option<Range<u64>>, label: &str) -> Self {
        Self { band, samples, label: label.into(), study: None }
    }

    pub fn clip(&self) -> Option<&Clip> {
        self.study.as_ref().map(|study| &study.clip)
    }
}

impl AnalyzerScreen {
    pub(super) fn clip(&self, samples: Range<u64>, band: Band) -> Clip {
        Clip {
            handle: self.deck.shown_handle().frozen(),
            format: self.controls.pick(self.deck.info().format),
            samples,
            band,
        }
    }

    /// Takes `selection` as final, and starts working out its detail.
    pub(super) fn select(&mut self, mut selection: Selection) {
        selection.study = selection.samples.clone().map(|samples| {
            let (clip, effort) = (self.clip(samples, selection.band), JobProgress::default());
            let (studied, watched) = (clip.clone(), effort.clone());
            Study {
                clip,
                effort,
                coming: Background::detached(self.wake.clone(), move || Detail::of(studied, &watched)),
                detail: None,
            }
        });
        self.selection = Some(selection);
    }

    pub(super) fn selection_panel(&mut self, ui: &mut Ui) {
        let format = self.controls.pick(self.deck.info().format);
        if let Some(outdated) =
            self.selection.take_if(|selection| selection.clip().is_some_and(|clip| clip.format != format))
        {
            self.select(outdated);
        }
        if self.hold_still(ui) {
            return;
        }
        let start =
            self.selection.as_ref().and_then(|selection| selection.samples.as_ref()).map(|samples| samples.start);
        let (units, can_annotate) =
            (start.map_or(self.units(), |start| self.units_at(start)), self.annotations.is_some());
        let Some(Selection { band, samples, label, study }) = &mut self.selection else { return };
        let keys = [(Key::Escape, Action::Close), (Key::Z, Action::Zoom)];
        let mut action = keys.into_iter().find_map(|(key, action)| bars::shortcut(ui, key).then_some(action));
        if let (Some(study), Some(samples)) = (study, &samples) {
            study.detail = study.detail.take().or_else(|| study.coming.take());
            let detail = match &study.detail {
                Some(outcome) => outcome.as_ref().map_err(|error| format!("No detail: {error:#}")),
                None => {
                    ui.ctx().request_repaint_after_secs(0.2);
                    Err(format!("Reading… {}%", study.effort.percent()))
                }
            };
            let (length, step) = (units.length(samples.end - samples.start), band.width() / 100.0);
            let summary = format!(
                "{length} from {}  ·  {} at {}",
                units.moment(samples.start),
                units.frequency(band.width(), step),
                units.frequency(band.middle(), step)
            );
            action = action.or(selection_panel::show(
                ui,
                &Facts { summary, detail, length, has_rate: units.rate.is_some(), can_annotate },
                label,
            ));
        }
        let (band, samples) = (*band, samples.clone());
        match action {
            Some(Action::Close) => self.selection = None,
            Some(Action::Zoom) => self.go_to(samples.as_ref(), Some(band), 1.25),
            Some(Action::Export) => self.ask_where(Purpose::Export(Export::Selection)),
            Some(Action::Annotate) => {
                let outcome = self.annotate();
                self.announce_outcome(outcome.map(|()| "Saving the annotation…".into()));
            }
            None => {}
        }
    }

    fn annotate(&mut self) -> Result<()> {
        let (selection, annotations) =
            self.selection.as_ref().zip(self.annotations.as_ref()).context("only a file has annotations")?;
        let annotation = Annotation {
            samples: selection.samples.clone().context("select a stretch of time first")?,
            band: self.deck.info().rate.map(|_| selection.band),
            label: selection.label.trim().into(),
        };
        self.save_annotation(annotations.home().to_owned(), annotation);
        Ok(())
    }

    /// `was_swapped` is the order of I and Q that it was drawn under.
    pub(super) fn show_annotation(&mut self, annotation: Annotation, was_swapped: bool) {
        let Some(annotations) = &mut self.annotations else { return };
        annotations.set_swap_iq(was_swapped);
        if !annotations.during(annotation.samples.clone()).any(|known| *known == annotation) {
            annotations.show([annotation]);
        }
        annotations.set_swap_iq(self.controls.swap_iq);
    }

    /// While the button is down the plot must not move, so the panel neither opens nor closes, and play stops.
    /// Says whether the selection's own panel has to wait.
    fn hold_still(&mut self, ui: &mut Ui) -> bool {
        let has_panel = self.selection.as_ref().is_some_and(|selection| selection.study.is_some());
        if !self.mouse.is_down() {
            selection_panel::note_presence(ui, has_panel);
            return false;
        }
        let (origin, is_selecting) = ui.input(|input| (input.pointer.press_origin(), input.modifiers.shift));
        let is_on_waterfall = self.layout.zip(origin).is_some_and(|(layout, origin)| layout.waterfall.contains(origin));
        if is_selecting && is_on_waterfall && !self.is_still() {
            self.deck.pause();
        }
        let was_there = selection_panel::was_present(ui);
        if was_there && !has_panel {
            selection_panel::show_empty(ui);
        }
        was_there != has_panel
    }
}
