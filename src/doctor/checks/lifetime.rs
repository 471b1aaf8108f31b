//! Making, resizing and destroying things, as a window that is dragged about does.

use indicatif::HumanBytes;

use super::{Outcome, Stop, passed, pixels};
use crate::doctor::rig::{Rig, prime};
use crate::doctor::session::CheckContext;
use crate::gpu::Result;
use crate::gpu::interop::probe::{Probe, SyncMethod};
use crate::gpu::opengl::Gl;

/// A driver that remembers a texture by its name shows the old storage here.
pub fn resize(session: &mut CheckContext) -> Outcome {
    const SIZES: [[usize; 2]; 6] = [[64, 64], [320, 200], [33, 301], [320, 200], [7, 5], [512, 257]];
    let rig = session.rig()?;
    let mut texture = rig.flat_texture(SIZES[0])?;
    for [width, height] in SIZES {
        texture.resize([width, height, 1])?;
        pixels::exchange(rig, &texture, true)?;
    }
    passed(format!("one texture at {} sizes", SIZES.len()))
}

/// Pools and caches grow and then stop. A leak grows in every round.
pub fn leaks(session: &mut CheckContext) -> Outcome {
    const ROUNDS: usize = 4;
    const TEXTURES: u64 = 12;
    /// Each is a mebibyte.
    const SIZES: [[usize; 3]; 2] = [[512, 512, 1], [1024, 256, 1]];
    const SHARES: u64 = TEXTURES * SIZES.len() as u64;
    let rig = session.rig()?;
    let round = || -> Result<[Option<i64>; 3]> {
        for _ in 0..TEXTURES {
            let mut texture = rig.flat_texture([1, 1])?;
            for size in SIZES {
                texture.resize(size)?;
                rig.stamp(&rig.probe.share(&texture)?, 1, SyncMethod::Finish)?;
            }
        }
        Ok(usage(rig.probe.gl()))
    };
    let readings = (0..=ROUNDS).map(|_| round()).collect::<Result<Vec<_>>>()?;
    let mut watched = Vec::new();
    for (index, resource) in ["host memory", "video memory", "open files"].into_iter().enumerate() {
        let growth = readings.windows(2).map(|pair| Some(pair[1][index]? - pair[0][index]?)).min().flatten();
        let Some(each) = growth.map(|growth| growth.max(0) as u64 / SHARES) else { continue };
        let (allowed, amount) =
            if index < 2 { (64 << 10, HumanBytes(each).to_string()) } else { (0, each.to_string()) };
        if each > allowed {
            return Err(Stop::Failed(format!(
                "a leak: {resource} grew by {amount} for each 1 MiB texture shared and freed"
            )));
        }
        watched.push(resource);
    }
    if watched.is_empty() {
        return Err(Stop::Skipped("this system does not say how much memory is in use".into()));
    }
    passed(format!("no steady growth in {} over {} textures", watched.join(", "), SHARES * ROUNDS as u64))
}

/// Only differences between two readings mean anything.
fn usage(gl: &Gl) -> [Option<i64>; 3] {
    [
        memory_stats::memory_stats().map(|stats| stats.physical_mem as i64),
        gl.free_video_bytes().map(|free| -(free as i64)),
        // No call counts open files, but Linux lists them.
        std::fs::read_dir("/proc/self/fd").ok().map(|files| files.count() as i64),
    ]
}

/// Destroying one shared context must harm neither OpenGL's texture nor another context.
pub fn contexts(session: &mut CheckContext) -> Outcome {
    const CONTEXTS: usize = 2;
    let device = session.device.clone();
    let rig: &Rig = session.rig()?;
    let texture = rig.flat_texture([64, 64])?;
    prime(&texture)?;
    for _ in 0..CONTEXTS {
        let other = Probe::open(rig.probe.gl(), &device)?;
        other.hand_over([&other.share(&texture)?], SyncMethod::Finish, |_, _| Ok(()))?;
    }
    pixels::exchange(rig, &texture, true)?;
    passed(format!("a texture outlived {CONTEXTS} shared contexts"))
}

/// Opens a context, so that even a new worker gives the driver something to tear down at exit.
pub fn load_driver(session: &mut CheckContext) -> Outcome {
    let opened = if session.shares { session.rig().map(drop) } else { session.compute().map(drop) };
    opened.map_err(|_| Stop::Skipped("no context can be made".into()))?;
    passed("the process ended cleanly")
}
