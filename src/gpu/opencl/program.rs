//! Compiling OpenCL C, and the kernels that come of it.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};
use std::{env, fs, io};

use bytemuck::Pod;
use cl_sys::*;
use parking_lot::Mutex;
use regex_lite::{Captures, Regex};

use super::api::{ObjectReference, check, query, query_text};
use super::cache::Digest;
use super::{ArgumentKind, Context, ProgramCache};
use crate::gpu::{Error, Result};

/// Files to compile as one program, and the defines that specialise it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProgramSource {
    /// Each file's name, and the lines of `text` before it.
    files: Vec<(String, usize)>,
    pub(super) text: String,
    pub(super) options: String,
}

/// Embeds a file from `kernels/`, for `ProgramSource::file`.
#[macro_export]
macro_rules! kernel_file {
    ($name:literal) => {
        ($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name)))
    };
}

impl ProgramSource {
    /// Appends a file. The compiler reports errors by this name and the file's own line numbers.
    pub fn file(mut self, (name, text): (&str, &str)) -> Self {
        self.files.push((name.to_owned(), self.text.lines().count()));
        self.text.push_str(text);
        self.text.push('\n');
        self
    }

    /// The error for a compiler's log, with each place given by file and line. NVIDIA's compiler ignores `#line`.
    pub fn error(&self, log: &str) -> Error {
        let place = Regex::new(r"(?:<kernel>|<source>|<stdin>|input\.cl|\S*[/\\][^\s:]*\.cl|\b\d+):(\d+):(\d+)");
        let relabel = |found: &Captures<'_>| {
            let line: usize = found[1].parse().unwrap_or(0);
            let file = self.files.iter().rfind(|(_, before)| *before < line);
            file.map_or(found[0].to_owned(), |(name, before)| format!("{name}:{}:{}", line - before, &found[2]))
        };
        Error::Compile {
            program: self.files.last().map(|(name, _)| name.clone()).unwrap_or_default(),
            log: place.map_or(log.into(), |place| place.replace_all(log, relabel).into_owned()),
        }
    }

    pub(super) fn build_options(&self) -> String {
        format!("-cl-std=CL1.2{} -cl-kernel-arg-info", self.options)
    }

    /// Saves the program for another compiler. The notes come last, so that line numbers stay true.
    fn dump(&self, folder: &Path) -> io::Result<()> {
        let files: String = self.files.iter().map(|(name, _)| format!("// file: {name}\n")).collect();
        let text = format!("{}{files}// options: {}\n", self.text, self.build_options());
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        fs::create_dir_all(folder)?;
        fs::write(folder.join(format!("{:016x}.cl", hasher.finish())), text)
    }

    pub fn define(self, name: &str, value: impl Display) -> Self {
        self.option(&format!("-D{name}={value}"))
    }

    pub fn flag(self, name: &str, on: bool) -> Self {
        self.define(name, u8::from(on))
    }

    pub fn option(mut self, option: &str) -> Self {
        self.options.push(' ');
        self.options.push_str(option);
        self
    }
}

/// The kinds of each kernel's arguments, by the kernel's name.
pub(super) type Signatures = BTreeMap<String, Vec<ArgumentKind>>;

/// A program apart from its context, which can therefore keep it without a cycle.
pub(super) struct Built {
    pub handle: ObjectReference,
    /// They are stored for a program that was loaded as a binary. For one compiled from source, the driver is asked.
    signatures: Option<Signatures>,
    /// Set if the program is in the cache on disk.
    pub binary_digest: OnceLock<Digest>,
}

#[derive(Clone)]
pub struct Program {
    pub(super) built: Arc<Built>,
    context: Context,
}

impl Program {
    /// Builds through the context's recent programs, and the user's cache of compiled ones.
    pub fn build(context: &Context, source: &ProgramSource) -> Result<Self> {
        let build = || match ProgramCache::for_user() {
            Some(cache) => cache.build(context, source),
            None => Self::compile(context, source),
        };
        Ok(Self { built: context.program(source, || Ok(build()?.built))?, context: context.clone() })
    }

