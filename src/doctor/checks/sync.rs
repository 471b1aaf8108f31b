//! Hundreds of frames, each with its own pattern, so that one stale frame shows.

use super::context::EVENTS;
use super::{Outcome, Stop, passed};
use crate::doctor::rig::{Rig, TO_CL, TO_GL, compare, prime, read};
use crate::doctor::session::Session;
use crate::doctor::texels::Texels;
use crate::gpu::Result;
use crate::gpu::interop::probe::{CREATE_EVENT_FROM_FENCE, GlObject, Painter, SharedObject, Synchrony, TexelFormat};

const SIZE: [usize; 2] = [192, 128];

pub fn to_gl(session: &mut Session, synchrony: Synchrony) -> Outcome {
    run_frames(session, synchrony, TO_GL, |rig, shared, _, frame| {
        rig.stamp(shared, frame, synchrony)?;
        Ok(read(shared.object())?)
    })
}

pub fn to_cl(session: &mut Session, synchrony: Synchrony) -> Outcome {
    run_frames(session, synchrony, TO_CL, |rig, shared, pattern, _| {
        shared.object().write(&pattern.bytes)?;
        Ok(rig.load(shared, synchrony)?)
    })
}

/// OpenGL draws each frame, and a fence alone holds back the thread that reads it.
pub fn across_threads_to_cl(session: &mut Session) -> Outcome {
    let (painter, source) = drawing_aids(session)?;
    run_frames(session, Synchrony::FenceAcrossThreads, TO_CL, |rig, shared, pattern, _| {
        source.write(&pattern.bytes)?;
        painter.draw(&source, shared.object())?;
        Ok(rig.load(shared, Synchrony::FenceAcrossThreads)?)
    })
}

/// OpenGL draws from each frame, and a fence alone holds back the thread that overwrites it.
pub fn across_threads_to_gl(session: &mut Session) -> Outcome {
    let (painter, drawn) = drawing_aids(session)?;
    run_frames(session, Synchrony::FenceAcrossThreads, TO_GL, |rig, shared, pattern, frame| {
        painter.draw(shared.object(), &drawn)?;
        rig.stamp(shared, frame, Synchrony::FenceAcrossThreads)?;
        let before = Texels::pattern(pattern.format, pattern.size, frame - 1);
        compare(&format!("what GL drew before the fence of frame {frame}"), &before, read(&drawn)?, None)?;
        Ok(read(shared.object())?)
    })
}

/// A shader, and a texture that is not shared.
fn drawing_aids(session: &mut Session) -> Result<(Painter, GlObject), Stop> {
    let rig = session.rig()?;
    Ok((Painter::new(rig.probe.gl(), TexelFormat::RGBA8)?, rig.flat_texture(SIZE)?))
}

/// `send` takes a frame's pattern across, and returns what arrived.
fn run_frames(
    session: &mut Session,
    synchrony: Synchrony,
    direction: &str,
    send: impl Fn(&Rig, &SharedObject<'_>, &Texels, u32) -> Result<Texels, Stop>,
) -> Outcome {
    if synchrony != Synchrony::Finish && !session.device.claims(EVENTS) {
        return Err(Stop::Unsupported(format!("{EVENTS} is not claimed")));
    }
    if synchrony != Synchrony::Finish && !session.device.has_entry_point(CREATE_EVENT_FROM_FENCE) {
        return Err(Stop::Skipped(format!("{EVENTS} is claimed but missing: see context/extensions")));
    }
    let rig = session.rig()?;
    let texture = rig.flat_texture(SIZE)?;
    let mut earlier = prime(&texture)?;
    let shared = rig.probe.share(&texture)?;
    let frames = if synchrony == Synchrony::FenceAcrossThreads { 100 } else { 300 };
    for frame in 1..=frames {
        let pattern = Texels::pattern(texture.format(), texture.size(), frame);
        let arrived = send(rig, &shared, &pattern, frame)?;
        compare(&format!("{direction}, frame {frame} of {frames}"), &pattern, arrived, Some(&earlier))?;
        earlier = pattern;
    }
    passed(format!("{frames} frames"))
}
