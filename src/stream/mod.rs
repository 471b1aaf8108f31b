//! A source's blocks on the device, uploaded once for any number of consumers.

mod counts;
mod signal;

pub use counts::Counts;
pub use signal::Signal;
