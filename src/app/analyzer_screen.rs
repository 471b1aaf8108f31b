//! The live spectrum viewer.

use anyhow::Result;
use egui::{CentralPanel, Key, Sense, Ui};

use super::meter::Meter;
use super::stage::Devices;
use super::{Chrome, Screen, Waker};
use crate::analyzer::Snapshot;
use crate::dsp::level::{LevelRange, Unit};
use crate::dsp::units::with_prefix;
use crate::engine::{Activity, Command, Controls, Counts, Engine, Pace, Progress, Report, playback_rate, start_engine};
use crate::fft::Compute;
use crate::source::{Info, Kind, Source};
use crate::ui::analyzer_panel::{self, SourceTraits};
use crate::ui::plot::{DEFAULT_SPLIT, Plot, PlotLayout, Reading, placeholder};
use crate::ui::{Units, bars, describe_analysis, describe_source};
use crate::views::{AnalyzerView, Look, Painter};

pub struct AnalyzerScreen {
    engine: Engine,
    view: AnalyzerView,
    name: String,
    info: Info,
    kind: Kind,
    controls: Controls,
    look: Look,
    split: f32,
    layout: Option<PlotLayout>,
    paused: bool,
    progress: Option<Progress>,
    refusal: Option<String>,
    samples: Meter,
    /// The last snapshot, painted and ready to go back.
    spent: Option<Box<Snapshot>>,
    /// The width that the engine was last asked for, while it still owes an answer.
    awaited_width: Option<usize>,
}

impl AnalyzerScreen {
    pub fn start(
        devices: &Devices,
        source: Source,
        controls: Controls,
        look: Look,
        real_time: bool,
        wake: Waker,
    ) -> Result<Self> {
        let (compute, view) = (Compute::new(devices.interop.context())?, AnalyzerView::new(devices.interop.gl())?);
        let pace = Pace { blocks_per_second: devices.frames_per_second(), real_time };
        Ok(Self {
            name: source.name.clone(),
            info: source.info.clone(),
            kind: source.kind,
            engine: start_engine(compute, source, controls, pace, move || wake()),
            view,
            controls,
            look,
            split: DEFAULT_SPLIT,
            layout: None,
            paused: false,
            progress: None,
            refusal: None,
            samples: Meter::default(),
            spent: None,
            awaited_width: None,
        })
    }

    pub fn counts(&self) -> Counts {
        self.progress.as_ref().map(|progress| progress.counts).unwrap_or_default()
    }

    fn activity(&self) -> Activity {
        self.progress.as_ref().map(|progress| progress.activity).unwrap_or_default()
    }

    fn transport(&mut self, ui: &mut Ui) {
        let ended = self.activity() == Activity::Ended;
        let toggled = bars::button(ui, if self.paused { "Resume" } else { "Pause" }, "Space", !ended);
        if toggled || (bars::shortcut(ui, Key::Space) && !ended) {
            self.set_paused(!self.paused);
        }
        if self.kind == Kind::File
            && (bars::button(ui, "Replay", "From the start (Home)", true) || bars::shortcut(ui, Key::Home))
        {
            self.engine.send(Command::Restart);
            self.set_paused(false);
        }
    }

    fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
        self.engine.send(Command::Pause(paused));
    }

    fn figures(&self) -> Vec<(String, bool)> {
        let (counts, speed) = (self.counts(), self.samples.per_second());
        let share_of_real_time = speed / playback_rate(&self.info);
        let speed = match self.activity() {
            Activity::Playing if self.kind != Kind::Pipe && self.samples.has_settled() && share_of_real_time < 0.9 => {
                (format!("{}, slowed to {:.0}%", with_prefix(speed, "S/s", 3), 100.0 * share_of_real_time), true)
            }
            Activity::Playing if speed == 0.0 => ("waiting for samples".into(), false),
            Activity::Playing => (format!("{:>9}", with_prefix(speed, "S/s", 3)), false),
            Activity::Paused => ("paused".into(), true),
            Activity::Ended => ("ended".into(), false),
            Activity::Reanalysing => ("analysing again".into(), false),
        };
        let dropped = counts.samples_dropped() as f64 / counts.samples_in.max(1) as f64;
        vec![speed, (format!("{:.0}% analysed", (100.0 * (1.0 - dropped)).floor()), dropped > 0.0)]
    }

    fn panel(&mut self, ui: &mut Ui) {
        let before = self.controls;
        let traits =
            SourceTraits { length: self.length(), is_audio: !self.info.format.complex && self.info.center.is_none() };
        self.update_look();
        if analyzer_panel::show(ui, &mut self.controls, &mut self.look, &traits) || bars::shortcut(ui, Key::R) {
            self.engine.send(Command::ResetTraces);
        }
        if self.controls != before {
            // A change of unit relabels the axis, and leaves the picture where it is.
            let shift = self.offset_of(self.controls.unit) - self.offset_of(before.unit);
            self.controls.range = self.controls.range.map(|range| range.shifted(shift));
            self.refusal = None;
            self.engine.send(Command::Apply(self.controls));
            self.update_look();
        }
    }

    /// In seconds of playback.
    fn length(&self) -> Option<f64> {
        self.info.samples.map(|samples| samples as f64 / playback_rate(&self.info))
    }

    fn offset_of(&self, unit: Unit) -> f64 {
        unit.offset(self.view.legend().map_or(1.0, |legend| legend.noise_bandwidth))
    }

    fn update_look(&mut self) {
        let automatic = self.progress.as_ref().map_or(LevelRange::INITIAL, |progress| progress.automatic_range);
        self.look.range = self.controls.range.unwrap_or(automatic.shifted(self.offset_of(self.controls.unit)));
        self.look.unit = self.controls.unit;
        // A file that has ended inside the span is fitted exactly, so that its first row is not cut off.
        let shows_all = self.activity() == Activity::Ended && Some(self.controls.span) == self.length();
        self.look.span = (!shows_all).then(|| self.controls.span_samples(&self.info));
    }

    fn plots(&mut self, ui: &mut Ui) -> Result<()> {
        let units =
            Units { rate: self.info.rate, start_time: self.progress.as_ref().and_then(|progress| progress.start_time) };
        let layout = *self.layout.insert(PlotLayout::new(ui.max_rect(), self.split, ui.pixels_per_point(), &units));
        let Some(legend) = self.view.legend() else {
            placeholder(ui, ui.max_rect(), "Compiling kernels…");
            return Ok(());
        };
        let plot = Plot { layout: &layout, legend, look: &self.look, units };
        plot.decorate(ui.painter(), &describe_analysis(&self.controls.framing, legend.noise_bandwidth, &units));
        if !legend.has_spectra && self.activity() == Activity::Playing {
            placeholder(ui, layout.spectrum, "Waiting for samples…");
        }
        layout.drag_split(ui, &mut self.split);

        if let Some(pointer) = ui.interact(layout.spectrum, ui.scope_id().with("spectrum"), Sense::hover()).hover_pos()
        {
            plot.show_readout(
                ui.painter(),
                pointer,
                self.view.traces_at(plot.fraction_at(pointer))?.map(Reading::Traces),
            );
        } else if let Some(pointer) =
            ui.interact(layout.waterfall, ui.scope_id().with("waterfall"), Sense::hover()).hover_pos()
        {
            let power = self.view.waterfall_at(
                &layout.row_window(legend, &self.look),
                plot.fraction_at(pointer),
                plot.depth_at(pointer) as usize,
            )?;
            plot.show_readout(ui.painter(), pointer, power.map(Reading::Waterfall));
        }
        Ok(())
    }

    fn ask_for_picture(&mut self) {
        let Some(width) = self.layout.map(|layout| layout.panes(0).waterfall.size[0]) else { return };
        // Only one snapshot may travel, as each holds just the rows that the textures lack.
        match self.awaited_width.replace(width) {
            None => self.engine.send(Command::Want { previous: self.spent.take(), width }),
            Some(awaited) if awaited != width => self.engine.send(Command::Resize(width)),
            Some(_) => {}
        }
    }
}

impl Screen for AnalyzerScreen {
    fn paint(&mut self, devices: &Devices, painter: &Painter) -> Result<bool> {
        while let Some(report) = self.engine.poll()? {
            match report {
                Report::Picture(snapshot, progress) => {
                    self.view.paint(&devices.interop, painter, &snapshot)?;
                    match progress.activity {
                        Activity::Playing => self.samples.record(progress.counts.samples_in),
                        _ => self.samples.clear(),
                    }
                    (self.spent, self.progress, self.awaited_width) = (Some(snapshot), Some(progress), None);
                }
                Report::Refused { reason, kept } => (self.refusal, self.controls) = (Some(reason), kept),
            }
        }
        Ok(self.progress.is_some())
    }

    fn lay_out(&mut self, ui: &mut Ui, chrome: &mut Chrome<'_>) -> Result<()> {
        bars::top_bar(ui, chrome.menus, &self.name.clone(), &describe_source(&self.info), |ui| self.transport(ui));
        let notes = self.progress.iter().flat_map(|progress| &progress.notes).chain(&self.refusal);
        chrome.status_bar(ui, self.figures(), notes);
        self.panel(ui);
        CentralPanel::no_frame().show(ui, |ui| self.plots(ui)).inner?;
        self.ask_for_picture();
        Ok(())
    }

    fn draw(&mut self, height: usize) -> Result<()> {
        Ok(self.layout.map_or(Ok(()), |layout| self.view.draw(&self.look, &layout.panes(height)))?)
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn wind_down(&mut self) -> bool {
        self.engine.close()
    }

    fn stop(&mut self) -> Result<Counts> {
        self.engine.stop()
    }
}
