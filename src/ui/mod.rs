//! egui only: state in, commands out. Plots are drawn underneath, and show through.

pub mod analyzer_panel;
mod axes;
pub mod bars;
mod chart;
pub mod dialogs;
pub mod help;
mod labels;
pub mod menus;
pub mod outage;
pub mod plot;
pub mod selection_panel;
pub mod sim_panel;
pub mod sim_panes;
pub mod strip;
pub mod theme;
pub mod ticks;
pub mod transport;
mod widgets;

pub use labels::{Units, describe_analysis, describe_source};
