//! Quitting, or opening another source, without losing events or freezing on an export.

mod dialogs;

use std::time::{Duration, Instant};

use egui::Ui;

use self::dialogs::{still_writing, unsaved_events};
use super::opener::Asker;
use crate::settings::OpenRequest;
use crate::viewer::Viewer;
use crate::widgets::dialog::Answer;

/// After Ctrl+C, an export that is nearly done gets this long.
const GRACE: Duration = Duration::from_secs(1);
/// A wait that is shorter needs no dialog.
const UNNOTICED: Duration = Duration::from_millis(300);
pub(super) const POLL: Duration = Duration::from_millis(100);

pub(super) enum Goal {
    Quit,
    Open(Box<OpenRequest>, Asker),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum DepartureStep {
    Asking,
    SavingEvents,
    Finishing,
    /// By a signal, so nobody is asked anything.
    Interrupted,
    Abandoned,
}

pub(super) struct Departure {
    pub goal: Goal,
    /// Whether the user gets to say what becomes of unsaved events.
    pub asks: bool,
    step: DepartureStep,
    since: Instant,
}

impl Departure {
    pub fn new(goal: Goal) -> Self {
        Self { goal, asks: true, step: DepartureStep::Asking, since: Instant::now() }
    }

    /// Quits with no question, once the exports are written.
    pub fn unattended() -> Self {
        Self { asks: false, step: DepartureStep::Finishing, ..Self::new(Goal::Quit) }
    }

    pub fn interrupt() -> Self {
        Self { asks: false, step: DepartureStep::Interrupted, ..Self::new(Goal::Quit) }
    }

    pub fn is_abandoned(&self) -> bool {
        self.step == DepartureStep::Abandoned
    }

    fn go_to(&mut self, step: DepartureStep) {
        (self.step, self.since) = (step, Instant::now());
    }

    /// Says whether the goal may now be reached. `leaving` are the screens of sources that have been replaced.
    pub fn carry_on<'a>(
        &mut self,
        mut current: Option<&'a mut Viewer>,
        leaving: impl Iterator<Item = &'a mut Viewer>,
    ) -> bool {
        let unsaved = current.as_mut().map_or(0, |screen| screen.unsaved_events());
        match (self.step, &mut current) {
            (DepartureStep::Asking, _) if unsaved > 0 => return false,
            (DepartureStep::SavingEvents, Some(screen)) => match screen.have_events_been_saved() {
                Some(true) => self.step = DepartureStep::Finishing,
                Some(false) => self.go_to(DepartureStep::Abandoned),
                None => return false,
            },
            (DepartureStep::Asking | DepartureStep::SavingEvents, _) => self.go_to(DepartureStep::Finishing),
            _ => {}
        }
        // The exports of a source that is replaced go on behind the next one.
        if self.is_abandoned() || matches!(self.goal, Goal::Open(..)) {
            return !self.is_abandoned();
        }
        let is_overdue = self.step == DepartureStep::Interrupted && self.since.elapsed() >= GRACE;
        let busy = current.into_iter().chain(leaving).map(|screen| screen.prepare_to_close(is_overdue));
        busy.filter(|is_ready| !is_ready).count() == 0
    }

    pub fn show<'a>(
        &mut self,
        ui: &Ui,
        mut current: Option<&'a mut Viewer>,
        leaving: impl Iterator<Item = &'a mut Viewer>,
    ) {
        ui.ctx().request_repaint_after(POLL);
        let unsaved = current.as_mut().map_or(0, |screen| screen.unsaved_events());
        match (self.step, current) {
            (DepartureStep::Asking, Some(screen)) if unsaved > 0 => {
                let verb = if matches!(self.goal, Goal::Quit) { "quit" } else { "open" };
                match unsaved_events(ui, unsaved, &screen.events_path(), verb) {
                    Answer::Given(true) => {
                        screen.save_events();
                        self.go_to(DepartureStep::SavingEvents);
                    }
                    Answer::Given(false) => {
                        screen.give_up_events();
                        self.go_to(DepartureStep::Finishing);
                    }
                    Answer::Cancelled => self.go_to(DepartureStep::Abandoned),
                    Answer::Pending | Answer::Browse => {}
                }
            }
            (DepartureStep::Finishing, current) if self.since.elapsed() >= UNNOTICED => {
                let mut screens: Vec<_> = current.into_iter().chain(leaving).collect();
                match still_writing(ui, screens.iter().filter_map(|screen| screen.export_percent()).min()) {
                    Answer::Given(()) => screens.iter().for_each(|screen| screen.cancel_exports()),
                    Answer::Cancelled => {
                        screens.iter_mut().for_each(|screen| screen.stay_open());
                        self.go_to(DepartureStep::Abandoned);
                    }
                    Answer::Pending | Answer::Browse => {}
                }
            }
            _ => {}
        }
    }
}
