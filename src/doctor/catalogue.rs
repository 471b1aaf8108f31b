//! Every check by name, in the order in which they run. Names are stable: saved reports are matched by them.

use super::checks::{
    Outcome, analysis, compute, context, errors, formats, lifetime, objects, patterns, pixels, queries, sync, timing,
};
use super::session::CheckContext;
use crate::fft::Shape;
use crate::gpu::interop::probe::{ObjectKind, SyncMethod, TexelFormat};

/// Lists the devices. It runs once, before any pairing.
pub const PLATFORMS: &str = "context/platforms";
pub const GL: &str = "context/gl";
pub const DEVICE: &str = "context/device";
pub const SHARED: &str = "context/shared";
/// The check that ends the worker, and judges how it exits.
pub const EXIT: &str = "lifetime/exit";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Decides whether the pairing shares, and so runs whatever is selected.
    Gate,
    NeedsSharing,
    /// Needs sharing, and has a new worker, so that one mistake cannot affect the next.
    Misuse,
    NeedsCompiler,
    Independent,
}

pub struct Check {
    pub name: String,
    pub role: Role,
    pub run: Box<dyn Fn(&mut CheckContext) -> Outcome>,
}

fn check(name: &str, role: Role, run: impl Fn(&mut CheckContext) -> Outcome + 'static) -> Check {
    Check { name: name.to_owned(), role, run: Box::new(run) }
}

