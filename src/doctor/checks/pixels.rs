//! Every format, and the sizes at which tiling and pitch go wrong.

use super::{Outcome, Passed, Stop};
use crate::doctor::rig::{Rig, prime};
use crate::doctor::session::Session;
use crate::gpu::Error;
use crate::gpu::interop::probe::{GlObject, ObjectKind, TexelFormat};

/// Odd both ways, and larger than a tile.
pub const ODD_SIZE: [usize; 3] = [131, 67, 1];

pub fn format(session: &mut Session, format: TexelFormat) -> Outcome {
    let rig = session.rig()?;
    exchange(rig, &rig.object(ObjectKind::Texture2d, format, ODD_SIZE)?, format.is_required())
}

pub fn size(session: &mut Session, size: [usize; 2]) -> Outcome {
    check_fits(session, size)?;
    let rig = session.rig()?;
    exchange(rig, &rig.flat_texture(size)?, true)
}

pub fn check_fits(session: &Session, size: [usize; 2]) -> Result<(), Error> {
    let [widest, tallest] = session.device.limits.image_size;
    Error::check_limit("this check", "image width", size[0] as u64, widest as u64)?;
    Error::check_limit("this check", "image height", size[1] as u64, tallest as u64)
}

pub fn exchange(rig: &Rig, object: &GlObject, is_required: bool) -> Outcome {
    let earlier = prime(object)?;
    let shared = rig.probe.share(object).map_err(if is_required { Stop::from } else { Stop::refusal })?;
    rig.exchange(&shared, &earlier)?;
    let note = shared
        .ignores_srgb()?
        .then(|| "sRGB textures are shared as plain RGBA8, so kernels read them undecoded".into());
    Ok(Passed { detail: format!("{} texels each way", earlier.count()), note, timing: None })
}
