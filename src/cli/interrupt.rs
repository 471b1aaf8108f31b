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
/// Call it before any thread is started.
pub fn watch() -> Result<()> {
    if std::mem::replace(&mut plan().is_watching, true) { Ok(()) } else { system::listen(answer) }
}

/// The command then finishes with what it has, and succeeds.
pub fn end_input_by(stop: Ending) {
    plan().ending = Some(stop);
}

pub fn wind_down_by(close: Ending) {
    plan().passes_on = true;
    end_input_by(close);
}

/// Once the work has ended in good order, lets the signal that ended it take its course.
pub fn pass_on() {
    let plan = plan();
    plan.caught.filter(|_| plan.passes_on).inspect(|&(signal, _)| system::die_of(signal));
}

fn answer(signal: i32, was_ignored: bool) {
    let mut plan = plan();
    let is_echo = plan.caught.is_some_and(|(_, time)| time.elapsed() < ECHO);
    // A script's background job starts with Ctrl+C ignored, and heeds it only to end in good order.
    if is_echo || (was_ignored && plan.ending.is_none() && plan.caught.is_none()) {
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
    use nix::sys::signal::SigSet;
    use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGTERM};

    /// The signals are blocked and waited for, and so reach no handler. LLVM, which several drivers
    /// use, has one that deletes the files of a compile that is under way.
    pub fn listen(answer: fn(i32, bool)) -> anyhow::Result<()> {
        let ignored = ignored_signals();
        let was_ignored = move |signal: Signal| ignored.map(|bits| bits >> (signal as i32 - 1) & 1 == 1);
        // Under `nohup` it must stay ignored. Where the system does not tell, it is left alone.
        let hang_up = (was_ignored(SIGHUP) == Some(false)).then_some(SIGHUP);
        let signals: SigSet = [SIGINT, SIGTERM].into_iter().chain(hang_up).collect();
        signals.thread_block()?;
        std::thread::spawn(move || {
            while let Ok(signal) = signals.wait() {
                answer(signal as i32, was_ignored(signal) == Some(true));
            }
        });
        Ok(())
    }

    /// A bit for each, from signal 1.
    fn ignored_signals() -> Option<u64> {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16).ok()
    }

    pub fn die_of(signal: i32) {
        // It returns only for a signal that ends nothing.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

#[cfg(windows)]
mod system {
    const SIGINT: i32 = 2;

    pub fn listen(answer: fn(i32, bool)) -> anyhow::Result<()> {
        Ok(ctrlc::set_handler(move || answer(SIGINT, false))?)
    }

    pub fn die_of(signal: i32) {
        std::process::exit(128 + signal);
    }
}
