//! Whether a pairing shares at all, and what its driver claims.

use super::{Outcome, Passed, Stop, passed};
use crate::doctor::rig::Rig;
use crate::doctor::session::CheckContext;
use crate::gpu::Error;
use crate::gpu::interop::drives_gl;
use crate::gpu::interop::probe::{CREATE_EVENT_FROM_FENCE, Probe};
use crate::gpu::opencl::DispatchTable;
use crate::gpu::platform::loader_variables;

const SHARING: &str = "cl_khr_gl_sharing";
pub const EVENTS: &str = "cl_khr_gl_event";

pub fn gl(session: &mut CheckContext) -> Outcome {
    match session.gl() {
        Ok(gl) => passed(format!("{}, {}", gl.renderer(), gl.version())),
        Err(Stop::Failed(reason)) => Err(Stop::Skipped(reason)),
        Err(other) => Err(other),
    }
}

pub fn device(session: &mut CheckContext) -> Outcome {
    // The loader's stub would jump to the null entry. A child can afford to try, and a layer may answer in its place.
    let has_layers = loader_variables().any(|(name, value)| name == "OPENCL_LAYERS" && !value.is_empty());
    let is_null = || DispatchTable::of(&session.device).is_some_and(|table| table.lacks("clGetGLContextInfoKHR"));
    if !session.is_child && !has_layers && is_null() {
        return Err(Stop::Unsupported("the driver has no clGetGLContextInfoKHR".into()));
    }
    drives_gl(&session.gl()?, &session.device).map_err(|error| match error {
        Error::NoAnswer { call, .. } => Stop::Unsupported(format!("{call} names no device (CL_SUCCESS, with size 0)")),
        other => does_not_share(other),
    })?;
    passed("this device is behind the OpenGL context")
}

pub fn shared(session: &mut CheckContext) -> Outcome {
    if !session.device.images || !session.device.compiler {
        return Err(Stop::Unsupported("the device lacks images or a compiler".into()));
    }
    let probe = Probe::open(&session.gl()?, &session.device).map_err(does_not_share)?;
    let rig = session.rig.insert(Rig { probe });
    let texture = rig.flat_texture([64, 64])?;
    rig.probe.share(&texture).map_err(does_not_share)?;
    passed("a shared context and a first texture were made")
}

/// `CL_SUCCESS` with no result is a failure, and not a refusal.
fn does_not_share(error: Error) -> Stop {
    match error {
        Error::NoAnswer { .. } => Stop::Failed(error.brief()),
        _ => Stop::Unsupported(error.brief()),
    }
}

/// A claim without its function is a failure. A claim that does not hold for this context is not:
/// OpenGL may be on another GPU.
pub fn extensions(session: &mut CheckContext) -> Outcome {
    let device = &session.device;
    for (extension, function) in [(SHARING, c"clGetGLContextInfoKHR"), (EVENTS, CREATE_EVENT_FROM_FENCE)] {
        if device.claims(extension) && !device.has_entry_point(function) {
            let function = function.to_string_lossy();
            return Err(Stop::Failed(format!("{extension} is claimed, but the platform has no {function}")));
        }
        let null = DispatchTable::of(device).map(|table| table.claimed_but_null(extension)).unwrap_or_default();
        if !null.is_empty() {
            let null = null.join(", ");
            return Err(Stop::Failed(format!(
                "{extension} is claimed, but the driver's dispatch table has null for {null}"
            )));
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
