//! What stands in for sound cards in a build without them.

use std::sync::MutexGuard;
use std::time::Duration;

use anyhow::{Result, bail};

use super::{InputInfo, SoundQueue};

const REASON: &str = "this build has no sound support. Build it with its default features";

pub fn list_inputs() -> Result<Vec<(Option<String>, String)>> {
    bail!(REASON)
}

pub enum Input {}

impl Input {
    pub fn open(_name: &str, _rate: Option<f64>) -> Result<(Self, InputInfo, InputStream)> {
        bail!(REASON)
    }

    pub fn reopen(&self) -> Result<InputStream> {
        match *self {}
    }
}

pub struct InputStream(Input);

impl InputStream {
    pub fn receive(&self, _bytes: &mut Vec<u8>, _timeout: Duration) -> Result<bool> {
        match self.0 {}
    }

    pub fn longest_silence(&self) -> Option<Duration> {
        match self.0 {}
    }
}

pub enum Output {}

impl Output {
    pub fn open() -> Result<Self> {
        bail!(REASON)
    }

    pub fn queue(&self) -> Result<MutexGuard<'_, SoundQueue>> {
        match *self {}
    }
}
