//! OpenCL status codes by name, each with something to try.

use std::fmt;

use cl_sys::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(pub cl_int);

/// What the loader answers when no driver is registered with it.
pub(super) const CL_PLATFORM_NOT_FOUND_KHR: cl_int = -1001;

/// In no specification. NVIDIA's driver then refuses the process any new context.
const NVIDIA_BAD_ADDRESS: cl_int = -9999;

macro_rules! name_of {
    ($code:expr; $($name:ident)*) => {
        match $code {
            $($name => stringify!($name),)*
            _ => "an unknown code",
        }
    };
}

impl Code {
    fn name(self) -> &'static str {
        name_of! { self.0;
            CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE
            CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY
            CL_PROFILING_INFO_NOT_AVAILABLE CL_MEM_COPY_OVERLAP CL_IMAGE_FORMAT_MISMATCH
            CL_IMAGE_FORMAT_NOT_SUPPORTED CL_BUILD_PROGRAM_FAILURE CL_MAP_FAILURE
            CL_MISALIGNED_SUB_BUFFER_OFFSET CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            CL_INVALID_VALUE CL_INVALID_DEVICE_TYPE CL_INVALID_PLATFORM CL_INVALID_DEVICE
            CL_INVALID_CONTEXT CL_INVALID_QUEUE_PROPERTIES CL_INVALID_COMMAND_QUEUE
            CL_INVALID_HOST_PTR CL_INVALID_MEM_OBJECT CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
            CL_INVALID_IMAGE_SIZE CL_INVALID_SAMPLER CL_INVALID_BINARY CL_INVALID_BUILD_OPTIONS
            CL_INVALID_PROGRAM CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME
            CL_INVALID_KERNEL_DEFINITION CL_INVALID_KERNEL CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE
            CL_INVALID_ARG_SIZE CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION
            CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE CL_INVALID_GLOBAL_OFFSET
            CL_INVALID_EVENT_WAIT_LIST CL_INVALID_EVENT CL_INVALID_OPERATION CL_INVALID_GL_OBJECT
            CL_INVALID_BUFFER_SIZE CL_INVALID_MIP_LEVEL CL_INVALID_GLOBAL_WORK_SIZE
            CL_INVALID_PROPERTY CL_INVALID_IMAGE_DESCRIPTOR CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR
            CL_PLATFORM_NOT_FOUND_KHR
        }
    }

    pub fn advice(self) -> &'static str {
        match self.0 {
            CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY | CL_INVALID_BUFFER_SIZE => {
                "Try a smaller size, or close other programs that use the device"
            }
            CL_OUT_OF_RESOURCES => "The device ran out of memory or was reset; try a smaller size",
            NVIDIA_BAD_ADDRESS => {
                "On NVIDIA, a kernel has read or written out of bounds, and only a restart of Wavefall gets the GPU back"
            }
            CL_DEVICE_NOT_AVAILABLE => "Another program may hold the device; close it, or try another `--device`",
            CL_INVALID_GL_OBJECT | CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR => "Try `--interop copy`, or another `--gl`",
            _ => "Try a newer driver, or another `--device` from `wavefall devices`",
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name(), self.0)
    }
}
