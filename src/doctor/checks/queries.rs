//! What the driver says of a shared context and of shared objects, on the host and inside kernels.

use std::collections::BTreeSet;

use super::formats::{check_claimed, is_required};
use super::objects::{MIP_LEVEL, make};
use super::{Outcome, Stop, passed, pixels};
use crate::doctor::rig::{Rig, prime};
use crate::doctor::session::CheckContext;
use crate::gpu::interop::probe::{GlDevices, ObjectKind, QueryAnswer, SharedObject, TexelFormat};
use crate::gpu::platform::Binding;

const TEXTURES: [ObjectKind; 9] = [
    ObjectKind::Texture2d,
    ObjectKind::Rectangle,
    ObjectKind::Array,
    ObjectKind::Texture3d,
    ObjectKind::CubeFace(3),
    MIP_LEVEL,
    ObjectKind::Texture1d,
    ObjectKind::Array1d,
    ObjectKind::BufferTexture,
];

pub fn gl_devices(session: &mut CheckContext) -> Outcome {
    const QUERY: &str = "CL_DEVICES_FOR_GL_CONTEXT_KHR";
    if session.binding == Binding::Cgl {
        return Err(Stop::Unsupported(format!("Apple's sharing has no {QUERY}")));
    }
    let is_promised = session.device.claims("cl_khr_gl_sharing");
    let GlDevices { listed, existing, own } =
        session.rig()?.probe.gl_devices().map_err(if is_promised { Stop::from } else { Stop::refusal })?;
    if let Some(stranger) = listed.iter().find(|device| !existing.contains(device)) {
        return Err(Stop::Failed(format!("{QUERY} lists {stranger:#x}, which is no device of the platform")));
    }
    if !listed.contains(&own) {
        return Err(Stop::Failed(format!("{QUERY} lists {} devices, but not the one that shares", listed.len())));
    }
    passed(format!("{QUERY} lists this device, of {}", listed.len()))
}

/// The context must give back its properties, in any order. Only OpenCL 3.0 promises their order.
pub fn properties(session: &mut CheckContext) -> Outcome {
    let [given, kept] = session.rig()?.probe.properties()?;
    let pairs = |list: &[usize]| list.chunks(2).map(<[usize]>::to_vec).collect::<BTreeSet<_>>();
    if pairs(&given) != pairs(&kept) {
        return Err(Stop::Failed(format!("CL_CONTEXT_PROPERTIES gives {kept:x?} for a context made with {given:x?}")));
    }
    passed(format!("the context gives back its {} properties", given.len() / 2))
}

pub fn object_info(session: &mut CheckContext) -> Outcome {
    let kinds = [&TEXTURES[..], &[ObjectKind::Renderbuffer, ObjectKind::VertexBuffer]].concat();
    question(session, &kinds, &[TexelFormat::RGBA8], |_, shared| {
        judge("clGetGLObjectInfo", shared, shared.object_info()?)
    })
}

pub fn texture_info(session: &mut CheckContext) -> Outcome {
    question(session, &TEXTURES, &[TexelFormat::RGBA8], |_, shared| {
        judge("clGetGLTextureInfo", shared, shared.texture_info()?)
    })
}

pub fn colour_images(session: &mut CheckContext) -> Outcome {
    let kinds = [&TEXTURES[..], &[ObjectKind::Renderbuffer]].concat();
    question(session, &kinds, &[TexelFormat::RGBA8], image_queries)
}

pub fn depth_images(session: &mut CheckContext) -> Outcome {
    question(session, &[ObjectKind::Texture2d, ObjectKind::Array], &TexelFormat::DEPTHS, every_query)
}

pub fn multisample_images(session: &mut CheckContext) -> Outcome {
    let formats = [&[TexelFormat::RGBA8], &TexelFormat::DEPTHS[..]].concat();
    question(session, &[ObjectKind::Multisample, ObjectKind::MultisampleArray], &formats, every_query)
}

fn every_query(rig: &Rig, shared: &SharedObject<'_>) -> Result<(), Stop> {
    judge("clGetGLObjectInfo", shared, shared.object_info()?)?;
    judge("clGetGLTextureInfo", shared, shared.texture_info()?)?;
    image_queries(rig, shared)
}

/// The sides must be OpenGL's. The format is the driver's choice, on which the host and a kernel must agree.
fn image_queries(rig: &Rig, shared: &SharedObject<'_>) -> Result<(), Stop> {
    judge("clGetImageInfo", shared, shared.image_info()?)?;
    let (object, [order, channel_type]) = (shared.object(), shared.image_format()?);
    let (kind, [width, height, planes]) = (object.kind(), object.size().map(|side| side as u32));
    let samples = kind.samples() as u32;
    let counts_layers = kind.has_layers() && (!kind.is_multisample() || object.format().is_depth());
    let truths = [
        (true, "get_image_width", width),
        (kind.has_rows(), "get_image_height", height),
        (kind.has_rows(), "get_image_dim.x", width),
        (kind.has_rows(), "get_image_dim.y", height),
        (
            counts_layers,
            if kind == ObjectKind::Texture3d { "get_image_depth" } else { "get_image_array_size" },
            planes / samples,
        ),
        (kind.is_multisample(), "get_image_num_samples", samples),
        (true, "get_image_channel_order", order),
        (true, "get_image_channel_data_type", channel_type),
    ];
    let answer = |((is_asked, question, right), given): ((bool, _, _), _)| {
        is_asked.then_some(QueryAnswer { question, given, right })
    };
    judge("a kernel", shared, truths.into_iter().zip(rig.facts(shared)?).filter_map(answer).collect())
}

fn judge(source: &str, shared: &SharedObject<'_>, answers: Vec<QueryAnswer>) -> Result<(), Stop> {
    let (kind, format) = (shared.object().kind(), shared.object().format().name());
    // Sizes and names are small, and the specification gives its constants in hexadecimal.
    let shown = |number: u32| if number < 0x800 { number.to_string() } else { format!("{number:#x}") };
    match answers.into_iter().find(|answer| answer.given != answer.right) {
        None => Ok(()),
        Some(QueryAnswer { question, given, right }) => Err(Stop::Failed(format!(
            "{source} gives the {question} of a {kind:?} in {format} as {}, not {}",
            shown(given),
            shown(right)
        ))),
    }
}

/// Calls `ask` on each kind of object in each format.
fn question(
    session: &mut CheckContext,
    kinds: &[ObjectKind],
    formats: &[TexelFormat],
    ask: impl Fn(&Rig, &SharedObject<'_>) -> Result<(), Stop>,
) -> Outcome {
    let (mut asked, mut refusal) = (0, None);
    for (kind, format) in kinds.iter().flat_map(|&kind| formats.iter().map(move |&format| (kind, format))) {
        let attempt = check_claimed(session, kind, format).and_then(|()| {
            let rig = session.rig()?;
            let object = make(rig, kind, format)?;
            prime(&object)?;
            ask(rig, &pixels::share(rig, &object, is_required(kind, format))?.0)
        });
        match attempt {
            Ok(()) => asked += 1,
            // The kind's own check reports a refusal.
            Err(Stop::Unsupported(reason)) => refusal = refusal.or(Some(reason)),
            Err(stop) => return Err(stop),
        }
    }
    match refusal {
        Some(reason) if asked == 0 => Err(Stop::Unsupported(reason)),
        _ => passed(format!("right for {asked} objects")),
    }
}
