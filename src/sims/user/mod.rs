//! Runs users' own kernels. They follow the convention in `docs/kernels.md`, which must stay compatible.

mod report;
mod script;
mod signature;
mod simulation;

pub use report::KernelReport;
pub use script::Script;
pub use simulation::{Compiled, UserSimulation};
