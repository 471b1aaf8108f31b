use wavefall_misuse::gpu::interop::SharedTexture;
use wavefall_misuse::gpu::opencl::Image;
use wavefall_misuse::gpu::opengl::Texture;

fn share(image: Image, texture: Texture) -> SharedTexture {
    SharedTexture { image, texture, is_shared: true }
}

fn main() {}
