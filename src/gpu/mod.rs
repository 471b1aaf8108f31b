//! The safe layer over OpenCL and OpenGL. `docs/sharing.md` lists the mistakes that it rules out.
//!
//! # What it does not check
//!
//! The layer checks the host's side of a launch: its arguments' number, kinds, context and lifetime, and its order
//! against other queues. It cannot check what a kernel does with them. OpenCL C has no bounds checks, so a kernel
//! stays inside its buffers only if its own source is right for the grid, the scalars and the buffer lengths that its
//! caller gives. If not, it corrupts the device's memory, which on a processor is this process's own.
//!
//! A kernel and the code that launches it must therefore be reviewed together, like an `unsafe` block.

#![allow(unsafe_code)]

mod choice;
mod error;
pub mod interop;
pub mod opencl;
pub mod opengl;
#[cfg_attr(trybuild, path = "../../tests/misuse/platform.rs")]
pub mod platform;
pub mod trace;

pub use choice::{Choice, DeviceFilter, choose_device, retire_device};
pub use error::{Error, Result, set_advice};
