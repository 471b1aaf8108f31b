//! A context on one device. Every resource remembers the context that made it.

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use cl_sys::{CL_CONTEXT_PLATFORM, cl_context, cl_context_properties};
use derive_more::Display;
use parking_lot::Mutex;

use super::api::{Api, ObjectReference};
use super::program::Built;
use super::{Device, ProgramSource, ProofSubject};
use crate::gpu::{Error, Result, platform};

/// Enough for every setting that a user goes back and forth between.
const MOST_PROGRAMS: usize = 64;

thread_local! {
    static COUNTS_READBACK: Cell<bool> = const { Cell::new(true) };
}

/// Runs `proof`, and leaves what it reads back on this thread out of `Context::readback_bytes`.
pub fn without_counting_readback<T>(proof: impl FnOnce() -> T) -> T {
    let before = COUNTS_READBACK.replace(false);
    let outcome = proof();
    COUNTS_READBACK.set(before);
    outcome
}

#[derive(Clone, Display)]
#[display("context {} on {}", _0.number, _0.device.name)]
pub struct Context(Arc<ComputeState>);

/// The fields drop in order: the programs before their context.
struct ComputeState {
    programs: Mutex<VecDeque<(ProgramSource, Arc<Built>)>>,
    handle: ObjectReference,
    api: &'static Api,
    device: Device,
    number: u64,
    readback_bytes: AtomicU64,
    reserved_bytes: AtomicU64,
    verdicts: Mutex<HashMap<ProofSubject, bool>>,
    caution: OnceLock<String>,
}

/// A buffer's share of the device's memory, given back on drop.
pub(super) struct Reservation {
    context: Context,
    bytes: u64,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.context.0.reserved_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl Context {
    /// A context that knows nothing of OpenGL.
    pub fn new(device: &Device) -> Result<Self> {
        let properties = [CL_CONTEXT_PLATFORM as _, device.platform_id.0 as _, 0];
        // SAFETY: the list ends in zero and names only the device's own platform.
        unsafe { Self::with_properties(device, &properties) }
    }

    /// # Safety
    /// `properties` ends in zero, and any OpenGL context in it outlives this context.
    pub(in crate::gpu) unsafe fn with_properties(
        device: &Device,
        properties: &[cl_context_properties],
    ) -> Result<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let (api, id) = (Api::get()?, device.raw());
        let named = platform::devices_to_name(properties, &id);
        let list = named.first().map_or(ptr::null(), ptr::from_ref);
        // SAFETY: the caller vouches for the properties; the new reference goes to the handle.
        let handle = unsafe {
            ObjectReference::create("clCreateContext", api.clReleaseContext, |status| {
                (api.clCreateContext)(properties.as_ptr(), named.len() as _, list, None, ptr::null_mut(), status)
            })
        }?;
        Ok(Self(Arc::new(ComputeState {
            programs: Mutex::default(),
            handle,
            api,
            device: device.clone(),
            number: MADE.fetch_add(1, Ordering::Relaxed) + 1,
            readback_bytes: AtomicU64::new(0),
            reserved_bytes: AtomicU64::new(0),
            verdicts: Mutex::default(),
            caution: OnceLock::new(),
        })))
    }

    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Every byte that has come from this context's memory to the host.
    pub fn readback_bytes(&self) -> u64 {
        self.0.readback_bytes.load(Ordering::Relaxed)
    }

    pub(in crate::gpu) fn count_readback(&self, bytes: usize) {
        if COUNTS_READBACK.get() {
            self.0.readback_bytes.fetch_add(bytes as u64, Ordering::Relaxed);
        }
    }

    /// A note for the user on the first driver fault that was worked round.
    pub fn caution(&self) -> Option<&String> {
        self.0.caution.get()
    }

    pub fn set_caution(&self, caution: String) {
        self.0.caution.get_or_init(|| caution);
    }

    pub(super) fn verdicts(&self) -> &Mutex<HashMap<ProofSubject, bool>> {
        &self.0.verdicts
    }

    /// Fails if `bytes` more would pass the device's limits.
    /// Drivers allocate at first use, and would then fail far from the cause, or fill the host's memory.
    pub(super) fn reserve(&self, bytes: u64) -> Result<Reservation> {
        let limits = &self.device().limits;
        if bytes > limits.allocation_bytes {
            return Err(Error::OutOfMemory {
                needed: bytes,
                allowed: limits.allocation_bytes,
                scope: " in one buffer",
            });
        }
        let needed = self.0.reserved_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        let reservation = Reservation { context: self.clone(), bytes };
        if needed > limits.global_memory_bytes {
            return Err(Error::OutOfMemory { needed, allowed: limits.global_memory_bytes, scope: " in all" });
        }
        Ok(reservation)
    }

    /// The program that was recently built from `source`, or else the one that `build` makes.
    pub(super) fn program(
        &self,
        source: &ProgramSource,
        build: impl FnOnce() -> Result<Arc<Built>>,
    ) -> Result<Arc<Built>> {
        // The lock is not held while building, so that one thread's compile does not hold up another.
        let programs = || self.0.programs.lock();
        let take = |programs: &mut VecDeque<(ProgramSource, _)>| {
            programs.remove(programs.iter().position(|(known, _)| known == source)?)
        };
        let known = take(&mut programs());
        let entry = match known {
            Some(entry) => entry,
            None => (source.clone(), build()?),
        };
        let (program, mut programs) = (Arc::clone(&entry.1), programs());
        programs.push_front(entry);
        programs.truncate(MOST_PROGRAMS);
        Ok(program)
    }

    pub(in crate::gpu) fn check_owns(&self, what: &'static str, owner: &Self) -> Result<()> {
        if Arc::ptr_eq(&self.0, &owner.0) {
            return Ok(());
        }
        Err(Error::WrongContext { what, owner: owner.to_string(), user: self.to_string() })
    }

    /// Whether dropping this value releases the context.
    pub(in crate::gpu) fn is_last_owner(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    pub(in crate::gpu) fn api(&self) -> &'static Api {
        self.0.api
    }

    pub(in crate::gpu) fn raw(&self) -> cl_context {
        self.0.handle.raw()
    }
}
