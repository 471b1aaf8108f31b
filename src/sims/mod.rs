//! Simulations and image filtering, whose state stays on the device.
//!
//! A `Recipe` is what the user asked for. It resolves to a `Setup` without allocating anything,
//! and that starts a `Run`, which does what is the same for every `Simulation`.

mod controls;
mod grid;
mod image;
mod observe;
mod pane;
mod probe;
mod quantum;
mod recipe;
mod reload;
mod ripple;
mod run;
mod simulation;
mod test_card;
pub mod thread;
pub mod trial;
mod turbulence;
pub mod user;

pub use controls::{Description, Parameter, Range, Values};
pub use pane::{Pane, Phase, Stroke};
pub use probe::Probe;
pub use recipe::{BUILT_IN, BadSetting, Model, Recipe, Setup};
pub use run::{BlowUp, Canvas, Run};
pub use simulation::{BuiltIn, MOST_STEPS_AT_ONCE, OwnSpectrum, Simulation, Survey};
