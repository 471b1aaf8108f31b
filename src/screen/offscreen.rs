//! What a picture is drawn with when there is no window.

use anyhow::Result;

use super::{DeviceOptions, Devices, Gui};
use crate::gpu::opengl::open_offscreen;

pub struct Offscreen {
    pub devices: Devices,
    pub gui: Gui,
}

impl Offscreen {
    pub fn open(options: &DeviceOptions) -> Result<Self> {
        let gl = open_offscreen(options.gl)?;
        Ok(Self { devices: Devices::open(&gl, options)?, gui: Gui::new(&gl)? })
    }
}
