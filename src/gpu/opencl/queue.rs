//! An in-order command queue that keeps every command's event until it is known to have succeeded.

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::{self, null, null_mut};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;
use cl_sys::{CL_MAP_WRITE, CL_TRUE, cl_command_queue, cl_event, cl_int};
use parking_lot::Mutex;

use super::api::{Api, ObjectReference, check, create};
use super::event::Event;
use super::{Buffer, Context, Fence, Image, Launch, Memory, PixelFormat};
use crate::gpu::Result;

/// Past this many unfinished commands, adding one waits for the oldest.
const MOST_IN_FLIGHT: usize = 256;

/// A clone is another reference to the same queue.
///
/// OpenCL does not order one queue's commands against another's. So a command on memory that another queue is still
/// using blocks its caller until that use has ended, and fails if that use failed. It never blocks after the other
/// queue's `finish`, or a wait for its `Fence`.
#[derive(Clone)]
pub struct Queue(Arc<QueueState>);

struct QueueState {
    unchecked: Mutex<VecDeque<Arc<Event>>>,
    handle: ObjectReference,
    /// A second queue of the driver's, for transfers that overlap kernels. It is made at the first.
    transfers: OnceLock<ObjectReference>,
    context: Context,
}

fn create_handle(context: &Context) -> Result<ObjectReference> {
    let api = context.api();
    // SAFETY: the device is the context's own; the new reference goes to the handle.
    unsafe {
        ObjectReference::create("clCreateCommandQueue", api.clReleaseCommandQueue, |status| {
            (api.clCreateCommandQueue)(context.raw(), context.device().raw(), 0, status)
        })
    }
}

