//! Finding the device behind an OpenGL context, and proving that it shares.
//!
//! Extension strings are ignored: NVIDIA shares without listing the extension, and others list it and fail.

use std::ffi::c_void;

use cl_sys::{CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, cl_context, cl_context_properties, cl_int, cl_uint};

use super::{Interop, Link, Path};
use crate::gpu::choice::trial_program;
use crate::gpu::opencl::api::{Api, query};
use crate::gpu::opencl::{Context, Device, Grid, PixelFormat, Queue};
use crate::gpu::opengl::Gl;
use crate::gpu::platform::Binding;
use crate::gpu::{Choice, DeviceFilter, Error, Result, choose_device};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum InteropChoice {
    /// Share if the driver can, else copy
    #[default]
    Auto,
    /// Share, or fail
    Shared,
    /// Copy pixels through the host
    Copy,
}

/// What trying to share has shown. A child process can find it out, so that a crash costs nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Sharing {
    /// The index of the device behind OpenGL.
    pub device: Option<usize>,
    /// Why sharing must not be tried.
    pub obstacle: Option<String>,
}

impl Sharing {
    /// Finds the device behind `gl`, and sends a pattern through it.
    pub fn prove(gl: &Gl) -> Result<Self> {
        let devices = Device::all()?;
        let device = gl_device(gl, &devices);
        let failure = device.and_then(|index| Interop::open_shared(gl, &devices[index]).err());
        Ok(Self { device, obstacle: failure.map(|error| error.brief()) })
    }

    pub fn ruled_out(reason: impl Into<String>) -> Self {
        Self { device: None, obstacle: Some(reason.into()) }
    }
}

impl Interop {
    /// Trusts the driver not to crash or hang.
    pub fn open(gl: &Gl, filter: Option<&DeviceFilter>, choice: InteropChoice) -> Result<Choice<Self>> {
        Self::open_knowing(gl, filter, choice, &Sharing { device: gl_device(gl, &Device::all()?), obstacle: None })
    }

    /// Makes no call about sharing unless `sharing` names a device and no obstacle.
    pub fn open_knowing(
        gl: &Gl,
        filter: Option<&DeviceFilter>,
        choice: InteropChoice,
        sharing: &Sharing,
    ) -> Result<Choice<Self>> {
        let devices = Device::all()?;
        let drives_gl = sharing.device.and_then(|index| devices.get(index));
        let preferred = drives_gl.or_else(|| devices.iter().find(|device| gl.renderer().contains(&device.name)));
        choose_device(&devices, filter, preferred.map(|device| device.index), |device| {
            let reason = match (drives_gl, &sharing.obstacle) {
                _ if choice == InteropChoice::Copy => "chosen with --interop copy".to_owned(),
                (Some(other), _) if other.index != device.index => format!("OpenGL runs on {}", other.name),
                (_, Some(obstacle)) => obstacle.clone(),
                (Some(_), None) => match Self::open_shared(gl, device) {
                    Ok(interop) => return Ok(interop),
                    Err(error) => error.brief(),
                },
                (None, None) => {
                    let binding = gl.handles().binding.to_string().to_uppercase();
                    format!("no OpenCL driver shares with this {binding} context")
                }
            };
            if choice == InteropChoice::Shared {
                return Err(Error::CannotShare(reason));
            }
            let context = Context::new(device)?;
            trial_program(&context)?;
            Self::assemble(gl, context, Path::Copy { reason })
        })
    }

    fn assemble(gl: &Gl, context: Context, path: Path) -> Result<Self> {
        Ok(Self { queue: Queue::new(&context)?, path, link: Link { context, gl: gl.clone() } })
    }

    pub(super) fn open_unproven(gl: &Gl, device: &Device) -> Result<Self> {
        gl.finish()?;
        // SAFETY: the list ends in zero, and `Link` keeps the GL context alive for the CL context.
        let context = unsafe { Context::with_properties(device, &gl.handles().properties(device.platform_id)) }?;
        Self::assemble(gl, context, Path::Shared)
    }

