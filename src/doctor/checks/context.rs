//! Whether a pairing shares at all, and what its driver claims.

use super::{Outcome, Passed, Stop, passed};
use crate::doctor::session::Session;
use crate::gpu::Error;
use crate::gpu::interop::drives_gl;
use crate::gpu::interop::probe::{CREATE_EVENT_FROM_FENCE, Probe};

const SHARING: &str = "cl_khr_gl_sharing";
pub const EVENTS: &str = "cl_khr_gl_event";

pub fn gl(session: &mut Session) -> Outcome {
    match session.gl() {
        Ok(gl) => passed(format!("{}, {}", gl.renderer(), gl.version())),
        Err(Stop::Failed(reason)) => Err(Stop::Skipped(reason)),
        Err(other) => Err(other),
    }
}

pub fn device(session: &mut Session) -> Outcome {
    drives_gl(&session.gl()?, &session.device).map_err(does_not_share)?;
    passed("this device is behind the OpenGL context")
}

pub fn shared(session: &mut Session) -> Outcome {
    if !session.device.images || !session.device.compiler {
        return Err(Stop::Unsupported("the device lacks images or a compiler".into()));
    }
    let probe = Probe::open(&session.gl()?, &session.device).map_err(does_not_share)?;
    let rig = session.adopt(probe);
    let texture = rig.flat_texture([64, 64])?;
    rig.probe.share(&texture).map_err(does_not_share)?;
    passed("a shared context and a first texture were made")
}

fn does_not_share(error: Error) -> Stop {
    Stop::Unsupported(error.brief())
}

/// A claim without its function is a failure. A claim that does not hold for this context is not:
/// OpenGL may be on another GPU.
pub fn extensions(session: &mut Session) -> Outcome {
    let device = &session.device;
    for (extension, function) in [(SHARING, c"clGetGLContextInfoKHR"), (EVENTS, CREATE_EVENT_FROM_FENCE)] {
        if device.claims(extension) && !device.has_entry_point(function) {
            let function = function.to_string_lossy();
            return Err(Stop::Failed(format!("{extension} is claimed, but the platform has no {function}")));
        }
    }
    let claims_sharing = device.claims(SHARING) || device.claims("cl_APPLE_gl_sharing");
    let note = match (claims_sharing, session.shares) {
        (false, true) => {
            Some(format!("shares without listing {SHARING}, so programs that trust the list will not try"))
        }
        (true, false) => Some(format!("lists {SHARING}, but does not share with this context")),
        _ => None,
    };
    let listed = |is_claimed| if is_claimed { "listed" } else { "not listed" };
    let works = if session.shares { "works" } else { "does not work" };
    let detail =
        format!("{SHARING} is {} and {works}; {EVENTS} is {}", listed(claims_sharing), listed(device.claims(EVENTS)));
    Ok(Passed { detail, note, timing: None })
}
