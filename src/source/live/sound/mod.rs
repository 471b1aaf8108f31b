//! Sound cards, through cpal. A build without the `sound` feature says that it has none.

#[cfg(feature = "sound")]
mod host;
#[cfg(feature = "sound")]
mod input;
#[cfg(feature = "sound")]
mod output;

#[cfg(feature = "sound")]
pub(super) use input::{offers, reach};
#[cfg(feature = "sound")]
pub use output::Speaker;

#[cfg(not(feature = "sound"))]
mod absent;
#[cfg(not(feature = "sound"))]
pub use absent::Speaker;
#[cfg(not(feature = "sound"))]
pub(super) use absent::{offers, reach};
