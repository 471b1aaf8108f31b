//! Parts of OpenCL that only a test of the driver uses.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::null;

use cl_sys::*;

use super::api::{ObjectReference, check, query_text};
use super::device::list;
use super::{ArgumentKind, Buffer, Context, Kernel, Memory, Program, Queue};
use crate::gpu::Result;

/// The bytes on whose multiples a sub-buffer must start.
pub fn sub_buffer_alignment(context: &Context) -> Result<usize> {
    Ok(context.device().id.info::<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8)
}

/// A buffer that is a part of `parent`. Fails if `range` is out of bounds, or if the driver refuses it.
///
/// # Safety
/// The part and its parent are used on one queue, as nothing else orders their commands. Unless the range starts at
/// a multiple of `sub_buffer_alignment`, the caller accepts that the driver may crash or corrupt this process.
pub unsafe fn sub_buffer(parent: &Buffer<u32>, range: Range<usize>) -> Result<Buffer<u32>> {
    let context = &parent.memory.context;
    let bytes = parent.byte_range(context, range.start, range.len())?;
    let region = cl_buffer_region { origin: bytes.start, size: bytes.len() };
    let (create, region) = (context.api().clCreateSubBuffer, (&raw const region).cast());
    // SAFETY: the region is in bounds and outlives the call, and the driver keeps a sub-buffer's parent.
    let memory = unsafe {
        Memory::create(context, "clCreateSubBuffer", |status| {
            create(parent.memory.raw(), CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, region, status)
        })
    }?;
    Ok(Buffer { memory, len: range.len(), element: PhantomData })
}

/// The names of the kernels that `clCreateKernelsInProgram` makes, in no particular order.
pub fn create_every_kernel(program: &Program) -> Result<Vec<String>> {
    let api = program.context().api();
    // SAFETY: the program is built, and `list` passes room for `room` handles.
    let kernels = list("clCreateKernelsInProgram", |room, kernels, count| unsafe {
        (api.clCreateKernelsInProgram)(program.built.handle.raw(), room, kernels, count)
    })?;
    // SAFETY: each is a new reference to a kernel.
    let kernels: Vec<_> =
        kernels.into_iter().map(|raw| unsafe { ObjectReference::new(raw, api.clReleaseKernel) }).collect();
    let name = |kernel: &ObjectReference| {
        // SAFETY: the kernel is alive, and `query_text` passes `size` writable bytes.
        query_text("clGetKernelInfo", |size, out, used| unsafe {
            (api.clGetKernelInfo)(kernel.raw(), CL_KERNEL_FUNCTION_NAME, size, out, used)
        })
    };
    kernels.iter().map(name).collect()
}

/// Runs one work-item of a kernel that takes `target`, then each of `values` as an argument of its own.
pub fn run_with_values(queue: &Queue, kernel: &Kernel, target: &Buffer<u64>, values: &[&[u64]]) -> Result<()> {
    kernel.check_arguments([ArgumentKind::Buffer].into_iter().chain(values.iter().map(|_| ArgumentKind::Value)))?;
    let (context, kernel) = (queue.context(), &kernel.0);
    context.check_owns("a kernel", kernel.program.context())?;
    context.check_owns("a buffer", &target.memory.context)?;
    let handle = kernel.handle.lock();
    let address = target.memory.raw() as usize;
    let arguments =
        [bytemuck::bytes_of(&address)].into_iter().chain(values.iter().map(|words| bytemuck::cast_slice(words)));
    for (index, bytes) in arguments.enumerate() {
        let set = context.api().clSetKernelArg;
        // SAFETY: the lock is held, the driver copies `bytes`, and `target` is borrowed until the enqueue.
        check("clSetKernelArg", unsafe { set(handle.raw(), index as u32, bytes.len(), bytes.as_ptr().cast()) })?;
    }
    // SAFETY: every argument is set and alive, and once enqueued the driver keeps them so.
    unsafe {
        queue.enqueue(kernel.label.clone(), [&*target.memory], |api, queue, event| {
            (api.clEnqueueNDRangeKernel)(queue, handle.raw(), 1, null(), &1, &1, 0, null(), event)
        })
    }
    .map(drop)
}
