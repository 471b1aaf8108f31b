//! The system, devices and drivers that a report is about.

use std::path::Path;
use std::process::Command;
use std::{fmt, fs};

use derive_more::Display;
use serde::{Deserialize, Serialize};

use crate::gpu::opencl::{Device, DeviceKind, DispatchTable};
use crate::gpu::opengl::Gl;

#[derive(Clone, Debug, Default, Serialize, Deserialize, Display)]
#[display("{index}: {name} ({platform})")]
pub struct DeviceInfo {
    pub index: usize,
    pub name: String,
    /// How many earlier devices have this name and platform.
    pub twin: usize,
    pub kind: String,
    pub platform: String,
    pub platform_version: String,
    pub driver_version: String,
    pub opencl_version: String,
    pub compiler: bool,
    pub vendor: Option<String>,
    /// It is in hexadecimal, as the PCI IDs are: `0x10de`.
    pub vendor_id: Option<String>,
    pub pci: Option<Pci>,
    /// The driver's file.
    pub library: Option<String>,
    #[serde(default)]
    pub extensions: Vec<String>,
    #[serde(default)]
    pub platform_extensions: Vec<String>,
}

/// The driver gives the address, and Linux the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pci {
    pub address: String,
    pub vendor_id: Option<String>,
    pub device_id: Option<String>,
    pub subsystem_vendor_id: Option<String>,
    pub subsystem_device_id: Option<String>,
    pub revision: Option<String>,
    pub kernel_driver: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GlInfo {
    pub renderer: String,
    pub version: String,
    /// Whether it is EGL on a device, with no display.
    pub headless: bool,
    pub vendor: Option<String>,
    #[serde(default)]
    pub extensions: Vec<String>,
}

impl DeviceInfo {
    pub(in crate::doctor) fn of(device: &Device, all: &[Device]) -> Self {
        let is_twin = |other: &&Device| other.name == device.name && other.platform == device.platform;
        let kind = match device.kind {
            DeviceKind::Gpu => "gpu",
            DeviceKind::Accelerator => "accelerator",
            DeviceKind::Cpu => "cpu",
        };
        let vendor_id = device.vendor_id().map(|id| format!("{id:#06x}"));
        let cards = Path::new("/sys/bus/pci/devices");
        let address = device.pci_address().map(|address| address.to_string()).or_else(|| {
            let vendor_id = vendor_id.as_ref().filter(|_| device.kind == DeviceKind::Gpu)?;
            only_card_of(cards, vendor_id)
        });
        Self {
            index: device.index,
            name: device.name.clone(),
            twin: all.iter().take(device.index).filter(is_twin).count(),
            kind: kind.into(),
            platform: device.platform.clone(),
            platform_version: device.platform_version.clone(),
            driver_version: device.driver_version.clone(),
            opencl_version: device.opencl_version.clone(),
            compiler: device.compiler,
            vendor: device.vendor(),
            pci: address.map(|address| Pci::read(cards, address, vendor_id.as_deref())),
            vendor_id,
            library: DispatchTable::of(device).and_then(|table| table.library()).map(|path| path.display().to_string()),
            extensions: device.extensions.clone(),
            platform_extensions: device.platform_extensions(),
        }
    }

    pub(in crate::doctor) fn is_processor(&self) -> bool {
        self.kind == "cpu"
    }

    pub(in crate::doctor) fn claims_sharing(&self) -> bool {
        let is_sharing = |name: &String| name == "cl_khr_gl_sharing" || name == "cl_APPLE_gl_sharing";
        self.extensions.iter().chain(&self.platform_extensions).any(is_sharing)
    }
}

