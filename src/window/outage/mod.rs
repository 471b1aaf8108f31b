//! The window's device over time: losing it, trying again, and giving up.
//!
//! After any failure the whole OpenCL context is replaced, as a reset leaves nothing in it usable.

mod panel;

use std::time::{Duration, Instant};

use anyhow::{Error, Result, ensure};
use egui::Ui;

use self::panel::{OutageAction, OutageFacts};
use super::shell::Shell;
use crate::gpu;
use crate::gpu::interop::{InteropChoice, Path};
use crate::gpu::opengl::Gl;
use crate::screen::{DeviceOptions, Devices, warn};
use crate::source::Handle;

/// Before each try, in seconds. The last repeats.
const WAITS: [u64; 6] = [0, 1, 2, 4, 8, 15];
/// A failure after this long is a new one, and not the last over again.
const HEALTHY: Duration = Duration::from_secs(30);
/// With `--frames` nobody is there to quit.
const MOST_UNATTENDED_TRIES: usize = 3;
/// A resetting GPU is back within these, and only then will another device or the copy path do.
const TRIES_OF_THE_SAME: usize = 4;
/// A driver that holds a thread for this long after a failure is not going to let go.
const STUCK: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(250);

struct Outage {
    cause: Error,
    /// What was given up, so that it may not happen again.
    sacrifice: Option<String>,
    began: Instant,
    next_try: Instant,
}

pub(super) struct DeviceKeeper {
    /// In an outage they stay until everything has let go of them.
    devices: Option<Devices>,
    outage: Option<Outage>,
    options: DeviceOptions,
    /// They insist on the device and the path that the window began with.
    same_again: DeviceOptions,
    is_attended: bool,
    has_cautioned: bool,
    tries: usize,
    revived_at: Option<Instant>,
    /// The proof of sharing is not part of any frame.
    readback_at_start: u64,
    past_readback: u64,
}

impl DeviceKeeper {
    pub fn new(devices: Devices, options: DeviceOptions, is_attended: bool) -> Self {
        let same_again = DeviceOptions {
            device: devices.interop.context().device().index.to_string().parse().ok(),
            interop: if *devices.interop.path() == Path::Shared { InteropChoice::Shared } else { options.interop },
            gl: options.gl,
        };
        Self {
            same_again,
            readback_at_start: devices.interop.readback_bytes(),
            devices: Some(devices),
            outage: None,
            options,
            is_attended,
            has_cautioned: false,
            tries: 0,
            revived_at: None,
            past_readback: 0,
        }
    }

    /// `None` during an outage.
    pub fn devices(&self) -> Option<&Devices> {
        self.devices.as_ref().filter(|_| self.outage.is_none())
    }

    /// For the end of the run, which has failed if the device never came back.
    pub fn take_failure(&mut self) -> Option<Error> {
        self.outage.take().map(|outage| outage.cause)
    }

    pub fn readback_bytes(&self) -> u64 {
        let latest = self.devices.as_ref().map(|devices| devices.interop.readback_bytes() - self.readback_at_start);
        self.past_readback + latest.unwrap_or(0)
    }

    /// Begins an outage, or returns `cause` if the window should close.
    pub fn fail(&mut self, cause: Error, shell: &mut Shell, has_drawn: bool) -> Result<()> {
        if cause.downcast_ref().is_some_and(|error| gpu::retire_device(error, self.options.device.as_ref())) {
            (self.same_again, self.tries) = (self.options.clone(), 0);
            return self.wait(cause, None);
        }
        let has_worked = has_drawn || shell.source().is_some_and(|source| source.recording().is_running);
        let is_repeat = self.revived_at.is_some_and(|time| time.elapsed() < HEALTHY);
        if !is_repeat {
            self.tries = 0;
        }
        // A size that is remembered from another device must not keep the window from ever opening.
        // A user's kernel that has gone out of bounds would do so again, and on a CPU that is a crash.
        let is_in_doubt = if has_worked { is_repeat || shell.shows_users_kernel() } else { shell.shows_analyzer() };
        let must_change = !has_worked || shell.shows_users_kernel();
        let sacrifice = (self.is_attended && is_in_doubt).then(|| shell.ask_for_less()).flatten();
        if must_change && sacrifice.is_none() {
            return Err(cause);
        }
        warn(format_args!("{cause:#}. Starting the device afresh"));
        self.wait(cause, sacrifice)
    }

