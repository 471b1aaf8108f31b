//! The egui parts that screens share. Plots are drawn underneath them, and show through.

pub mod axes;
pub mod bars;
pub mod dialog;
pub mod digits;
pub mod file_dialog;
pub mod labels;
pub mod lettering;
mod lines;
pub mod names;
pub mod open_dialog;
pub mod plot;
pub mod rows;
pub mod table;
pub mod theme;
pub mod ticks;

pub use labels::{Units, describe_analysis, describe_source};
