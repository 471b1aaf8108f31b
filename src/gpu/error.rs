//! What can go wrong on a device.

use std::sync::OnceLock;

use indicatif::HumanBytes;

use super::opencl::{ArgumentKind, Code, Device};

pub type Result<T, E = Error> = std::result::Result<T, E>;

type Advice = fn(&Error) -> Option<&'static str>;

static ADVICE: OnceLock<Advice> = OnceLock::new();

/// Lets the application add a sentence to errors that a user can act on, wherever they are shown. Only the first
/// call has any effect.
pub fn set_advice(advice: Advice) {
    ADVICE.get_or_init(|| advice);
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("OpenCL is not installed ({}){}", .0, self.advice())]
    NoLibrary(String),
    #[error("no OpenCL driver was found{}", self.advice())]
    NoDriver,
    #[error("no OpenCL device is usable ({}){}", .0, self.advice())]
    NoUsableDevice(String),
    #[error("--device {wanted} matches none of: {available}")]
    NoSuchDevice { wanted: String, available: String },
    #[error("{call} failed with {code}{}", self.advice())]
    Call { call: String, code: Code },
    #[error("{call} gave CL_SUCCESS, but {answer}{}", self.advice())]
    NoAnswer { call: String, answer: &'static str },
    #[error("{program} does not compile:\n{log}")]
    Compile { program: String, log: String },
    #[error("{what} belongs to {owner} but was used in {user}. Make both in one context")]
    WrongContext { what: &'static str, owner: String, user: String },
    #[error("{0}")]
    OutOfBounds(String),
    #[error("{what} needs {needed}, but the device's limit on {limit} is {allowed}")]
    Limit { what: String, limit: &'static str, needed: u64, allowed: u64 },
    #[error(
        "this needs {} or more of the device's memory, whose limit is {}{scope}{}",
        HumanBytes(*needed),
        HumanBytes(*allowed), self.advice()
    )]
    OutOfMemory { needed: u64, allowed: u64, scope: &'static str },
    #[error("kernel {kernel} takes {declared} arguments but was given {given}")]
    ArgumentCount { kernel: String, declared: usize, given: usize },
    #[error("kernel {kernel} takes {declared} as argument {place} but was given {given}")]
    ArgumentKind { kernel: String, place: usize, declared: ArgumentKind, given: ArgumentKind },
    #[error("{0}")]
    Misuse(&'static str),
    #[error("kernel {kernel} needs work-groups of {needed}, but the driver compiled it for {allowed} at most")]
    GroupTooLarge { kernel: String, needed: usize, allowed: usize },
    #[error(
        "the driver of {} computes wrong results for {work}{}", device.name, self.advice()
    )]
    WrongResults { device: Box<Device>, work: String },
    #[error("OpenGL: {0}")]
    OpenGl(String),
    #[error("OpenGL: no version 3.3 context could be made ({}){}", .0, self.advice())]
    NoGlContext(String),
    #[error("OpenGL: out of memory while {doing}{}", self.advice())]
    GlOutOfMemory { doing: String },
    #[error("OpenGL: error {code:#06x} while {doing}{}", self.advice())]
    GlCall { doing: String, code: u32 },
    #[error("OpenGL: cannot draw off screen (status {:#06x}){}", .0, self.advice())]
    IncompleteFramebuffer(u32),
    #[error("OpenCL cannot share textures with OpenGL here: {}{}", .0, self.advice())]
    CannotShare(String),
}

impl Error {
    fn advice(&self) -> String {
        ADVICE.get().and_then(|advice| advice(self)).map_or_else(String::new, |text| format!(". {text}"))
    }

    /// The message for a status bar. A failed call or a refusal to share is cut down to its cause.
    pub fn brief(&self) -> String {
        match self {
            Self::Call { call, code } => format!("{call} failed with {code}"),
            Self::NoAnswer { call, answer } => format!("{call} gave CL_SUCCESS, but {answer}"),
            Self::CannotShare(reason) => reason.clone(),
            other => other.to_string(),
        }
    }

    /// Fails with `Limit` if `needed` is above `allowed`.
    pub fn check_limit(what: &str, limit: &'static str, needed: u64, allowed: u64) -> Result<()> {
        if needed <= allowed {
            return Ok(());
        }
        Err(Self::Limit { what: what.to_owned(), limit, needed, allowed })
    }
}
