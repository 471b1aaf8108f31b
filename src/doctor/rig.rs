//! A shared context with the kernels that move patterns across it.

use super::checks::Stop;
use super::mismatch::Mismatch;
use super::texels::Texels;
use crate::gpu::Result;
use crate::gpu::interop::probe::{
    GlObject, ObjectKind, Probe, SAMPLES, SharedObject, SyncMethod, TexelEncoding, TexelFormat,
};
use crate::gpu::opencl::{Buffer, Grid, Kernel, Launch, Program, ProgramSource};
use crate::kernel_file;

pub const TO_GL: &str = "CL to GL";
pub const TO_CL: &str = "GL to CL";

pub struct Rig {
    pub probe: Probe,
}

impl Rig {
    pub fn object(&self, kind: ObjectKind, format: TexelFormat, size: [usize; 3]) -> Result<GlObject> {
        GlObject::new(self.probe.gl(), kind, format, size)
    }

    pub fn flat_texture(&self, [width, height]: [usize; 2]) -> Result<GlObject> {
        self.object(ObjectKind::Texture2d, TexelFormat::RGBA8, [width, height, 1])
    }

    /// Has OpenCL write a pattern, compares every texel that OpenGL reads, and returns them. The object held `earlier`.
    pub fn send_to_gl(&self, shared: &SharedObject<'_>, earlier: &Texels) -> Result<Texels, Stop> {
        let object = shared.object();
        let sent = Texels::pattern(object.format(), object.size(), 1);
        self.store(shared, &sent)?;
        compare(TO_GL, &sent, read(object)?, Some(earlier)).map(|()| sent)
    }

    /// Has OpenGL write a pattern, and compares every texel that a kernel reads. The object held `earlier`.
    pub fn send_to_cl(&self, shared: &SharedObject<'_>, earlier: &Texels) -> Result<(), Stop> {
        let object = shared.object();
        let sent = Texels::pattern(object.format(), object.size(), 2);
        object.write(&sent.bytes)?;
        let doing = match object.kind().samples() {
            1 => TO_CL.to_owned(),
            samples => format!("{TO_CL}, counting each of the {samples} samples as a layer"),
        };
        compare(&doing, &sent, self.load(shared, SyncMethod::Finish)?, Some(earlier))
    }

    /// What a kernel's queries say of the image, in the order of `Facts` in `images.cl`.
    pub fn facts(&self, shared: &SharedObject<'_>) -> Result<Vec<u32>> {
        let (family, image) = image_type(shared.object());
        let (kernel, facts) = (self.program(family)?.kernel(&format!("query_{image}"))?, self.probe.queue().zeros(8)?);
        self.probe.hand_over([shared], SyncMethod::Finish, |frame, [image]| {
            frame.run(kernel.launch(Grid::groups(1, 1)).arg(image).arg(&facts))
        })?;
        self.probe.queue().read_all(&facts)
    }

    /// What a kernel reads from the object.
    pub fn load(&self, shared: &SharedObject<'_>, method: SyncMethod) -> Result<Texels> {
        let (object, size) = (shared.object(), shared.object().size());
        let kernel = self.kernel_for("load", object)?;
        let numbers = Buffer::<[u32; 4]>::new(self.probe.context(), size.iter().product())?;
        self.probe.hand_over([shared], method, |frame, [image]| {
            frame.run(launch(&kernel, size, 0).arg(image).arg(&numbers))
        })?;
        let format = if shared.ignores_srgb()? { TexelFormat::RGBA8 } else { object.format() };
        Ok(Texels::from_numbers(format, size, &self.probe.queue().read_all(&numbers)?))
    }

    fn store(&self, shared: &SharedObject<'_>, texels: &Texels) -> Result<()> {
        let object = shared.object();
        let is_read_only = object.format().encoding == TexelEncoding::Srgb
            || (object.kind() == ObjectKind::Texture3d && !self.writes_volumes());
        if is_read_only {
            let source = self.object(object.kind(), object.format(), object.size())?;
            source.write(&texels.bytes)?;
            let source = self.probe.share(&source)?;
            return self
                .probe
                .hand_over([&source, shared], SyncMethod::Finish, |frame, [from, to]| from.copy_to(frame, to));
        }
        let kernel = self.kernel_for("store", object)?;
        let numbers = Buffer::from_slice(self.probe.context(), &texels.numbers())?;
        self.probe.hand_over([shared], SyncMethod::Finish, |frame, [image]| {
            frame.run(launch(&kernel, texels.size, 0).arg(image).arg(&numbers))
        })
    }

