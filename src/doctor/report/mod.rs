//! What a run found. As JSON this is a stored format: add fields with defaults, and rename nothing.

mod advice;
mod baseline;
mod junit;
pub(super) mod machine;
mod matching;
mod text;

use std::fmt;
use std::time::Instant;

pub(super) use advice::advise;
pub use baseline::Change;
pub use machine::{DeviceInfo, GlInfo, Pci};
use serde::{Deserialize, Serialize};

use crate::gpu::platform::Binding;

/// It rises only when an older release could misread a report.
pub const SCHEMA_VERSION: u32 = 1;
/// The status that shells give to Ctrl+C.
const INTERRUPTED: u8 = 130;

#[derive(Clone, Debug, Serialize, Deserialize, Default)]
pub struct Report {
    pub schema_version: u32,
    pub wavefall_version: String,
    pub system: String,
    /// When the run began, in UTC.
    pub date: Option<String>,
    pub os: Option<String>,
    pub kernel: Option<String>,
    pub seconds: f64,
    /// Whether the run was stopped early, so that checks and pairings are missing.
    #[serde(default)]
    pub interrupted: bool,
    /// The listing of devices, which belongs to no pairing.
    pub platforms: CheckResult,
    /// Every device, including those that `--device` left out.
    pub devices: Vec<DeviceInfo>,
    pub empty_platforms: Vec<String>,
    pub pairings: Vec<Pairing>,
    pub advice: Vec<String>,
    /// What has changed since the baseline, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<Change>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pairing {
    pub device: DeviceInfo,
    pub binding: Binding,
    pub gl: Option<GlInfo>,
    pub shares: bool,
    /// Why it does not share: a check's name and what that check found.
    pub obstacle: Option<String>,
    pub checks: Vec<CheckResult>,
    /// The check that was running when the run was interrupted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
}

/// The variants are ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Default)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Pass,
    Skipped,
    Unsupported,
    /// The driver died of a deliberate mistake, which no correct program makes.
    Warning,
    Fail,
}

#[derive(Clone, Debug, Serialize, Deserialize, Default)]
pub struct CheckResult {
    pub name: String,
    pub verdict: Verdict,
    pub detail: String,
    pub seconds: f64,
    pub runs: u32,
    pub failures: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timing: Option<HandOverTiming>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub texel: Option<WrongTexel>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub death: Option<Death>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stderr: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct HandOverTiming {
    pub hand_over_ms: f64,
    pub copy_ms: f64,
}

/// The first wrong texel of a picture. Channels are their raw bits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrongTexel {
    /// Column, row and layer.
    pub at: [usize; 3],
    pub expected: Vec<u32>,
    pub actual: Vec<u32>,
    pub wrong_texels: usize,
    pub looks_like: Option<Likeness>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Likeness {
    SwappedChannels,
    StaleFrame,
    WrongPitch,
}

/// How a child process was lost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Death {
    pub kind: DeathKind,
    pub signal: Option<i32>,
    pub exit_code: Option<i32>,
    /// What the driver did, to follow the words "the driver".
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeathKind {
    Crash,
    Exit,
    Hang,
}

impl Report {
    pub fn checks(&self) -> impl Iterator<Item = &CheckResult> {
        [&self.platforms].into_iter().chain(self.pairings.iter().flat_map(|pairing| &pairing.checks))
    }

    pub fn shares(&self) -> bool {
        self.pairings.iter().any(|pairing| pairing.shares)
    }

    /// Against a baseline, only a regression is a failure.
    pub fn exit_status(&self) -> u8 {
        if self.interrupted {
            return INTERRUPTED;
        }
        let has_failed = match &self.changes {
            Some(changes) => changes.iter().any(|change| change.regression),
            None => count(self.checks(), Verdict::Fail) > 0,
        };
        match (has_failed, self.shares()) {
            (true, _) => 1,
            (false, true) => 0,
            (false, false) => 3,
        }
    }
}

fn count<'a>(checks: impl IntoIterator<Item = &'a CheckResult>, verdict: Verdict) -> usize {
    checks.into_iter().filter(|check| check.verdict == verdict).count()
}

impl Pairing {
    pub(super) fn new(device: DeviceInfo, binding: Binding) -> Self {
        Self { device, binding, gl: None, shares: false, obstacle: None, checks: Vec::new(), unfinished: None }
    }

    pub(super) fn title(&self) -> String {
        format!("{} under {}", self.device.name, self.binding_name())
    }

    fn binding_name(&self) -> String {
        self.binding.to_string().to_uppercase()
    }
}

impl CheckResult {
    pub(super) fn new(name: &str, verdict: Verdict, detail: impl Into<String>) -> Self {
        let failures = (verdict == Verdict::Fail).into();
        Self { name: name.to_owned(), verdict, detail: detail.into(), runs: 1, failures, ..Self::default() }
    }

    pub(super) fn died(name: &str, death: Death) -> Self {
        let failed = Self::new(name, Verdict::Fail, format!("the driver {}", death.description));
        Self { death: Some(death), ..failed }
    }

    pub(super) fn add_note(&mut self, note: String) {
        self.note = self.note.take().into_iter().chain([note]).reduce(|earlier, note| format!("{earlier}; {note}"));
    }

    pub(super) fn timed_from(self, started: Instant) -> Self {
        Self { seconds: started.elapsed().as_millis() as f64 / 1e3, ..self }
    }

    /// Counts another run, and keeps the worse result. In a tie it keeps the later, whose pictures are on disk.
    pub(super) fn absorb(&mut self, again: Self) {
        let totals = (self.runs + again.runs, self.failures + again.failures, self.seconds + again.seconds);
        if again.verdict >= self.verdict {
            *self = again;
        }
        (self.runs, self.failures, self.seconds) = totals;
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Skipped => "skipped",
            Self::Unsupported => "unsupported",
            Self::Warning => "warning",
            Self::Fail => "FAIL",
        })
    }
}

/// A driver's text, less the control characters that a terminal would obey and XML forbids.
fn printable(text: &str) -> String {
    let is_harmful = |c: char| (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace("\r\n", "\n").replace(is_harmful, "\u{fffd}")
}
