//! What stands in for sound cards in a build without them.

use anyhow::{Result, bail};

use crate::source::InputOptions;
use crate::source::live::{Endpoint, Offer};

const REASON: &str = "this build has no sound support. Build it with its default features";

pub(in crate::source::live) fn offers() -> Result<Vec<Offer>> {
    bail!(REASON)
}

pub(in crate::source::live) fn reach(_name: &str, _options: &InputOptions) -> Result<Endpoint> {
    bail!(REASON)
}

pub enum Speaker {}

impl Speaker {
    pub fn open() -> Result<Self> {
        bail!(REASON)
    }

    pub fn rate(&self) -> f64 {
        match *self {}
    }

    pub fn waiting(&self) -> Result<usize> {
        match *self {}
    }

    pub fn play(&self, _samples: &[f32]) {}

    pub fn clear(&self) {}
}
