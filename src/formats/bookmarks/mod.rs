//! Bookmarks, and reading those of other programs.

mod gqrx;
mod sdrpp;

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use directories::BaseDirs;
use encoding_rs_io::DecodeReaderBytes;

use super::bounded::read_up_to;
use super::input::open_input;
use crate::dsp::demod::Mode;

const LARGEST_FILE_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bookmark {
    pub frequency: f64,
    pub name: String,
    /// Without them, a receiver keeps its mode, or takes the mode's usual width.
    pub mode: Option<Mode>,
    pub width: Option<f64>,
    /// gqrx's tags, or the name of SDR++'s list.
    pub tags: String,
}

impl Bookmark {
    /// By frequency first. Only bookmarks that are the same in every way are equal.
    pub fn order(&self, other: &Self) -> Ordering {
        let rest = |of: &Self| (of.mode.map(Mode::label), of.width.map(f64::to_bits));
        let by_frequency = self.frequency.total_cmp(&other.frequency);
        by_frequency.then_with(|| (&self.name, &self.tags, rest(self)).cmp(&(&other.name, &other.tags, rest(other))))
    }
}

#[derive(Debug, Default)]
pub struct ImportedBookmarks {
    pub bookmarks: Vec<Bookmark>,
    /// For each entry that could not be read, where it is and what is wrong with it.
    pub faults: Vec<String>,
}

impl ImportedBookmarks {
    fn take(&mut self, entry: Result<Bookmark>) {
        match entry {
            Ok(bookmark) => {
                self.bookmarks.push(Bookmark { width: bookmark.width.filter(|&width| width > 0.0), ..bookmark })
            }
            Err(fault) => self.faults.push(format!("{fault:#}")),
        }
    }
}

/// Reads gqrx's or SDR++'s file, told apart by what it holds. Fails if no bookmark can be read.
pub fn import(path: &Path) -> Result<ImportedBookmarks> {
    let read = || {
        // A pipe would hold up the window.
        ensure!(path.is_file() || path.is_dir() || !path.exists(), "it is not a plain file");
        let bytes = read_up_to(DecodeReaderBytes::new(open_input(path)?), LARGEST_FILE_BYTES)?;
        let bytes = bytes.with_context(|| format!("it is over the limit of {} MiB", LARGEST_FILE_BYTES >> 20))?;
        parse(str::from_utf8(&bytes).ok().context("it is not UTF-8 text. Save it as UTF-8")?)
    };
    read().with_context(|| format!("cannot import {}", path.display()))
}

pub fn parse(text: &str) -> Result<ImportedBookmarks> {
    let text = text.trim_start_matches('\u{feff}');
    let imported = if text.trim_start().starts_with('{') { sdrpp::parse(text)? } else { gqrx::parse(text)? };
    let nothing =
        "it holds no bookmarks. gqrx's have lines of frequency; name; mode; bandwidth; tags, and SDR++'s are JSON";
    ensure!(!imported.bookmarks.is_empty(), "{}", imported.faults.first().map_or(nothing, String::as_str));
    Ok(imported)
}

/// The programs that have left bookmarks on this computer, each with its file.
pub fn files_of_other_programs() -> Vec<(&'static str, PathBuf)> {
    // gqrx uses ~/.config on every system.
    let folders = BaseDirs::new().map(|base| [base.config_dir().to_owned(), base.home_dir().join(".config")]);
    let find = |file| folders.iter().flatten().map(|folder| folder.join(file)).find(|path| path.is_file());
    let files = [("gqrx", "gqrx/bookmarks.csv"), ("SDR++", "sdrpp/frequency_manager_config.json")];
    files.into_iter().filter_map(|(program, file)| Some((program, find(file)?))).collect()
}
