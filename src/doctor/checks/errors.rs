//! What the driver answers to common mistakes. Drivers differ, so any answer passes.

use super::{Outcome, Stop, passed};
use crate::doctor::rig::{launch, prime};
use crate::doctor::session::Session;
use crate::gpu::Result;
use crate::gpu::interop::probe::{GlObject, ObjectKind, Probe, TexelFormat};

const SIZE: [usize; 3] = [64, 64, 1];

/// Trouble in setting the mistake up is for other checks to report.
fn record(commit: impl FnOnce() -> Result<Result<()>, Stop>) -> Outcome {
    match commit() {
        Ok(Ok(())) => passed("the driver accepted it"),
        Ok(Err(error)) => passed(error.brief()),
        Err(Stop::Failed(reason)) => Err(Stop::Skipped(reason)),
        Err(other) => Err(other),
    }
}

pub fn incomplete_texture(session: &mut Session) -> Outcome {
    record(|| {
        let rig = session.rig()?;
        let texture = rig.object(ObjectKind::Incomplete, TexelFormat::RGBA8, SIZE)?;
        Ok(rig.probe.share(&texture).map(drop))
    })
}

pub fn unshared_context(session: &mut Session) -> Outcome {
    record(|| {
        let texture = GlObject::new(&session.gl()?, ObjectKind::Texture2d, TexelFormat::RGBA8, SIZE)?;
        Ok(Probe::share_into(&session.compute()?.queue, &texture).map(drop))
    })
}

pub fn unacquired_texture(session: &mut Session) -> Outcome {
    record(|| {
        let rig = session.rig()?;
        let texture = rig.object(ObjectKind::Texture2d, TexelFormat::RGBA8, SIZE)?;
        prime(&texture)?;
        let (kernel, shared) = (rig.stamp_kernel()?, rig.probe.share(&texture)?);
        Ok(rig.probe.run_unacquired(&shared, |image| launch(&kernel, SIZE, 1).arg(image)))
    })
}