impl Queue {
    pub fn new(context: &Context) -> Result<Self> {
        let (handle, transfers) = (create_handle(context)?, OnceLock::new());
        Ok(Self(Arc::new(QueueState { unchecked: Mutex::default(), handle, transfers, context: context.clone() })))
    }

    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// A launch that holds an acquired texture is not `'static`, and runs through its `Frame` instead.
    pub fn run(&self, launch: Launch<'static>) -> Result<()> {
        launch.enqueue(self)
    }

    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = Buffer::<T>::new(self.context(), len)?;
        self.clear(&buffer)?;
        Ok(buffer)
    }

    pub fn clear<T: Pod>(&self, buffer: &Buffer<T>) -> Result<()> {
        // Drivers fill much faster by words than by bytes.
        let bytes = buffer.len() * size_of::<T>();
        self.fill(&buffer.cast(), 0..bytes / 4, 0_u32)?;
        self.fill(&buffer.cast(), bytes / 4 * 4..bytes, 0_u8)
    }

    pub fn fill<T: Pod>(&self, buffer: &Buffer<T>, range: Range<usize>, value: T) -> Result<()> {
        let bytes = buffer.byte_range(self.context(), range.start, range.len())?;
        if bytes.is_empty() {
            return Ok(());
        }
        let (memory, pattern) = (buffer.memory.raw(), (&raw const value).cast());
        // SAFETY: the range is in bounds, and the driver copies the pattern before it returns.
        unsafe {
            self.enqueue("clEnqueueFillBuffer", [&*buffer.memory], |api, queue, event| {
                (api.clEnqueueFillBuffer)(
                    queue,
                    memory,
                    pattern,
                    size_of::<T>(),
                    bytes.start,
                    bytes.len(),
                    0,
                    null(),
                    event,
                )
            })
        }
        .map(drop)
    }

    pub fn copy<T: Pod>(&self, from: &Buffer<T>, range: Range<usize>, to: &Buffer<T>, start: usize) -> Result<()> {
        let source = from.byte_range(self.context(), range.start, range.len())?;
        let target = to.byte_range(self.context(), start, range.len())?;
        if source.is_empty() {
            return Ok(());
        }
        let used = [&*from.memory, &*to.memory];
        let [from, to] = used.map(Memory::raw);
        // SAFETY: both ranges are in bounds, and the driver keeps both buffers until it is done.
        unsafe {
            self.enqueue("clEnqueueCopyBuffer", used, |api, queue, event| {
                (api.clEnqueueCopyBuffer)(queue, from, to, source.start, target.start, source.len(), 0, null(), event)
            })
        }
        .map(drop)
    }

    /// Blocks until `values` has been read. `Uploader` writes without blocking.
    pub fn write<T: Pod>(&self, buffer: &Buffer<T>, start: usize, values: &[T]) -> Result<()> {
        let bytes = buffer.byte_range(self.context(), start, values.len())?;
        if bytes.is_empty() {
            return Ok(());
        }
        let (memory, host) = (buffer.memory.raw(), values.as_ptr().cast());
        // SAFETY: the range is in bounds, and a blocking write is done with the slice on return.
        unsafe {
            self.enqueue("clEnqueueWriteBuffer", [&*buffer.memory], |api, queue, event| {
                (api.clEnqueueWriteBuffer)(queue, memory, CL_TRUE, bytes.start, bytes.len(), host, 0, null(), event)
            })
        }
        .map(drop)
    }

    /// Waits for all earlier work, and fails if any of it did: its output may be unwritten.
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>, range: Range<usize>) -> Result<Vec<T>> {
        let bytes = buffer.byte_range(self.context(), range.start, range.len())?;
        let mut values = vec![T::zeroed(); range.len()];
        if !bytes.is_empty() {
            let (memory, host) = (buffer.memory.raw(), values.as_mut_ptr().cast());
            // SAFETY: `values` is as long as the range, and a blocking read has filled it on return.
            unsafe {
                self.enqueue("clEnqueueReadBuffer", [&*buffer.memory], |api, queue, event| {
                    (api.clEnqueueReadBuffer)(queue, memory, CL_TRUE, bytes.start, bytes.len(), host, 0, null(), event)
                })
            }?;
        }
        self.context().count_readback(bytes.len());
        self.finish()?;
        Ok(values)
    }

    pub fn read_all<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.read(buffer, 0..buffer.len())
    }

    /// Reads whole rows of an image into `pixels`, which is resized to hold them.
    pub(in crate::gpu) fn read_rows(&self, image: &Image, rows: Range<usize>, pixels: &mut Vec<u8>) -> Result<()> {
        self.context().check_owns("an image", &image.memory.context)?;
        pixels.resize(image.size[0] * rows.len() * PixelFormat::BYTES, 0);
        let (origin, region) = ([0, rows.start, 0], [image.size[0], rows.len(), 1]);
        let (memory, host) = (image.memory.raw(), pixels.as_mut_ptr().cast());
        // SAFETY: `pixels` holds the packed region, and a blocking read has filled it on return.
        unsafe {
            self.enqueue("clEnqueueReadImage", [&*image.memory], |api, queue, event| {
                (api.clEnqueueReadImage)(
                    queue,
                    memory,
                    CL_TRUE,
                    origin.as_ptr(),
                    region.as_ptr(),
                    0,
                    0,
                    host,
                    0,
                    null(),
                    event,
                )
            })
        }?;
        self.context().count_readback(pixels.len());
        Ok(())
    }

    /// Sends everything so far to the device.
    pub fn flush(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        check("clFlush", unsafe { (self.context().api().clFlush)(self.0.handle.raw()) })
    }

    /// Flushes, and returns a fence that completes with every command so far.
    pub fn fence(&self) -> Result<Fence> {
        self.flush()?;
        Ok(Fence(self.0.unchecked.lock().iter().cloned().collect()))
    }

    /// Waits for every command, and fails if any of them did.
    pub fn finish(&self) -> Result<()> {
        let commands = Fence(self.0.unchecked.lock().drain(..).collect());
        // SAFETY: the queue is alive.
        let status = unsafe { (self.context().api().clFinish)(self.0.handle.raw()) };
        commands.is_complete()?;
        check("clFinish", status)
    }

    /// Adds the command that `submit` enqueues, after other queues' commands on the memory that it `uses`.
    /// It fails only if the command was not enqueued.
    ///
    /// # Safety
    /// On success `submit` has stored a new event through its last argument.
    pub(super) unsafe fn enqueue<'a>(
        &self,
        command: impl Into<Arc<str>>,
        uses: impl IntoIterator<Item = &'a Memory, IntoIter: Clone>,
        submit: impl FnOnce(&Api, cl_command_queue, *mut cl_event) -> cl_int,
    ) -> Result<Arc<Event>> {
        // SAFETY: passed on from the caller.
        self.after_other_queues(uses.into_iter(), 0, || unsafe { self.submit(command.into(), submit) })
    }

    /// Like `enqueue`, but the command waits only for the last one that used `memory`, and so may overlap others. Later
    /// commands still wait for it. `submit` is also given its wait list. If this fails, the command is not running.
    ///
    /// # Safety
    /// As for `enqueue`.
    pub(super) unsafe fn enqueue_transfer(
        &self,
        command: &str,
        memory: &Memory,
        submit: impl FnOnce(&Api, cl_command_queue, Option<&cl_event>, *mut cl_event) -> cl_int,
    ) -> Result<Arc<Event>> {
        let (transfers, mut last) = (self.transfers()?, memory.last_command.lock());
        let earlier = last.upgrade();
        let mut wait_list = None;
        if let Some(earlier) = &earlier {
            earlier.wait_from(self.raw().addr())?;
            wait_list = (!earlier.is_complete()?).then(|| earlier.handle.raw());
        }
        // A queue may wait for another's command only once that has been flushed.
        self.flush()?;
        // SAFETY: passed on from the caller, and `earlier` keeps the event in the wait list alive.
        let transfer =
            unsafe { self.submit(command.into(), |api, _, event| submit(api, transfers, wait_list.as_ref(), event)) }?;
        // SAFETY: the queue and the event are alive, and the marker stores its own event.
        let marker = unsafe {
            check("clFlush", (self.context().api().clFlush)(transfers)).and_then(|()| {
                self.submit("clEnqueueMarkerWithWaitList".into(), |api, queue, event| {
                    (api.clEnqueueMarkerWithWaitList)(queue, 1, &transfer.handle.raw(), event)
                })
            })
        };
        match marker {
            Ok(marker) => *last = Arc::downgrade(&marker),
            Err(error) => return transfer.wait().and(Err(error)),
        }
        Ok(transfer)
    }

    fn transfers(&self) -> Result<cl_command_queue> {
        if let Some(handle) = self.0.transfers.get() {
            return Ok(handle.raw());
        }
        let handle = create_handle(self.context())?;
        Ok(self.0.transfers.get_or_init(|| handle).raw())
    }

    /// Lends `count` bytes of `buffer` to `fill`, once the last command that used it has ended. On a CPU's driver they
    /// are the buffer's own, so nothing is copied. `fill` must not use the buffer in any other way, or it deadlocks.
    pub fn fill_in_place<R>(
        &self,
        buffer: &Buffer<u8>,
        start: usize,
        count: usize,
        fill: impl FnOnce(&mut [u8]) -> R,
    ) -> Result<R> {
        if buffer.byte_range(self.context(), start, count)?.is_empty() {
            return Ok(fill(&mut []));
        }
        let (transfers, memory, mut last) = (self.transfers()?, buffer.memory.raw(), buffer.memory.last_command.lock());
        last.upgrade().map_or(Ok(()), |earlier| earlier.wait())?;
        // SAFETY: the range is in bounds, and the blocking call returns it writable with its contents. The lock keeps
        // other commands off the buffer until the unmap is in the queue.
        unsafe {
            let map = self.context().api().clEnqueueMapBuffer;
            let host = create("clEnqueueMapBuffer", |status| {
                map(transfers, memory, CL_TRUE, CL_MAP_WRITE, start, count, 0, null(), null_mut(), status)
            })?;
            let result = fill(std::slice::from_raw_parts_mut(host.cast(), count));
            let unmap = self.submit("clEnqueueUnmapMemObject".into(), |api, queue, event| {
                (api.clEnqueueUnmapMemObject)(queue, memory, host, 0, null(), event)
            })?;
            *last = Arc::downgrade(&unmap);
            Ok(result)
        }
    }

    /// Locks each of `uses` whose address is over `above`, and holds the locks until `submit` has made its command.
    /// They are taken in order of address, so that two threads cannot deadlock and a repeated argument is locked once.
    fn after_other_queues<'a>(
        &self,
        uses: impl Iterator<Item = &'a Memory> + Clone,
        above: usize,
        submit: impl FnOnce() -> Result<Arc<Event>>,
    ) -> Result<Arc<Event>> {
        let address = |memory: &&Memory| ptr::from_ref::<Memory>(memory).addr();
        let Some(memory) = uses.clone().filter(|memory| address(memory) > above).min_by_key(address) else {
            return submit();
        };
        let mut last = memory.last_command.lock();
        if let Some(earlier) = last.upgrade() {
            earlier.wait_from(self.raw().addr())?;
        }
        let event = self.after_other_queues(uses, address(&memory), submit)?;
        *last = Arc::downgrade(&event);
        Ok(event)
    }

    /// # Safety
    /// As for `enqueue`.
    unsafe fn submit(
        &self,
        command: Arc<str>,
        submit: impl FnOnce(&Api, cl_command_queue, *mut cl_event) -> cl_int,
    ) -> Result<Arc<Event>> {
        let mut unchecked = self.0.unchecked.lock();
        if unchecked.len() >= MOST_IN_FLIGHT {
            // Half at once, so that a full queue does not sleep at every command.
            Fence(unchecked.drain(..MOST_IN_FLIGHT / 2).collect()).wait()?;
        }
        let (api, mut raw) = (self.context().api(), null_mut());
        check(&command, submit(api, self.0.handle.raw(), &mut raw))?;
        // SAFETY: the caller's command made this event for us.
        let handle = unsafe { ObjectReference::new(raw, api.clReleaseEvent) };
        let (context, queue) = (self.context().clone(), self.raw().addr());
        let event = Arc::new(Event { handle, context, command, queue, has_succeeded: AtomicBool::new(false) });
        unchecked.push_back(event.clone());
        Ok(event)
    }

    pub(in crate::gpu) fn raw(&self) -> cl_command_queue {
        self.0.handle.raw()
    }
}

impl Drop for QueueState {
    fn drop(&mut self) {
        // Workaround: PoCL crashes if the process exits while its threads still compile or run.
        // SAFETY: the queue is alive until its handle drops, after this.
        unsafe { (self.context.api().clFinish)(self.handle.raw()) };
    }
}
