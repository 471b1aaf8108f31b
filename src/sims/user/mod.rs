//! Users' own kernels. `docs/kernels.md` is the convention, and a promise.

mod report;
mod script;
mod signature;
mod simulation;

pub use report::KernelReport;
pub use script::Script;
pub use simulation::{Compiled, UserSimulation};
