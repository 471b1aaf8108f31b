//! Keeps a source, and so its recording, alive from one analysis to the next when a device fails.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Error, Result, anyhow};

use super::player::Player;
use super::thread::{self, End};
use super::{Command, Pace, Report};
use crate::fft::Compute;
use crate::settings::Controls;
use crate::source::{Kind, Source};
use crate::stream::Counts;

const BLOCK_BYTES: usize = 1 << 20;
const PATIENCE: Duration = Duration::from_millis(50);

/// Runs until `inbox` closes.
pub(super) fn run(
    compute: Compute,
    mut source: Source,
    controls: Controls,
    pace: Pace,
    inbox: &Receiver<Command>,
    report: &dyn Fn(Report),
) -> Result<Counts> {
    let (mut counts, mut next) = (Counts::default(), Some((compute, controls)));
    while let Some((compute, controls)) = next {
        let (borrowed, tally, mut player) = (&mut source, &mut counts, None);
        let place = &mut player;
        let analyse =
            move || thread::run(place.insert(Player::new(compute, borrowed, tally, controls, pace)?), inbox, report);
        let failure = match catch_unwind(AssertUnwindSafe(analyse)) {
            Ok(Ok(End::Closed)) => break,
            Ok(Ok(End::Suspended)) => None,
            Ok(Err(error)) => Some(error),
            Err(_) => Some(anyhow!("the analysis crashed")),
        };
        let untended = failure.as_ref().map(|error| anyhow!("{error:#}"));
        // A failure is told first, as letting go of the device may take for ever.
        failure.into_iter().map(Report::Failed).for_each(report);
        drop(player);
        if untended.is_none() {
            report(Report::Suspended);
        }
        // Those that waited for a frame will never be in one.
        counts.samples_waiting = 0;
        next = wait_for_device(&mut source, &mut counts, untended, inbox, report)?;
    }
    counts.samples_in += source.close_unread();
    // What is on its way down a pipe belongs in its recording.
    source.stopper().stop();
    let mut block = vec![0; BLOCK_BYTES];
    while is_recorded_pipe(&source) {
        source.read_or_end(&mut block, Some(PATIENCE));
    }
    Ok(counts)
}

fn is_recorded_pipe(source: &Source) -> bool {
    source.kind == Kind::Pipe && !source.has_ended() && source.handle.recording().is_running
}

/// A live source fills its tape meanwhile, and a pipe waits, unless it is being recorded.
/// A failure that nobody has tended to by the end is the thread's own.
fn wait_for_device(
    source: &mut Source,
    counts: &mut Counts,
    mut untended: Option<Error>,
    inbox: &Receiver<Command>,
    report: &dyn Fn(Report),
) -> Result<Option<(Compute, Controls)>> {
    let mut block = Vec::new();
    loop {
        match inbox.recv_timeout(if is_recorded_pipe(source) { Duration::ZERO } else { Duration::MAX }) {
            Ok(Command::Resume(parts)) => return Ok(Some(*parts)),
            Ok(Command::Suspend) => {
                untended = None;
                report(Report::Suspended);
            }
            Ok(_) => {}
            Err(RecvTimeoutError::Disconnected) => return untended.map_or(Ok(None), Err),
            Err(RecvTimeoutError::Timeout) => {
                block.resize(BLOCK_BYTES, 0);
                counts.samples_in += source.read_or_end(&mut block, Some(PATIENCE)) as u64;
            }
        }
    }
}
