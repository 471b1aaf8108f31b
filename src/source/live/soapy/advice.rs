//! Why a radio would not open, and the fix. SoapySDR itself says little more than "no match".

use std::fs::{self, OpenOptions};
use std::io;
use std::path::Path;

/// A driver's name, part of its module's file name, the end of its Debian package, and its USB identity.
const DRIVERS: [(&str, &str, &str, &[&str]); 7] = [
    ("rtlsdr", "rtlsdr", "rtlsdr", &["0bda:2832", "0bda:2838"]),
    ("hackrf", "hackrf", "hackrf", &["1d50:6089", "1d50:604b"]),
    ("airspy", "airspy", "airspy", &["1d50:60a1"]),
    ("bladerf", "bladerf", "bladerf", &["2cf0:5246", "2cf0:5250"]),
    ("lime", "lms7", "lms7", &["1d50:6108"]),
    ("uhd", "uhd", "uhd", &["2500:0020", "2500:0021", "2500:0022"]),
    ("miri", "miri", "mirisdr", &[]),
];

const PERMISSION_FIX: &str =
    "Install the udev rules that come with its library, join the group plugdev, and plug it in again";

/// A known radio on the USB bus.
pub(super) struct Plugged {
    driver: &'static str,
    /// Its device file, if this user may not open that.
    forbidden: Option<String>,
}

/// Finds the known radios on the USB bus. Only Linux has these files, so it finds none elsewhere.
pub(super) fn plugged_radios() -> Vec<Plugged> {
    let radio = |folder: &Path| {
        let field = |name| fs::read_to_string(folder.join(name)).ok().map(|text| text.trim().to_owned());
        let identity = format!("{}:{}", field("idVendor")?, field("idProduct")?);
        let (driver, ..) = DRIVERS.iter().find(|(.., identities)| identities.contains(&identity.as_str()))?;
        let node = format!("/dev/bus/usb/{:0>3}/{:0>3}", field("busnum")?, field("devnum")?);
        let fault = OpenOptions::new().read(true).write(true).open(&node).err();
        Some(Plugged {
            driver,
            forbidden: fault.filter(|fault| fault.kind() == io::ErrorKind::PermissionDenied).map(|_| node),
        })
    };
    fs::read_dir("/sys/bus/usb/devices")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| radio(&entry.path()))
        .collect()
}

/// Names a missing module or permission, with its fix, for `driver` or else for any radio that is plugged in.
pub(super) fn obstacle(driver: Option<&str>, modules: &[String], plugged: &[Plugged]) -> Option<String> {
    let plugged = || plugged.iter().filter(|radio| driver.is_none_or(|driver| driver == radio.driver));
    for name in driver.into_iter().chain(plugged().map(|radio| radio.driver)) {
        let known = DRIVERS.iter().find(|(known, ..)| *known == name);
        let (part, package) = known.map_or((name, name), |&(_, part, package, _)| (part, package));
        let file_name =
            |path: &String| Path::new(path).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if !modules.iter().any(|path| file_name(path).contains(part)) {
            return Some(format!(
                "SoapySDR has no module for {name}. Install it: on Debian or Ubuntu, `apt install soapysdr-module-{package}`"
            ));
        }
    }
    if let Some((driver, node)) = plugged().find_map(|radio| Some((radio.driver, radio.forbidden.as_ref()?))) {
        return Some(format!("you have no permission for the {driver} radio's USB device, {node}. {PERMISSION_FIX}"));
    }
    let fix = "SoapySDR has no modules. Install your radio's: on Debian or Ubuntu, `apt install soapysdr-module-all`";
    modules.is_empty().then(|| fix.into())
}

/// Explains why a radio did not open. `said` is SoapySDR's own message.
pub(super) fn explain(arguments: &str, said: &str, modules: &[String], plugged: &[Plugged]) -> String {
    let lower = said.to_lowercase();
    if ["permission", "access", "usb_open error -3"].iter().any(|sign| lower.contains(sign)) {
        return format!("you have no permission for the radio's USB device ({said}). {PERMISSION_FIX}");
    }
    let pairs = arguments.split(',').filter_map(|pair| pair.split_once('='));
    let driver =
        pairs.filter(|(key, _)| key.trim() == "driver").map(|(_, name)| name.trim().to_lowercase()).next_back();
    obstacle(driver.as_deref(), modules, plugged).unwrap_or_else(|| {
        format!("no such radio could be opened ({said}). Check that it is plugged in and not in use; `wavefall sources` lists them")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_named_with_its_fix() {
        let modules = ["/usr/lib/SoapySDR/modules0.8/librtlsdrSupport.so".to_owned()];
        let plugged = |driver, forbidden: Option<&str>| vec![Plugged { driver, forbidden: forbidden.map(Into::into) }];
        for (arguments, modules, plugged, advice) in [
            ("driver=lime", &modules[..], vec![], "soapysdr-module-lms7"),
            ("", &modules, plugged("hackrf", None), "soapysdr-module-hackrf"),
            ("", &[], vec![], "soapysdr-module-all"),
            (
                "driver=rtlsdr",
                &modules,
                plugged("rtlsdr", Some("/dev/bus/usb/001/004")),
                "/dev/bus/usb/001/004. Install the udev",
            ),
            ("driver=rtlsdr", &modules, plugged("hackrf", None), "plugged in and not in use"),
        ] {
            let text = explain(arguments, "no match", modules, &plugged);
            assert!(text.contains(advice), "{text}");
        }
    }
}
