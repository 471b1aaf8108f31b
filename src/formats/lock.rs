//! Keeps two writers from reading the same file, changing it, and each replacing the other's work.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};

/// Held from reading a file until its replacement is in place. It ends with the process, however that ends.
///
/// The lock is on the file's folder. The file itself may not exist yet, and each write puts another in its place.
#[must_use]
pub struct WriteLock(File);

impl WriteLock {
    /// Waits for any other thread or process that holds it.
    pub fn on(path: &Path) -> Result<Self> {
        let lock = || -> io::Result<Self> {
            let file = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let folder = lockable(file.parent().unwrap_or(&file))?;
            folder.lock().map(|()| Self(folder))
        };
        lock().with_context(|| format!("cannot lock the folder of {}", path.display()))
    }
}

impl Drop for WriteLock {
    /// Unlocks explicitly, as a child process that is starting may hold a copy of the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

#[cfg(unix)]
fn lockable(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// Windows locks only files, so one file in the temporary folder stands for every folder.
#[cfg(not(unix))]
fn lockable(_folder: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(std::env::temp_dir().join("wavefall.lock"))
}
