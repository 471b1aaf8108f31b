//! Tests that need a device or the built program. They are one binary, as linking is the slow part.

mod analyzer;
mod arrays;
mod commands;
mod compressed;
mod detect;
mod doctor;
mod engine;
mod fft;
mod files;
mod images;
mod instrument;
mod interop;
mod live;
mod measure;
mod pictures;
mod program;
mod recordings;
mod reference;
mod session;
mod sigmf;
mod simulations;
mod sources;
mod support;
mod user_kernels;
mod window;
