//! The parts of the `wavefall` program. They are internal, and may change in any release.

#![deny(unsafe_code)]
#![doc(hidden)]

pub mod analyzer;
pub mod app;
pub mod bench;
pub mod cli;
pub mod doctor;
pub mod dsp;
pub mod engine;
pub mod fft;
pub mod formats;
pub mod gpu;
pub mod sims;
pub mod source;
#[cfg(test)]
mod testing;
pub mod ui;
pub mod views;
