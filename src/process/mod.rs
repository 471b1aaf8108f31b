//! This process and its children, in which a driver can crash or hang without harm.

mod hang;
mod supervisor;
mod system;

pub use hang::TimeLimit;
pub use supervisor::{Ending, OutputCapture, Supervisor, exit_with_parent, own_command};
#[cfg(unix)]
pub use system::is_ignored;
pub use system::{ExitGuard, exit_at_once, limit_heap, set_variables};
