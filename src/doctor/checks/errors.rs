//! What the driver answers to common mistakes. Drivers differ, so any answer passes, and a death is a warning.

#![allow(unsafe_code)]

use super::{Outcome, Stop, passed};
use crate::doctor::rig::{launch, prime};
use crate::doctor::session::CheckContext;
use crate::doctor::worker::MISTAKE_MARK;
use crate::gpu::Result;
use crate::gpu::interop::probe::{Access, GlObject, ObjectKind, SharedObject, TexelFormat};

const SIZE: [usize; 3] = [64, 64, 1];

/// `commit` prepares the mistake, calls its second argument, and then makes the mistake.
/// Only a death after that call is put down to the mistake. An error before it is for other checks to report.
fn record(
    session: &mut CheckContext,
    commit: impl FnOnce(&mut CheckContext, &dyn Fn()) -> Result<Result<()>, Stop>,
) -> Outcome {
    let is_child = session.is_child;
    let announce = || {
        if is_child {
            println!("{MISTAKE_MARK}");
        }
    };
    match commit(session, &announce) {
        Ok(Ok(())) => passed("the driver accepted it"),
        Ok(Err(error)) => passed(error.brief()),
        Err(Stop::Failed(reason)) => Err(Stop::Skipped(reason)),
        Err(other) => Err(other),
    }
}

pub fn incomplete_texture(session: &mut CheckContext) -> Outcome {
    record(session, |session, announce| {
        let rig = session.rig()?;
        let texture = rig.object(ObjectKind::Incomplete, TexelFormat::RGBA8, SIZE)?;
        announce();
        // SAFETY: the process is a worker of its own, or the user has accepted its loss with `--in-process`.
        Ok(unsafe { SharedObject::new(rig.probe.queue(), Access::ReadWrite, &texture) }.map(drop))
    })
}

pub fn unshared_context(session: &mut CheckContext) -> Outcome {
    record(session, |session, announce| {
        let texture = GlObject::new(&session.gl()?, ObjectKind::Texture2d, TexelFormat::RGBA8, SIZE)?;
        let queue = &session.compute()?.queue;
        announce();
        // SAFETY: the process is a worker of its own, or the user has accepted its loss with `--in-process`.
        Ok(unsafe { SharedObject::new(queue, Access::ReadWrite, &texture) }.map(drop))
    })
}

pub fn unacquired_texture(session: &mut CheckContext) -> Outcome {
    record(session, |session, announce| {
        let rig = session.rig()?;
        let texture = rig.object(ObjectKind::Texture2d, TexelFormat::RGBA8, SIZE)?;
        prime(&texture)?;
        let (kernel, shared) = (rig.stamp_kernel()?, rig.probe.share(&texture)?);
        announce();
        // SAFETY: the process is a worker of its own, or the user has accepted its loss with `--in-process`.
        Ok(unsafe { rig.probe.run_unacquired(&shared, |image| launch(&kernel, SIZE, 1).arg(image)) })
    })
}
