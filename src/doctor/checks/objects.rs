//! Each kind of object, in RGBA8.

use super::pixels::{self, ODD_SIZE};
use super::{Outcome, passed};
use crate::doctor::rig::Rig;
use crate::doctor::session::CheckContext;
use crate::gpu::Result;
use crate::gpu::interop::probe::{GlObject, ObjectKind, SAMPLES, TexelFormat};

pub const MIP_LEVEL: ObjectKind = ObjectKind::MipLevel(2);

/// An object whose sides are odd, and differ where they may. The many other formats get smaller ones than RGBA8.
pub fn make(rig: &Rig, kind: ObjectKind, format: TexelFormat) -> Result<GlObject> {
    let is_small = format != TexelFormat::RGBA8;
    let size = match kind {
        ObjectKind::Texture1d | ObjectKind::BufferTexture => [259, 1, 1],
        ObjectKind::Array1d => [131, 1, 5],
        ObjectKind::Array | ObjectKind::Texture3d if is_small => [19, 11, 3],
        ObjectKind::Array | ObjectKind::Texture3d => [67, 35, 5],
        ObjectKind::CubeFace(_) if is_small => [35, 35, 1],
        ObjectKind::CubeFace(_) => [67, 67, 1],
        ObjectKind::Multisample => [19, 11, SAMPLES],
        ObjectKind::MultisampleArray => [19, 11, 3 * SAMPLES],
        _ if is_small => [67, 19, 1],
        _ => ODD_SIZE,
    };
    rig.object(kind, format, size)
}

pub fn exchange(session: &mut CheckContext, kind: ObjectKind) -> Outcome {
    let rig = session.rig()?;
    pixels::exchange(rig, &make(rig, kind, TexelFormat::RGBA8)?, kind == ObjectKind::Texture2d)
}

pub fn cube(session: &mut CheckContext) -> Outcome {
    (0..6).try_for_each(|face| exchange(session, ObjectKind::CubeFace(face)).map(drop))?;
    passed("six faces each way")
}
