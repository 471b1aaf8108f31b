//! The viewer's proof of sharing: one pixel round trip in a child process, remembered for each driver.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use sha2::{Digest, Sha256};

use super::child::Child;
use super::worker::Request;
use crate::formats::output::Output;
use crate::gpu::interop::{InteropChoice, Sharing};
use crate::gpu::opencl::{Device, user_cache_folder};
use crate::gpu::opengl::Gl;
use crate::gpu::platform::loader_variables;

const TIME_LIMIT: Duration = Duration::from_secs(20);
/// SIGHUP, SIGINT, SIGKILL and SIGTERM say nothing of the driver, and must not be remembered against it.
const SIGNALS_FROM_OUTSIDE: [i32; 4] = [1, 2, 9, 15];

/// Makes no call about sharing in this process.
pub fn prove_sharing(gl: &Gl, devices: &[Device], choice: InteropChoice) -> Sharing {
    if choice == InteropChoice::Copy {
        return Sharing::default();
    }
    let entry = entry_path(gl, devices);
    let remembered = entry.as_ref().and_then(|path| serde_json::from_slice::<Sharing>(&fs::read(path).ok()?).ok());
    // A failure may have been a passing one, so `--interop shared` tries again.
    let is_settled =
        |known: &Sharing| choice == InteropChoice::Auto || (known.device.is_some() && known.obstacle.is_none());
    if let Some(known) = remembered.filter(is_settled) {
        return known;
    }
    match ask_child(gl) {
        Ok(sharing) => {
            // A cache that cannot be written only costs time.
            let _ = entry.map(|path| remember(&path, &sharing));
            sharing
        }
        Err(reason) => Sharing::ruled_out(format!("sharing could not be tested ({reason})")),
    }
}

fn ask_child(gl: &Gl) -> Result<Sharing, String> {
    let chosen =
        env::var("WAVEFALL_PROOF_TIMEOUT").ok().and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
    let request = Request::Prove { binding: gl.handles().binding, renderer: gl.renderer().to_owned() };
    let mut child = Child::start(&[]).map_err(|error| error.to_string())?;
    child.ask(&request, chosen.unwrap_or(TIME_LIMIT)).unwrap_or_else(|death| {
        if death.signal.is_some_and(|signal| SIGNALS_FROM_OUTSIDE.contains(&signal)) {
            return Err("the test was interrupted".into());
        }
        Ok(Sharing::ruled_out(format!("in a test of sharing, the driver {}", death.description)))
    })
}

/// Named after everything that could change the answer, so that a new driver is tested anew.
fn entry_path(gl: &Gl, devices: &[Device]) -> Option<PathBuf> {
    let drivers: Vec<_> = devices
        .iter()
        .map(|device| {
            (&device.platform, &device.platform_version, &device.name, &device.driver_version, &device.extensions)
        })
        .collect();
    let loader: Vec<_> = loader_variables().collect();
    let displays = ["DISPLAY", "WAYLAND_DISPLAY"].map(|name| env::var_os(name).is_some());
    let key = (env!("CARGO_PKG_VERSION"), gl.handles().binding, gl.renderer(), gl.version(), drivers, loader, displays);
    let digest = Sha256::digest(serde_json::to_vec(&key).ok()?);
    let name: String = digest[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    Some(user_cache_folder()?.join("sharing").join(name))
}

fn remember(path: &Path, sharing: &Sharing) -> anyhow::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    Output::new(path, &[])?.write(|file| Ok(serde_json::to_writer(file, sharing)?))
}