    fn wait(&mut self, cause: Error, sacrifice: Option<String>) -> Result<()> {
        if !self.is_attended && self.tries >= MOST_UNATTENDED_TRIES {
            return Err(cause.context(format!("the device did not come back in {MOST_UNATTENDED_TRIES} tries")));
        }
        let next_try = Instant::now() + Duration::from_secs(WAITS[self.tries.min(WAITS.len() - 1)]);
        self.outage = Some(Outage { cause, sacrifice, began: Instant::now(), next_try });
        Ok(())
    }

    /// Takes an outage one step further, and says how soon to call again.
    pub fn mend(&mut self, gl: &Gl, shell: &mut Shell) -> Result<Option<Duration>> {
        let Some(Outage { cause, began, .. }) = &self.outage else {
            let caution = self.devices().and_then(|devices| devices.interop.context().caution().cloned());
            caution.filter(|_| !std::mem::replace(&mut self.has_cautioned, true)).iter().for_each(warn);
            return Ok(None);
        };
        if !shell.suspend() {
            ensure!(self.is_attended || began.elapsed() < STUCK, "the driver is stuck: {cause:#}");
            return Ok(Some(POLL));
        }
        // The old context goes first, as it may hold the memory that the new one needs.
        (self.past_readback, self.devices) = (self.readback_bytes(), None);
        let Some(Outage { cause, sacrifice, .. }) = self.outage.take_if(|outage| outage.next_try <= Instant::now())
        else {
            return Ok(Some(POLL));
        };
        self.tries += 1;
        let options = if self.tries <= TRIES_OF_THE_SAME { &self.same_again } else { &self.options };
        let revived = Devices::open(gl, options).and_then(|devices| {
            devices.notes.iter().for_each(warn);
            self.readback_at_start = devices.interop.readback_bytes();
            shell.revive(self.devices.insert(devices), notice(&cause, sacrifice.as_deref()))
        });
        match revived {
            Ok(()) => self.revived_at = Some(Instant::now()),
            // The first failure is the cause, and this one only follows from it.
            Err(_) => self.wait(cause, sacrifice)?,
        }
        Ok(Some(Duration::ZERO))
    }

    /// For closing in an outage: waits for the work to let go of the device, and says if it never will.
    pub fn wait_unless_stuck(&self, shell: &mut Shell) -> bool {
        while let Some(outage) = self.outage.as_ref().filter(|_| !shell.suspend()) {
            if outage.began.elapsed() >= STUCK {
                return true;
            }
            std::thread::sleep(POLL / 10);
        }
        false
    }

    pub fn show_outage(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let Some(Outage { cause, next_try, .. }) = &mut self.outage else { return };
        let facts = OutageFacts {
            reason: &format!("{cause:#}"),
            recording: shell.source().map(Handle::recording),
            next_try: next_try.saturating_duration_since(Instant::now()),
        };
        match panel::show(ui, &facts) {
            Some(OutageAction::TryNow) => *next_try = Instant::now(),
            Some(OutageAction::StopRecording) => shell.source().into_iter().for_each(Handle::stop_recording),
            Some(OutageAction::Quit) => shell.quit(),
            None => {}
        }
    }
}

fn notice(cause: &Error, sacrifice: Option<&str>) -> String {
    let cause = cause.downcast_ref().map_or_else(|| format!("{cause:#}"), gpu::Error::brief);
    let time = jiff::Zoned::now().strftime("%H:%M:%S");
    let sacrifice = sacrifice.map(|sacrifice| format!(" {sacrifice}.")).unwrap_or_default();
    format!("The device was started afresh at {time}: {cause}. Traces and simulations began again.{sacrifice}")
}
