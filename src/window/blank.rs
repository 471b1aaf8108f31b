//! The analyser's tab while it has no source.

use anyhow::Result;
use egui::{CentralPanel, Ui};

use crate::render::Painter;
use crate::screen::{Chrome, Devices, Screen};
use crate::stream::Counts;
use crate::widgets::bars;
use crate::widgets::plot::placeholder;

pub(super) struct Blank;

impl Screen for Blank {
    fn paint(&mut self, _devices: &Devices, _painter: &Painter) -> Result<bool> {
        Ok(false)
    }

    fn lay_out(&mut self, ui: &mut Ui, chrome: &mut Chrome<'_>) -> Result<()> {
        bars::top_bar(ui, chrome.menus, "", "", |_| ());
        chrome.status_bar(ui, Vec::new(), []);
        CentralPanel::no_frame().show(ui, |ui| {
            placeholder(ui, ui.max_rect(), "Drop a recording here, or choose a source from the File menu")
        });
        Ok(())
    }

    fn draw(&mut self, _height: usize) -> Result<()> {
        Ok(())
    }

    fn name(&self) -> &str {
        "No source"
    }

    fn wind_down(&mut self) -> bool {
        true
    }

    fn stop(&mut self) -> Result<Counts> {
        Ok(Counts::default())
    }
}
