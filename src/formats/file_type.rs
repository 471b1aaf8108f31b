//! Chooses an output's file type from its name.

use std::path::Path;

use super::raw::parse_format;
use super::usage::Usage;

/// Extensions that name no format. Scripts give them to a file that they will rename.
const NEUTRAL: [&str; 5] = ["tmp", "temp", "part", "new", "out"];
/// A longer extension names no format. The random ending that `mktemp` makes is longer.
const LONGEST_EXTENSION: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    Png,
    Jpeg,
    Svg,
    Npy,
    Csv,
    Json,
    Xml,
    SigmfMeta,
    Wav,
    Gif,
}

pub const PICTURES: &[FileType] = &[FileType::Png, FileType::Jpeg];
pub const FIGURES: &[FileType] = &[FileType::Png, FileType::Jpeg, FileType::Svg];

impl FileType {
    /// Its extensions, with the usual one first.
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Png => &["png"],
            Self::Jpeg => &["jpg", "jpeg", "jpe", "jfif"],
            Self::Svg => &["svg"],
            Self::Npy => &["npy"],
            Self::Csv => &["csv", "txt", "log"],
            Self::Json => &["json", "txt", "log"],
            Self::Xml => &["xml", "junit", "txt", "log"],
            Self::SigmfMeta => &["sigmf-meta", "json"],
            Self::Wav => &["wav", "wave"],
            Self::Gif => &["gif"],
        }
    }

    /// The type in `offered` that `path` asks for, or `None` if its name says nothing. It fails if it asks for another.
    pub fn named_by(path: &Path, offered: &[Self]) -> Result<Option<Self>, Usage> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let found = offered.iter().copied().find(|offer| offer.extensions().contains(&extension.as_str()));
        if found.is_some() || !names_a_format(&extension) {
            return Ok(found);
        }
        let choices: Vec<_> = offered.iter().map(|offer| format!(".{}", offer.extensions()[0])).collect();
        let (path, choices) = (path.display(), choices.join(" or "));
        Err(Usage(format!("cannot write {path}, as this output cannot be .{extension}. End its name in {choices}")))
    }
}

/// Whether an extension looks like a format's. What follows the dot in `433.92M` does not.
fn names_a_format(extension: &str) -> bool {
    let is_word = extension.starts_with(|first: char| first.is_ascii_alphabetic())
        && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && extension.len() <= LONGEST_EXTENSION;
    (is_word && !NEUTRAL.contains(&extension))
        || ["sigmf-meta", "sigmf-data", "7z", "3gp"].contains(&extension)
        || parse_format(extension).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_asks_for_a_type_or_for_none_or_is_refused() {
        let named = |name: &str| FileType::named_by(Path::new(name), PICTURES);
        assert_eq!(named("a.wav.PNG").unwrap(), Some(FileType::Png));
        assert_eq!(named("a.Jpeg").unwrap(), Some(FileType::Jpeg));
        for name in ["a", "a.", "folder.wav/a", "at_433.92M", "tmp.Xq3rT7bZ0k", "a.png.tmp", "/dev/stdout"] {
            assert_eq!(named(name).unwrap(), None, "{name}");
        }
        for name in ["a.WAV", "a.png.gz", "a.mp4", "a.txt", "a.sigmf-data", "a.complex16u", "a.ci16_le"] {
            assert!(named(name).unwrap_err().0.ends_with("End its name in .png or .jpg"), "{name}");
        }
    }
}
