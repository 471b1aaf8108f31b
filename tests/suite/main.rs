//! Tests that need a device or the built program. They are one binary, as linking is the slow part.

mod analyzer;
mod fft;
mod reference;
mod support;
