//! A shared context with the kernels that move patterns across it.

use std::cell::OnceCell;

use super::checks::Stop;
use super::mismatch::Mismatch;
use super::texels::Texels;
use crate::gpu::Result;
use crate::gpu::interop::probe::{Encoding, GlObject, ObjectKind, Probe, SharedObject, Synchrony, TexelFormat};
use crate::gpu::opencl::{Buffer, Grid, Kernel, Launch, Program, ProgramSource};
use crate::kernel_file;

pub const TO_GL: &str = "CL to GL";
pub const TO_CL: &str = "GL to CL";

/// The fields drop in order: programs before their context.
pub struct Rig {
    /// For flat images and for layered ones, each compiled when first needed.
    programs: [OnceCell<Program>; 2],
    pub probe: Probe,
}

impl Rig {
    pub fn new(probe: Probe) -> Self {
        Self { programs: Default::default(), probe }
    }

    pub fn object(&self, kind: ObjectKind, format: TexelFormat, size: [usize; 3]) -> Result<GlObject> {
        GlObject::new(self.probe.gl(), kind, format, size)
    }

    pub fn flat_texture(&self, [width, height]: [usize; 2]) -> Result<GlObject> {
        self.object(ObjectKind::Texture2d, TexelFormat::RGBA8, [width, height, 1])
    }

    /// Sends one pattern each way, and compares every texel. `earlier` is what the object holds.
    pub fn exchange(&self, shared: &SharedObject<'_>, earlier: &Texels) -> Result<(), Stop> {
        let object = shared.object();
        let [sent, returned] = [1, 2].map(|seed| Texels::pattern(object.format(), object.size(), seed));
        self.store(shared, &sent)?;
        compare(TO_GL, &sent, read(object)?, Some(earlier))?;
        object.write(&returned.bytes)?;
        compare(TO_CL, &returned, self.load(shared, Synchrony::Finish)?, Some(&sent))
    }

    /// What a kernel reads from the object.
    pub fn load(&self, shared: &SharedObject<'_>, synchrony: Synchrony) -> Result<Texels> {
        let (object, size) = (shared.object(), shared.object().size());
        let kernel = self.kernel_for("load", object)?;
        let numbers = Buffer::<[u32; 4]>::new(self.probe.context(), size.iter().product())?;
        self.probe.hand_over([shared], synchrony, |frame, [image]| {
            frame.run(launch(&kernel, size, 0).arg(image).arg(&numbers))
        })?;
        let format = if shared.ignores_srgb()? { TexelFormat::RGBA8 } else { object.format() };
        Ok(Texels::from_numbers(format, size, &self.probe.queue().read_all(&numbers)?))
    }

    fn store(&self, shared: &SharedObject<'_>, texels: &Texels) -> Result<()> {
        let object = shared.object();
        let is_read_only = object.format().encoding == Encoding::Srgb
            || (object.kind() == ObjectKind::Texture3d && !self.writes_volumes());
        if is_read_only {
            let source = self.object(object.kind(), object.format(), object.size())?;
            source.write(&texels.bytes)?;
            let source = self.probe.share(&source)?;
            return self
                .probe
                .hand_over([&source, shared], Synchrony::Finish, |frame, [from, to]| from.copy_to(frame, to));
        }
        let kernel = self.kernel_for("store", object)?;
        let numbers = Buffer::from_slice(self.probe.context(), &texels.numbers())?;
        self.probe.hand_over([shared], Synchrony::Finish, |frame, [image]| {
            frame.run(launch(&kernel, texels.size, 0).arg(image).arg(&numbers))
        })
    }

    /// Has a kernel draw the pattern of `seed` in a flat RGBA8 texture.
    pub fn stamp(&self, shared: &SharedObject<'_>, seed: u32, synchrony: Synchrony) -> Result<()> {
        let (kernel, size) = (self.stamp_kernel()?, shared.object().size());
        self.probe.hand_over([shared], synchrony, |frame, [image]| frame.run(launch(&kernel, size, seed).arg(image)))
    }

    pub fn stamp_kernel(&self) -> Result<Kernel> {
        self.program(false)?.kernel("stamp")
    }

    fn kernel_for(&self, verb: &str, object: &GlObject) -> Result<Kernel> {
        let (has_layers, noun) = match (object.kind(), object.format().encoding) {
            (ObjectKind::Array, _) => (true, "array"),
            (ObjectKind::Texture3d, _) => (true, "volume"),
            (ObjectKind::VertexBuffer, _) => (false, "buffer"),
            (_, Encoding::Signed) => (false, "signed"),
            (_, Encoding::Unsigned) => (false, "unsigned"),
            _ => (false, "float"),
        };
        self.program(has_layers)?.kernel(&format!("{verb}_{noun}"))
    }

    fn program(&self, has_layers: bool) -> Result<&Program> {
        let slot = &self.programs[usize::from(has_layers)];
        if let Some(program) = slot.get() {
            return Ok(program);
        }
        let source = ProgramSource::default()
            .file(kernel_file!("doctor/images.cl"))
            .flag("LAYERS", has_layers)
            .flag("WRITES_VOLUMES", self.writes_volumes());
        let program = Program::compile(self.probe.context(), &source)?;
        Ok(slot.get_or_init(|| program))
    }

    fn writes_volumes(&self) -> bool {
        self.probe.context().device().claims("cl_khr_3d_image_writes")
    }
}

/// The group size never varies, as PoCL compiles again for each.
pub fn launch<'scope>(kernel: &Kernel, [width, height, layers]: [usize; 3], seed: u32) -> Launch<'scope> {
    let picture = [width as u32, height as u32, layers as u32, seed];
    kernel.launch(Grid::covering([width, height * layers], [32, 1])).scalars(picture)
}

/// What OpenGL reads from the object.
pub fn read(object: &GlObject) -> Result<Texels> {
    Ok(Texels { format: object.format(), size: object.size(), bytes: object.read()? })
}

/// Gives the object known contents, and returns them.
pub fn prime(object: &GlObject) -> Result<Texels> {
    let texels = Texels::pattern(object.format(), object.size(), 0);
    object.write(&texels.bytes).map(|()| texels)
}

pub fn compare(doing: &str, expected: &Texels, actual: Texels, earlier: Option<&Texels>) -> Result<(), Stop> {
    Mismatch::find(doing, expected, actual, earlier).map_or(Ok(()), |mismatch| Err(Stop::Pixels(mismatch)))
}
