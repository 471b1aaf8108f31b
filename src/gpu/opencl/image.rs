//! Two-dimensional images that kernels write.

use std::ptr;
use std::sync::Arc;

use cl_sys::*;

use super::{Context, Memory};
use crate::gpu::{Error, Result};

/// Formats that every driver we know can both write and share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PixelFormat {
    R32F,
    Rgba8,
}

impl PixelFormat {
    /// The size of a texel in every format.
    pub const BYTES: usize = 4;
}

/// An image that only OpenCL sees.
pub struct Image {
    pub(in crate::gpu) memory: Arc<Memory>,

    pub(in crate::gpu) size: [usize; 2],
}

impl Image {
    pub fn new(context: &Context, format: PixelFormat, size: [usize; 2]) -> Result<Self> {
        Self::check_size(context, size)?;
        let (image_channel_order, image_channel_data_type) = match format {
            PixelFormat::R32F => (CL_R, CL_FLOAT),
            PixelFormat::Rgba8 => (CL_RGBA, CL_UNORM_INT8),
        };
        let channels = cl_image_format { image_channel_order, image_channel_data_type };
        let description = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: size[0],
            image_height: size[1],
            image_depth: 0,
            image_array_size: 0,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: ptr::null_mut(),
        };
        // SAFETY: the context and both descriptions outlive the call, and no host memory is named.
        let memory = unsafe {
            Memory::create(context, "clCreateImage", |status| {
                (context.api().clCreateImage)(
                    context.raw(),
                    CL_MEM_READ_WRITE,
                    &channels,
                    &description,
                    ptr::null_mut(),
                    status,
                )
            })
        }?;
        Ok(Self { memory, size })
    }

    pub(in crate::gpu) fn check_size(context: &Context, size: [usize; 2]) -> Result<()> {
        let [widest, tallest] = context.device().limits.image_size;
        Error::check_limit("an image", "image width", size[0] as u64, widest as u64)?;
        Error::check_limit("an image", "image height", size[1] as u64, tallest as u64)
    }
}
