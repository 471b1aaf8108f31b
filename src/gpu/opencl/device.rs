//! The devices of every platform, and what each can do.

use std::ffi::{CStr, c_void};
use std::ptr;

use bytemuck::Pod;
use cl_sys::*;
use derive_more::Display;
use parking_lot::Mutex;
use serde::Serialize;

use super::api::{Api, check, query, query_text};
use super::code::CL_PLATFORM_NOT_FOUND_KHR;
use crate::gpu::platform::with_output_diverted;
use crate::gpu::{Error, Result};

/// The variants are in order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Gpu,
    Accelerator,
    Cpu,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Limits {
    pub compute_units: usize,
    pub work_group_size: usize,
    /// The floats in one of a processor's vector registers.
    pub vector_floats: usize,
    pub local_memory_bytes: u64,
    pub global_memory_bytes: u64,
    pub allocation_bytes: u64,
    pub argument_bytes: usize,
    pub image_size: [usize; 2],
}

#[derive(Clone, Debug, Serialize, Display)]
#[display("{index}: {name} ({platform})")]
pub struct Device {
    /// The position in `Device::all`, from 0.
    pub index: usize,
    pub name: String,
    pub kind: DeviceKind,
    pub platform: String,
    pub platform_version: String,
    pub driver_version: String,
    pub opencl_version: String,
    pub images: bool,
    pub compiler: bool,
    pub limits: Limits,
    pub extensions: Vec<String>,

    #[serde(skip)]
    pub(in crate::gpu) id: DeviceId,
    #[serde(skip)]
    pub(in crate::gpu) platform_id: Platform,
}

impl Device {
    /// Lists every device. A platform that fails to answer does not hide the others.
    pub fn all() -> Result<Vec<Self>> {
        Api::get()?;
        // Workaround: PoCL finds no device for a second thread while the first is still starting it.
        static LISTING: Mutex<bool> = Mutex::new(false);
        let mut has_loaded = LISTING.lock();
        if std::mem::replace(&mut *has_loaded, true) { Self::list_all() } else { with_output_diverted(Self::list_all) }
    }

    fn list_all() -> Result<Vec<Self>> {
        let (mut devices, mut failure) = (Vec::new(), None);
        for platform in Platform::all()? {
            for id in platform.devices().map_err(|error| failure = Some(error)).unwrap_or_default() {
                match Self::describe(platform, id, devices.len()) {
                    Ok(device) => devices.push(device),
                    Err(error) => failure = Some(error),
                }
            }
        }
        if devices.is_empty() {
            return Err(failure.unwrap_or(Error::NoDriver));
        }
        Ok(devices)
    }

