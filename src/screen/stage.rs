//! What a picture is drawn with when there is no window.

use anyhow::Result;

use super::{Devices, Gui, StageOptions};
use crate::gpu::opengl::open_offscreen;

pub struct Stage {
    pub devices: Devices,
    pub gui: Gui,
}

impl Stage {
    pub fn offscreen(options: &StageOptions) -> Result<Self> {
        let gl = open_offscreen(options.gl)?;
        Ok(Self { devices: Devices::open(&gl, options)?, gui: Gui::new(&gl)? })
    }
}
