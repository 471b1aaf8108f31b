use wavefall_misuse::gpu::interop::{Interop, SharedTexture};

fn draw(interop: &Interop, texture: &SharedTexture) {
    let _ = interop.frame([texture], |_, _| texture.gl().write_rows(0..1, &[0; 4]));
}

fn main() {}
