//! Lays out a simulation's panes, with what is written round them and what the mouse does on them.

use anyhow::Result;
use egui::{Rect, Ui, vec2};

use super::panes::{self, SimLayout};
use super::{SimViewer, chart, legend, sky};
use crate::dsp::units::significant;
use crate::render::{Look, Style};
use crate::sims::thread::{ProbeView, SimCommand};
use crate::sims::{Pane, Pointer};
use crate::widgets::Units;
use crate::widgets::names::name_area;
use crate::widgets::plot::{Plot, PlotLayout, Reading, placeholder};

impl SimViewer {
    pub(super) fn pictures(&mut self, ui: &mut Ui) {
        self.area = ui.max_rect();
        let Some(status) = &self.status else { return placeholder(ui, self.area, "Compiling kernels…") };
        self.pixels_per_point = ui.pixels_per_point();
        let has_chart = self.probe_view.is_some() || status.chart.is_some();
        let layout = SimLayout::new(self.area, self.setup.size, &self.panes(), has_chart, self.pixels_per_point);
        for &(pane, rect) in &layout.panes {
            let (title, detail) = match (pane, self.description.has_steps()) {
                (Pane::Field, true) => (self.description.title, format!("t = {}", significant(status.time, 3))),
                (Pane::Field, false) => (self.description.title, String::new()),
                (Pane::Particles, _) => continue,
                (Pane::Original, _) => ("Original", String::new()),
                (Pane::Spectrum, true) => ("2-D spectrum", "cycles across".into()),
                (Pane::Spectrum, false) => ("Spectrum", "cycles a pixel".into()),
            };
            panes::frame(ui.painter(), rect, title, &detail);
            name_area(ui, rect, title);
            let Some(legend) = status.legends.iter().find(|legend| legend.pane == pane) else { continue };
            legend::draw(ui, rect, legend);
            if let (Pane::Field, Some(chart)) = (pane, &status.chart) {
                chart::mark_detector(ui, rect, &legend.axes[0], chart);
            }
        }
        self.probe_plot = layout.chart.zip(self.probe_view).and_then(|(chart, view)| self.probe_chart(ui, chart, view));

        if let Some((pane, census)) = layout.rect_of(Pane::Particles).zip(status.census) {
            sky::show(ui, pane, status.time, &census, &mut self.values);
        } else if let Some(pane) = layout.rect_of(self.description.drawn_on) {
            for stroke in panes::follow_mouse(ui, pane, self.choices.tool, &mut self.last_stroke) {
                self.send(SimCommand::Stroke(stroke));
            }
            if self.probe_view.is_some() {
                let mut place = [self.values["probe_x"], self.values["probe_y"]];
                panes::probe_handle(ui, pane, &mut place);
                self.values.set("probe_x", place[0]);
                self.values.set("probe_y", place[1]);
            }
        }
        if let Some((area, chart)) = layout.chart.zip(status.chart.as_ref()) {
            chart::show(ui, area, chart, !self.exports.is_taking_view());
        }
        self.placed = layout.panes;
        self.follow_pointer(ui);
    }

    /// Asks the run for the values under the pointer, and shows the last that it gave.
    fn follow_pointer(&mut self, ui: &Ui) {
        let flat = self.placed.iter().filter(|(pane, _)| *pane != Pane::Particles && !self.exports.is_taking_view());
        let found = flat.into_iter().find_map(|&(pane, rect)| Some((pane, rect, panes::pointer_in(ui, rect)?)));
        let pointer = found.map(|(pane, rect, at)| Pointer { pane, place: panes::place_in(rect, at) });
        if std::mem::replace(&mut self.pointer, pointer) != pointer {
            self.send(SimCommand::Point(pointer));
        }
        self.reading.take_if(|(read, _)| found.is_none_or(|(pane, ..)| pane != *read));
        if let Some(((.., at), (_, reading))) = found.zip(self.reading.as_ref()) {
            legend::readout(ui, at, self.area, reading);
        }
    }

    /// Shows the level under the pointer, if that is on the probe's plots.
    pub(super) fn read_probe(&self, ui: &Ui) -> Result<()> {
        let Some((((layout, look), view), legend)) = self.probe_plot.zip(self.probe_view).zip(self.probe.legend())
        else {
            return Ok(());
        };
        let pointer = [layout.spectrum, layout.waterfall].into_iter().find_map(|pane| panes::pointer_in(ui, pane));
        let Some(pointer) = pointer.filter(|_| !self.exports.is_taking_view()) else { return Ok(()) };
        let units = Units::at_rate(Some(view.rate));
        let plot = Plot { layout: &layout, legend, look: &look, units, segments: &[], channel: 0 };
        let (across, depth) = (layout.fraction_at(pointer.x), layout.depth_at(pointer.y) as usize);
        let reading = match layout.spectrum.contains(pointer) {
            true => self.probe.traces_at(across)?.map(Reading::Traces),
            false => self.probe.waterfall_at(&plot.row_window(), across, depth)?.map(Reading::Waterfall),
        };
        plot.show_readout(ui.painter(), pointer, reading, false, None);
        Ok(())
    }

    fn probe_chart(&self, ui: &Ui, chart: Rect, view: ProbeView) -> Option<(PlotLayout, Look)> {
        let (legend, units) = (self.probe.legend()?, Units::at_rate(Some(view.rate)));
        let style = Style { traces: [true, true, false, false], split: 0.5, ..Style::default() };
        let layout = PlotLayout::new(
            Rect::from_min_max(chart.min - vec2(16.0, 0.0), chart.max + vec2(8.0, 12.0)),
            &style,
            0.0,
            self.pixels_per_point,
            false,
        );
        let look = Look { range: view.range, span: Some(view.span), style, ..Look::default() };
        Plot { layout: &layout, legend, look: &look, units, segments: &[], channel: 0 }
            .decorate(ui.painter(), &format!("Probe  ·  FFT {}", view.framing.fft_size));
        name_area(ui, layout.spectrum, "Spectrum at the probe");
        name_area(ui, layout.waterfall, "Waterfall at the probe");
        Some((layout, look))
    }
}
