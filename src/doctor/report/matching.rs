//! Which of today's devices is which of a baseline's. Indices move, and a new driver may rename a device.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{DeviceInfo, Report};

/// Each device of the old report that is still there, with its match. None is matched twice.
pub struct Matches<'a>(Vec<(&'a DeviceInfo, &'a DeviceInfo)>);

/// The rules for a match, the surest first. Devices that a rule cannot tell apart are taken in order.
const RULES: [fn(&DeviceInfo, &DeviceInfo) -> bool; 4] = [
    |old, new| is_in_same_slot(old, new) && old.name == new.name,
    is_listed_alike,
    |old, new| is_in_same_slot(old, new) && pci_model(old).is_some() && pci_model(new).is_some(),
    |old, new| old.twin == new.twin && lasting_name(&old.name) == lasting_name(&new.name),
];

impl<'a> Matches<'a> {
    pub fn between(old: &'a Report, new: &'a Report) -> Self {
        Self::of(devices_in(old), devices_in(new))
    }

    fn of(mut old: Vec<&'a DeviceInfo>, mut new: Vec<&'a DeviceInfo>) -> Self {
        let mut matches = Vec::new();
        for rule in RULES {
            old.retain(|&before| {
                let place = new.iter().position(|now| could_be_same(before, now) && rule(before, now));
                matches.extend(place.map(|place| (before, new.remove(place))));
                place.is_none()
            });
        }
        Self(matches)
    }

    pub fn is_present(&self, old: &DeviceInfo) -> bool {
        self.0.iter().any(|(before, _)| is_listed_alike(before, old))
    }

    pub fn is_same(&self, old: &DeviceInfo, new: &DeviceInfo) -> bool {
        self.0.iter().any(|(before, now)| is_listed_alike(before, old) && is_listed_alike(now, new))
    }
}

fn devices_in(report: &Report) -> Vec<&DeviceInfo> {
    let mut devices: Vec<&DeviceInfo> = Vec::new();
    for device in report.devices.iter().chain(report.pairings.iter().map(|pairing| &pairing.device)) {
        if !devices.iter().any(|known| is_listed_alike(known, device)) {
            devices.push(device);
        }
    }
    devices
}

/// Whether two entries of one report are the same device.
fn is_listed_alike(a: &DeviceInfo, b: &DeviceInfo) -> bool {
    (&a.platform, &a.name, a.twin) == (&b.platform, &b.name, b.twin)
}

/// Many cards share a name such as "AMD Radeon Graphics", so PCI IDs that differ overrule it.
fn could_be_same(old: &DeviceInfo, new: &DeviceInfo) -> bool {
    // Intel's platform for GPUs has dropped these letters.
    let platform = |device: &DeviceInfo| lasting_name(&device.platform.replace(" HD ", " "));
    pci_model(old).zip(pci_model(new)).is_none_or(|(old, new)| old == new) && platform(old) == platform(new)
}

fn pci_model(device: &DeviceInfo) -> Option<(&String, &String, &Option<String>)> {
    let pci = device.pci.as_ref()?;
    // AMD tells some models of one chip apart only by the revision.
    Some((pci.vendor_id.as_ref()?, pci.device_id.as_ref()?, &pci.revision))
}

fn is_in_same_slot(old: &DeviceInfo, new: &DeviceInfo) -> bool {
    old.pci.as_ref().zip(new.pci.as_ref()).is_some_and(|(old, new)| old.address == new.address)
}

