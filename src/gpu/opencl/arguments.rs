//! How a kernel declares its arguments.

use std::sync::PoisonError;

use cl_sys::*;

use super::Kernel;
use super::api::{query, query_text};
use crate::gpu::Result;

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    /// As it was written, so perhaps a typedef, with no qualifiers or spaces: `float2*`.
    pub type_name: String,
    /// These three are of what it points to.
    pub is_global: bool,
    pub is_const: bool,
    pub is_volatile: bool,
}

impl Kernel {
    /// Fails unless its program was compiled from source with `-cl-kernel-arg-info`.
    pub fn arguments(&self) -> Result<Vec<Argument>> {
        const CALL: &str = "clGetKernelArgInfo";
        let get = self.0.program.context().api().clGetKernelArgInfo;
        let handle = self.0.handle.lock().unwrap_or_else(PoisonError::into_inner);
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
        (0..self.0.argument_count as cl_uint).map(describe).collect()
    }
}
