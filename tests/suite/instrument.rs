//! The real window, driven with a mouse and a keyboard. What it exports shows what it did.
//!
//! On the tests' screen the window is 920 x 644.

mod dropping;
mod exploring;
mod measuring;
mod opening;
mod triggering;
