use wavefall_misuse::gpu::interop::Interop;

fn draw(interop: &Interop) {
    let _ = interop.frame([], |_, _| interop.frame([], |_, _| Ok(())));
}

fn main() {}
