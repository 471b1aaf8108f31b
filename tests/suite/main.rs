//! Tests that need a device or the built program. They are one binary, as linking is the slow part.

mod analyzer;
mod commands;
mod doctor;
mod engine;
mod fft;
mod files;
mod interop;
mod pictures;
mod program;
mod recordings;
mod reference;
mod support;
mod window;