impl Pci {
    /// `cards` has a folder for each address. In a container or a guest, another vendor's card may be at this one.
    fn read(cards: &Path, address: String, vendor_id: Option<&str>) -> Self {
        let folder = cards.join(&address);
        let read = |name| read_line(&folder.join(name));
        if read("vendor").as_deref() != vendor_id {
            return Self { address, ..Self::default() };
        }
        let driver = fs::read_link(folder.join("driver")).ok();
        Self {
            vendor_id: read("vendor"),
            device_id: read("device"),
            subsystem_vendor_id: read("subsystem_vendor"),
            subsystem_device_id: read("subsystem_device"),
            revision: read("revision"),
            kernel_driver: driver.and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned())),
            address,
        }
    }
}

impl fmt::Display for Pci {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PCI {}", self.address)?;
        if let (Some(vendor), Some(device)) = (&self.vendor_id, &self.device_id) {
            write!(f, " [{}:{}]", vendor.trim_start_matches("0x"), device.trim_start_matches("0x"))?;
        }
        self.kernel_driver.iter().try_for_each(|driver| write!(f, ", kernel driver {driver}"))
    }
}

/// The address of the vendor's display controller, if there is no other that it could be.
fn only_card_of(cards: &Path, vendor_id: &str) -> Option<String> {
    let mut found = fs::read_dir(cards).ok()?.flatten().filter(|card| {
        let read = |name| read_line(&card.path().join(name)).unwrap_or_default();
        read("vendor") == vendor_id && read("class").starts_with("0x03")
    });
    found.next().filter(|_| found.next().is_none())?.file_name().into_string().ok()
}

impl GlInfo {
    pub(in crate::doctor) fn of(gl: &Gl, headless: bool) -> Self {
        let (renderer, version) = (gl.renderer().to_owned(), gl.version().to_owned());
        Self { renderer, version, headless, vendor: gl.vendor(), extensions: gl.extensions() }
    }
}

/// The distribution or release, as it names itself.
pub fn operating_system() -> Option<String> {
    match std::env::consts::OS {
        "windows" => Some("Windows".into()),
        "macos" => output_of("sw_vers", &["-productVersion"]).map(|version| format!("macOS {version}")),
        _ => {
            let files = ["/etc/os-release", "/usr/lib/os-release"];
            let release = files.into_iter().find_map(|path| fs::read_to_string(path).ok())?;
            let quoted = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="))?;
            shlex::split(quoted).map(|words| words.join(" "))
        }
    }
}

pub fn kernel() -> Option<String> {
    #[cfg(unix)]
    return nix::sys::utsname::uname()
        .ok()
        .map(|names| format!("{} {}", names.sysname().display(), names.release().display()));
    #[cfg(windows)]
    output_of("cmd", &["/d", "/c", "ver"])
}

fn read_line(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned())
}

fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_card_is_named_only_when_it_can_be_no_other() {
        let cards = tempfile::tempdir().unwrap();
        let cards = cards.path();
        for (address, vendor, device, class) in [
            ("0000:00:02.0", "0x8086", "0x46a6", "0x030000"),
            ("0000:00:1f.3", "0x8086", "0x51c8", "0x040380"),
            ("0000:01:00.0", "0x10de", "0x2335", "0x030200"),
            ("0000:02:00.0", "0x10de", "0x2335", "0x030200"),
        ] {
            fs::create_dir(cards.join(address)).unwrap();
            for (name, value) in [("vendor", vendor), ("device", device), ("class", class)] {
                fs::write(cards.join(address).join(name), format!("{value}\n")).unwrap();
            }
        }
        std::os::unix::fs::symlink("../../bus/pci/drivers/i915", cards.join("0000:00:02.0/driver")).unwrap();
        assert_eq!(["0x10de", "0x1002"].map(|vendor| only_card_of(cards, vendor)), [None, None]);
        let read = |vendor| Pci::read(cards, only_card_of(cards, "0x8086").unwrap(), Some(vendor)).to_string();
        assert_eq!(read("0x8086"), "PCI 0000:00:02.0 [8086:46a6], kernel driver i915");
        assert_eq!(read("0x10de"), "PCI 0000:00:02.0");
    }
}
