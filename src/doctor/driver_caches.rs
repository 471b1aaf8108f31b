//! Keeps drivers away from their caches, which could hide a broken compiler or be broken themselves.

use std::ffi::OsString;

use crate::formats::scratch::ScratchFolder;

/// A folder to keep for one run, and the variables that send drivers to it. PoCL cannot compile without one, and
/// NVIDIA's driver would spend a second and a half on every context.
pub fn empty_caches() -> (Option<ScratchFolder>, Vec<(&'static str, OsString)>) {
    let parents = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
    let folder = parents.iter().find_map(|parent| ScratchFolder::new_in(parent, "wavefall-doctor").ok());
    let switches = [
        ("__GL_SHADER_DISK_CACHE", "0"),
        ("MESA_SHADER_CACHE_DISABLE", "true"),
        ("NEO_CACHE_PERSISTENT", "0"),
        ("AMD_COMGR_CACHE", "0"),
    ];
    let folders = folder.iter().flat_map(|folder| {
        ["POCL_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME"].map(|name| (name, folder.path().into()))
    });
    let variables = switches.into_iter().map(|(name, value)| (name, value.into())).chain(folders).collect();
    (folder, variables)
}
