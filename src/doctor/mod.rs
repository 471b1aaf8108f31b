//! The smoke test for drivers, and the viewer's own proof of sharing. `docs/doctor.md` is its manual.
//!
//! `runner` never calls a driver. It sends requests to a `worker`, which lives in a `child` process.

mod artifacts;
mod catalogue;
mod checks;
mod child;
mod client;
mod driver_caches;
mod mismatch;
mod proof;
mod remedies;
pub mod report;
mod rig;
mod runner;
mod screening;
mod selection;
mod session;
mod texels;
mod worker;

pub use proof::{ask_about_sharing, prove_sharing};
pub use remedies::{driver_advice, error_advice};
pub use runner::{CheckStart, Options, examine};
pub use screening::{drivers_left_out, list_devices, screen_drivers};
pub use selection::CheckFilter;
pub use worker::serve;

/// The summary that `wavefall doctor` prints, without colour. It blocks for some seconds, and is safe on any thread.
pub fn report_text() -> anyhow::Result<String> {
    let report = examine(&Options::default(), &|_| ())?;
    Ok(anstream::adapter::strip_str(&report.text(false)).to_string())
}
