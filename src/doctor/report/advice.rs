//! What to do about a report, in plain words.

use super::{GlInfo, Pairing, Report, Verdict, count};
use crate::doctor::remedies::driver_remedy;
use crate::gpu::opengl::is_software;
use crate::gpu::platform::Binding;

/// `gl` is the renderer, if it is known apart from any pairing.
pub fn advise(report: &Report, gl: Option<&GlInfo>, has_display: bool) -> Vec<String> {
    let mut advice = Vec::new();
    let renderers = report.pairings.iter().filter_map(|pairing| pairing.gl.as_ref()).chain(gl);
    let renderer = renderers.map(|gl| gl.renderer.as_str()).min_by_key(|renderer| is_software(renderer));
    advice.extend(about_failures(report));
    advice.extend(about_warnings(report));
    if report.interrupted {
        advice.push("Run it to its end for a verdict. `--only` and `--device` make it shorter.".into());
        return advice;
    }
    advice.extend(report.pairings.iter().filter_map(|pairing| about_binding(report, pairing)));
    if !report.shares() && report.platforms.verdict != Verdict::Fail {
        advice.extend(about_no_sharing(report, renderer));
    }
    advice.extend(report.platforms.note.iter().map(|note| format!("Reinstall or remove this driver: {note}.")));
    advice.extend(report.empty_platforms.iter().map(|platform| {
        let is_rusticl = platform.to_lowercase().contains("rusticl");
        let remedy = if is_rusticl { " Set RUSTICL_ENABLE to your Mesa driver, such as radeonsi or iris." } else { "" };
        format!("The platform {platform} is installed, but offers no device.{remedy}")
    }));
    if !has_display && !report.devices.is_empty() {
        advice.push(
            "There is no display, so GLX was not tested, and some drivers share only under GLX. \
             Run this from a desktop, or as `xvfb-run -a wavefall doctor`."
                .into(),
        );
    }
    if advice.is_empty() {
        advice.push("There is nothing to do: Wavefall will take the shared path.".into());
    }
    advice
}

fn about_failures(report: &Report) -> Option<String> {
    if report.platforms.verdict == Verdict::Fail {
        return Some(
            "An OpenCL driver fails before it lists its devices. Reinstall or remove it. If it is not named above, \
             put one file from /etc/OpenCL/vendors at a time in OCL_ICD_VENDORS."
                .into(),
        );
    }
    let failed = || report.checks().filter(|check| check.verdict == Verdict::Fail);
    let remedy = if failed().any(|check| check.name.starts_with("compute/")) {
        "Plain OpenCL is at fault too, so prefer another `--device` until then."
    } else if failed().all(|check| check.name.starts_with("error/")) {
        "Only deliberate mistakes failed, so Wavefall and other correct programs are not affected."
    } else {
        "Until then, `--interop copy` keeps Wavefall clear of sharing."
    };
    failed().next().map(|_| {
        format!(
            "Try a newer driver, or send its maker the output of `wavefall doctor --json --artifacts DIR`. {remedy}"
        )
    })
}

fn about_warnings(report: &Report) -> Option<String> {
    (count(report.checks(), Verdict::Warning) > 0).then(|| {
        "A driver does not survive a deliberate mistake. Wavefall and other correct programs are not affected, \
         but its maker may want to know. `--strict` counts this as a failure."
            .into()
    })
}

/// Advises on a pairing that is worse than the same device under another binding.
fn about_binding(report: &Report, pairing: &Pairing) -> Option<String> {
    let is_sound = |pairing: &Pairing| pairing.shares && count(&pairing.checks, Verdict::Fail) == 0;
    let better = report.pairings.iter().find(|other| other.device.index == pairing.device.index && is_sound(other))?;
    (!is_sound(pairing) && pairing.gl.is_some()).then(|| {
        let wayland = if better.binding == Binding::Glx { " On Wayland that means XWayland." } else { "" };
        format!(
            "{} shares correctly under {} but not under {}: use `--gl {}`.{wayland}",
            pairing.device.name,
            better.binding_name(),
            pairing.binding_name(),
            better.binding
        )
    })
}

