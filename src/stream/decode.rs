//! Specialises kernels for a sample format. The kernels' side is `kernels/stream/decode.cl`.

use crate::dsp::sample::{Encoding, SampleFormat};
use crate::gpu::opencl::ProgramSource;
use crate::gpu::{Error, Result};
use crate::kernel_file;

/// Adds the functions that read samples of `format`. Fails for 64-bit floats.
pub fn with_decoder(source: ProgramSource, format: &SampleFormat) -> Result<ProgramSource> {
    let (stored, coding) = match format.encoding {
        Encoding::U8 => ("uchar", "INTEGER"),
        Encoding::I8 => ("char", "INTEGER"),
        Encoding::U16 => ("ushort", "INTEGER"),
        Encoding::I16 | Encoding::Q11 => ("short", "INTEGER"),
        Encoding::I24 => ("uchar", "PACKED_24"),
        Encoding::U32 => ("uint", "INTEGER"),
        Encoding::I32 | Encoding::Q23 => ("int", "INTEGER"),
        Encoding::F32 => ("float", "FLOAT"),
        Encoding::MuLaw => ("uchar", "MU_LAW"),
        Encoding::ALaw => ("uchar", "A_LAW"),
        Encoding::F64 => {
            return Err(Error::OutOfBounds("64-bit floats must be narrowed before they reach the device".into()));
        }
    };
    let source = if format.complex && format.swap_iq { source.flag("SWAP_IQ", true) } else { source };
    Ok(source
        .file(kernel_file!("stream/decode.cl"))
        .define("STORED", stored)
        .define("STORED_BYTES", format.encoding.bytes())
        .define("CODING", coding)
        .flag("SWAP_BYTES", format.big_endian && format.encoding.bytes() > 1)
        .define("ZERO", format!("{:.1}f", format.zero()))
        .define("COMPONENTS", format.components())
        .define("STRIDE", format.channels * format.components())
        .define("FIRST", format.channel * format.components()))
}

/// `length` bytes of noise, for a proof. Floats are drawn as numbers, as random bytes would include NaN.
pub fn stored_noise(format: &SampleFormat, length: usize) -> Vec<u8> {
    let (mut bytes, mut random) = (vec![0; length], fastrand::Rng::with_seed(1));
    if format.encoding == Encoding::F32 {
        let store = if format.big_endian { f32::to_be_bytes } else { f32::to_le_bytes };
        bytes.as_chunks_mut().0.fill_with(|| store(random.f32() - 0.5));
    } else {
        random.fill(&mut bytes);
    }
    bytes
}