/// The words of a name, less those that describe the driver. A model's number and its chip stay.
fn lasting_name(name: &str) -> Vec<String> {
    static REWRITES: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
        [
            // PoCL starts with its back end, and then LLVM's name for the processor.
            (r"^(basic|cpu-minimal)-([a-z0-9_]+-)*", "serial "),
            (r"^(pthread|cpu)-([a-z0-9_]+-)*", "threaded "),
            // Mesa adds its compiler, the versions under it and the kernel's release.
            (r"\b(LLVM|DRM|Vulkan) \d[^,()]*|, \d+\.\d+[^,()]*|\b\d+ bits\b|\b(radeonsi|ACO)\b|\((R|TM)\)", " "),
        ]
        .map(|(pattern, plain)| (Regex::new(pattern).expect("the pattern is valid"), plain))
    });
    let name = REWRITES.iter().fold(name.to_owned(), |name, (regex, plain)| regex.replace_all(&name, *plain).into());
    name.split([' ', ',', '(', ')']).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::report::Pci;

    fn named(name: &str) -> DeviceInfo {
        DeviceInfo { name: name.into(), ..DeviceInfo::default() }
    }

    fn card(name: &str, twin: usize, address: &str, model: &str) -> DeviceInfo {
        let (vendor_id, device_id) = (Some("0x1002".into()), Some(model.into()));
        DeviceInfo {
            twin,
            pci: Some(Pci { address: address.into(), vendor_id, device_id, ..Pci::default() }),
            ..named(name)
        }
    }

    /// The place in `new` of each of `old`.
    fn places(old: &[DeviceInfo], new: &[DeviceInfo]) -> Vec<Option<usize>> {
        let matches = Matches::of(old.iter().collect(), new.iter().collect());
        old.iter().map(|before| new.iter().position(|now| matches.is_same(before, now))).collect()
    }

    #[test]
    fn a_name_may_change_in_what_describes_the_driver_and_in_nothing_else() {
        for (old, new, is_same) in [
            ("llvmpipe (LLVM 15.0.6, 256 bits)", "llvmpipe (LLVM 19.1.7, 512 bits)", true),
            ("pthread-znver3-AMD Ryzen 9 7950X 16-Core", "cpu-skylake-avx512-AMD Ryzen 9 7950X 16-Core", true),
            ("pthread-Intel(R) Core(TM) i7-8550U", "cpu-haswell-Intel(R) Core(TM) i7-8550U", true),
            ("basic-haswell-AMD EPYC 7B13", "cpu-minimal-haswell-AMD EPYC 7B13", true),
            (
                "AMD Radeon RX 6600 (navi23, LLVM 15.0.6, DRM 3.49, 6.1.0-18-amd64)",
                "AMD Radeon RX 6600 (radeonsi, navi23, ACO, DRM 3.61, 6.12.38+deb13-amd64)",
                true,
            ),
            (
                "zink Vulkan 1.3(llvmpipe (LLVM 15.0.6, 256 bits))",
                "zink Vulkan 1.4(llvmpipe (LLVM 19.1.7, 256 bits))",
                true,
            ),
            ("basic-haswell-AMD EPYC 7B13", "cpu-haswell-AMD EPYC 7B13", false),
            ("pthread-haswell-Intel(R) Core(TM) i7-8550U", "cpu-haswell-Intel(R) Core(TM) i5-8550U", false),
            ("NVIDIA H100", "NVIDIA H200", false),
            ("NVIDIA GeForce RTX 4060", "NVIDIA GeForce RTX 4060 Ti", false),
            ("AMD Radeon Graphics (renoir, LLVM 15.0.6)", "AMD Radeon Graphics (rembrandt, LLVM 15.0.6)", false),
            ("Intel(R) Graphics [0x46a6]", "Intel(R) Graphics [0x56a0]", false),
        ] {
            assert_eq!(places(&[named(old)], &[named(new)]), [is_same.then_some(0)], "{old}");
        }
        let on = |platform: &str| [DeviceInfo { platform: platform.into(), ..named("GPU") }];
        assert_eq!(places(&on("Intel(R) OpenCL HD Graphics"), &on("Intel(R) OpenCL Graphics")), [Some(0)]);
        assert_eq!(places(&on("rusticl"), &on("Clover")), [None]);
    }

    #[test]
    fn pci_ids_match_any_new_name_and_keep_cards_apart() {
        let old = [card("Radeon", 0, "01", "0x73ff"), card("Radeon", 1, "02", "0x73ff")];
        assert_eq!(places(&old, &[card("gfx1032", 0, "02", "0x73ff")]), [None, Some(0)]);
        assert_eq!(places(&old, &[card("Radeon", 0, "02", "0x73ff")]), [None, Some(0)], "the first was taken out");
        assert_eq!(places(&old, &[card("Radeon", 0, "09", "0x73ff")]), [Some(0), None], "one was moved");
        assert_eq!(places(&old, &[card("Radeon", 0, "01", "0x744c")]), [None, None], "another model");
    }
}
