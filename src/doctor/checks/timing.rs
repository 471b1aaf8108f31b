//! The viewer's two paths, each shown to deliver its pixels and then timed with no kernel.

use std::time::{Duration, Instant};

use super::{Outcome, Passed, Stop, pixels};
use crate::doctor::report::HandOverTiming;
use crate::doctor::rig::{compare, launch};
use crate::doctor::session::CheckContext;
use crate::doctor::texels::Texels;
use crate::gpu::interop::probe::TexelFormat;
use crate::gpu::interop::{Interop, Path};
use crate::gpu::opencl::{Kernel, PixelFormat};

const FRAMES: std::ops::RangeInclusive<usize> = 3..=25;
const ENOUGH: Duration = Duration::from_millis(100);

pub fn both_paths(session: &mut CheckContext, size: [usize; 2]) -> Outcome {
    pixels::check_fits(session, size)?;
    let rig = session.rig()?;
    let stamp = rig.stamp_kernel()?;
    let hand_over_ms = time(rig.probe.as_interop(Path::Shared), &stamp, size, 1)?;
    let copy_ms = time(rig.probe.as_interop(Path::Copy { reason: String::new() }), &stamp, size, 2)?;
    let detail = format!("hand-over {hand_over_ms:.2} ms, copy {copy_ms:.2} ms");
    Ok(Passed { detail, note: None, timing: Some(HandOverTiming { hand_over_ms, copy_ms }) })
}

/// The median milliseconds of a frame, until OpenGL has it.
fn time(interop: &Interop, stamp: &Kernel, [width, height]: [usize; 2], seed: u32) -> Result<f64, Stop> {
    let (format, size) = (TexelFormat::RGBA8, [width, height, 1]);
    let texture = interop.texture(PixelFormat::Rgba8, [width, height])?;
    interop.frame([&texture], |frame, [target]| frame.run(launch(stamp, size, seed).arg(target)))?;
    let arrived = Texels { format, size, bytes: texture.gl().read([0, 0], [width, height])? };
    compare(&format!("the {} path", interop.path()), &Texels::pattern(format, size, seed), arrived, None)?;

    let mut times = Vec::new();
    while times.len() < *FRAMES.start() || (times.len() < *FRAMES.end() && times.iter().sum::<Duration>() < ENOUGH) {
        let started = Instant::now();
        interop.frame([&texture], |_, _| Ok(()))?;
        interop.gl().finish()?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_micros() as f64 / 1e3)
}
