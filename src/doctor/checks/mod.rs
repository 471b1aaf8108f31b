//! The checks, one file a subject. They run in a worker, and may take its process down.

pub mod analysis;
pub mod compute;
pub mod context;
pub mod errors;
pub mod formats;
pub mod lifetime;
pub mod objects;
pub mod patterns;
pub mod pixels;
pub mod queries;
pub mod sync;
pub mod timing;

use cl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES};

use super::mismatch::Mismatch;
use super::report::HandOverTiming;
use crate::gpu::Error;
use crate::gpu::opencl::Code;

pub type Outcome = Result<Passed, Stop>;

#[derive(Default)]
pub struct Passed {
    pub detail: String,
    /// Something odd but harmless, which the summary shows.
    pub note: Option<String>,
    pub timing: Option<HandOverTiming>,
}

pub fn passed(detail: impl Into<String>) -> Outcome {
    Ok(Passed { detail: detail.into(), ..Passed::default() })
}

/// Every outcome of a check but a pass or the death of its process.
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
    /// Says which of a check's several objects it is about.
    fn about(self, object: &str) -> Self {
        match self {
            Self::Failed(reason) => Self::Failed(format!("{object}: {reason}")),
            Self::Pixels(mut mismatch) => {
                mismatch.name_object(object);
                Self::Pixels(mismatch)
            }
            other => other,
        }
    }

    /// Judges an error from asking for something optional. Running out of memory is a failure, and not a refusal.
    fn refusal(error: Error) -> Self {
        const EXHAUSTED: [i32; 3] = [CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY];
        match error {
            Error::Call { code: Code(code), .. } if !EXHAUSTED.contains(&code) => Self::Unsupported(error.brief()),
            _ => error.into(),
        }
    }
}
