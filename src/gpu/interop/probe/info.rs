//! What a driver says of a shared context and of shared objects, and what it should say.

use bytemuck::Pod;
use cl_sys::*;

use super::{ObjectKind, Probe, SharedObject, TexelEncoding};
use crate::gpu::interop::setup::gl_context_info;
use crate::gpu::opencl::api::{check, query, query_list};
use crate::gpu::{Error, Result};

/// One thing that a driver says of a shared object, and what it should say.
pub struct QueryAnswer {
    pub question: &'static str,
    pub given: u32,
    pub right: u32,
}

/// Devices by their handles.
pub struct GlDevices {
    /// The devices that `CL_DEVICES_FOR_GL_CONTEXT_KHR` lists.
    pub listed: Vec<usize>,
    /// The devices that the platform has.
    pub existing: Vec<usize>,
    /// The one that shares.
    pub own: usize,
}

impl Probe {
    fn given_properties(&self) -> Vec<cl_context_properties> {
        self.gl().handles().properties(self.context().device().platform_id.0)
    }

    /// The list with which the context was made, and the one that `clGetContextInfo` gives back.
    pub fn properties(&self) -> Result<[Vec<usize>; 2]> {
        let (get, raw) = (self.context().api().clGetContextInfo, self.context().raw());
        // SAFETY: the context is alive, and `query_list` passes `size` writable bytes.
        let kept = query_list("clGetContextInfo", |size, out, used| unsafe {
            get(raw, CL_CONTEXT_PROPERTIES, size, out, used)
        })?;
        Ok([self.given_properties().into_iter().map(|word| word as usize).collect(), kept])
    }

    pub fn gl_devices(&self) -> Result<GlDevices> {
        let (device, properties) = (self.context().device(), self.given_properties());
        let get = gl_context_info(device)
            .ok_or_else(|| Error::CannotShare("the platform has no clGetGLContextInfoKHR".into()))?;
        self.gl().bind()?;
        // SAFETY: the list ends in zero and names a live context, and `query_list` passes `size` writable bytes.
        let listed = query_list("clGetGLContextInfoKHR", |size, out, used| unsafe {
            get(properties.as_ptr(), CL_DEVICES_FOR_GL_CONTEXT_KHR, size, out, used)
        })?;
        let existing = device.platform_id.devices()?.iter().map(|id| id.0).collect();
        Ok(GlDevices { listed, existing, own: device.id.0 })
    }
}

impl SharedObject<'_> {
    fn ask_image<T: Pod>(&self, name: cl_uint) -> Result<T> {
        // SAFETY: the image is alive, and `query` passes `size` writable bytes.
        query("clGetImageInfo", |size, out, used| unsafe {
            (self.memory.context.api().clGetImageInfo)(self.memory.raw(), name, size, out, used)
        })
    }

    /// The channel order and the channel type that the driver has chosen.
    pub fn image_format(&self) -> Result<[u32; 2]> {
        self.ask_image(CL_IMAGE_FORMAT)
    }

    /// Whether the driver presents an sRGB texture as plain bytes, which kernels read undecoded.
    pub fn ignores_srgb(&self) -> Result<bool> {
        Ok(self.object.format().encoding == TexelEncoding::Srgb
            && matches!(self.image_format()?, [CL_RGBA | CL_BGRA, CL_UNORM_INT8]))
    }

    /// What `clGetImageInfo` says of each side that the image has.
    pub fn image_info(&self) -> Result<Vec<QueryAnswer>> {
        let (kind, [width, height, planes]) = (self.object.kind(), self.object.size());
        let is_volume = kind == ObjectKind::Texture3d;
        let sides = [
            (true, "width", CL_IMAGE_WIDTH, width),
            (kind.has_rows(), "height", CL_IMAGE_HEIGHT, height),
            (is_volume, "depth", CL_IMAGE_DEPTH, planes),
            (kind.has_layers() && !is_volume, "array size", CL_IMAGE_ARRAY_SIZE, planes / kind.samples()),
        ];
        let ask = |(_, question, name, right): (_, _, _, usize)| {
            Ok(QueryAnswer { question, given: self.ask_image::<usize>(name)? as u32, right: right as u32 })
        };
        sides.into_iter().filter(|side| side.0).map(ask).collect()
    }

    /// What `clGetGLObjectInfo` says.
    pub fn object_info(&self) -> Result<Vec<QueryAnswer>> {
        let (get, mut given, mut name) = (self.memory.context.api().clGetGLObjectInfo, 0, 0);
        // SAFETY: the memory is alive, and each answer is one integer.
        check("clGetGLObjectInfo", unsafe { get(self.memory.raw(), &mut given, &mut name) })?;
        let kind = self.object.kind().object_type().map(|right| QueryAnswer { question: "type", given, right });
        Ok(kind.into_iter().chain([QueryAnswer { question: "name", given: name, right: self.object.name }]).collect())
    }

    /// What `clGetGLTextureInfo` says.
    pub fn texture_info(&self) -> Result<Vec<QueryAnswer>> {
        let (get, kind) = (self.memory.context.api().clGetGLTextureInfo, self.object.kind());
        let ask = |(question, name, right)| {
            // SAFETY: the memory is alive, and `query` passes `size` writable bytes.
            let given = query("clGetGLTextureInfo", |size, out, used| unsafe {
                get(self.memory.raw(), name, size, out, used)
            })?;
            Ok(QueryAnswer { question, given, right })
        };
        let (target, level) = kind.part();
        let samples = kind.is_multisample().then_some(("samples", CL_GL_NUM_SAMPLES, kind.samples() as u32));
        let always = [("target", CL_GL_TEXTURE_TARGET, target), ("level", CL_GL_MIPMAP_LEVEL, level as u32)];
        always.into_iter().chain(samples).map(ask).collect()
    }
}
