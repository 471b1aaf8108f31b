//! Tests that need a device or the built program. They are one binary, as linking is the slow part.

mod analyzer;
mod arrays;
mod commands;
mod doctor;
mod engine;
mod fft;
mod files;
mod images;
mod interop;
mod pictures;
mod program;
mod recordings;
mod reference;
mod simulations;
mod support;
mod user_kernels;
mod window;
