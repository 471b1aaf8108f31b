use wavefall_misuse::gpu::interop::SharedTexture;
use wavefall_misuse::gpu::opencl::Launch;

fn draw(launch: Launch<'_>, texture: &SharedTexture) {
    let _ = launch.arg(texture);
}

fn main() {}
