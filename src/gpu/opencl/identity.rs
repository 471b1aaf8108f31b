//! Who made a device, and where it is plugged in. A driver that will not say gives `None`.

use bytemuck::{Pod, Zeroable};
use cl_sys::{CL_DEVICE_VENDOR, CL_DEVICE_VENDOR_ID, CL_PLATFORM_EXTENSIONS, cl_uint};
use derive_more::Display;

use super::Device;

const CL_DEVICE_PCI_BUS_INFO_KHR: cl_uint = 0x410f;
const CL_DEVICE_PCI_BUS_ID_NV: cl_uint = 0x4008;
const CL_DEVICE_PCI_SLOT_ID_NV: cl_uint = 0x4009;
const CL_DEVICE_PCI_DOMAIN_ID_NV: cl_uint = 0x400a;
const CL_DEVICE_TOPOLOGY_AMD: cl_uint = 0x4037;
const CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD: u32 = 1;

/// Domain, bus, device and function. It is shown as Linux names it: `0000:3b:00.0`.
#[repr(C)]
#[derive(Clone, Copy, Display, Pod, Zeroable)]
#[display("{_0:04x}:{_1:02x}:{_2:02x}.{_3:x}")]
pub struct PciAddress(u32, u32, u32, u32);

impl Device {
    pub fn vendor(&self) -> Option<String> {
        self.id.text(CL_DEVICE_VENDOR).ok()
    }

    /// A PCI vendor ID, or above 0xffff one that Khronos gave out.
    pub fn vendor_id(&self) -> Option<u32> {
        self.id.info(CL_DEVICE_VENDOR_ID).ok()
    }

    pub fn platform_extensions(&self) -> Vec<String> {
        self.platform_id.text(CL_PLATFORM_EXTENSIONS).unwrap_or_default().split_whitespace().map(Into::into).collect()
    }

    /// Only what the device lists is asked for.
    pub fn pci_address(&self) -> Option<PciAddress> {
        let khronos = || self.id.info(CL_DEVICE_PCI_BUS_INFO_KHR).ok();
        let nvidia = || {
            // The slot is PCI's `devfn`. Older drivers do not give the domain.
            let slot: u32 = self.id.info(CL_DEVICE_PCI_SLOT_ID_NV).ok()?;
            let domain = self.id.info(CL_DEVICE_PCI_DOMAIN_ID_NV).unwrap_or(0);
            Some(PciAddress(domain, self.id.info(CL_DEVICE_PCI_BUS_ID_NV).ok()?, slot >> 3, slot & 7))
        };
        let amd = || {
            let [kind, .., last]: [u32; 6] = self.id.info(CL_DEVICE_TOPOLOGY_AMD).ok()?;
            let [_, bus, device, function] = last.to_ne_bytes().map(u32::from);
            (kind == CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD).then_some(PciAddress(0, bus, device, function))
        };
        let ways: [(_, &dyn Fn() -> Option<PciAddress>); 3] = [
            ("cl_khr_pci_bus_info", &khronos),
            ("cl_nv_device_attribute_query", &nvidia),
            ("cl_amd_device_attribute_query", &amd),
        ];
        ways.into_iter().filter(|(extension, _)| self.claims(extension)).find_map(|(_, ask)| ask())
    }
}
