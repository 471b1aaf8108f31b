//! Writing a command's result.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use anyhow::{Context, Result};

/// The reader, such as `head`, closed the pipe. The program treats that as success.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct ReaderGone;

/// Writes to standard output through a buffer. Fails with `ReaderGone` if the pipe was closed.
pub fn write_result(write: impl FnOnce(&mut BufWriter<StdoutLock<'_>>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        outcome => outcome.context("cannot write the result to standard output"),
    }
}

/// Unlike `println!`, it does not panic on a closed pipe or a full disk.
pub fn print(text: impl Display) -> Result<()> {
    write_result(|out| writeln!(out, "{text}"))
}
