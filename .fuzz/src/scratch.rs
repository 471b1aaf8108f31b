//! A folder that lasts for one input.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

pub struct Scratch(TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self(TempDir::new().expect("the temporary folder is writable"))
    }
}

impl Scratch {
    /// No name comes from the input, so that it cannot choose where to write or what to connect to.
    pub fn write(&self, name: &'static str, bytes: &[u8]) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, bytes).expect("the temporary folder has room");
        path
    }
}
