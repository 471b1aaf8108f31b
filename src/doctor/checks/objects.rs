//! Each kind of object, and what the driver says of it once shared.

use super::pixels::{self, ODD_SIZE};
use super::{Outcome, Stop, passed};
use crate::doctor::rig::Rig;
use crate::doctor::session::Session;
use crate::gpu::Result;
use crate::gpu::interop::probe::{Answer, GlObject, ObjectKind, SharedObject, TexelFormat};

pub const MIP_LEVEL: ObjectKind = ObjectKind::MipLevel(2);

const TEXTURES: [ObjectKind; 6] = [
    ObjectKind::Texture2d,
    ObjectKind::Rectangle,
    ObjectKind::Array,
    ObjectKind::Texture3d,
    ObjectKind::CubeFace(3),
    MIP_LEVEL,
];

fn make(rig: &Rig, kind: ObjectKind) -> Result<GlObject> {
    let size = match kind {
        ObjectKind::Array | ObjectKind::Texture3d => [67, 35, 5],
        ObjectKind::CubeFace(_) => [67, 67, 1],
        _ => ODD_SIZE,
    };
    rig.object(kind, TexelFormat::RGBA8, size)
}

pub fn exchange(session: &mut Session, kind: ObjectKind) -> Outcome {
    let rig = session.rig()?;
    pixels::exchange(rig, &make(rig, kind)?, kind == ObjectKind::Texture2d)
}

pub fn cube(session: &mut Session) -> Outcome {
    (0..6).try_for_each(|face| exchange(session, ObjectKind::CubeFace(face)).map(drop))?;
    passed("six faces each way")
}

pub fn object_info(session: &mut Session) -> Outcome {
    let kinds = [&TEXTURES[..], &[ObjectKind::Renderbuffer, ObjectKind::VertexBuffer]].concat();
    question(session, &kinds, "clGetGLObjectInfo", |shared| shared.object_info())
}

pub fn texture_info(session: &mut Session) -> Outcome {
    question(session, &TEXTURES, "clGetGLTextureInfo", |shared| shared.texture_info())
}

fn question(
    session: &mut Session,
    kinds: &[ObjectKind],
    call: &str,
    ask: impl Fn(&SharedObject<'_>) -> Result<[Answer; 2]>,
) -> Outcome {
    let (rig, mut asked) = (session.rig()?, 0);
    for &kind in kinds {
        let object = make(rig, kind)?;
        let shared = match rig.probe.share(&object) {
            // The kind's own check reports a refusal.
            Err(_) if kind != ObjectKind::Texture2d => continue,
            shared => shared?,
        };
        if let Some(Answer { question, given, right }) =
            ask(&shared)?.iter().find(|answer| answer.given != answer.right)
        {
            return Err(Stop::Failed(format!(
                "{call} gives the {question} of a {kind:?} as {given:#x}, not {right:#x}"
            )));
        }
        asked += 1;
    }
    passed(format!("right for {asked} kinds of object"))
}
