//! What every picture is drawn with: the two APIs joined, and egui.

use anyhow::Result;
use egui::{ClippedPrimitive, PlatformOutput, RawInput, TexturesDelta, Ui, ViewportId};

use crate::doctor;
use crate::gpu::interop::{Interop, InteropChoice, Path};
use crate::gpu::opencl::Device;
use crate::gpu::opengl::{Framebuffer, Gl, GuiPainter, is_software};
use crate::gpu::platform::{BindingChoice, open_offscreen};
use crate::gpu::{DeviceFilter, driver_advice};
use crate::ui::bars::Status;
use crate::ui::theme;

#[derive(Clone, Debug, Default)]
pub struct StageOptions {
    pub device: Option<DeviceFilter>,
    pub interop: InteropChoice,
    pub gl: BindingChoice,
}

pub struct Devices {
    pub interop: Interop,
    /// Devices that were passed over, and any driver that would help.
    pub notes: Vec<String>,
}

impl Devices {
    /// Drawing on the processor takes time from the analysis, so there it is done less often.
    pub fn frames_per_second(&self) -> f64 {
        if is_software(self.interop.gl().renderer()) { 30.0 } else { 60.0 }
    }

    pub fn status<'a>(
        &'a self,
        figures: Vec<(String, bool)>,
        notes: impl IntoIterator<Item = &'a String>,
    ) -> Status<'a> {
        Status {
            device: &self.interop.context().device().name,
            path: self.interop.path(),
            binding: self.interop.gl().handles().binding.to_string(),
            figures,
            notes: self.notes.iter().chain(notes).map(String::as_str).collect(),
        }
    }
}

pub struct Stage {
    pub devices: Devices,
    pub egui: egui::Context,
    painter: GuiPainter,
    shapes: Vec<ClippedPrimitive>,
    textures: TexturesDelta,
}

impl Stage {
    /// Runs this program again, as a child process, to prove sharing.
    pub fn new(gl: &Gl, options: &StageOptions) -> Result<Self> {
        let all = Device::all()?;
        let sharing = doctor::prove_sharing(gl, &all, options.interop);
        let choice = Interop::open_knowing(gl, options.device.as_ref(), options.interop, &sharing)?;
        let mut notes = choice.passed_over;
        notes.extend(driver_advice(gl.renderer(), &all));
        if let (Path::Copy { reason }, Some(_)) = (choice.opened.path(), &sharing.obstacle) {
            notes.push(format!("pictures take the copy path: {reason}. `wavefall doctor` says more"));
        }
        let egui = egui::Context::default();
        theme::apply(&egui);
        let devices = Devices { interop: choice.opened, notes };
        Ok(Self {
            devices,
            egui,
            painter: GuiPainter::new(gl)?,
            shapes: Vec::new(),
            textures: TexturesDelta::default(),
        })
    }

    pub fn offscreen(options: &StageOptions) -> Result<Self> {
        Self::new(&open_offscreen(options.gl)?, options)
    }

    pub fn gl(&self) -> &Gl {
        self.devices.interop.gl()
    }

    /// What egui is told of a target that has no window.
    pub fn offscreen_input(size: [usize; 2]) -> RawInput {
        RawInput {
            screen_rect: Some(egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(size[0] as f32, size[1] as f32))),
            ..RawInput::default()
        }
    }

    /// Runs egui. Returns what it asks of the window, and how soon it wants to run again.
    pub fn lay_out(
        &mut self,
        input: RawInput,
        mut contents: impl FnMut(&mut Ui, &Devices) -> Result<()>,
    ) -> Result<(PlatformOutput, std::time::Duration)> {
        let mut outcome = Ok(());
        let output = self.egui.run_ui(input, |ui| outcome = contents(ui, &self.devices));
        self.shapes = self.egui.tessellate(output.shapes, output.pixels_per_point);
        self.textures.append(output.textures_delta);
        let delay = output
            .viewport_output
            .get(&ViewportId::ROOT)
            .map_or(std::time::Duration::MAX, |viewport| viewport.repaint_delay);
        outcome.map(|()| (output.platform_output, delay))
    }

    /// Draws `plots`, and the last layout over them.
    pub fn draw(&mut self, size: [usize; 2], plots: impl FnOnce() -> Result<()>) -> Result<()> {
        self.gl().clear(theme::BACKGROUND.to_normalized_gamma_f32())?;
        plots()?;
        Ok(self.painter.paint(size, self.egui.pixels_per_point(), &self.shapes, &mut self.textures)?)
    }

    /// Like `draw`, but returns the picture as RGBA rows from the top.
    pub fn capture(&mut self, size: [usize; 2], plots: impl FnOnce() -> Result<()>) -> Result<Vec<u8>> {
        Framebuffer::capture(&self.gl().clone(), size, || self.draw(size, plots))
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // egui insists that texture changes are dealt with, and an error may have left some undrawn.
        self.textures.clear();
    }
}