/// The checks of one pairing.
pub fn checks() -> Vec<Check> {
    use Role::*;
    const DEPTHS: [TexelFormat; 4] = TexelFormat::DEPTHS;
    let mut all = vec![
        check(GL, Gate, context::gl),
        check(DEVICE, Gate, context::device),
        check(SHARED, Gate, context::shared),
        check("context/extensions", Independent, context::extensions),
        check("context/gl-devices", NeedsSharing, queries::gl_devices),
        check("context/properties", NeedsSharing, queries::properties),
    ];
    for format in TexelFormat::all() {
        all.push(check(&format!("format/{}", format.name()), NeedsSharing, move |s| pixels::format(s, format)));
    }
    for size @ [width, height] in [[1, 1], [256, 256], [1021, 509], [3, 4099], [4097, 2047]] {
        all.push(check(&format!("size/{width}x{height}"), NeedsSharing, move |s| pixels::size(s, size)));
    }
    let kinds = [
        ("2d", ObjectKind::Texture2d),
        ("rectangle", ObjectKind::Rectangle),
        ("array", ObjectKind::Array),
        ("3d", ObjectKind::Texture3d),
        ("mip-level", objects::MIP_LEVEL),
        ("renderbuffer", ObjectKind::Renderbuffer),
        ("1d", ObjectKind::Texture1d),
        ("1d-array", ObjectKind::Array1d),
        ("buffer-texture", ObjectKind::BufferTexture),
    ];
    for (name, kind) in kinds.into_iter().chain([("vertex-buffer", ObjectKind::VertexBuffer)]) {
        all.push(check(&format!("object/{name}"), NeedsSharing, move |s| objects::exchange(s, kind)));
    }
    all.push(check("object/cube", NeedsSharing, objects::cube));
    // The `format/` group is the same for two-dimensional textures.
    for (name, kind) in kinds.into_iter().skip(1).chain([("cube", ObjectKind::CubeFace(0))]) {
        all.push(check(&format!("object/{name}-formats"), NeedsSharing, move |s| formats::colour(s, kind)));
    }
    all.extend([
        check("object/access-flags", NeedsSharing, pixels::access_flags),
        check("object/object-info", NeedsSharing, queries::object_info),
        check("object/texture-info", NeedsSharing, queries::texture_info),
        check("object/image-queries", NeedsSharing, queries::colour_images),
        check("depth/2d", NeedsSharing, |s| formats::each(s, ObjectKind::Texture2d, &DEPTHS[..2])),
        check("depth/array", NeedsSharing, |s| formats::each(s, ObjectKind::Array, &DEPTHS[..2])),
        check("depth/stencil-2d", NeedsSharing, |s| formats::each(s, ObjectKind::Texture2d, &DEPTHS[2..])),
        check("depth/stencil-array", NeedsSharing, |s| formats::each(s, ObjectKind::Array, &DEPTHS[2..])),
        check("depth/image-queries", NeedsSharing, queries::depth_images),
        check("msaa/2d", NeedsSharing, |s| formats::colour(s, ObjectKind::Multisample)),
        check("msaa/array", NeedsSharing, |s| formats::colour(s, ObjectKind::MultisampleArray)),
        check("msaa/depth-2d", NeedsSharing, |s| formats::each(s, ObjectKind::Multisample, &DEPTHS)),
        check("msaa/depth-array", NeedsSharing, |s| formats::each(s, ObjectKind::MultisampleArray, &DEPTHS)),
        check("msaa/image-queries", NeedsSharing, queries::multisample_images),
        check("sync/finish-to-gl", NeedsSharing, |s| sync::to_gl(s, SyncMethod::Finish)),
        check("sync/finish-to-cl", NeedsSharing, |s| sync::to_cl(s, SyncMethod::Finish)),
        check("sync/implicit-to-gl", NeedsSharing, |s| sync::to_gl(s, SyncMethod::Implicit)),
        check("sync/implicit-to-cl", NeedsSharing, |s| sync::to_cl(s, SyncMethod::Implicit)),
        check("sync/fence-to-cl", NeedsSharing, |s| sync::to_cl(s, SyncMethod::Fence)),
        check("sync/thread-to-gl", NeedsSharing, sync::across_threads_to_gl),
        check("sync/thread-to-cl", NeedsSharing, sync::across_threads_to_cl),
        check("lifetime/resize", NeedsSharing, lifetime::resize),
        check("lifetime/leaks", NeedsSharing, lifetime::leaks),
        check("lifetime/contexts", NeedsSharing, lifetime::contexts),
        check("compute/non-blocking-write", Independent, compute::non_blocking_write),
        check("compute/sub-buffer-aligned", NeedsCompiler, compute::aligned_sub_buffer),
        check("compute/sub-buffer-misaligned", NeedsCompiler, compute::misaligned_sub_buffer),
        check("compute/global-offset", NeedsCompiler, compute::global_offset),
        check("compute/largest-arguments", NeedsCompiler, compute::largest_arguments),
        check("compute/kernel-names", NeedsCompiler, compute::kernel_names),
        check("compute/struct-swap", NeedsCompiler, |s| patterns::struct_swap(s, 1)),
        check("compute/vector-struct-swap", NeedsCompiler, |s| patterns::struct_swap(s, 8)),
        check("compute/vector-shuffle", NeedsCompiler, patterns::vector_shuffle),
        check("compute/local-barrier", NeedsCompiler, patterns::local_barrier),
        check("compute/atomics", NeedsCompiler, patterns::atomics),
        check("compute/two-float-sum", NeedsCompiler, patterns::two_float_sum),
        check("compute/saturation", NeedsCompiler, patterns::saturation),
        check("compute/fft", NeedsCompiler, compute::fft),
        check("compute/analysis-groups", NeedsCompiler, |s| analysis::tones(s, Shape::Groups)),
        check("compute/analysis-lanes", NeedsCompiler, |s| analysis::tones(s, Shape::Lanes)),
        check("timing/256x256", NeedsSharing, |s| timing::both_paths(s, [256, 256])),
        check("timing/1080p", NeedsSharing, |s| timing::both_paths(s, [1920, 1080])),
        check("timing/4k", NeedsSharing, |s| timing::both_paths(s, [3840, 2160])),
        check(EXIT, Independent, lifetime::load_driver),
        check("error/incomplete-texture", Misuse, errors::incomplete_texture),
        check("error/unshared-context", Misuse, errors::unshared_context),
        check("error/unacquired-texture", Misuse, errors::unacquired_texture),
    ]);
    all
}

pub fn group_of(name: &str) -> &str {
    name.split_once('/').map_or(name, |(group, _)| group)
}

pub fn all_names() -> impl Iterator<Item = String> {
    [PLATFORMS.to_owned()].into_iter().chain(checks().into_iter().map(|check| check.name))
}
