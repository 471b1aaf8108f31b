//! Simulations and image filtering, whose state stays on the device.
//!
//! A `Recipe` holds what the user asked for. Checking it gives a `Setup`, without allocating anything. The setup builds
//! a `Run`, which owns one `Simulation` and does the work that all of them share.

mod chart;
mod controls;
mod export;
mod galaxy;
mod grid;
mod image;
mod keys;
mod legend;
mod memory;
mod observe;
mod pane;
mod probe;
mod quantum;
mod reading;
mod recipe;
mod reload;
mod ripple;
mod run;
mod signal;
mod simulation;
mod test_card;
pub mod thread;
pub mod trial;
mod turbulence;
pub mod user;

pub use chart::{Chart, ChartKind};
pub use controls::{Description, Parameter, ParameterRange, Values};
pub use export::Export;
pub use galaxy::{Census, Particle, Sky};
pub use legend::{Axis, ColourKey, FieldLegend, PaneLegend, Pointer, Reading, Shading};
pub use pane::{Pane, Phase, Stroke};
pub use probe::ProbeAnalysis;
pub use recipe::{BUILT_IN, Model, Recipe, Setup};
pub use run::{BlowUp, Canvas, Run};
pub use signal::SignalInput;
pub use simulation::{BuiltIn, FieldLevel, MOST_STEPS_AT_ONCE, OwnSpectrum, Simulation};