    fn describe(platform: Platform, id: DeviceId, index: usize) -> Result<Self> {
        let flag = |name| id.info::<cl_bool>(name).map(|value| value != CL_FALSE);
        let kind = match id.info::<cl_device_type>(CL_DEVICE_TYPE)? {
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            _ => DeviceKind::Accelerator,
        };
        Ok(Self {
            index,
            name: id.text(CL_DEVICE_NAME)?,
            kind,
            platform: platform.text(CL_PLATFORM_NAME)?,
            platform_version: platform.text(CL_PLATFORM_VERSION)?,
            driver_version: id.text(CL_DRIVER_VERSION)?,
            opencl_version: id.text(CL_DEVICE_VERSION)?,
            images: flag(CL_DEVICE_IMAGE_SUPPORT)?,
            compiler: flag(CL_DEVICE_COMPILER_AVAILABLE)?,
            limits: Limits {
                compute_units: id.info::<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1) as usize,
                work_group_size: id.info(CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
                vector_floats: id.info::<cl_uint>(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)? as usize,
                local_memory_bytes: id.info(CL_DEVICE_LOCAL_MEM_SIZE)?,
                global_memory_bytes: id.info(CL_DEVICE_GLOBAL_MEM_SIZE)?,
                allocation_bytes: id.info(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
                argument_bytes: id.info(CL_DEVICE_MAX_PARAMETER_SIZE)?,
                image_size: [id.info(CL_DEVICE_IMAGE2D_MAX_WIDTH)?, id.info(CL_DEVICE_IMAGE2D_MAX_HEIGHT)?],
            },
            extensions: id.text(CL_DEVICE_EXTENSIONS)?.split_whitespace().map(Into::into).collect(),
            id,
            platform_id: platform,
        })
    }

    pub fn claims(&self, extension: &str) -> bool {
        self.extensions.iter().any(|listed| listed == extension)
    }

    /// Every platform's name, whether or not it has a device.
    pub fn platform_names() -> Result<Vec<String>> {
        Platform::all()?.into_iter().map(|platform| platform.text(CL_PLATFORM_NAME)).collect()
    }

    /// The address of an extension's function on this device's platform.
    pub(in crate::gpu) fn entry_point(&self, name: &CStr) -> Option<*mut c_void> {
        let find = Api::get().ok()?.clGetExtensionFunctionAddressForPlatform;
        // SAFETY: the platform came from the loader, and the name ends in zero.
        Some(unsafe { find(self.platform_id.0 as _, name.as_ptr()) }).filter(|address| !address.is_null())
    }

    pub fn has_entry_point(&self, name: &CStr) -> bool {
        self.entry_point(name).is_some()
    }

    pub(in crate::gpu) fn raw(&self) -> cl_device_id {
        self.id.0 as cl_device_id
    }
}

/// Platforms and root devices are never freed, so their handles are kept as plain addresses.
#[derive(Clone, Copy, Debug)]
pub(in crate::gpu) struct Platform(pub usize);

#[derive(Clone, Copy, Debug)]
pub(in crate::gpu) struct DeviceId(pub usize);

impl Platform {
    fn all() -> Result<Vec<Self>> {
        let get = Api::get()?.clGetPlatformIDs;
        // SAFETY: `list` passes room for `room` handles.
        let ids = list("clGetPlatformIDs", |room, ids, count| unsafe { get(room, ids, count) })?;
        Ok(ids.into_iter().map(|id| Self(id as usize)).collect())
    }

    pub fn devices(self) -> Result<Vec<DeviceId>> {
        let (get, platform) = (Api::get()?.clGetDeviceIDs, self.0 as cl_platform_id);
        // SAFETY: the platform came from the loader, and `list` passes room for `room` handles.
        let ids =
            list("clGetDeviceIDs", |room, ids, count| unsafe { get(platform, CL_DEVICE_TYPE_ALL, room, ids, count) })?;
        Ok(ids.into_iter().map(|id| DeviceId(id as usize)).collect())
    }

    pub fn text(self, name: cl_uint) -> Result<String> {
        let get = Api::get()?.clGetPlatformInfo;
        // SAFETY: the platform came from the loader, and `query_text` passes `size` writable bytes.
        query_text("clGetPlatformInfo", |size, out, used| unsafe { get(self.0 as _, name, size, out, used) })
    }
}

impl DeviceId {
    pub fn info<T: Pod>(self, name: cl_uint) -> Result<T> {
        let get = Api::get()?.clGetDeviceInfo;
        // SAFETY: the device came from the driver, and `query` passes `size` writable bytes.
        query("clGetDeviceInfo", |size, out, used| unsafe { get(self.0 as _, name, size, out, used) })
    }

    pub fn text(self, name: cl_uint) -> Result<String> {
        let get = Api::get()?.clGetDeviceInfo;
        // SAFETY: the device came from the driver, and `query_text` passes `size` writable bytes.
        query_text("clGetDeviceInfo", |size, out, used| unsafe { get(self.0 as _, name, size, out, used) })
    }
}

pub(super) fn list(
    call: &str,
    get: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> cl_int,
) -> Result<Vec<*mut c_void>> {
    let mut count = 0;
    match get(0, ptr::null_mut(), &mut count) {
        CL_PLATFORM_NOT_FOUND_KHR | CL_DEVICE_NOT_FOUND => return Ok(Vec::new()),
        status => check(call, status)?,
    }
    let mut handles = vec![ptr::null_mut(); count as usize];
    if count > 0 {
        check(call, get(count, handles.as_mut_ptr(), ptr::null_mut()))?;
    }
    Ok(handles)
}
