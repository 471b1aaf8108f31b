//! Ctrl+C, and the signals like it. The first asks the work to end in good order, if it can.
//! Otherwise, and at the second, the program ends at once.
//!
//! A command with nothing to finish or remove does not watch, and simply dies.

use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use crate::formats::scratch;

/// `timeout` and a closing terminal send one signal twice, which counts as one request.
const DUPLICATE_WITHIN: Duration = Duration::from_millis(200);

type EndInput = Box<dyn FnOnce() + Send>;

struct InterruptState {
    is_watching: bool,
    stop: Option<EndInput>,
    /// Whether the process should then die of the signal, which is what stops a shell's loop.
    passes_on: bool,
    caught: Option<(i32, Instant)>,
}

/// A signal belongs to the whole process, so this does too.
static STATE: Mutex<InterruptState> =
    Mutex::new(InterruptState { is_watching: false, stop: None, passes_on: false, caught: None });

/// From now on, an interrupt removes the scratch folders.
///
/// Call it before any thread is started.
pub fn watch() -> Result<()> {
    if std::mem::replace(&mut STATE.lock().is_watching, true) { Ok(()) } else { system::listen(handle) }
}

/// The first interrupt calls `stop`. The command then finishes with what it has, and succeeds.
pub fn end_input_by(stop: EndInput) {
    STATE.lock().stop = Some(stop);
}

/// The first interrupt calls `close`. The process then dies of that signal in `pass_on`.
pub fn wind_down_by(close: EndInput) {
    STATE.lock().passes_on = true;
    end_input_by(close);
}

/// Dies of the signal that was caught after `wind_down_by`, if there was one.
pub fn pass_on() {
    let state = STATE.lock();
    state.caught.filter(|_| state.passes_on).inspect(|&(signal, _)| system::die_of(signal));
}

fn handle(signal: i32, was_ignored: bool) {
    let mut state = STATE.lock();
    let is_duplicate = state.caught.is_some_and(|(_, time)| time.elapsed() < DUPLICATE_WITHIN);
    // A script's background job starts with Ctrl+C ignored, and heeds it only to end in good order.
    if is_duplicate || (was_ignored && state.stop.is_none() && state.caught.is_none()) {
        return;
    }
    state.caught = Some((signal, Instant::now()));
    match state.stop.take() {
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
    use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    use crate::process::is_ignored;

    /// The signals are blocked and waited for, and so reach no handler. LLVM, which several drivers
    /// use, has one that deletes the files of a compile that is under way.
    pub fn listen(handle: fn(i32, bool)) -> anyhow::Result<()> {
        let ignored: SigSet =
            [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| is_ignored(signal as i32)).collect();
        // Under `nohup` it must stay ignored.
        let hang_up = (!ignored.contains(SIGHUP)).then_some(SIGHUP);
        let signals: SigSet = [SIGINT, SIGTERM].into_iter().chain(hang_up).collect();
        signals.thread_block()?;
        // A write past `ulimit -f` then fails as on a full disk, and does not kill.
        SigSet::from(SIGXFSZ).thread_block()?;
        std::thread::spawn(move || {
            while let Ok(signal) = signals.wait() {
                handle(signal as i32, ignored.contains(signal));
            }
        });
        Ok(())
    }

    pub fn die_of(signal: i32) {
        // It returns only for a signal that ends nothing.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

#[cfg(windows)]
mod system {
    const SIGINT: i32 = 2;

    pub fn listen(handle: fn(i32, bool)) -> anyhow::Result<()> {
        Ok(ctrlc::set_handler(move || handle(SIGINT, false))?)
    }

    pub fn die_of(signal: i32) {
        std::process::exit(128 + signal);
    }
}
