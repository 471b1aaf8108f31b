//! Temporary folders that are also removed when the program ends without unwinding, as on Ctrl+C.

use std::path::{Path, PathBuf};
use std::{fs, io};

use parking_lot::Mutex;
use tempfile::TempDir;

pub struct ScratchFolder(TempDir);

/// The folders that exist. The list is global, as a signal ends the whole process.
static IN_USE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

impl ScratchFolder {
    pub fn new_in(parent: &Path, prefix: &str) -> io::Result<Self> {
        let mut listed = IN_USE.lock();
        let folder = tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?;
        listed.push(folder.path().into());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        IN_USE.lock().retain(|path| path != self.path());
    }
}

/// Removes every folder that still exists. Call it just before the process ends.
pub fn remove_all() {
    // A driver may be adding files meanwhile, which makes a try fail.
    IN_USE.lock().iter().for_each(|folder| _ = (0..5).any(|_| fs::remove_dir_all(folder).is_ok()));
}
