//! What a user can try when a device fails, or a GPU goes unused.

use cl_sys::*;

use crate::gpu::Error;
use crate::gpu::opencl::{Code, Device, DeviceKind};
use crate::gpu::opengl::is_software;

/// In no specification. NVIDIA's driver then refuses the process any new context.
const NVIDIA_BAD_ADDRESS: cl_int = -9999;

/// The sentence that follows an error's cause, once this has been given to `gpu::set_advice`.
pub fn error_advice(error: &Error) -> Option<&'static str> {
    Some(match error {
        Error::NoLibrary(_) | Error::NoDriver | Error::NoUsableDevice(_) => {
            "Install your GPU's OpenCL driver, or PoCL to run on the processor \
             (Debian and Ubuntu: `sudo apt install pocl-opencl-icd`)"
        }
        Error::Call { code: Code(code), .. } => match *code {
            CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY | CL_INVALID_BUFFER_SIZE => {
                "Try a smaller size, or close other programs that use the device"
            }
            CL_OUT_OF_RESOURCES => "The device ran out of memory or was reset; try a smaller size",
            NVIDIA_BAD_ADDRESS => {
                "On NVIDIA, a kernel has read or written out of bounds, and only a restart of Wavefall gets the GPU back"
            }
            CL_DEVICE_NOT_AVAILABLE => "Another program may hold the device; close it, or try another `--device`",
            CL_INVALID_GL_OBJECT | CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR => "Try `--interop copy`, or another `--gl`",
            _ => "Try a newer driver, or another `--device` from `wavefall devices`",
        },
        Error::NoAnswer { .. } => "Try a newer driver, or another `--device`",
        Error::OutOfMemory { .. } => "Try a smaller --fft or size",
        Error::WrongResults { .. } => {
            "`wavefall doctor` makes a report for its maker. Try a newer driver, or another one such as PoCL"
        }
        Error::NoGlContext(_) => {
            "Try another `--gl`, or install a graphics driver \
             (Debian and Ubuntu: `sudo apt install libgl1 libegl1 libgl1-mesa-dri`)"
        }
        Error::GlOutOfMemory { .. } | Error::IncompleteFramebuffer(_) => "Try a smaller size",
        Error::GlCall { .. } => "Try another `--gl`, or a newer driver",
        Error::CannotShare(_) => "Try `--interop auto`, or another `--gl`",
        _ => return None,
    })
}

/// When OpenGL runs on a GPU and OpenCL offers none, says which package would mend that.
pub fn driver_advice(renderer: &str, devices: &[Device]) -> Option<String> {
    if is_software(renderer) || devices.iter().any(|device| device.kind == DeviceKind::Gpu) {
        return None;
    }
    let remedy = driver_remedy(renderer);
    Some(format!("OpenGL runs on {renderer}, but OpenCL offers only the processor. To use the GPU, {remedy}"))
}

/// How to get an OpenCL driver for the GPU that OpenGL calls `renderer`.
pub fn driver_remedy(renderer: &str) -> &'static str {
    let name = renderer.to_lowercase();
    let is = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if cfg!(any(windows, target_os = "macos")) {
        "install the newest graphics driver from its maker, which includes OpenCL"
    } else if is(&["nvidia", "geforce", "quadro"]) {
        "install nvidia-opencl-icd (Ubuntu: the libnvidia-compute package of your driver's version)"
    } else if is(&["intel"]) {
        "install intel-opencl-icd"
    } else if is(&["amd", "radeon"]) {
        "install mesa-opencl-icd and set RUSTICL_ENABLE=radeonsi, or install ROCm's OpenCL runtime"
    } else {
        "install its maker's OpenCL driver, or mesa-opencl-icd with RUSTICL_ENABLE naming its Mesa driver"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_ends_in_a_next_step() {
        crate::gpu::set_advice(error_advice);
        let message = Error::Call { call: "clFoo".into(), code: Code(-4) }.to_string();
        assert!(message.starts_with("clFoo failed with CL_MEM_OBJECT_ALLOCATION_FAILURE (-4). Try"), "{message}");
    }

    #[test]
    fn advice_names_the_package_only_when_a_gpu_goes_unused() {
        let real = crate::testing::context().device().clone();
        let mut devices = [real.clone(), real];
        (devices[0].kind, devices[1].kind) = (DeviceKind::Cpu, DeviceKind::Gpu);
        let cpu_only = &devices[..1];
        assert!(driver_advice("Mesa Intel(R) UHD Graphics 620", cpu_only).unwrap().contains("intel-opencl-icd"));
        assert!(driver_advice("NVIDIA GeForce GTX 1060", cpu_only).unwrap().contains("nvidia-opencl-icd"));
        assert!(driver_advice("AMD Radeon RX 580", cpu_only).unwrap().contains("RUSTICL_ENABLE"));
        assert_eq!(driver_advice("llvmpipe (LLVM 15.0.6, 256 bits)", cpu_only), None);
        assert_eq!(driver_advice("NVIDIA GeForce RTX 4090", &devices), None);
    }
}
