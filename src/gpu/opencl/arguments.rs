//! How a kernel declares its arguments.

use cl_sys::*;
use derive_more::Display;

use super::api::{ObjectReference, query, query_text};
use super::{Code, Context, Kernel};
use crate::gpu::{Error, Result};

const CALL: &str = "clGetKernelArgInfo";

/// A driver checks only an argument's size, so it would take any eight bytes for a buffer or an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, Display)]
pub enum ArgumentKind {
    /// A number, a vector or a struct.
    #[display("a value")]
    Value,
    #[display("a buffer")]
    Buffer,
    #[display("an image")]
    Image,
    /// Local memory or a sampler, which no launch can pass.
    #[display("local memory or a sampler")]
    Unsupported,
    /// The driver withholds what OpenCL 1.2 requires it to tell, so any kind is let through.
    #[display("anything")]
    Unreported,
}

impl ArgumentKind {
    /// `kernel` is of a program that `context` compiled from source. OpenCL describes no other kernel's arguments.
    pub(super) fn query(context: &Context, kernel: &ObjectReference, index: cl_uint) -> Result<Self> {
        let get = context.api().clGetKernelArgInfo;
        // SAFETY: the kernel is alive, and `query` and `query_text` pass `size` writable bytes.
        let fact = |name| move |size, out, used| unsafe { get(kernel.raw(), index, name, size, out, used) };
        let ask = || {
            let space = query(CALL, fact(CL_KERNEL_ARG_ADDRESS_QUALIFIER))?;
            let access = query(CALL, fact(CL_KERNEL_ARG_ACCESS_QUALIFIER))?;
            Ok(Self::of(space, access, &query_text(CALL, fact(CL_KERNEL_ARG_TYPE_NAME))?))
        };
        match ask() {
            Err(Error::Call { code: Code(CL_KERNEL_ARG_INFO_NOT_AVAILABLE), .. }) => Ok(Self::Unreported),
            kind => kind,
        }
    }

    /// A type's name may be a typedef's, and drivers differ on an image's address space, so neither decides alone.
    fn of(space: cl_uint, access: cl_uint, type_name: &str) -> Self {
        let has_access = access != CL_KERNEL_ARG_ACCESS_NONE;
        match space {
            CL_KERNEL_ARG_ADDRESS_LOCAL => Self::Unsupported,
            _ if type_name == "sampler_t" => Self::Unsupported,
            _ if type_name.contains('*') => Self::Buffer,
            _ if type_name.starts_with("image") && type_name.ends_with("_t") && has_access => Self::Image,
            CL_KERNEL_ARG_ADDRESS_PRIVATE => Self::Value,
            _ if has_access => Self::Image,
            _ => Self::Buffer,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    /// As it was written, so perhaps a typedef, with no qualifiers or spaces: `float2*`.
    pub type_name: String,
    /// This and the next two describe what it points to.
    pub is_global: bool,
    pub is_const: bool,
    pub is_volatile: bool,
}

impl Kernel {
    /// Fails unless `given` has the number and the kinds of arguments that the kernel declares. It calls no driver.
    pub(super) fn check_arguments(&self, given: impl Iterator<Item = ArgumentKind> + Clone) -> Result<()> {
        let (kernel, declared, count) = (&self.0.name, &self.0.argument_kinds, given.clone().count());
        if count != declared.len() {
            return Err(Error::ArgumentCount { kernel: kernel.clone(), declared: declared.len(), given: count });
        }
        for (index, (given, &declared)) in given.zip(declared).enumerate() {
            if given != declared && declared != ArgumentKind::Unreported {
                return Err(Error::ArgumentKind { kernel: kernel.clone(), place: index + 1, declared, given });
            }
        }
        Ok(())
    }

    /// It may fail unless the program came from `Program::compile`.
    pub fn arguments(&self) -> Result<Vec<Argument>> {
        let get = self.0.program.context().api().clGetKernelArgInfo;
        let handle = self.0.handle.lock();
        let kernel = handle.raw();
        let describe = |index: cl_uint| {
            // SAFETY: the kernel is alive, and `query` and `query_text` pass `size` writable bytes.
            let fact = |name| move |size, out, used| unsafe { get(kernel, index, name, size, out, used) };
            let qualifiers: cl_bitfield = query(CALL, fact(CL_KERNEL_ARG_TYPE_QUALIFIER))?;
            let space: cl_uint = query(CALL, fact(CL_KERNEL_ARG_ADDRESS_QUALIFIER))?;
            Ok(Argument {
                name: query_text(CALL, fact(CL_KERNEL_ARG_NAME))?,
                type_name: query_text(CALL, fact(CL_KERNEL_ARG_TYPE_NAME))?,
                is_global: space == CL_KERNEL_ARG_ADDRESS_GLOBAL,
                is_const: qualifiers & CL_KERNEL_ARG_TYPE_CONST != 0,
                is_volatile: qualifiers & CL_KERNEL_ARG_TYPE_VOLATILE != 0,
            })
        };
        (0..self.0.argument_kinds.len() as cl_uint).map(describe).collect()
    }
}
