//! The contexts of one pairing of device and binding, each opened by the first check that needs it.

use super::checks::Stop;
use super::report::GlInfo;
use super::rig::Rig;
use crate::fft::Compute;
use crate::gpu::interop::probe::Probe;
use crate::gpu::opencl::{Context, Device};
use crate::gpu::opengl::{Gl, open_binding};
use crate::gpu::platform::Binding;

/// The fields drop in order: OpenCL before OpenGL.
pub struct CheckContext {
    pub device: Device,
    pub binding: Binding,
    /// Whether the first checks found sharing, perhaps in a process that has since ended.
    pub shares: bool,
    /// Whether this is a child process, which may be lost.
    pub is_child: bool,
    pub rig: Option<Rig>,
    compute: Option<Compute>,
    gl: Option<(Gl, GlInfo)>,
}

impl CheckContext {
    pub fn new(device: Device, binding: Binding) -> Self {
        Self { device, binding, shares: false, is_child: false, rig: None, compute: None, gl: None }
    }

    pub fn gl(&mut self) -> Result<Gl, Stop> {
        let opened = self.gl.take().map_or_else(|| open_gl(self.binding), Ok).map_err(Stop::Failed)?;
        Ok(self.gl.insert(opened).0.clone())
    }

    pub fn gl_info(&self) -> Option<GlInfo> {
        self.gl.as_ref().map(|(_, info)| info.clone())
    }

    pub fn rig(&mut self) -> Result<&mut Rig, Stop> {
        let rig = match self.rig.take() {
            Some(rig) => rig,
            None => Rig { probe: Probe::open(&self.gl()?, &self.device)? },
        };
        Ok(self.rig.insert(rig))
    }

    /// A context that knows nothing of OpenGL.
    pub fn compute(&mut self) -> Result<&Compute, Stop> {
        let compute = match self.compute.take() {
            Some(compute) => compute,
            None => {
                // The checks say what is wrong, where a proof would only refuse or take the other shape.
                let mut compute = Compute::new(&Context::new(&self.device)?)?;
                compute.needs_proof = false;
                compute
            }
        };
        Ok(self.compute.insert(compute))
    }
}

pub fn open_gl(binding: Binding) -> Result<(Gl, GlInfo), String> {
    let (gl, headless) = open_binding(binding, None).map_err(|error| error.to_string())?;
    let info = GlInfo::of(&gl, headless);
    Ok((gl, info))
}
