//! The safe layer over OpenCL and OpenGL. All unsafe code lives below here, but for SoapySDR's binding.
//!
//! `docs/sharing.md` lists the mistakes that these types rule out.

#![allow(unsafe_code)]

mod choice;
mod error;
pub mod interop;
pub mod opencl;
pub mod opengl;
pub mod platform;
pub mod trace;

pub use choice::{Choice, DeviceFilter, choose_device, retire_device};
pub use error::{Error, Result, set_advice};
