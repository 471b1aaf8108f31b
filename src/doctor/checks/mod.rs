//! The checks, one file a group. They run in a worker, and may take its process down.

pub mod compute;
pub mod context;
pub mod errors;
pub mod lifetime;
pub mod objects;
pub mod pixels;
pub mod sync;
pub mod timing;

use cl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES};

use super::mismatch::Mismatch;
use super::report::Timing;
use crate::gpu::Error;
use crate::gpu::opencl::Code;

pub type Outcome = Result<Passed, Stop>;

#[derive(Default)]
pub struct Passed {
    pub detail: String,
    /// Something odd but harmless, which the summary shows.
    pub note: Option<String>,
    pub timing: Option<Timing>,
}

pub fn passed(detail: impl Into<String>) -> Outcome {
    Ok(Passed { detail: detail.into(), ..Passed::default() })
}

/// Every way for a check not to pass, short of dying.
pub enum Stop {
    Unsupported(String),
    Skipped(String),
    Failed(String),
    Pixels(Box<Mismatch>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error {
            Error::Limit { .. } | Error::OutOfMemory { .. } => Self::Unsupported(error.brief()),
            _ => Self::Failed(error.brief()),
        }
    }
}

impl Stop {
    /// For an error in asking for something optional. Running out of memory is no refusal.
    fn refusal(error: Error) -> Self {
        const EXHAUSTED: [i32; 3] = [CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY];
        match error {
            Error::Call { code: Code(code), .. } if !EXHAUSTED.contains(&code) => Self::Unsupported(error.brief()),
            _ => error.into(),
        }
    }
}