    /// Has a kernel draw the pattern of `seed` in a flat RGBA8 texture.
    pub fn stamp(&self, shared: &SharedObject<'_>, seed: u32, method: SyncMethod) -> Result<()> {
        let (kernel, size) = (self.stamp_kernel()?, shared.object().size());
        self.probe.hand_over([shared], method, |frame, [image]| frame.run(launch(&kernel, size, seed).arg(image)))
    }

    pub fn stamp_kernel(&self) -> Result<Kernel> {
        self.program("FLAT")?.kernel("stamp")
    }

    fn kernel_for(&self, verb: &str, object: &GlObject) -> Result<Kernel> {
        let (family, image) = image_type(object);
        let numbers = match object.format().encoding {
            _ if object.kind() == ObjectKind::VertexBuffer => "bytes",
            TexelEncoding::Depth(_) => "one",
            TexelEncoding::Signed => "signed",
            TexelEncoding::Unsigned => "unsigned",
            _ => "float",
        };
        self.program(family)?.kernel(&format!("{verb}_{numbers}_{image}"))
    }

    /// The context keeps each program once it is built.
    fn program(&self, family: &str) -> Result<Program> {
        let source = ProgramSource::default()
            .file(kernel_file!("doctor/images.cl"))
            .flag(&format!("FOR_{family}"), true)
            .flag("WRITES_VOLUMES", self.writes_volumes())
            .define("SAMPLES", SAMPLES);
        Program::build(self.probe.context(), &source)
    }

    fn writes_volumes(&self) -> bool {
        self.probe.context().device().claims("cl_khr_3d_image_writes")
    }
}

/// The part of `images.cl` that has an object's kernels, and the end of their names.
fn image_type(object: &GlObject) -> (&'static str, &'static str) {
    match (object.kind(), object.format().is_depth()) {
        (ObjectKind::Multisample, false) => ("MSAA", "msaa"),
        (ObjectKind::Multisample, true) => ("MSAA", "msaa_depth"),
        (ObjectKind::MultisampleArray, false) => ("MSAA", "msaa_array"),
        (ObjectKind::MultisampleArray, true) => ("MSAA", "msaa_depth_array"),
        (ObjectKind::Array, true) => ("DEPTH", "depth_array"),
        (_, true) => ("DEPTH", "depth"),
        (ObjectKind::Texture1d, _) => ("LINES", "line"),
        (ObjectKind::Array1d, _) => ("LINES", "line_array"),
        (ObjectKind::BufferTexture, _) => ("LINES", "line_buffer"),
        (ObjectKind::Array, _) => ("LAYERS", "array"),
        (ObjectKind::Texture3d, _) => ("LAYERS", "volume"),
        (ObjectKind::VertexBuffer, _) => ("FLAT", "buffer"),
        _ => ("FLAT", "flat"),
    }
}

/// The group size never varies, as PoCL compiles again for each.
pub fn launch<'scope>(kernel: &Kernel, [width, height, layers]: [usize; 3], seed: u32) -> Launch<'scope> {
    let picture = [width as u32, height as u32, layers as u32, seed];
    kernel.launch(Grid::covering([width, height * layers], [32, 1])).scalars(picture)
}

/// What OpenGL reads from the object.
pub fn read(object: &GlObject) -> Result<Texels> {
    Ok(Texels::from_bytes(object.format(), object.size(), object.read()?))
}

/// Gives the object known contents, and returns them.
pub fn prime(object: &GlObject) -> Result<Texels> {
    let texels = Texels::pattern(object.format(), object.size(), 0);
    object.write(&texels.bytes).map(|()| texels)
}

pub fn compare(doing: &str, expected: &Texels, actual: Texels, earlier: Option<&Texels>) -> Result<(), Stop> {
    Mismatch::find(doing, expected, actual, earlier).map_or(Ok(()), |mismatch| Err(Stop::Pixels(mismatch)))
}
