//! Running this program again, in a process where a driver can crash or hang without harm.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use super::loader_variables;

/// A process that is stuck in the kernel cannot be killed, so no wait is endless.
pub const GRACE: Duration = Duration::from_secs(2);

/// The child sees every driver and layer that this process was given.
pub fn own_command() -> io::Result<Command> {
    // On Linux this still works after an upgrade has replaced the program's file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new::<std::path::PathBuf>(program);
    command.envs(loader_variables());
    Ok(command)
}

/// Says how it ended, if it did.
pub fn kill(child: &mut Child) -> Option<ExitStatus> {
    let (_, started) = (child.kill(), Instant::now());
    while matches!(child.try_wait(), Ok(None)) && started.elapsed() < GRACE {
        std::thread::sleep(Duration::from_millis(2));
    }
    child.try_wait().ok().flatten()
}

/// Runs no exit handler, where a driver would wait for its kernel, and leaves no core dump.
pub fn die_at_once() -> ! {
    #[cfg(unix)]
    signal_hook::low_level::exit(1);
    #[cfg(not(unix))]
    std::process::abort();
}

/// Runs no exit handler, where the system allows that.
pub fn exit_at_once(status: i32) -> ! {
    #[cfg(unix)]
    signal_hook::low_level::exit(status);
    #[cfg(not(unix))]
    std::process::exit(status);
}