fn about_no_sharing(report: &Report, renderer: Option<&str>) -> Option<String> {
    const COPYING: &str = "Wavefall still runs, on the copy path.";
    let hardware = renderer.filter(|renderer| !is_software(renderer));
    if report.devices.is_empty() {
        let remedy = hardware.map_or("install your GPU's OpenCL driver", driver_remedy);
        return Some(format!(
            "No working OpenCL driver is installed. To share, {remedy}. To run on the processor, install PoCL \
             (Debian and Ubuntu: `sudo apt install pocl-opencl-icd`)."
        ));
    }
    let Some(renderer) = renderer else {
        let remedy = "Debian and Ubuntu: `sudo apt install libgl1 libegl1 libgl1-mesa-dri`";
        return Some(format!("No OpenGL 3.3 context could be made. Install a graphics driver ({remedy})."));
    };
    let gpus: Vec<_> = report.pairings.iter().filter(|pairing| !pairing.device.is_processor()).collect();
    let has_gpu = report.devices.iter().any(|device| !device.is_processor());
    let is_behind_gl = |pairing: &&&Pairing| {
        let named = format!("{} {}", pairing.device.platform, pairing.device.name);
        maker(&named).is_none() || maker(renderer).is_none() || maker(&named) == maker(renderer)
    };
    Some(match (gpus.first(), gpus.iter().find(is_behind_gl), hardware) {
        (None, ..) if has_gpu => "No GPU was examined, and processors do not share. Leave out `--device`.".into(),
        (None, _, None) => format!("OpenCL and OpenGL both run on the processor, where few drivers share. {COPYING}"),
        (None, _, Some(_)) => format!(
            "OpenGL runs on {renderer}, but OpenCL offers only the processor. To share, {}. {COPYING}",
            driver_remedy(renderer)
        ),
        (Some(gpu), _, None) => format!(
            "OpenGL runs in software ({renderer}), and not on {}. Install that GPU's OpenGL driver. \
             Under Xvfb, NVIDIA's needs __GLX_VENDOR_LIBRARY_NAME=nvidia.",
            gpu.device.name
        ),
        (Some(gpu), None, Some(_)) => {
            let offload = match maker(&format!("{} {}", gpu.device.platform, gpu.device.name)) {
                Some("nvidia") => "__NV_PRIME_RENDER_OFFLOAD=1 __GLX_VENDOR_LIBRARY_NAME=nvidia",
                _ => "DRI_PRIME=1",
            };
            format!(
                "OpenGL runs on the wrong GPU, as on a hybrid laptop: {renderer}, and not {}. Set {offload}, or {}.",
                gpu.device.name,
                driver_remedy(renderer)
            )
        }
        (_, Some(gpu), Some(_)) => {
            let has_tried_glx = gpus.iter().any(|pairing| pairing.binding == Binding::Glx && pairing.gl.is_some());
            let lacks_glx = cfg!(any(windows, target_os = "macos"));
            let remedy = if has_tried_glx || lacks_glx { "a newer driver" } else { "`--gl glx`, or a newer driver" };
            format!("{} does not share with {renderer}. Try {remedy}. {COPYING}", gpu.device.name)
        }
    })
}

fn maker(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase();
    let makers = [("nvidia", "nvidia"), ("geforce", "nvidia"), ("intel", "intel"), ("amd", "amd"), ("radeon", "amd")];
    makers.into_iter().find(|(word, _)| name.contains(word)).map(|(_, maker)| maker)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::report::DeviceInfo;

    /// The advice for one device that does not share under EGL.
    fn advice(kind: &str, name: &str, renderer: &str) -> String {
        let device = DeviceInfo { kind: kind.into(), name: name.into(), ..DeviceInfo::default() };
        let gl = Some(GlInfo { renderer: renderer.into(), ..GlInfo::default() });
        let report = Report {
            devices: vec![device.clone()],
            empty_platforms: vec!["rusticl".into()],
            pairings: vec![Pairing { gl, ..Pairing::new(device, Binding::Egl) }],
            ..Report::default()
        };
        advise(&report, None, true).join("\n")
    }

    #[test]
    fn each_reason_for_no_sharing_has_its_own_remedy() {
        for (kind, device, renderer, remedy) in [
            ("gpu", "NVIDIA GeForce RTX 4060", "Mesa Intel(R) Iris Xe", "__NV_PRIME_RENDER_OFFLOAD=1"),
            ("gpu", "AMD Radeon RX 6600M", "Mesa Intel(R) Iris Xe", "DRI_PRIME=1"),
            ("gpu", "NVIDIA GeForce RTX 4060", "NVIDIA GeForce RTX 4060/PCIe", "Try `--gl glx`"),
            ("gpu", "NVIDIA GeForce RTX 4060", "llvmpipe", "runs in software"),
            ("cpu", "Ryzen 7", "Mesa Intel(R) Iris Xe", "intel-opencl-icd"),
            ("cpu", "Ryzen 7", "llvmpipe", "both run on the processor"),
        ] {
            let advice = advice(kind, device, renderer);
            assert!(advice.contains(remedy) && advice.contains("Set RUSTICL_ENABLE"), "{advice}");
        }
    }
}
