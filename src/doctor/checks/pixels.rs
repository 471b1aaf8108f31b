//! Every format, and the sizes at which tiling and pitch go wrong.

use super::{Outcome, Passed, Stop, passed};
use crate::doctor::rig::{Rig, prime};
use crate::doctor::session::CheckContext;
use crate::gpu::Error;
use crate::gpu::interop::probe::{Access, GlObject, ObjectKind, SharedObject, TexelFormat};

/// Both sides are odd, and larger than a driver's tile.
pub const ODD_SIZE: [usize; 3] = [131, 67, 1];

pub fn format(session: &mut CheckContext, format: TexelFormat) -> Outcome {
    let rig = session.rig()?;
    exchange(rig, &rig.object(ObjectKind::Texture2d, format, ODD_SIZE)?, format.is_required())
}

pub fn size(session: &mut CheckContext, size: [usize; 2]) -> Outcome {
    check_fits(session, size)?;
    let rig = session.rig()?;
    exchange(rig, &rig.flat_texture(size)?, true)
}

pub fn check_fits(session: &CheckContext, size: [usize; 2]) -> Result<(), Error> {
    let [widest, tallest] = session.device.limits.image_size;
    Error::check_limit("this check", "image width", size[0] as u64, widest as u64)?;
    Error::check_limit("this check", "image height", size[1] as u64, tallest as u64)
}

/// Shares a texture as write-only and as read-only. The other checks ask for both at once.
pub fn access_flags(session: &mut CheckContext) -> Outcome {
    let rig = session.rig()?;
    let texture = rig.object(ObjectKind::Texture2d, TexelFormat::RGBA8, ODD_SIZE)?;
    let earlier = prime(&texture)?;
    let share = |access| rig.probe.share_for(access, &texture).map_err(Stop::from);
    let written = share(Access::WriteOnly).and_then(|shared| rig.send_to_gl(&shared, &earlier));
    let written = written.map_err(|stop| stop.about("CL_MEM_WRITE_ONLY"))?;
    let read = share(Access::ReadOnly).and_then(|shared| rig.send_to_cl(&shared, &written));
    read.map_err(|stop| stop.about("CL_MEM_READ_ONLY"))?;
    passed("a write-only image was written, and a read-only one read")
}

/// Shares an object for all that the driver allows, which for an optional one may be only reading.
pub fn share<'a>(rig: &Rig, object: &'a GlObject, is_required: bool) -> Result<(SharedObject<'a>, Access), Stop> {
    let attempt = |access| {
        let shared = rig.probe.share_for(access, object);
        shared.map(|shared| (shared, access)).map_err(if is_required { Stop::from } else { Stop::refusal })
    };
    // Their extensions promise no more.
    if object.kind().is_multisample() || object.format().has_stencil() {
        return attempt(Access::ReadOnly);
    }
    match attempt(Access::ReadWrite) {
        Err(Stop::Unsupported(_)) => attempt(Access::ReadOnly),
        other => other,
    }
}

/// Sends a pattern each way that the object allows, and compares every texel.
pub fn send_patterns<'a>(
    rig: &Rig,
    object: &'a GlObject,
    is_required: bool,
) -> Result<(SharedObject<'a>, Access), Stop> {
    let mut earlier = prime(object)?;
    let (shared, access) = share(rig, object, is_required)?;
    if access == Access::ReadWrite {
        earlier = rig.send_to_gl(&shared, &earlier)?;
    }
    rig.send_to_cl(&shared, &earlier).map(|()| (shared, access))
}

pub fn exchange(rig: &Rig, object: &GlObject, is_required: bool) -> Outcome {
    let (shared, access) = send_patterns(rig, object, is_required)?;
    let note = shared
        .ignores_srgb()?
        .then(|| "sRGB textures are shared as plain RGBA8, so kernels read them undecoded".into());
    let ways = if access == Access::ReadWrite { "each way" } else { "from GL to CL, as it is shared only for reading" };
    Ok(Passed { detail: format!("{} texels {ways}", object.size().iter().product::<usize>()), note, timing: None })
}
