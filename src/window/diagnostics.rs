//! Help > Diagnostics: the doctor's report, in the viewer.

use std::sync::mpsc::{self, Receiver};
use std::thread;

use egui::Ui;

use super::help::{self, DiagnosticsAction};
use crate::doctor;
use crate::threads::Waker;

#[derive(Default)]
pub(super) struct Diagnostics {
    is_open: bool,
    report: Option<String>,
    coming: Option<Receiver<String>>,
}

impl Diagnostics {
    pub fn open(&mut self, wake: &Waker) {
        self.is_open = true;
        if self.report.is_none() && self.coming.is_none() {
            let ((sender, coming), wake) = (mpsc::channel(), wake.clone());
            // Only its children call a driver, so the window need not wait for this thread at exit.
            thread::spawn(move || {
                let _ = sender
                    .send(doctor::report_text().unwrap_or_else(|error| format!("The doctor could not run: {error:#}")));
                wake();
            });
            self.coming = Some(coming);
        }
    }

    pub fn show(&mut self, ui: &Ui, wake: &Waker) {
        if let Some(report) = self.coming.as_ref().and_then(|coming| coming.try_recv().ok()) {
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
