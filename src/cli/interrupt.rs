//! Ctrl+C, and the signals like it. The first asks the work to end in good order, if it can.
//! Otherwise, and at the second, the program ends at once.
//!
//! A command with nothing to finish or remove does not watch, and simply dies.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::formats::scratch;

/// `timeout` and a closing terminal send one signal twice, which is no second request.
const ECHO: Duration = Duration::from_millis(200);

type Ending = Box<dyn FnOnce() + Send>;

struct Plan {
    is_watching: bool,
    ending: Option<Ending>,
    /// Whether the caller should learn of the signal, as a shell's loop must if it is to stop.
    passes_on: bool,
    caught: Option<(i32, Instant)>,
}

/// A signal belongs to the whole process, so this does too.
fn plan() -> MutexGuard<'static, Plan> {
    static PLAN: Mutex<Plan> = Mutex::new(Plan { is_watching: false, ending: None, passes_on: false, caught: None });
    PLAN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, an interrupt removes the scratch folders.
///
/// Call it before any driver. LLVM, which several use, answers a signal by putting back the handler
/// that it found and raising the signal again, and that must not be the default one.
pub fn watch() -> Result<()> {
    if std::mem::replace(&mut plan().is_watching, true) { Ok(()) } else { system::listen(answer) }
}

/// The command then finishes with what it has, and succeeds.
pub fn end_input_by(stop: Ending) -> Result<()> {
    plan().ending = Some(stop);
    watch()
}

pub fn close_window_by(close: Ending) -> Result<()> {
    plan().passes_on = true;
    end_input_by(close)
}

/// Once the work has ended in good order, lets the signal that ended it take its course.
pub fn pass_on() {
    let plan = plan();
    plan.caught.filter(|_| plan.passes_on).inspect(|&(signal, _)| system::die_of(signal));
}

fn answer(signal: i32) {
    let mut plan = plan();
    if plan.caught.is_some_and(|(_, time)| time.elapsed() < ECHO) {
        return;
    }
    plan.caught = Some((signal, Instant::now()));
    match plan.ending.take() {
        Some(end) => end(),
        None => {
            scratch::remove_all();
            system::die_of(signal);
        }
    }
}

#[cfg(unix)]
mod system {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;

    pub fn listen(answer: fn(i32)) -> anyhow::Result<()> {
        let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(heeds_hang_up().then_some(SIGHUP)))?;
        std::thread::spawn(move || signals.forever().for_each(answer));
        Ok(())
    }

    /// Under `nohup` it must stay ignored. Where the system does not tell, it is left alone.
    fn heeds_hang_up() -> bool {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
            .is_some_and(|ignored| ignored & 1 << (SIGHUP - 1) == 0)
    }

    pub fn die_of(signal: i32) {
        // It returns only for a signal that ends nothing.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

#[cfg(windows)]
mod system {
    const SIGINT: i32 = 2;

    pub fn listen(answer: fn(i32)) -> anyhow::Result<()> {
        Ok(ctrlc::set_handler(move || answer(SIGINT))?)
    }

    pub fn die_of(signal: i32) {
        std::process::exit(128 + signal);
    }
}
