//! The names of raw sample types: SigMF's, and the aliases that recorders use as extensions.

use std::path::Path;

use crate::dsp::sample::{Encoding, SampleFormat};

/// Parses a sample type such as `cu8` or `ri16_be`, in any letter case.
pub fn parse_format(text: &str) -> Result<SampleFormat, String> {
    let name = text.to_lowercase();
    let (name, big_endian) = match name.strip_suffix("_be") {
        Some(name) => (name, true),
        None => (name.strip_suffix("_le").unwrap_or(&name), false),
    };
    // In URH's names the number counts both halves.
    let name = match name {
        "fc32" | "cfile" | "complex" => "cf32",
        "fc64" => "cf64",
        "sc32" | "c32" => "ci32",
        "sc16" | "c16" | "complex32s" => "ci16",
        "sc16q11" | "cs16q11" => "ci16q11",
        "complex32u" => "cu16",
        "sc8" | "c8" | "complex16s" => "ci8",
        "uc8" | "complex16u" => "cu8",
        name => name,
    };
    let (complex, number) =
        name.strip_prefix('c').map_or((false, name.strip_prefix('r').unwrap_or(name)), |rest| (true, rest));
    let encoding = match number {
        "u8" => Encoding::U8,
        "i8" | "s8" => Encoding::I8,
        "u16" => Encoding::U16,
        "i16" | "s16" => Encoding::I16,
        "i24" | "s24" => Encoding::I24,
        "u32" => Encoding::U32,
        "i32" | "s32" => Encoding::I32,
        "i16q11" => Encoding::Q11,
        "i32q23" => Encoding::Q23,
        "f32" => Encoding::F32,
        "f64" => Encoding::F64,
        _ => {
            return Err(
                "expected a sample type such as cu8, ci8, ci16, cf32 or ri16, with _be if it is big-endian".into()
            );
        }
    };
    Ok(SampleFormat { complex, big_endian, ..SampleFormat::real(encoding) })
}

/// The usual extensions of raw files, for a file dialog.
pub const EXTENSIONS: [&str; 24] = [
    "cu8",
    "cs8",
    "ci8",
    "c8",
    "cs16",
    "ci16",
    "sc16",
    "c16",
    "sc16q11",
    "cs32",
    "cf32",
    "fc32",
    "cf64",
    "cfile",
    "complex",
    "complex16s",
    "complex16u",
    "complex32s",
    "s8",
    "s16",
    "f32",
    "raw",
    "iq",
    "bin",
];

/// The type that a file's name gives, if any.
pub fn format_of_path(path: &Path) -> Option<SampleFormat> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    if name.ends_with(".raw") && ["_fc.", "_fc ", "_float32_iq.", "_float32_iq "].iter().any(|mark| name.contains(mark))
    {
        return Some(SampleFormat::complex(Encoding::F32));
    }
    parse_format(name.rsplit_once('.')?.1).ok()
}

/// The SigMF name, where SigMF has one.
pub fn format_name(format: &SampleFormat) -> String {
    let number = match format.encoding {
        Encoding::MuLaw => return "mu-law".into(),
        Encoding::ALaw => return "a-law".into(),
        Encoding::Q11 => "i16q11".into(),
        Encoding::Q23 => "i32q23".into(),
        encoding => format!("{encoding:?}").to_lowercase(),
    };
    let order = match format.encoding.bytes() {
        1 => "",
        _ if format.big_endian => "_be",
        _ => "_le",
    };
    format!("{}{number}{order}", if format.complex { 'c' } else { 'r' })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_name_their_sigmf_types() {
        for (aliases, name) in [
            ("cf32 fc32 cfile COMPLEX cf32_le", "cf32_le"),
            ("cs16 sc16 c16 ci16 complex32s", "ci16_le"),
            ("cu8 uc8 complex16u cu8_le", "cu8"),
            ("cs8 sc8 c8 complex16s", "ci8"),
            ("cs32 sc32 c32", "ci32_le"),
            ("sc16q11 ci16q11_le", "ci16q11_le"),
            ("s16 ri16", "ri16_le"),
            ("rf64_be f64_be", "rf64_be"),
        ] {
            for alias in aliases.split(' ') {
                assert_eq!(format_name(&parse_format(alias).unwrap()), name, "{alias}");
            }
        }
        assert!(["", "c", "bin", "raw", "cf16", "ccu8"].iter().all(|name| parse_format(name).is_err()));
        assert_eq!(format_of_path(Path::new("gqrx_1_fc.raw")), parse_format("cf32").ok());
        assert_eq!(format_of_path(Path::new("capture.raw")), None);
    }
}
