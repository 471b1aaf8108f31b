//! Listing the devices in a child process first, so that a driver that crashes or hangs at that is never loaded here.
//!
//! A loader runs every driver's code in its first call, so a bad one can be left out only by changing the loader's list.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Result, bail};

use super::proof::time_limit;
use super::report::Death;
use crate::formats::scratch::ScratchFolder;
use crate::gpu::opencl::{Device, user_cache_folder};
use crate::gpu::platform::drivers::Driver;
use crate::gpu::platform::loader_variables;
use crate::process::{
    Ending, OutputCapture, Supervisor, TimeLimit, exit_at_once, exit_with_parent, own_command, set_variables,
};

/// How long a listing that went well is taken for granted. On a GPU, one takes as long as a short command.
const RECENT: Duration = Duration::from_secs(600);
/// The child's status once it has listed the devices. It is not 0, with which a driver may end the process.
const LISTED: i32 = 86;

static LEFT_OUT: OnceLock<Vec<String>> = OnceLock::new();

/// The drivers that can be listed together.
pub(super) struct Screening {
    /// What each of the other drivers did when it was listed.
    pub left_out: Vec<String>,
    /// These variables make the loader leave those drivers out, for as long as `folder` exists.
    pub variables: Vec<(&'static str, OsString)>,
    pub folder: ScratchFolder,
    pub has_drivers: bool,
}

/// The main function of the child process.
pub fn list_devices() -> ! {
    exit_with_parent();
    // An error is an answer, which the parent will get for itself.
    let _ = Device::all();
    exit_at_once(LISTED)
}

/// Keeps this process, and its children, from the drivers that cannot be listed. Call it before any thread starts,
/// and keep the folder until the end.
pub fn screen_drivers(trusts_recent: bool) -> Result<Option<ScratchFolder>> {
    let drivers = Driver::installed();
    let stamp = stamp_path(&drivers);
    let age = stamp.as_ref().and_then(|path| fs::metadata(path).ok()?.modified().ok()?.elapsed().ok());
    if trusts_recent && age.is_some_and(|age| age < RECENT) {
        return Ok(None);
    }
    // With drivers to try one by one, a slow one gets its full time then.
    let limit = if drivers.is_empty() { time_limit() } else { time_limit() / 4 };
    // A cache that cannot be written only costs time.
    let Some(death) = try_listing(&[], limit) else {
        let _ =
            stamp.map(|path| fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| fs::write(&path, "\n")));
        return Ok(None);
    };
    let _ = stamp.map(fs::remove_file);
    let Screening { left_out, variables, folder, has_drivers } = sort_out(&drivers, time_limit())?;
    match left_out.as_slice() {
        [] if drivers.is_empty() => bail!("an OpenCL driver {} while it was listed. Update it", death.description),
        all if !has_drivers => bail!("{}. There is no other: update it, or install PoCL", all.join("; ")),
        _ => set_variables(&variables),
    }
    LEFT_OUT.get_or_init(|| left_out.iter().map(|fate| format!("{fate}, so it is left out")).collect());
    Ok(Some(folder))
}

/// What `screen_drivers` found, for the user.
pub fn drivers_left_out() -> &'static [String] {
    LEFT_OUT.get().map_or(&[], Vec::as_slice)
}

/// Adds one driver at a time, as two that are sound alone may clash, over their copies of LLVM for one.
pub(super) fn sort_out(drivers: &[Driver], limit: Duration) -> io::Result<Screening> {
    let (mut kept, mut left_out) = (Vec::new(), Vec::new());
    let new_folder = || ScratchFolder::new_in(&env::temp_dir(), "wavefall-drivers-");
    for driver in drivers {
        kept.push(driver.clone());
        let folder = new_folder()?;
        if let Some(death) = try_listing(&Driver::only(&kept, folder.path())?, limit) {
            left_out.push(format!("the OpenCL driver {driver} {} while it was listed", death.description));
            kept.pop();
        }
    }
    let folder = new_folder()?;
    Ok(Screening { left_out, variables: Driver::only(&kept, folder.path())?, folder, has_drivers: !kept.is_empty() })
}

/// How the child died, if it did. Where no child can be started, nothing is known against the drivers.
/// It starts no thread, after which the variables could not be set.
fn try_listing(variables: &[(&str, OsString)], limit: Duration) -> Option<Death> {
    let mut command = own_command().ok()?;
    command.arg("listing").envs(variables.iter().cloned());
    let mut child = Supervisor::start(command, OutputCapture::Nothing, TimeLimit::Fixed(limit)).ok()?;
    match child.next_line(&AtomicBool::new(false)).err()? {
        Ending::Exited(status) if status.code() == Some(LISTED) => None,
        ending => Some(ending.into()),
    }
}

fn stamp_path(drivers: &[Driver]) -> Option<PathBuf> {
    let mut hasher = DefaultHasher::new();
    drivers.iter().for_each(|driver| driver.to_string().hash(&mut hasher));
    // A library that is named without a folder is found through the linker's cache, which each installation rewrites.
    for file in drivers.iter().map(Driver::library).chain([Path::new("/etc/ld.so.cache")]) {
        fs::metadata(file).and_then(|facts| facts.modified()).ok().hash(&mut hasher);
    }
    loader_variables().for_each(|variable| variable.hash(&mut hasher));
    Some(user_cache_folder()?.join("listed").join(format!("{:016x}", hasher.finish())))
}
