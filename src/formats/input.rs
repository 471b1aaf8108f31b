//! Opening a file that the user has named.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

/// Opens a file. A folder or an empty file gets its own error, as a parser would report it as damage.
pub fn open_input(path: &Path) -> Result<File> {
    ensure!(!path.is_dir(), "it is a folder. Name a file inside it");
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    ensure!(!metadata.is_file() || metadata.len() > 0, "it is empty. Check that it was written");
    Ok(file)
}

/// Finds the file of this name, in whatever letter case.
pub(super) fn existing(path: &Path) -> Option<PathBuf> {
    if path.is_file() {
        return Some(path.into());
    }
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let names = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name());
    let found = names.filter(|found| found.to_string_lossy().to_lowercase() == name).min()?;
    Some(path.with_file_name(found)).filter(|path| path.is_file())
}

/// Whether the name has one of these extensions, in any letter case.
pub fn ends_in(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}
