//! OpenCL joined to an OpenGL context, and what the user should know of the choice.

use anyhow::Result;

use crate::doctor;
use crate::gpu::DeviceFilter;
use crate::gpu::interop::{Interop, InteropChoice, Path};
use crate::gpu::opencl::Device;
use crate::gpu::opengl::{Gl, is_software};
use crate::gpu::platform::BindingChoice;
use crate::widgets::bars::StatusBar;

#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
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
    /// Runs this program again, as a child process, to prove sharing.
    pub fn open(gl: &Gl, options: &DeviceOptions) -> Result<Self> {
        let all = Device::all()?;
        let sharing = doctor::prove_sharing(gl, &all, options.interop);
        let choice = Interop::open_knowing(gl, options.device.as_ref(), options.interop, &sharing)?;
        let mut notes = [doctor::drivers_left_out(), &choice.passed_over].concat();
        notes.extend(doctor::driver_advice(gl.renderer(), &all));
        if let (Path::Copy { .. }, Some(obstacle)) =
            (choice.opened.path(), sharing.obstacle(&all, options.device.as_ref()))
        {
            notes.push(format!("pictures take the copy path: {obstacle}. `wavefall doctor` says more"));
        }
        Ok(Self { interop: choice.opened, notes })
    }

    /// Drawing on the processor takes time from the analysis, so there it is done less often.
    pub fn frames_per_second(&self) -> f64 {
        if is_software(self.interop.gl().renderer()) { 30.0 } else { 60.0 }
    }

    pub fn status<'a>(
        &'a self,
        figures: Vec<(String, bool)>,
        notes: impl IntoIterator<Item = &'a String>,
    ) -> StatusBar<'a> {
        StatusBar {
            device: &self.interop.context().device().name,
            path: self.interop.path(),
            binding: self.interop.gl().handles().binding.to_string(),
            figures,
            notes: self.notes.iter().chain(self.interop.context().caution()).chain(notes).map(String::as_str).collect(),
        }
    }
}