    fn open_shared(gl: &Gl, device: &Device) -> Result<Self> {
        let interop = Self::open_unproven(gl, device)?;
        interop.prove_sharing()?;
        Ok(interop)
    }

    /// Some drivers accept every call and still deliver the wrong pixels.
    fn prove_sharing(&self) -> Result<()> {
        // Odd, and larger than a tile.
        const SIZE: [usize; 2] = [131, 67];
        let pattern = trial_program(self.context())?.kernel("pattern")?;
        let texture = self.texture(PixelFormat::Rgba8, SIZE)?;
        self.frame([&texture], |frame, [target]| frame.run(pattern.launch(Grid::exact(SIZE)).arg(target)))?;
        for (index, texel) in texture.gl().read([0, 0], SIZE)?.chunks(4).enumerate() {
            let (x, y) = (index % SIZE[0], index / SIZE[0]);
            if texel != [x, y + 128, (x * 7 + y * 13) % 256, 255 - x].map(|value| value as u8) {
                return Err(Error::CannotShare(format!("a test pattern came back wrong at texel {x}, {y}")));
            }
        }
        Ok(())
    }
}

/// The index of the device that drives `gl`, if any platform names one.
pub fn gl_device(gl: &Gl, devices: &[Device]) -> Option<usize> {
    devices.iter().find(|device| drives_gl(gl, device).is_ok()).map(|device| device.index)
}

/// Asks the device's own platform, and no other. Drivers say "none" with an error, an empty answer or a null device.
pub fn drives_gl(gl: &Gl, device: &Device) -> Result<()> {
    gl.bind()?;
    let (call, ask): (_, fn(_, _, _) -> _) = match gl.handles().binding {
        Binding::Cgl => ("clGetGLContextInfoAPPLE", ask_apple),
        _ => ("clGetGLContextInfoKHR", ask_khronos),
    };
    let refusal = match ask(call, gl, device)? {
        Some(id) if id == device.id => return Ok(()),
        Some(0) => format!("{call} names no device"),
        Some(_) => format!("{call} names another device"),
        None => format!("the platform has no {call}"),
    };
    Err(Error::CannotShare(refusal))
}

fn ask_khronos(call: &str, gl: &Gl, device: &Device) -> Result<Option<usize>> {
    type GetInfo =
        unsafe extern "system" fn(*const cl_context_properties, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    let Some(address) = device.entry_point(c"clGetGLContextInfoKHR") else { return Ok(None) };
    // SAFETY: the function of this name has this signature.
    let get = unsafe { std::mem::transmute::<*mut c_void, GetInfo>(address) };
    let properties = gl.handles().properties(device.platform_id);
    // SAFETY: the list ends in zero and names a live context, and `query` passes `size` writable bytes.
    query(call, |size, out, used| unsafe {
        get(properties.as_ptr(), CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, size, out, used)
    })
    .map(Some)
}

/// Apple's query takes a context that already shares.
fn ask_apple(call: &str, gl: &Gl, device: &Device) -> Result<Option<usize>> {
    type GetInfo = unsafe extern "system" fn(cl_context, usize, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    const CL_CGL_DEVICE_FOR_CURRENT_VIRTUAL_SCREEN_APPLE: cl_uint = 0x1000_0002;
    let Some(address) = Api::get()?.symbol(call) else { return Ok(None) };
    // SAFETY: the function of this name has this signature.
    let get = unsafe { std::mem::transmute::<*mut c_void, GetInfo>(address) };
    // SAFETY: the list ends in zero, and `gl` outlives the context.
    let context = unsafe { Context::with_properties(device, &gl.handles().properties(device.platform_id)) }?;
    // SAFETY: both contexts are alive, and `query` passes `size` writable bytes.
    query(call, |size, out, used| unsafe {
        get(context.raw(), gl.handles().context, CL_CGL_DEVICE_FOR_CURRENT_VIRTUAL_SCREEN_APPLE, size, out, used)
    })
    .map(Some)
}
