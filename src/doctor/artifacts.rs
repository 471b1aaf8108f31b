//! A check's calls and kernels: recorded while it runs, and saved for `--artifacts` if it goes wrong.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::report::{CheckResult, Verdict};
use crate::formats::output::Output;
use crate::formats::scratch::ScratchFolder;
use crate::gpu::trace::CallRecording;

/// The worker writes to a hidden folder among the artifacts, which goes when this is dropped.
pub struct CallRecorder {
    artifacts: PathBuf,
    scratch: ScratchFolder,
}

impl CallRecorder {
    pub fn new(artifacts: &Path) -> Result<Self> {
        let scratch = ScratchFolder::new_in(artifacts, ".calls");
        let scratch = scratch.with_context(|| format!("cannot write in {}", artifacts.display()))?;
        Ok(Self { artifacts: artifacts.into(), scratch })
    }

    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    /// Keeps the record of a failure or a warning, and lists its files in `result`.
    pub fn save(&self, stem: &str, result: &mut CheckResult) {
        if result.verdict >= Verdict::Warning
            && let Err(error) = self.write(stem, result)
        {
            result.add_note(format!("its calls were not saved: {error:#}"));
        }
    }

    fn write(&self, stem: &str, result: &mut CheckResult) -> Result<()> {
        let recording = CallRecording::read(self.folder())?;
        if let Some(function) = recording.unfinished_call() {
            result.add_note(format!("{function} did not return"));
        }
        let calls = ("calls.txt".to_owned(), recording.calls);
        for (name, text) in [calls].into_iter().chain(recording.sources) {
            let path = self.artifacts.join(format!("{stem}-{name}"));
            Output::new(&path, &[])?.write(|file| Ok(file.write_all(text.as_bytes())?))?;
            result.artifacts.push(path.display().to_string());
        }
        Ok(())
    }
}
