//! The devices of every platform, and what each can do.

use std::ffi::{CStr, c_void};
use std::{fmt, ptr};

use bytemuck::Pod;
use cl_sys::*;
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

#[derive(Clone, Debug, Serialize)]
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
    /// Root devices and platforms are never freed, so their handles are kept as plain addresses.
    #[serde(skip)]
    pub(in crate::gpu) id: usize,
    #[serde(skip)]
    pub(in crate::gpu) platform_id: usize,
}

impl Device {
    /// Lists every device. A platform that fails to answer does not hide the others.
    pub fn all() -> Result<Vec<Self>> {
        let api = Api::get()?;
        // Workaround: PoCL finds no device for a second thread while the first is still starting it.
        static LISTING: std::sync::Mutex<bool> = std::sync::Mutex::new(false);
        let mut has_loaded = LISTING.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        if std::mem::replace(&mut *has_loaded, true) {
            Self::list_all(api)
        } else {
            with_output_diverted(|| Self::list_all(api))
        }
    }

    fn list_all(api: &'static Api) -> Result<Vec<Self>> {
        // SAFETY: `list` passes room for `room` handles.
        let platforms =
            list("clGetPlatformIDs", |room, ids, count| unsafe { (api.clGetPlatformIDs)(room, ids, count) })?;
        let mut devices = Vec::new();
        let mut failure = None;
        for platform in platforms {
            // SAFETY: the platform came from the loader, and `list` passes room for `room` handles.
            let ids = list("clGetDeviceIDs", |room, ids, count| unsafe {
                (api.clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, room, ids, count)
            });
            for id in ids.unwrap_or_else(|error| {
                failure = Some(error);
                Vec::new()
            }) {
                match Self::describe(api, platform, id, devices.len()) {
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

    fn describe(api: &Api, platform: cl_platform_id, id: cl_device_id, index: usize) -> Result<Self> {
        fn number<T: Pod>(api: &Api, id: cl_device_id, name: cl_uint) -> Result<T> {
            // SAFETY: the device came from the driver, and `query` passes `size` writable bytes.
            query("clGetDeviceInfo", |size, out, used| unsafe { (api.clGetDeviceInfo)(id, name, size, out, used) })
        }
        let text = |name| {
            // SAFETY: as in `number`.
            query_text("clGetDeviceInfo", |size, out, used| unsafe { (api.clGetDeviceInfo)(id, name, size, out, used) })
        };
        let platform_text = |name| {
            // SAFETY: as in `number`, for the platform.
            query_text("clGetPlatformInfo", |size, out, used| unsafe {
                (api.clGetPlatformInfo)(platform, name, size, out, used)
            })
        };
        let flag = |name| number::<cl_bool>(api, id, name).map(|value| value != CL_FALSE);
        let kind = match number::<cl_device_type>(api, id, CL_DEVICE_TYPE)? {
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            _ => DeviceKind::Accelerator,
        };
        Ok(Self {
            index,
            name: text(CL_DEVICE_NAME)?,
            kind,
            platform: platform_text(CL_PLATFORM_NAME)?,
            platform_version: platform_text(CL_PLATFORM_VERSION)?,
            driver_version: text(CL_DRIVER_VERSION)?,
            opencl_version: text(CL_DEVICE_VERSION)?,
            images: flag(CL_DEVICE_IMAGE_SUPPORT)?,
            compiler: flag(CL_DEVICE_COMPILER_AVAILABLE)?,
            limits: Limits {
                compute_units: number::<cl_uint>(api, id, CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1) as usize,
                work_group_size: number(api, id, CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
                vector_floats: number::<cl_uint>(api, id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)? as usize,
                local_memory_bytes: number(api, id, CL_DEVICE_LOCAL_MEM_SIZE)?,
                global_memory_bytes: number(api, id, CL_DEVICE_GLOBAL_MEM_SIZE)?,
                allocation_bytes: number(api, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
                argument_bytes: number(api, id, CL_DEVICE_MAX_PARAMETER_SIZE)?,
                image_size: [
                    number(api, id, CL_DEVICE_IMAGE2D_MAX_WIDTH)?,
                    number(api, id, CL_DEVICE_IMAGE2D_MAX_HEIGHT)?,
                ],
            },
            extensions: text(CL_DEVICE_EXTENSIONS)?.split_whitespace().map(Into::into).collect(),
            id: id as usize,
            platform_id: platform as usize,
        })
    }

    pub fn claims(&self, extension: &str) -> bool {
        self.extensions.iter().any(|listed| listed == extension)
    }

    /// Every platform's name, whether or not it has a device.
    pub fn platform_names() -> Result<Vec<String>> {
        let api = Api::get()?;
        // SAFETY: `list` passes room for `room` handles.
        let platforms =
            list("clGetPlatformIDs", |room, ids, count| unsafe { (api.clGetPlatformIDs)(room, ids, count) })?;
        let name = |platform| {
            // SAFETY: the platform came from the loader, and `query_text` passes `size` writable bytes.
            query_text("clGetPlatformInfo", |size, out, used| unsafe {
                (api.clGetPlatformInfo)(platform, CL_PLATFORM_NAME, size, out, used)
            })
        };
        platforms.into_iter().map(name).collect()
    }

    /// The address of an extension's function on this device's platform.
    pub(in crate::gpu) fn entry_point(&self, name: &CStr) -> Option<*mut c_void> {
        let find = Api::get().ok()?.clGetExtensionFunctionAddressForPlatform;
        // SAFETY: the platform came from the loader, and the name ends in zero.
        Some(unsafe { find(self.platform_id as _, name.as_ptr()) }).filter(|address| !address.is_null())
    }

    pub fn has_entry_point(&self, name: &CStr) -> bool {
        self.entry_point(name).is_some()
    }

    pub(in crate::gpu) fn raw(&self) -> cl_device_id {
        self.id as cl_device_id
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} ({})", self.index, self.name, self.platform)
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
