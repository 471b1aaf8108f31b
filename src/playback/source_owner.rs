//! Keeps a source, and so its recording, alive from one analysis to the next when a device fails.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};

use super::mailbox::DeviceCustody;
use super::pacer::Pace;
use super::player::Player;
use super::thread::{self, Connection, End};
use crate::fft::Compute;
use crate::source::{Kind, Source};
use crate::stream::Counts;

const BLOCK_BYTES: usize = 1 << 20;
const READ_TIMEOUT: Duration = Duration::from_millis(50);

/// The whole life of an analysis thread. Fails if an analysis did, and the window closed without suspending it.
pub(super) fn run(mut source: Source, pace: Pace, mut connection: Connection<'_>) -> Result<Counts> {
    let (mut counts, mut untended) = (Counts::default(), None);
    while let Some(compute) = wait_for_device(&mut source, &mut counts, untended.take(), &connection)? {
        let controls = connection.mailbox.open().request.controls;
        let (borrowed, counted, link, mut player) = (&mut source, &mut counts, &mut connection, None);
        let place = &mut player;
        let analyse = move || thread::run(place.insert(Player::new(compute, borrowed, counted, controls, pace)?), link);
        let failure = match catch_unwind(AssertUnwindSafe(analyse)) {
            Ok(Ok(End::Closed)) => break,
            Ok(Ok(End::Suspended)) => None,
            Ok(Err(error)) => Some(error),
            Err(_) => Some(anyhow!("the analysis crashed")),
        };
        untended = failure.as_ref().map(|error| anyhow!("{error:#}"));
        // A failure is told first, as letting go of the device may take for ever.
        connection.post(|contents| contents.failure = failure);
        drop(player);
        // Those that waited for a frame will never be in one.
        counts.samples_waiting = 0;
    }
    counts.samples_in += source.close_unread();
    // What is on its way down a pipe belongs in its recording.
    source.stop_signal().stop();
    let mut block = vec![0; BLOCK_BYTES];
    while is_recorded_pipe(&source) {
        source.read_or_end(&mut block, Some(READ_TIMEOUT));
    }
    Ok(counts)
}

fn is_recorded_pipe(source: &Source) -> bool {
    source.kind == Kind::Pipe && !source.has_ended() && source.handle.recording().is_running
}

/// Returns `None` if the window closes first. A live source fills its ring buffer meanwhile, and a pipe waits, unless it is
/// being recorded.
fn wait_for_device(
    source: &mut Source,
    counts: &mut Counts,
    mut untended: Option<Error>,
    connection: &Connection<'_>,
) -> Result<Option<Compute>> {
    let (mut block, mut is_closing) = (Vec::new(), false);
    loop {
        let mut contents = connection.mailbox.open();
        match std::mem::replace(&mut contents.device, DeviceCustody::InUse) {
            DeviceCustody::Offered(compute) => return Ok(Some(*compute)),
            DeviceCustody::Recalled => {
                (contents.device, untended) = (DeviceCustody::Released, None);
                (connection.notify)(());
            }
            other => contents.device = other,
        }
        drop(contents);
        if is_closing {
            return untended.map_or(Ok(None), Err);
        }
        match connection.doorbell.recv_timeout(if is_recorded_pipe(source) { Duration::ZERO } else { Duration::MAX }) {
            Ok(()) => {}
            Err(RecvTimeoutError::Disconnected) => is_closing = true,
            Err(RecvTimeoutError::Timeout) => {
                block.resize(BLOCK_BYTES, 0);
                counts.samples_in += source.read_or_end(&mut block, Some(READ_TIMEOUT)) as u64;
            }
        }
    }
}
