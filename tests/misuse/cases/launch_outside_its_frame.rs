use wavefall_misuse::gpu::interop::{Interop, SharedTexture};
use wavefall_misuse::gpu::opencl::{Grid, Kernel, Queue};

fn after_the_release(interop: &Interop, texture: &SharedTexture, kernel: &Kernel, grid: Grid) {
    let mut later = None;
    let _ = interop.frame([texture], |_, [target]| Ok(later = Some(kernel.launch(grid).arg(target))));
}

fn on_another_queue(interop: &Interop, texture: &SharedTexture, kernel: &Kernel, grid: Grid, other: &Queue) {
    let _ = interop.frame([texture], |_, [target]| other.run(kernel.launch(grid).arg(target)));
}

fn main() {}
