//! The side that calls drivers: it answers requests, one line of JSON each way.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};

use super::catalogue::{GL, checks};
use super::checks::{Outcome, Passed, Stop};
use super::proof::{SharingQuery, SharingTester};
use super::report::{CheckResult, DeviceInfo, GlInfo, Verdict};
use super::session::{CheckContext, open_gl};
use crate::gpu::opencl::{Device, ProgramCache};
use crate::gpu::platform::Binding;
use crate::gpu::platform::drivers::Driver;
use crate::gpu::{DeviceFilter, Error, trace};
use crate::process::exit_with_parent;

/// Drivers print to the same pipe, so a reply is marked.
pub const REPLY_MARK: &str = "\u{1e}wavefall-reply ";
/// Printed just before a deliberate mistake.
pub const MISTAKE_MARK: &str = "\u{1e}wavefall-mistake";

#[derive(Serialize, Deserialize)]
pub enum WorkerRequest {
    /// Answered by a `DeviceSurvey`.
    Survey { filter: Option<String> },
    /// Answered by a `GlInfo`, or the reason why there is none.
    Gl(Binding),
    /// Answered by a `Checked`.
    Check(CheckRequest),
    /// Answered by why the device cannot share, if it cannot, or by why the test could not run.
    Prove(SharingQuery),
    /// Not answered.
    Exit,
}

#[derive(Serialize, Deserialize)]
pub struct CheckRequest {
    pub name: String,
    pub device: usize,
    pub binding: Binding,
    pub shares: bool,
    pub artifacts: Option<OsString>,
    /// An empty folder in which to record the check's calls.
    pub calls: Option<OsString>,
}

impl CheckRequest {
    /// How the names of its artifacts begin.
    pub fn file_stem(&self) -> String {
        format!("{}-{}-{}", self.device, self.binding, self.name.replace('/', "-"))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct DeviceSurvey {
    pub devices: Vec<DeviceInfo>,
    /// The indices that the filter leaves.
    pub selected: Vec<usize>,
    pub empty_platforms: Vec<String>,
    pub load_errors: Vec<String>,
    /// Why there is no device.
    pub absence: Option<(Verdict, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct Checked {
    pub result: CheckResult,
    pub gl: Option<GlInfo>,
}

/// Answers the requests about one pairing, and keeps its contexts between them.
#[derive(Default)]
pub struct RequestHandler {
    session: Option<CheckContext>,
    is_child: bool,
    tester: SharingTester,
}

/// The main function of a worker process.
pub fn serve() -> Result<()> {
    let mut worker = RequestHandler { is_child: true, ..RequestHandler::default() };
    for line in exit_with_parent() {
        let request = serde_json::from_str(&line).context("the request is not one of the doctor's own")?;
        let Some(reply) = worker.answer(&request)? else { break };
        io::stdout().write_all(format!("{REPLY_MARK}{reply}\n").as_bytes())?;
    }
    Ok(())
}

impl RequestHandler {
    pub fn answer(&mut self, request: &WorkerRequest) -> Result<Option<Value>> {
        Ok(Some(match request {
            WorkerRequest::Survey { filter } => to_value(survey(filter.as_deref()))?,
            WorkerRequest::Gl(binding) => to_value(open_gl(*binding).map(|(_, info)| info))?,
            WorkerRequest::Check(wanted) => to_value(self.check(wanted)?)?,
            WorkerRequest::Prove(query) => to_value(self.tester.try_device(query).map_err(|error| error.brief()))?,
            WorkerRequest::Exit => return Ok(None),
        }))
    }

    fn check(&mut self, wanted: &CheckRequest) -> Result<Checked> {
        ProgramCache::turn_off();
        if wanted.calls.is_some() {
            trace::enable();
        }
        let check = checks().into_iter().find(|check| check.name == wanted.name).context("there is no such check")?;
        let session = match &mut self.session {
            Some(session) => session,
            none => {
                let device = Device::all()?.into_iter().nth(wanted.device).context("the device is no longer listed")?;
                none.insert(CheckContext::new(device, wanted.binding))
            }
        };
        wanted.calls.iter().for_each(|folder| trace::record_into(Path::new(folder)));
        (session.shares, session.is_child) = (wanted.shares, self.is_child);
        let result = judge(wanted, (check.run)(session));
        Ok(Checked { result, gl: (wanted.name == GL).then(|| session.gl_info()).flatten() })
    }
}

fn judge(wanted: &CheckRequest, outcome: Outcome) -> CheckResult {
    let result = |verdict, detail| CheckResult::new(&wanted.name, verdict, detail);
    match outcome {
        Ok(Passed { detail, note, timing }) => CheckResult { note, timing, ..result(Verdict::Pass, detail) },
        Err(Stop::Unsupported(reason)) => result(Verdict::Unsupported, reason),
        Err(Stop::Skipped(reason)) => result(Verdict::Skipped, reason),
        Err(Stop::Failed(reason)) => result(Verdict::Fail, reason),
        Err(Stop::Pixels(mismatch)) => {
            let mut failed = result(Verdict::Fail, mismatch.describe());
            match wanted.artifacts.as_ref().map(|folder| mismatch.save(Path::new(folder), &wanted.file_stem())) {
                Some(Ok(paths)) => failed.artifacts = paths,
                Some(Err(error)) => failed.note = Some(format!("its pictures were not saved: {error:#}")),
                None => {}
            }
            CheckResult { texel: Some(mismatch.first), ..failed }
        }
    }
}

fn survey(filter: Option<&str>) -> DeviceSurvey {
    let (devices, absence) = match Device::all() {
        Ok(devices) => (devices, None),
        Err(Error::NoDriver) => (Vec::new(), Some((Verdict::Unsupported, "no OpenCL driver offers a device".into()))),
        Err(Error::NoLibrary(reason)) => {
            (Vec::new(), Some((Verdict::Unsupported, format!("OpenCL is not installed ({reason})"))))
        }
        Err(error) => (Vec::new(), Some((Verdict::Fail, error.brief()))),
    };
    let selected = match filter.map(str::parse::<DeviceFilter>) {
        Some(Ok(filter)) => filter.select(&devices).iter().map(|device| device.index).collect(),
        None => (0..devices.len()).collect(),
    };
    let mut empty_platforms = Device::platform_names().unwrap_or_default();
    empty_platforms.retain(|name| devices.iter().all(|device| device.platform != *name));
    let devices = devices.iter().map(|device| DeviceInfo::of(device, &devices)).collect();
    DeviceSurvey { devices, selected, empty_platforms, load_errors: Driver::load_errors(), absence }
}
