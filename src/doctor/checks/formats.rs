//! Several formats on one kind of object, which is also how depth and multisample textures are tried.

use super::objects::make;
use super::{Outcome, Stop, passed, pixels};
use crate::doctor::session::CheckContext;
use crate::gpu::interop::probe::{Access, ObjectKind, TexelFormat};

/// Stops unless the device claims the extension that brings such objects, if one does.
pub fn check_claimed(session: &CheckContext, kind: ObjectKind, format: TexelFormat) -> Result<(), Stop> {
    let extensions = [(kind.is_multisample(), "cl_khr_gl_msaa_sharing"), (format.is_depth(), "cl_khr_gl_depth_images")];
    match extensions.into_iter().find(|&(is_needed, name)| is_needed && !session.device.claims(name)) {
        Some((_, name)) => Err(Stop::Unsupported(format!("{name} is not claimed"))),
        None => Ok(()),
    }
}

/// Whether a driver that passes `check_claimed` has promised to share such an object.
pub fn is_required(kind: ObjectKind, format: TexelFormat) -> bool {
    match kind {
        ObjectKind::Texture2d => format.is_depth() || format.is_required(),
        ObjectKind::Multisample => format.is_depth() || (format.is_required() && format.channels == 4),
        _ => false,
    }
}

/// Tries `kind` in the formats that every two-dimensional texture must have.
pub fn colour(session: &mut CheckContext, kind: ObjectKind) -> Outcome {
    each(session, kind, &TexelFormat::all().filter(|format| format.is_required()).collect::<Vec<_>>())
}

/// Tries each format, and is unsupported only if all are. On a cube map, each format uses the next face.
pub fn each(session: &mut CheckContext, kind: ObjectKind, formats: &[TexelFormat]) -> Outcome {
    let (mut right, mut refused, mut reason) = (Vec::new(), Vec::new(), String::new());
    for (index, &format) in formats.iter().enumerate() {
        check_claimed(session, kind, format)?;
        let kind = if let ObjectKind::CubeFace(_) = kind { ObjectKind::CubeFace(index as u8 % 6) } else { kind };
        let (rig, name) = (session.rig()?, format.name());
        let object = make(rig, kind, format).map_err(Stop::from);
        match object.and_then(|object| Ok(pixels::send_patterns(rig, &object, is_required(kind, format))?.1)) {
            Ok(Access::ReadOnly) if !kind.is_multisample() => right.push(format!("{name} (read-only)")),
            Ok(_) => right.push(name),
            Err(Stop::Unsupported(refusal)) => {
                refused.push(name);
                reason = refusal;
            }
            Err(stop) => return Err(stop.about(&name)),
        }
    }
    match (right.join(", "), refused.join(", ")) {
        (right, _) if right.is_empty() => Err(Stop::Unsupported(reason)),
        (right, refused) if refused.is_empty() => passed(right),
        (right, refused) => passed(format!("{right}; but not {refused} ({reason})")),
    }
}
