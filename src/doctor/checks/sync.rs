//! Hundreds of frames, each with its own pattern, so that one stale frame shows.

use super::context::EVENTS;
use super::{Outcome, Stop, passed};
use crate::doctor::rig::{Rig, TO_CL, TO_GL, compare, prime, read};
use crate::doctor::session::CheckContext;
use crate::doctor::texels::Texels;
use crate::gpu::Result;
use crate::gpu::interop::probe::{
    CREATE_EVENT_FROM_FENCE, CopyShader, GlObject, SharedObject, SyncMethod, TexelFormat,
};

const SIZE: [usize; 2] = [192, 128];

pub fn to_gl(session: &mut CheckContext, method: SyncMethod) -> Outcome {
    run_frames(session, method, TO_GL, |rig, shared, _, frame| {
        rig.stamp(shared, frame, method)?;
        Ok(read(shared.object())?)
    })
}

pub fn to_cl(session: &mut CheckContext, method: SyncMethod) -> Outcome {
    run_frames(session, method, TO_CL, |rig, shared, pattern, _| {
        shared.object().write(&pattern.bytes)?;
        Ok(rig.load(shared, method)?)
    })
}

/// OpenGL draws each frame, and a fence alone holds back the thread that reads it.
pub fn across_threads_to_cl(session: &mut CheckContext) -> Outcome {
    let (shader, source) = drawing_aids(session)?;
    run_frames(session, SyncMethod::FenceAcrossThreads, TO_CL, |rig, shared, pattern, _| {
        source.write(&pattern.bytes)?;
        shader.draw(&source, shared.object())?;
        Ok(rig.load(shared, SyncMethod::FenceAcrossThreads)?)
    })
}

/// OpenGL draws from each frame, and a fence alone holds back the thread that overwrites it.
pub fn across_threads_to_gl(session: &mut CheckContext) -> Outcome {
    let (shader, drawn) = drawing_aids(session)?;
    run_frames(session, SyncMethod::FenceAcrossThreads, TO_GL, |rig, shared, pattern, frame| {
        shader.draw(shared.object(), &drawn)?;
        rig.stamp(shared, frame, SyncMethod::FenceAcrossThreads)?;
        let before = Texels::pattern(pattern.format, pattern.size, frame - 1);
        compare(&format!("what GL drew before the fence of frame {frame}"), &before, read(&drawn)?, None)?;
        Ok(read(shared.object())?)
    })
}

/// A shader, and a texture that is not shared.
fn drawing_aids(session: &mut CheckContext) -> Result<(CopyShader, GlObject), Stop> {
    let rig = session.rig()?;
    Ok((CopyShader::new(rig.probe.gl(), TexelFormat::RGBA8)?, rig.flat_texture(SIZE)?))
}

/// `send` takes a frame's pattern across, and returns what arrived.
fn run_frames(
    session: &mut CheckContext,
    method: SyncMethod,
    direction: &str,
    send: impl Fn(&Rig, &SharedObject<'_>, &Texels, u32) -> Result<Texels, Stop>,
) -> Outcome {
    if method != SyncMethod::Finish && !session.device.claims(EVENTS) {
        return Err(Stop::Unsupported(format!("{EVENTS} is not claimed")));
    }
    if method != SyncMethod::Finish && !session.device.has_entry_point(CREATE_EVENT_FROM_FENCE) {
        return Err(Stop::Skipped(format!("{EVENTS} is claimed but missing: see context/extensions")));
    }
    let rig = session.rig()?;
    let texture = rig.flat_texture(SIZE)?;
    let mut earlier = prime(&texture)?;
    let shared = rig.probe.share(&texture)?;
    let frames = if method == SyncMethod::FenceAcrossThreads { 100 } else { 300 };
    for frame in 1..=frames {
        let pattern = Texels::pattern(texture.format(), texture.size(), frame);
        let arrived = send(rig, &shared, &pattern, frame)?;
        compare(&format!("{direction}, frame {frame} of {frames}"), &pattern, arrived, Some(&earlier))?;
        earlier = pattern;
    }
    passed(format!("{frames} frames"))
}
