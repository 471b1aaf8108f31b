//! Help > Diagnostics: the doctor's report, in the viewer.

use egui::Ui;

use super::help::{self, DiagnosticsAction};
use crate::doctor;
use crate::threads::{Background, Waker};

#[derive(Default)]
pub(super) struct Diagnostics {
    is_open: bool,
    report: Option<String>,
    coming: Option<Background<String>>,
}

impl Diagnostics {
    pub fn open(&mut self, wake: &Waker) {
        self.is_open = true;
        if self.report.is_none() && self.coming.is_none() {
            // Only its children call a driver, so the window need not wait for this thread at exit.
            self.coming = Some(Background::detached(wake.clone(), || {
                doctor::report_text().unwrap_or_else(|error| format!("The doctor could not run: {error:#}"))
            }));
        }
    }

    pub fn show(&mut self, ui: &Ui, wake: &Waker) {
        if let Some(report) = self.coming.as_ref().and_then(Background::take) {
            (self.report, self.coming) = (Some(report), None);
        }
        if self.is_open {
            match help::diagnostics(ui, self.report.as_deref()) {
                DiagnosticsAction::Stay => {}
                DiagnosticsAction::Close => self.is_open = false,
                DiagnosticsAction::RunAgain => {
                    self.report = None;
                    self.open(wake);
                }
            }
        }
    }
}
