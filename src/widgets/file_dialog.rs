//! The system's own file dialog, which blocks, and so runs on a thread.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rfd::FileDialog;

use crate::formats::recording::readable_formats;
use crate::threads::{Background, Waker};

pub const NO_DIALOG: &str = "This desktop has no file dialog (xdg-desktop-portal or zenity gives one). Type the path.";
/// A dialog that cannot open looks like one that was cancelled, but nobody cancels this fast.
const QUICKEST_CANCEL: Duration = Duration::from_millis(700);

pub struct SystemDialog(Background<Result<Option<PathBuf>, ()>>);

impl SystemDialog {
    fn start(wake: &Waker, ask: impl FnOnce() -> Option<PathBuf> + Send + 'static) -> Self {
        Self(Background::detached(wake.clone(), || {
            let started = Instant::now();
            Some(ask()).filter(|chosen| chosen.is_some() || started.elapsed() > QUICKEST_CANCEL).ok_or(())
        }))
    }

    pub fn to_open(wake: &Waker, folder: Option<PathBuf>) -> Self {
        Self::start(wake, move || {
            let extensions = readable_formats().flat_map(|format| format.extensions);
            // A portal's patterns heed letter case.
            let extensions: Vec<_> =
                extensions.flat_map(|&extension| [extension.into(), extension.to_uppercase()]).collect();
            folder
                .into_iter()
                .fold(FileDialog::new(), FileDialog::set_directory)
                .set_title("Open a recording")
                .add_filter("All files", &["*"])
                .add_filter("Recordings", &extensions)
                .pick_file()
        })
    }

    /// For a file of any kind.
    pub fn to_pick(wake: &Waker, title: &'static str) -> Self {
        Self::start(wake, move || FileDialog::new().set_title(title).pick_file())
    }

    pub fn to_save(wake: &Waker, suggestion: PathBuf) -> Self {
        Self::start(wake, move || {
            let dialog = suggestion.parent().into_iter().fold(FileDialog::new(), FileDialog::set_directory);
            dialog.set_file_name(suggestion.file_name().unwrap_or_default().to_string_lossy()).save_file()
        })
    }

    /// Once it has closed: what was chosen, or an error if there is no such dialog here.
    pub fn take(&self) -> Option<Result<Option<PathBuf>, ()>> {
        self.0.take()
    }
}

/// A path as typed into a field, where no shell has dealt with a leading `~`.
pub fn expand_home(typed: &str) -> PathBuf {
    typed.strip_prefix("~/").zip(std::env::home_dir()).map_or_else(|| typed.into(), |(rest, home)| home.join(rest))
}
