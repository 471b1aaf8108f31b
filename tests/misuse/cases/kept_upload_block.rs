use wavefall_misuse::gpu::Error;
use wavefall_misuse::gpu::opencl::{Buffer, Uploader};

fn send(uploader: &mut Uploader, target: &Buffer<u8>) {
    let mut kept = None;
    let _ = uploader.upload(target, 0, |block| Ok::<_, Error>(kept.insert(block).len()));
}

fn main() {}
