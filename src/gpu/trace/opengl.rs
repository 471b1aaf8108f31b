//! How each OpenGL call is traced.
//!
//! The unsafe methods of `Raw` here have the safety conditions that `shim.rs` states.

use std::ffi::c_void;
use std::sync::atomic::Ordering;

use super::shim::{Raw, Word, constant_name, shim};

macro_rules! functions {
    ($($name:ident($($parameter:ident $(: $show:ident($($with:expr),*))?),*) $(=> |$result:pat_param| $after:expr)?;)*) => {
        /// What to load in place of `real`, which is the function of this name or null.
        pub fn traced(name: &str, real: *const c_void) -> *const c_void {
            match name.strip_prefix("gl") {
                _ if real.is_null() || !super::is_enabled() => real,
                $(Some(stringify!($name)) => {
                    shim!(concat!("gl", stringify!($name)), |raw: Raw| raw.to_string(),
                        ($($parameter $(: $show($($with),*))?),*) $(=> |$result| $after)?);
                    // The `gl` crate's function gives the types.
                    #[allow(non_camel_case_types, clippy::type_complexity)]
                    fn like<$($parameter: Word,)* Answer: Word>(_: unsafe fn($($parameter),*) -> Answer) -> *const c_void {
                        shim::<$($parameter,)* Answer> as *const c_void
                    }
                    REAL.store(real as usize, Ordering::Relaxed);
                    like(gl::$name)
                })*
                _ => real,
            }
        }
    };
}

functions! {
    ActiveTexture(texture: gl_enum());
    AttachShader(program, shader);
    BindBuffer(target: gl_enum(), buffer);
    BindFramebuffer(target: gl_enum(), framebuffer);
    BindRenderbuffer(target: gl_enum(), renderbuffer);
    BindTexture(target: gl_enum(), texture);
    BindVertexArray(array);
    BlendFunc(source: gl_enum(), destination: gl_enum());
    BlitFramebuffer(x0, y0, x1, y1, to_x0, to_y0, to_x1, to_y1, mask: hex(), filter: gl_enum());
    BufferData(target: gl_enum(), size, data, usage: gl_enum());
    BufferSubData(target: gl_enum(), offset, size, data);
    CheckFramebufferStatus(target: gl_enum()) => |status| status.gl_enum();
    Clear(mask: hex());
    ClearColor(red, green, blue, alpha);
    CompileShader(shader);
    CreateProgram();
    CreateShader(kind: gl_enum());
    DeleteBuffers(n, buffers: gl_names(n));
    DeleteFramebuffers(n, framebuffers: gl_names(n));
    DeleteProgram(program);
    DeleteRenderbuffers(n, renderbuffers: gl_names(n));
    DeleteShader(shader);
    DeleteSync(sync);
    DeleteTextures(n, textures: gl_names(n));
    DeleteVertexArrays(n, arrays: gl_names(n));
    DepthFunc(function: gl_enum());
    Disable(capability: gl_enum());
    DisableVertexAttribArray(index);
    DrawArraysInstanced(mode, first, count, instances);
    DrawBuffer(buffer: gl_enum());
    Enable(capability: gl_enum());
    EnableVertexAttribArray(index);
    FenceSync(condition: gl_enum(), flags);
    Finish();
    Flush();
    FramebufferRenderbuffer(target: gl_enum(), attachment: gl_enum(), kind: gl_enum(), renderbuffer);
    FramebufferTexture2D(target: gl_enum(), attachment: gl_enum(), kind: gl_enum(), texture, level);
    FramebufferTextureLayer(target: gl_enum(), attachment: gl_enum(), texture, level, layer);
    GenBuffers(n, buffers) => |_| buffers.gl_names(n);
    GenFramebuffers(n, framebuffers) => |_| framebuffers.gl_names(n);
    GenRenderbuffers(n, renderbuffers) => |_| renderbuffers.gl_names(n);
    GenTextures(n, textures) => |_| textures.gl_names(n);
    GenVertexArrays(n, arrays) => |_| arrays.gl_names(n);
    GetBufferSubData(target: gl_enum(), offset, size, data);
    GetError() => |error| if error.number() == 0 { String::new() } else { error.gl_enum() };
    GetIntegerv(name: gl_enum(), value) => |_| value.numbers::<i32>(1);
    GetProgramInfoLog(program, room, length, log);
    GetProgramiv(program, name: gl_enum(), value) => |_| value.numbers::<i32>(1);
    GetShaderInfoLog(shader, room, length, log);
    GetString(name: gl_enum()) => |text| text.quoted();
    GetStringi(name: gl_enum(), index) => |text| text.quoted();
    GetTexImage(target: gl_enum(), level, format: gl_enum(), kind: gl_enum(), pixels);
    GetUniformLocation(program, name: quoted());
    LinkProgram(program);
    MultiDrawArrays(mode, firsts, counts, draws);
    MultiDrawElementsBaseVertex(mode, counts, kind: gl_enum(), offsets, draws, bases);
    PixelStorei(name: gl_enum(), value);
    ReadBuffer(buffer: gl_enum());
    ReadPixels(x, y, width, height, format: gl_enum(), kind: gl_enum(), pixels);
    RenderbufferStorage(target: gl_enum(), internal_format: gl_enum(), width, height);
    SampleMaski(index, mask: hex());
    ShaderSource(shader, count, strings: shader_source(count, lengths), lengths);
    TexBuffer(target: gl_enum(), internal_format: gl_enum(), buffer);
    TexImage1D(target: gl_enum(), level, internal_format: gl_enum(), width, border,
        format: gl_enum(), kind: gl_enum(), pixels);
    TexImage2D(target: gl_enum(), level, internal_format: gl_enum(), width, height, border,
        format: gl_enum(), kind: gl_enum(), pixels);
    TexImage2DMultisample(target: gl_enum(), samples, internal_format: gl_enum(), width, height, fixed_locations);
    TexImage3D(target: gl_enum(), level, internal_format: gl_enum(), width, height, depth, border,
        format: gl_enum(), kind: gl_enum(), pixels);
    TexImage3DMultisample(target: gl_enum(), samples, internal_format: gl_enum(), width, height, depth, fixed_locations);
    TexParameteri(target: gl_enum(), name: gl_enum(), value: gl_enum());
    TexSubImage1D(target: gl_enum(), level, x, width, format: gl_enum(), kind: gl_enum(), pixels);
    TexSubImage2D(target: gl_enum(), level, x, y, width, height, format: gl_enum(), kind: gl_enum(), pixels);
    TexSubImage3D(target: gl_enum(), level, x, y, z, width, height, depth, format: gl_enum(), kind: gl_enum(), pixels);
    Uniform1f(location, x);
    Uniform1i(location, x);
    Uniform2f(location, x, y);
    Uniform4f(location, x, y, z, w);
    UseProgram(program);
    VertexAttribPointer(index, size, kind: gl_enum(), normalized, stride, pointer);
    Viewport(x, y, width, height);
}

