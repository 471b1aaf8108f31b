//! Turning a channel into sound.

pub mod broadcast;
