//! What unit tests share.

use crate::gpu::Choice;
use crate::gpu::opencl::Context;

/// A fresh context on the best device. Without one the test fails.
pub fn context() -> Context {
    Choice::without_gl(None).expect("the tests need an OpenCL device").opened
}
