//! The timing and the resource use of each of a user's kernels.

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use crate::gpu::opencl::KernelResources;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelReport {
    pub name: String,
    /// The wall-clock time, launch included. `None` until the kernel has been timed.
    pub seconds: Option<f64>,
    pub resources: KernelResources,
    /// Only NVIDIA's driver reports registers and spills.
    pub registers: Option<u64>,
    pub spill_bytes: Option<u64>,
}

impl KernelReport {
    /// Takes registers and spills from what `-cl-nv-verbose` put in the build log.
    pub fn new(name: &str, resources: KernelResources, log: &str) -> Self {
        let section = log.split("Compiling entry function '").find(|section| section.starts_with(&format!("{name}'")));
        let number = |pattern: &str| Regex::new(pattern).ok()?.captures(section?)?[1].parse().ok();
        let (registers, spill_bytes) = (number(r"Used (\d+) registers"), number(r"(\d+) bytes spill stores"));
        Self { name: name.into(), seconds: None, resources, registers, spill_bytes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_takes_its_own_part_of_the_log() {
        let log = "ptxas info    : Compiling entry function 'react_fast' for 'sm_90'\n\
            ptxas info    : Function properties for react_fast\n\
            ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n\
            ptxas info    : Used 18 registers, used 0 barriers\n\
            ptxas info    : Compiling entry function 'react' for 'sm_90'\n\
            ptxas         .     96 bytes stack frame, 88 bytes spill stores, 92 bytes spill loads\n\
            ptxas info    : Used 255 registers, used 0 barriers";
        let read = |name: &str| {
            let report = KernelReport::new(name, KernelResources::default(), log);
            (report.registers, report.spill_bytes)
        };
        assert_eq!(
            [read("react"), read("react_fast"), read("other")],
            [(Some(255), Some(88)), (Some(18), Some(0)), (None, None)]
        );
    }
}
