//! Reading every sample of a multisample texture, which only a shader can do. It needs OpenGL 4.3.

use cl_sys::{CL_SIGNED_INT32, CL_UNSIGNED_INT32};
use gl::types::GLuint;

use crate::faults::has_fault;
use crate::gl_object::{GlObject, integer};

/// The only count that is emulated.
pub const SAMPLES: usize = 4;

/// Four 32-bit numbers for each sample, with samples as layers. The texture is bound on the active unit.
pub fn read(object: &GlObject) -> Vec<u8> {
    let (prefix, bits) = match object.backing.cl_type {
        CL_SIGNED_INT32 => ("i", "uvec4"),
        CL_UNSIGNED_INT32 => ("u", "uvec4"),
        _ => ("", "floatBitsToUint"),
    };
    let (array, place) = match object.target {
        gl::TEXTURE_2D_MULTISAMPLE => ("", "at.xy".to_owned()),
        _ => ("Array", format!("ivec3(at.xy, at.z / {SAMPLES})")),
    };
    let unit = integer(gl::ACTIVE_TEXTURE) as u32 - gl::TEXTURE0;
    let samples = if has_fault("one-sample") { 1 } else { SAMPLES };
    let source = format!(
        "#version 430
        layout(local_size_x = 1) in;
        layout(binding = {unit}) uniform {prefix}sampler2DMS{array} source;
        layout(binding = 0, std430) buffer Texels {{ uvec4 texels[]; }};
        void main() {{
            ivec3 at = ivec3(gl_WorkGroupID), size = ivec3(gl_NumWorkGroups);
            texels[(at.z * size.y + at.y) * size.x + at.x] = {bits}(texelFetch(source, {place}, at.z % {samples}));
        }}\0"
    );
    let (mut pixels, [width, height, planes]) = (vec![0_u8; object.bytes()], object.size.map(|side| side as u32));
    let (previous, mut buffer, storage) = (integer(gl::CURRENT_PROGRAM) as GLuint, 0, gl::SHADER_STORAGE_BUFFER);
    // SAFETY: the source ends in zero, the names are our own, and the buffer has the size of `pixels`.
    unsafe {
        let program = gl::CreateShaderProgramv(gl::COMPUTE_SHADER, 1, &source.as_ptr().cast());
        gl::GenBuffers(1, &mut buffer);
        gl::BindBufferBase(storage, 0, buffer);
        gl::BufferData(storage, pixels.len() as isize, std::ptr::null(), gl::STREAM_READ);
        gl::UseProgram(program);
        gl::DispatchCompute(width, height, planes);
        gl::MemoryBarrier(gl::BUFFER_UPDATE_BARRIER_BIT);
        gl::GetBufferSubData(storage, 0, pixels.len() as isize, pixels.as_mut_ptr().cast());
        // A program that was deleted while in use has now gone.
        gl::UseProgram(if gl::IsProgram(previous) == gl::TRUE { previous } else { 0 });
        gl::DeleteBuffers(1, &buffer);
        gl::DeleteProgram(program);
    }
    pixels
}
