//! A kernel launch that owns its arguments.
//!
//! `clSetKernelArg` retains nothing, so arguments are set only here, under the kernel's lock and
//! just before enqueuing. A launch may be prepared in one place and run in another.

use std::marker::PhantomData;
use std::ptr::null;
use std::sync::Arc;

use bytemuck::Pod;
use cl_sys::cl_mem;

use super::api::check;
use super::{ArgumentKind, Buffer, Image, Kernel, Memory, Queue};
use crate::gpu::{Error, Result};

/// The work-items of a launch, in two dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    offset: [usize; 2],
    items: [usize; 2],
    group: Option<[usize; 2]>,
}

impl Grid {
    /// Exactly these work-items, in groups of the driver's choosing.
    pub fn exact(items: [usize; 2]) -> Self {
        Self { offset: [0; 2], items, group: None }
    }

    /// Enough whole groups to cover `items`. The kernel must ignore those past the end, and unless it
    /// requires a size, it must not mind smaller groups: it gets them if the driver compiled it for no more.
    pub fn covering(items: [usize; 2], group: [usize; 2]) -> Self {
        let items = [items[0].next_multiple_of(group[0]), items[1].next_multiple_of(group[1])];
        Self { offset: [0; 2], items, group: Some(group) }
    }

    /// `count` groups of `size` work-items, in one dimension.
    pub fn groups(count: usize, size: usize) -> Self {
        Self::covering([count * size, 1], [size, 1])
    }

    pub fn with_offset(self, offset: [usize; 2]) -> Self {
        Self { offset, ..self }
    }

    /// The group, cut down to a part of itself that has at most `most` work-items.
    fn group_within(&self, most: usize) -> Option<[usize; 2]> {
        let part =
            |side: usize, most: usize| (1..=side.min(most)).rfind(|&part| side.is_multiple_of(part)).unwrap_or(1);
        let [width, height] = self.group?;
        let width = part(width, most);
        Some([width, part(height, most / width)])
    }
}

/// An argument as the driver takes it. Only `gpu` can make one.
#[derive(Clone)]
pub struct MemoryArgument(pub(in crate::gpu) Arc<Memory>, pub(in crate::gpu) ArgumentKind);

/// Device memory that a kernel may use for as long as `'scope`.
pub trait Arg<'scope> {
    fn value(&self) -> MemoryArgument;
}

impl<T> Arg<'_> for Buffer<T> {
    fn value(&self) -> MemoryArgument {
        MemoryArgument(self.memory.clone(), ArgumentKind::Buffer)
    }
}

impl Arg<'_> for Image {
    fn value(&self) -> MemoryArgument {
        MemoryArgument(self.memory.clone(), ArgumentKind::Image)
    }
}

/// A kernel takes its scalars first, as one struct, and then its buffers and images. Running it fails if they
/// differ in number or kind from those that it declares, or belong to another context.
#[derive(Clone)]
#[must_use = "a launch does nothing until it is run"]
pub struct Launch<'scope> {
    kernel: Kernel,
    grid: Grid,
    scalars: Vec<u8>,
    memory: Vec<MemoryArgument>,
    scope: PhantomData<&'scope ()>,
}

impl Kernel {
    pub fn launch<'scope>(&self, grid: Grid) -> Launch<'scope> {
        Launch { kernel: self.clone(), grid, scalars: Vec::new(), memory: Vec::new(), scope: PhantomData }
    }
}

impl<'scope> Launch<'scope> {
    /// Adds fields to the end of the struct.
    pub fn scalars<T: Pod>(mut self, scalars: T) -> Self {
        self.scalars.extend(bytemuck::bytes_of(&scalars));
        self
    }

    pub fn arg(mut self, memory: &impl Arg<'scope>) -> Self {
        self.memory.push(memory.value());
        self
    }

    fn validate(&self, queue: &Queue) -> Result<()> {
        let (context, kernel) = (queue.context(), &self.kernel.0);
        context.check_owns("a kernel", kernel.program.context())?;
        for MemoryArgument(memory, _) in &self.memory {
            context.check_owns("a kernel's argument", &memory.context)?;
        }
        let bytes = self.scalars.len() + self.memory.len() * size_of::<cl_mem>();
        let allowed = context.device().limits.argument_bytes;
        Error::check_limit(&kernel.label, "bytes of arguments", bytes as u64, allowed as u64)?;
        let scalars = (!self.scalars.is_empty()).then_some(ArgumentKind::Value);
        self.kernel
            .check_arguments(scalars.into_iter().chain(self.memory.iter().map(|&MemoryArgument(_, kind)| kind)))?;
        let [width, height] = self.grid.group.unwrap_or([1, 1]);
        let allowed = context.device().limits.work_group_size;
        Error::check_limit(&kernel.label, "work-group size", (width * height) as u64, allowed as u64)
    }

    pub(in crate::gpu) fn enqueue(&self, queue: &Queue) -> Result<()> {
        self.validate(queue)?;
        let Grid { offset, items, .. } = &self.grid;
        if items.contains(&0) {
            return Ok(());
        }
        let (api, kernel) = (queue.context().api(), &self.kernel.0);
        let handle = kernel.handle.lock();
        let addresses: Vec<usize> = self.memory.iter().map(|MemoryArgument(memory, _)| memory.raw() as usize).collect();
        let scalars = Some(self.scalars.as_slice()).filter(|bytes| !bytes.is_empty());
        for (index, bytes) in scalars.into_iter().chain(addresses.iter().map(bytemuck::bytes_of)).enumerate() {
            // SAFETY: the lock is held, the driver copies `bytes`, and `self` keeps the memory alive.
            let status =
                unsafe { (api.clSetKernelArg)(handle.raw(), index as u32, bytes.len(), bytes.as_ptr().cast()) };
            if status != 0 {
                check(&format!("clSetKernelArg {index} of {}", kernel.label), status)?;
            }
        }
        let group = self.grid.group_within(kernel.largest_group);
        let group = group.as_ref().map_or(null(), |group| group.as_ptr());
        // SAFETY: every argument is set, of the right kind and alive, and once enqueued the driver keeps them so.
        // That the kernel stays inside them is not checked: see the documentation of `gpu`.
        unsafe {
            queue.enqueue(
                kernel.label.clone(),
                self.memory.iter().map(|MemoryArgument(memory, _)| &**memory),
                |api, queue, event| {
                    (api.clEnqueueNDRangeKernel)(
                        queue,
                        handle.raw(),
                        2,
                        offset.as_ptr(),
                        items.as_ptr(),
                        group,
                        0,
                        null(),
                        event,
                    )
                },
            )
        }
        .map(drop)
    }
}