    /// Builds from source, whatever is cached.
    pub fn compile(context: &Context, source: &ProgramSource) -> Result<Self> {
        let (api, text, length) = (context.api(), source.text.as_ptr().cast(), source.text.len());
        // SAFETY: the driver copies one string of the stated length; the reference is new.
        let handle = unsafe {
            ObjectReference::create("clCreateProgramWithSource", api.clReleaseProgram, |status| {
                (api.clCreateProgramWithSource)(context.raw(), 1, &text, &length, status)
            })
        }?;
        Self::link(context, source, handle, None)
    }

    /// # Safety
    /// `binary` is exactly what this driver produced. Some drivers crash on anything else.
    /// `signatures` are those of the program that it came from.
    pub(super) unsafe fn from_binary(
        context: &Context,
        source: &ProgramSource,
        binary: &[u8],
        signatures: Signatures,
    ) -> Result<Self> {
        let (load, device) = (context.api().clCreateProgramWithBinary, context.device().raw());
        // SAFETY: the caller vouches for the binary, which the driver copies; the reference is new.
        let handle = unsafe {
            ObjectReference::create("clCreateProgramWithBinary", context.api().clReleaseProgram, |status| {
                load(context.raw(), 1, &device, &binary.len(), &binary.as_ptr(), null_mut(), status)
            })
        }?;
        Self::link(context, source, handle, Some(signatures))
    }

    fn link(
        context: &Context,
        source: &ProgramSource,
        handle: ObjectReference,
        signatures: Option<Signatures>,
    ) -> Result<Self> {
        if let Some(folder) = env::var_os("WAVEFALL_DUMP_DIR").filter(|folder| !folder.is_empty()) {
            // An aid to development must not stop a build.
            let _ = source.dump(folder.as_ref());
        }
        let options = c_string(&source.build_options());
        let program = Self {
            built: Arc::new(Built { handle, signatures, binary_digest: OnceLock::new() }),
            context: context.clone(),
        };
        let (build, device) = (context.api().clBuildProgram, context.device().raw());
        // SAFETY: the program and the options outlive the call, which blocks as it has no callback.
        match unsafe { build(program.built.handle.raw(), 1, &device, options.as_ptr(), None, null_mut()) } {
            CL_BUILD_PROGRAM_FAILURE => Err(source.error(&program.log()?)),
            status => check("clBuildProgram", status).map(|()| program),
        }
    }

    pub fn log(&self) -> Result<String> {
        let (get, device) = (self.context.api().clGetProgramBuildInfo, self.context.device().raw());
        // SAFETY: the program is alive, and `query_text` passes `size` writable bytes.
        query_text("clGetProgramBuildInfo", |size, out, used| unsafe {
            get(self.built.handle.raw(), device, CL_PROGRAM_BUILD_LOG, size, out, used)
        })
    }

    pub(super) fn binary(&self) -> Result<Vec<u8>> {
        let (get, raw) = (self.context.api().clGetProgramInfo, self.built.handle.raw());
        // SAFETY: there is one device, so one size and one pointer, which has room for that size.
        unsafe {
            let size = query("clGetProgramInfo", |size, out, used| get(raw, CL_PROGRAM_BINARY_SIZES, size, out, used))?;
            let mut binary = vec![0_u8; size];
            let mut targets = [binary.as_mut_ptr()];
            let status = get(raw, CL_PROGRAM_BINARIES, size_of_val(&targets), targets.as_mut_ptr().cast(), null_mut());
            check("clGetProgramInfo", status).map(|()| binary)
        }
    }

