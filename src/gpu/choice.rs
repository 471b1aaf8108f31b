//! Which OpenCL device to use.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::str::FromStr;

use derive_more::Display;
use parking_lot::Mutex;

use super::opencl::{Context, Device, DeviceKind, Program, ProgramSource};
use super::{Error, Result};

/// The devices that have given wrong answers to this process, and to what.
static RETIRED: Mutex<Vec<(usize, String)>> = Mutex::new(Vec::new());

/// A device's index, or part of a device's or platform's name.
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub struct DeviceFilter(String);

impl DeviceFilter {
    pub fn select<'a>(&self, devices: &'a [Device]) -> Vec<&'a Device> {
        // A number too large to be an index, such as 4090, is part of a name.
        if let Some(device) = self.0.parse().ok().and_then(|index: usize| devices.get(index)) {
            return vec![device];
        }
        if self.0.len() < 3 && self.0.parse::<usize>().is_ok() {
            return Vec::new();
        }
        let wanted = self.0.to_lowercase();
        let named = |device: &&Device| {
            let pocl = if device.platform == "Portable Computing Language" { "pocl" } else { "" };
            [&device.name, &device.platform, pocl].iter().any(|name| name.to_lowercase().contains(&wanted))
        };
        devices.iter().filter(named).collect()
    }
}

impl FromStr for DeviceFilter {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.trim().to_owned()))
    }
}

pub struct Choice<T> {
    pub opened: T,
    /// Better-ranked devices that could not be used, each with its reason.
    pub passed_over: Vec<String>,
}

impl Choice<Context> {
    /// A context for work that draws nothing.
    pub fn without_gl(filter: Option<&DeviceFilter>) -> Result<Self> {
        choose_device(&Device::all()?, filter, None, |device| {
            let context = Context::new(device)?;
            trial_program(&context)?;
            Ok(context)
        })
    }
}

/// If `error` is a device's wrong answer and `filter` leaves another to try, skips the device from now on.
/// Returns whether it did so.
pub fn retire_device(error: &Error, filter: Option<&DeviceFilter>) -> bool {
    let Error::WrongResults { device: wrong, work } = error else { return false };
    let devices = Device::all().unwrap_or_default();
    let has_other =
        candidates(&devices, filter).iter().any(|other| other.index != wrong.index && flaw(other).is_none());
    if has_other {
        RETIRED.lock().push((wrong.index, work.clone()));
    }
    has_other
}

pub(super) fn candidates<'a>(devices: &'a [Device], filter: Option<&DeviceFilter>) -> Vec<&'a Device> {
    filter.map_or_else(|| devices.iter().collect(), |filter| filter.select(devices))
}

/// Why `device` is not worth opening.
fn flaw(device: &Device) -> Option<String> {
    let retired = RETIRED.lock();
    match retired.iter().find(|(index, _)| *index == device.index) {
        _ if !device.images => Some("it has no image support".to_owned()),
        _ if !device.compiler => Some("it has no compiler".to_owned()),
        Some((_, work)) => Some(format!("its driver computes wrong results for {work}")),
        None => None,
    }
}

/// Opens the best device that works: the one behind OpenGL, then a GPU, then a CPU.
pub fn choose_device<T>(
    devices: &[Device],
    filter: Option<&DeviceFilter>,
    drives_gl: Option<usize>,
    mut open: impl FnMut(&Device) -> Result<T>,
) -> Result<Choice<T>> {
    let mut candidates = candidates(devices, filter);
    if let (Some(filter), []) = (filter, candidates.as_slice()) {
        let available = devices.iter().map(Device::to_string).collect::<Vec<_>>().join("; ");
        return Err(Error::NoSuchDevice { wanted: filter.to_string(), available });
    }
    // Of two drivers for one processor, the one that offers its vectors is many times faster.
    let has_vectors = |device: &Device| device.kind == DeviceKind::Cpu && device.limits.vector_floats > 1;
    candidates.sort_by_key(|device| (Some(device.index) != drives_gl, device.kind, Reverse(has_vectors(device))));
    let mut passed_over = Vec::new();
    for device in candidates {
        let reason = match flaw(device) {
            Some(flaw) => flaw,
            None => match open(device) {
                Ok(opened) => return Ok(Choice { opened, passed_over }),
                Err(refusal @ Error::CannotShare(_)) => return Err(refusal),
                Err(error) => error.brief(),
            },
        };
        passed_over.push(format!("{} was passed over: {reason}", device.name));
    }
    Err(Error::NoUsableDevice(passed_over.join("; ")))
}

/// Shows that a device can compile, and draws the pattern that proves sharing.
pub(super) fn trial_program(context: &Context) -> Result<Program> {
    Program::build(context, &ProgramSource::default().file(("pattern.cl", include_str!("../../kernels/pattern.cl"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine() -> Vec<Device> {
        let real = crate::testing::context().device().clone();
        [("Ryzen 7", DeviceKind::Cpu), ("GeForce RTX 4090", DeviceKind::Gpu), ("Iris Xe", DeviceKind::Gpu)]
            .into_iter()
            .enumerate()
            .map(|(index, (name, kind))| Device {
                index,
                name: name.into(),
                platform: "P".into(),
                kind,
                ..real.clone()
            })
            .collect()
    }

    fn pick(devices: &[Device], filter: Option<&str>, drives_gl: Option<usize>) -> Result<usize> {
        let filter = filter.map(|text| text.parse().unwrap());
        choose_device(devices, filter.as_ref(), drives_gl, |device| Ok(device.index)).map(|choice| choice.opened)
    }

    #[test]
    fn prefers_the_gl_device_then_a_gpu() {
        assert_eq!(pick(&machine(), None, Some(2)).unwrap(), 2);
        assert_eq!(pick(&machine(), None, None).unwrap(), 1);
        assert_eq!(pick(&machine()[..1], None, None).unwrap(), 0);
    }

    #[test]
    fn a_filter_is_an_index_or_part_of_a_name() {
        assert_eq!(pick(&machine(), Some("0"), Some(2)).unwrap(), 0);
        assert_eq!(pick(&machine(), Some("IRIS"), None).unwrap(), 2);
        assert_eq!(pick(&machine(), Some("4090"), Some(2)).unwrap(), 1);
        let message = pick(&machine(), Some("7"), None).unwrap_err().to_string();
        assert!(message.contains("matches none") && message.contains("2: Iris Xe"), "{message}");
    }

    #[test]
    fn unusable_devices_are_passed_over_with_the_reason() {
        let mut devices = machine();
        devices[1].images = false;
        let open = |device: &Device| match device.index {
            2 => Err(Error::Compile { program: "pattern.cl".into(), log: "no libclc".into() }),
            index => Ok(index),
        };
        let choice = choose_device(&devices, None, None, open).unwrap();
        assert_eq!(choice.opened, 0);
        assert!(choice.passed_over[0].contains("4090") && choice.passed_over[0].contains("no image support"));
        assert!(choice.passed_over[1].contains("Iris") && choice.passed_over[1].contains("no libclc"));
    }
}
