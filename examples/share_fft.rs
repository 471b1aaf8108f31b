//! Makes a signal on the device, transforms it, and paints the spectra into a texture that OpenCL
//! shares with OpenGL. `docs/sharing.md` walks through it.
//!
//!     cargo run --example share_fft -- sweep.png

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;
use wavefall::fft::{Compute, Direction, Fft, Layout};
use wavefall::formats::output::Output;
use wavefall::formats::raster::Raster;
use wavefall::gpu::interop::{Interop, InteropChoice, Path};
use wavefall::gpu::opencl::{Buffer, Grid, PixelFormat, Program, ProgramSource, View};
use wavefall::gpu::opengl::open_offscreen;
use wavefall::gpu::platform::BindingChoice;

const POINTS: usize = 128;
const ROWS: usize = 64;
const SIZE: [usize; 2] = [POINTS, ROWS];

/// As in the kernel.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Levels {
    full_scale: f32,
    floor_db: f32,
}

fn main() -> Result<()> {
    let path = PathBuf::from(std::env::args_os().nth(1).context("name the PNG file to write")?);
    let output = Output::new(&path, &[])?;

    let gl = open_offscreen(BindingChoice::Auto)?;
    let interop = Interop::open(&gl, None, InteropChoice::Auto)?.opened;
    let texture = interop.texture(PixelFormat::Rgba8, SIZE)?;

    let compute = Compute::new(interop.context())?;
    let source = ProgramSource::default().file(("share_fft.cl", include_str!("share_fft.cl")));
    let program = Program::build(interop.context(), &source)?;
    let (make_tones, paint_levels) = (program.kernel("make_tones")?, program.kernel("paint_levels")?);
    let read_at_start = interop.readback_bytes();

    let values: Buffer<Complex32> = compute.buffer(ROWS * POINTS)?;
    compute.queue.run(make_tones.launch(Grid::exact(SIZE)).arg(&values))?;
    let rows = View::packed(&values, ROWS, POINTS)?;
    Fft::new(&compute, POINTS, ROWS, Layout::Rows)?.run(&rows, &rows, Direction::Forward)?;

    let levels = Levels { full_scale: POINTS as f32, floor_db: -80.0 };
    interop.frame([&texture], |frame, [target]| {
        frame.run(paint_levels.launch(Grid::exact(SIZE)).scalars(levels).arg(&values).arg(target))
    })?;
    let copied = interop.readback_bytes() - read_at_start;

    let pixels = texture.gl().read([0, 0], SIZE)?;
    check(&pixels)?;
    Raster::opaque(SIZE, &pixels).write(&output)?;

    if let Path::Copy { reason } = interop.path() {
        eprintln!("not sharing: {reason}");
    }
    println!("{} path: {copied} bytes passed through the host, and every texel is right", interop.path());
    Ok(())
}

/// Each row is black but for its own tone's bin.
fn check(pixels: &[u8]) -> Result<()> {
    for (index, texel) in pixels.chunks(4).enumerate() {
        let (bin, row) = (index % POINTS, index / POINTS);
        let grey = if bin == 2 * row { 255 } else { 0 };
        ensure!(texel == [grey, grey, grey, 255], "bin {bin} of row {row} is {texel:?}");
    }
    Ok(())
}
