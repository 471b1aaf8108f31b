use wavefall_misuse::gpu::interop::probe::{Access, Probe, SharedObject};
use wavefall_misuse::gpu::opencl::{Buffer, Grid, Kernel, probe};

fn misuse(probe: &Probe, shared: &SharedObject<'_>, kernel: &Kernel, grid: Grid, buffer: &Buffer<u32>) {
    let _ = SharedObject::new(probe.queue(), Access::ReadWrite, shared.object());
    let _ = probe.run_unacquired(shared, |image| kernel.launch(grid).arg(image));
    let _ = probe::sub_buffer(buffer, 1..2);
}

fn main() {}
