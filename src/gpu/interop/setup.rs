//! Finding the device behind an OpenGL context, and proving that it shares.
//!
//! Extension strings are ignored: NVIDIA shares without listing the extension, and others list it and fail.

use std::ffi::c_void;

use cl_sys::{CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, cl_context_properties, cl_int, cl_uint};

use super::{Interop, Link, Path};
use crate::gpu::choice::trial_program;
use crate::gpu::opencl::api::{Api, query};
use crate::gpu::opencl::{Context, Device, DeviceKind, Grid, PixelFormat, Queue};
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

impl Interop {
    pub fn open(gl: &Gl, filter: Option<&DeviceFilter>, choice: InteropChoice) -> Result<Choice<Self>> {
        let devices = Device::all()?;
        let drives_gl = gl_device(gl, &devices);
        choose_device(&devices, filter, drives_gl, |device| {
            let reason = if choice == InteropChoice::Copy {
                "chosen with --interop copy".to_owned()
            } else if drives_gl == Some(device.index) {
                match Self::open_shared(gl, device) {
                    Ok(interop) => return Ok(interop),
                    Err(error) => error.brief(),
                }
            } else if let Some(other) = drives_gl {
                format!("OpenGL runs on {}", devices[other].name)
            } else {
                format!("no OpenCL driver shares with this {} context", gl.handles().binding.to_string().to_uppercase())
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

    fn open_shared(gl: &Gl, device: &Device) -> Result<Self> {
        gl.finish()?;
        // SAFETY: the list ends in zero, and `Link` keeps the GL context alive for the CL context.
        let context = unsafe { Context::with_properties(device, &gl.handles().properties(device.platform_id)) }?;
        let interop = Self::assemble(gl, context, Path::Shared)?;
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
    gl.bind().ok()?;
    if gl.handles().binding == Binding::Cgl {
        // Apple has no such query, and every GPU of its one platform joins a share group.
        let gpus = || devices.iter().filter(|device| device.kind == DeviceKind::Gpu);
        return gpus()
            .find(|device| gl.renderer().contains(&device.name))
            .or_else(|| gpus().next())
            .map(|device| device.index);
    }
    devices.iter().find(|device| current_device(gl, device.platform_id) == Some(device.id)).map(|device| device.index)
}

/// Drivers say "none" with an error, an empty answer or a null device. None of those matches a device.
fn current_device(gl: &Gl, platform: usize) -> Option<usize> {
    type GetGlContextInfo =
        unsafe extern "system" fn(*const cl_context_properties, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    let find = Api::get().ok()?.clGetExtensionFunctionAddressForPlatform;
    // SAFETY: the platform came from the loader, and this name has this signature or is null.
    let get = unsafe {
        std::mem::transmute::<*mut c_void, Option<GetGlContextInfo>>(find(
            platform as _,
            c"clGetGLContextInfoKHR".as_ptr(),
        ))
    }?;
    let properties = gl.handles().properties(platform);
    // SAFETY: the list ends in zero and names a live context, and `query` passes `size` writable bytes.
    query("clGetGLContextInfoKHR", |size, out, used| unsafe {
        get(properties.as_ptr(), CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, size, out, used)
    })
    .ok()
}
