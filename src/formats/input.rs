//! Opening a file that the user has named.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, ensure};

/// Names the two slips that a parser would take for damage.
pub fn open_input(path: &Path) -> Result<File> {
    ensure!(!path.is_dir(), "it is a folder. Name a file inside it");
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    ensure!(!metadata.is_file() || metadata.len() > 0, "it is empty. Check that it was written");
    Ok(file)
}
