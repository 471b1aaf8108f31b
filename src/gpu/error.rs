//! What can go wrong on a device, in words that say what to try next.

use indicatif::HumanBytes;

use super::opencl::{Code, Device};

pub type Result<T, E = Error> = std::result::Result<T, E>;

const INSTALL_A_DRIVER: &str = "Install your GPU's OpenCL driver, or PoCL to run on the processor \
    (Debian and Ubuntu: `sudo apt install pocl-opencl-icd`)";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("OpenCL is not installed ({0}). {INSTALL_A_DRIVER}")]
    NoLibrary(String),
    #[error("no OpenCL driver was found. {INSTALL_A_DRIVER}")]
    NoDriver,
    #[error("no OpenCL device is usable ({0}). {INSTALL_A_DRIVER}")]
    NoUsableDevice(String),
    #[error("--device {wanted} matches none of: {available}")]
    NoSuchDevice { wanted: String, available: String },
    #[error("{call} failed with {code}. {}", code.advice())]
    Call { call: String, code: Code },
    #[error("{call} gave CL_SUCCESS, but {answer}. Try a newer driver, or another `--device`")]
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
        "this needs {} or more of the device's memory, whose limit is {}{scope}. Try a smaller --fft or size",
        HumanBytes(*needed),
        HumanBytes(*allowed)
    )]
    OutOfMemory { needed: u64, allowed: u64, scope: &'static str },
    #[error("kernel {kernel} takes {declared} arguments but was given {given}")]
    ArgumentCount { kernel: String, declared: usize, given: usize },
    #[error("kernel {kernel} needs work-groups of {needed}, but the driver compiled it for {allowed} at most")]
    GroupTooLarge { kernel: String, needed: usize, allowed: usize },
    #[error(
        "the driver of {} computes wrong results for {work}. `wavefall doctor` makes a report for its maker. \
         Try a newer driver, or another one such as PoCL",
        device.name
    )]
    WrongResults { device: Box<Device>, work: String },
    #[error("OpenGL: {0}")]
    OpenGl(String),
    #[error("OpenCL cannot share textures with OpenGL here: {0}. Try `--interop auto`, or another `--gl`")]
    CannotShare(String),
}

impl Error {
    /// The cause without the advice, short enough for a status bar.
    pub fn brief(&self) -> String {
        match self {
            Self::Call { call, code } => format!("{call} failed with {code}"),
            Self::NoAnswer { call, answer } => format!("{call} gave CL_SUCCESS, but {answer}"),
            Self::CannotShare(reason) => reason.clone(),
            other => other.to_string(),
        }
    }

    pub fn check_limit(what: &str, limit: &'static str, needed: u64, allowed: u64) -> Result<()> {
        if needed <= allowed {
            return Ok(());
        }
        Err(Self::Limit { what: what.to_owned(), limit, needed, allowed })
    }
}