impl Raw {
    pub(super) fn gl_enum(self) -> String {
        constant_name! { self, "GL_", gl;
            TEXTURE_1D TEXTURE_2D TEXTURE_3D TEXTURE_1D_ARRAY TEXTURE_2D_ARRAY TEXTURE_RECTANGLE TEXTURE_BUFFER
            TEXTURE_2D_MULTISAMPLE TEXTURE_2D_MULTISAMPLE_ARRAY TEXTURE_CUBE_MAP
            TEXTURE_CUBE_MAP_POSITIVE_X TEXTURE_CUBE_MAP_POSITIVE_Y TEXTURE_CUBE_MAP_POSITIVE_Z
            TEXTURE_CUBE_MAP_NEGATIVE_X TEXTURE_CUBE_MAP_NEGATIVE_Y TEXTURE_CUBE_MAP_NEGATIVE_Z
            ARRAY_BUFFER RENDERBUFFER FRAMEBUFFER READ_FRAMEBUFFER DRAW_FRAMEBUFFER FRAMEBUFFER_COMPLETE
            COLOR_ATTACHMENT0 DEPTH_ATTACHMENT DEPTH_STENCIL_ATTACHMENT STATIC_DRAW DYNAMIC_DRAW
            R8 R16 R8_SNORM R16_SNORM R16F R32F R8I R16I R32I R8UI R16UI R32UI
            RG8 RG16 RG8_SNORM RG16_SNORM RG16F RG32F RG8I RG16I RG32I RG8UI RG16UI RG32UI
            RGBA8 RGBA16 RGBA8_SNORM RGBA16_SNORM RGBA16F RGBA32F RGBA8I RGBA16I RGBA32I RGBA8UI RGBA16UI RGBA32UI
            SRGB8_ALPHA8 DEPTH_COMPONENT16 DEPTH_COMPONENT32F DEPTH24_STENCIL8 DEPTH32F_STENCIL8
            RED RG RGBA BGRA RED_INTEGER RG_INTEGER RGBA_INTEGER DEPTH_COMPONENT DEPTH_STENCIL
            BYTE UNSIGNED_BYTE SHORT UNSIGNED_SHORT INT UNSIGNED_INT HALF_FLOAT FLOAT
            UNSIGNED_INT_24_8 FLOAT_32_UNSIGNED_INT_24_8_REV
            TEXTURE_MIN_FILTER TEXTURE_MAG_FILTER TEXTURE_BASE_LEVEL TEXTURE_MAX_LEVEL TEXTURE_WRAP_S TEXTURE_WRAP_T
            NEAREST LINEAR NEAREST_MIPMAP_NEAREST CLAMP_TO_EDGE PACK_ALIGNMENT UNPACK_ALIGNMENT TEXTURE0
            VERTEX_SHADER FRAGMENT_SHADER LINK_STATUS BLEND SCISSOR_TEST DEPTH_TEST SAMPLE_MASK ALWAYS PROGRAM_POINT_SIZE
            VENDOR RENDERER VERSION EXTENSIONS NUM_EXTENSIONS MAX_TEXTURE_SIZE SYNC_GPU_COMMANDS_COMPLETE
            INVALID_ENUM INVALID_VALUE INVALID_OPERATION INVALID_FRAMEBUFFER_OPERATION OUT_OF_MEMORY
        }
    }

    unsafe fn gl_names(self, count: Raw) -> String {
        // SAFETY: passed on from the caller.
        unsafe { self.numbers::<u32>(count.number()) }
    }

    unsafe fn shader_source(self, count: Raw, lengths: Raw) -> String {
        // SAFETY: passed on from the caller.
        format!("{:?}", unsafe { self.source::<i32>(count, lengths) })
    }
}
