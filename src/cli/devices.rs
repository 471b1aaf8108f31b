//! `wavefall devices`: every OpenCL device, and which one drives OpenGL.

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::PossibleValue;
use indicatif::HumanBytes;
use serde::Serialize;
use serde_json::json;

use super::{print, warn};
use crate::doctor::driver_advice;
use crate::doctor::{ask_about_sharing, drivers_left_out};
use crate::gpu::interop::InteropChoice;
use crate::gpu::opencl::{Device, DeviceKind};
use crate::gpu::opengl::open_offscreen;
use crate::gpu::platform::BindingChoice;
use crate::gpu::platform::drivers::Driver;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// What ties OpenGL to the window system
    #[arg(long, value_enum, default_value_t)]
    gl: BindingChoice,
}

impl ValueEnum for BindingChoice {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Auto, Self::Glx, Self::Egl]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(match self {
            Self::Auto => "auto",
            Self::Glx => "glx",
            Self::Egl => "egl",
        }))
    }
}

impl ValueEnum for InteropChoice {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Auto, Self::Shared, Self::Copy]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Auto => PossibleValue::new("auto").help("Share if the driver can, else copy"),
            Self::Shared => PossibleValue::new("shared").help("Share, or fail"),
            Self::Copy => PossibleValue::new("copy").help("Copy pixels through the host"),
        })
    }
}

#[derive(Serialize)]
struct DeviceRow<'a> {
    #[serde(flatten)]
    device: &'a Device,
    drives_gl: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let devices = Device::all();
    warn(drivers_left_out().iter().chain(&Driver::load_errors()));
    let devices = devices?;
    let gl = open_offscreen(arguments.gl).inspect_err(|error| warn([error])).ok();
    let sharing = gl.as_ref().map(|gl| ask_about_sharing(gl, &devices)).unwrap_or_default();
    warn(sharing.0.iter().filter_map(|claim| Some(format!("device {}: {}", claim.device, claim.obstacle.as_ref()?))));
    warn(gl.as_ref().and_then(|gl| driver_advice(gl.renderer(), &devices)));
    let row = |device| DeviceRow { device, drives_gl: sharing.of(device).is_some_and(|claim| claim.drives_gl) };
    let rows: Vec<_> = devices.iter().map(row).collect();

    if arguments.json {
        let gl = gl.map(|gl| json!({ "binding": gl.handles().binding.to_string(), "renderer": gl.renderer(), "version": gl.version() }));
        return print(format_args!("{:#}", json!({ "devices": rows, "gl": gl })));
    }
    rows.iter().try_for_each(|row| print(describe(row)))?;
    let Some(gl) = gl else { return print("OpenGL: not available") };
    print(format_args!(
        "OpenGL: {}, {}, through {}",
        gl.renderer(),
        gl.version(),
        gl.handles().binding.to_string().to_uppercase()
    ))?;
    match rows.iter().find(|row| row.drives_gl) {
        Some(row) => print(format_args!("Device {} drives it.", row.device.index)),
        None => print("No OpenCL device says that it drives it, so pictures take the copy path."),
    }
}

fn describe(DeviceRow { device, drives_gl }: &DeviceRow<'_>) -> String {
    let limits = &device.limits;
    let kind = match device.kind {
        DeviceKind::Gpu => "GPU",
        DeviceKind::Cpu => "CPU",
        DeviceKind::Accelerator => "accelerator",
    };
    let images = if device.images {
        format!("up to {} x {}", limits.image_size[0], limits.image_size[1])
    } else {
        "none, so it is passed over".into()
    };
    let lines = [
        ("platform", device.platform.clone()),
        ("driver", format!("{} ({})", device.driver_version, device.opencl_version)),
        ("compute", format!("{} units, work-groups of {}", limits.compute_units, limits.work_group_size)),
        (
            "memory",
            format!(
                "{}, {} in one buffer, {} local",
                HumanBytes(limits.global_memory_bytes),
                HumanBytes(limits.allocation_bytes),
                HumanBytes(limits.local_memory_bytes)
            ),
        ),
        ("images", images),
        ("compiler", if device.compiler { "yes" } else { "none, so it is passed over" }.into()),
        ("drives GL", if *drives_gl { "yes" } else { "no" }.into()),
    ];
    let details: String = lines.iter().map(|(name, value)| format!("   {name:<11}{value}\n")).collect();
    format!("{}: {} ({kind})\n{details}", device.index, device.name)
}