    /// The names are in no particular order.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let (get, raw) = (self.context.api().clGetProgramInfo, self.built.handle.raw());
        // SAFETY: the program is built, and `query_text` passes `size` writable bytes.
        let names = query_text("clGetProgramInfo", |size, out, used| unsafe {
            get(raw, CL_PROGRAM_KERNEL_NAMES, size, out, used)
        })?;
        Ok(names.split(';').filter(|name| !name.is_empty()).map(Into::into).collect())
    }

    pub(super) fn signatures(&self) -> Result<Signatures> {
        let signature = |name: String| self.create_kernel(&name).map(|(_, kinds)| (name, kinds));
        self.kernel_names()?.into_iter().map(signature).collect()
    }

    fn create_kernel(&self, name: &str) -> Result<(ObjectReference, Vec<ArgumentKind>)> {
        let (api, c_name) = (self.context.api(), c_string(name));
        // SAFETY: the program is built, the name ends in zero, and the reference is new.
        let handle = unsafe {
            ObjectReference::create(&format!("clCreateKernel for {name}"), api.clReleaseKernel, |status| {
                (api.clCreateKernel)(self.built.handle.raw(), c_name.as_ptr(), status)
            })
        }?;
        if let Some(kinds) = self.built.signatures.as_ref().and_then(|signatures| signatures.get(name)) {
            return Ok((handle, kinds.clone()));
        }
        // SAFETY: the kernel is alive, and `query` passes `size` writable bytes.
        let count: cl_uint = query("clGetKernelInfo", |size, out, used| unsafe {
            (api.clGetKernelInfo)(handle.raw(), CL_KERNEL_NUM_ARGS, size, out, used)
        })?;
        let kinds =
            (0..count).map(|index| ArgumentKind::query(&self.context, &handle, index)).collect::<Result<_>>()?;
        Ok((handle, kinds))
    }

    /// Fails if there is no such kernel, or if it requires a larger work-group than the driver compiled it for.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let (handle, argument_kinds) = self.create_kernel(name)?;
        let largest_group = self.work_group_info(&handle, CL_KERNEL_WORK_GROUP_SIZE)?;
        let required: [usize; 3] = self.work_group_info(&handle, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?;
        let needed = required.iter().product();
        if needed > largest_group {
            return Err(Error::GroupTooLarge { kernel: name.to_owned(), needed, allowed: largest_group });
        }
        Ok(Kernel(Arc::new(KernelInner {
            handle: Mutex::new(handle),
            program: self.clone(),
            name: name.to_owned(),
            label: format!("kernel {name}").into(),
            argument_kinds,
            largest_group,
        })))
    }

    /// Every kernel, by its name.
    pub fn kernels(&self) -> Result<BTreeMap<String, Kernel>> {
        self.kernel_names()?.into_iter().map(|name| self.kernel(&name).map(|kernel| (name, kernel))).collect()
    }

    fn work_group_info<T: Pod>(&self, kernel: &ObjectReference, name: cl_uint) -> Result<T> {
        let (get, device) = (self.context.api().clGetKernelWorkGroupInfo, self.context.device().raw());
        // SAFETY: the kernel is alive, and `query` passes `size` writable bytes.
        query("clGetKernelWorkGroupInfo", |size, out, used| unsafe { get(kernel.raw(), device, name, size, out, used) })
    }

    pub(super) fn context(&self) -> &Context {
        &self.context
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

#[derive(Clone)]
pub struct Kernel(pub(super) Arc<KernelInner>);

pub(super) struct KernelInner {
    pub(super) handle: Mutex<ObjectReference>,
    pub(super) program: Program,
    pub(super) name: String,
    pub(super) label: Arc<str>,
    pub(super) argument_kinds: Vec<ArgumentKind>,
    /// It is below the device's own limit, if the kernel takes many registers.
    pub(super) largest_group: usize,
}

/// What the driver reports of a compiled kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct KernelResources {
    pub largest_group: usize,
    pub local_bytes: u64,
    pub private_bytes: u64,
}

impl Kernel {
    pub fn resources(&self) -> Result<KernelResources> {
        let handle = self.0.handle.lock();
        Ok(KernelResources {
            largest_group: self.0.largest_group,
            local_bytes: self.0.program.work_group_info(&handle, CL_KERNEL_LOCAL_MEM_SIZE)?,
            private_bytes: self.0.program.work_group_info(&handle, CL_KERNEL_PRIVATE_MEM_SIZE)?,
        })
    }
}
