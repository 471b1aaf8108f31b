//! Reaching the sound system, without ALSA's remarks on standard error.

use cpal::{Host, HostId};

/// Stops ALSA printing a line, on this thread, for each device that it fails to open. It returns the error anyway.
fn silence_alsa() {
    #[cfg(target_os = "linux")]
    let _ = alsa::Output::local_error_handler();
}

pub(super) fn usual() -> Host {
    silence_alsa();
    cpal::default_host()
}

pub(super) fn with_id(id: HostId) -> anyhow::Result<Host> {
    silence_alsa();
    Ok(cpal::host_from_id(id)?)
}
