//! The error that blames what the user asked for, and not a file or a device.

/// Options or names that parse but cannot be met. The program exits with 2, as for any other bad usage.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);
