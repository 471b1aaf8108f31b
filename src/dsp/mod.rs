//! Pure mathematics: sample formats, windows, levels, axes and units.

pub mod axis;
pub mod level;
pub mod sample;
pub mod spans;
pub mod ticks;
pub mod units;
pub mod window;
