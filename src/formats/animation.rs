//! Writes frames as a GIF, or as numbered pictures. Only one frame is in memory at a time.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

use super::file_type::{FileType, PICTURES};
use super::input::ends_in;
use super::output::{Output, Staged};
use super::raster::{Raster, picture_type};
use super::scratch::ScratchFolder;
use super::usage::Usage;

/// In hundredths of a second. Browsers slow down a GIF whose frames are shorter, and longer ones make a slide show.
const DELAYS: [f64; 2] = [2.0, 10.0];
/// A palette is learnt from about this many of a frame's pixels.
const PALETTE_SAMPLES: usize = 20_000;

/// Where an animation will go. Its name has been checked.
#[derive(Clone)]
pub enum Animation {
    Gif(Output),
    Numbered(FrameNames),
}

/// A name such as `frame-%04d.png`.
#[derive(Clone)]
pub struct FrameNames {
    folder: PathBuf,
    before: String,
    digits: usize,
    after: String,
    /// The files that no frame may replace.
    protected: Vec<PathBuf>,
}

/// A whole animation, safe on disk and not yet in its place.
#[must_use]
pub enum StagedAnimation<'a> {
    Gif(Staged<'a>),
    Numbered { names: &'a FrameNames, scratch: ScratchFolder, count: u64 },
}

impl Animation {
    /// Fails unless `path` names a GIF or numbered pictures that can be written. None may be among `protected`.
    pub fn new(path: &Path, protected: &[PathBuf]) -> Result<Self> {
        if let Some(names) = FrameNames::parse(path, protected) {
            names.output(0)?.file_type(PICTURES)?;
            return Ok(Self::Numbered(names));
        }
        ensure!(
            FileType::named_by(path, &[FileType::Gif]).is_ok(),
            Usage(format!(
                "{} cannot hold an animation. End its name in .gif, or number the frames as in frame-%04d.png",
                path.display()
            ))
        );
        let output = Output::new(path, protected)?;
        output.file_type(&[FileType::Gif])?;
        Ok(Self::Gif(output))
    }

    pub fn is_gif(path: &Path) -> bool {
        ends_in(path, &["gif"])
    }

    /// The GIF, or the first of the pictures.
    pub fn first_file(&self) -> PathBuf {
        match self {
            Self::Gif(output) => output.name().to_owned(),
            Self::Numbered(names) => names.path(0),
        }
    }

    /// Fails if its format cannot hold frames of this size.
    pub fn check_size(&self, size: [usize; 2]) -> Result<()> {
        match self {
            Self::Gif(_) => gif_size(size).map(drop),
            Self::Numbered(names) => picture_type(&names.output(0)?, size, image::ColorType::Rgb8).map(drop),
        }
    }

    /// Writes `frames`, which are 8-bit RGB of one size and `interval` seconds apart. It fails if one of them is an error.
    pub fn stage(&self, interval: f64, frames: impl Iterator<Item = Result<Raster>>) -> Result<StagedAnimation<'_>> {
        match self {
            Self::Gif(output) => {
                // A frame that could not be made is no fault of the file's, so its error is passed on as it is.
                let mut failure = None;
                let made = frames.map_while(|frame| frame.map_err(|error| failure = Some(error)).ok());
                let staged = output.stage(|file| write_gif(file, interval, made));
                failure.map_or(staged.map(StagedAnimation::Gif), Err)
            }
            Self::Numbered(names) => {
                let scratch = ScratchFolder::new_in(&Path::new(".").join(&names.folder), ".wavefall-frames-")
                    .with_context(|| format!("cannot write {}", names.path(0).display()))?;
                let mut count = 0;
                for frame in frames {
                    names.output(count)?;
                    frame?.write(&Output::new(&scratch.path().join(names.file_name(count)), &[])?)?;
                    count += 1;
                }
                Ok(StagedAnimation::Numbered { names, scratch, count })
            }
        }
    }
}

impl StagedAnimation<'_> {
    /// Returns a caution if older frames follow the last, as a video encoder would take them too.
    pub fn commit(self) -> Result<Option<String>> {
        let (names, scratch, count) = match self {
            Self::Gif(staged) => return staged.commit().map(|()| None),
            Self::Numbered { names, scratch, count } => (names, scratch, count),
        };
        for number in 0..count {
            let (from, to) = (scratch.path().join(names.file_name(number)), names.path(number));
            // A rename would replace a link or a pipe, and lose an old file's permissions.
            if to.symlink_metadata().is_ok() {
                names.output(number)?.write(|file| Ok(file.write_all(&fs::read(&from)?)?))?;
            } else {
                fs::rename(&from, &to).with_context(|| format!("cannot write {}", to.display()))?;
            }
        }
        let next = names.path(count);
        Ok(next.exists().then(|| format!("{} is older, and is not part of this animation", next.display())))
    }
}

impl FrameNames {
    fn parse(path: &Path, protected: &[PathBuf]) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let found = Regex::new(r"%(?:0(\d{1,2}))?d").ok()?.captures_iter(name).last()?;
        let place = found.get(0)?.range();
        Some(Self {
            folder: path.parent()?.to_owned(),
            before: name[..place.start].into(),
            digits: found.get(1).map_or(Some(0), |digits| digits.as_str().parse().ok())?,
            after: name[place.end..].into(),
            protected: protected.to_vec(),
        })
    }

    fn file_name(&self, number: u64) -> String {
        format!("{}{number:0digits$}{}", self.before, self.after, digits = self.digits)
    }

    fn path(&self, number: u64) -> PathBuf {
        self.folder.join(self.file_name(number))
    }

    fn output(&self, number: u64) -> Result<Output> {
        Output::new(&self.path(number), &self.protected)
    }
}

fn gif_size(size: [usize; 2]) -> Result<[u16; 2]> {
    let fault = || Usage(format!("a GIF cannot hold over {} pixels a side. Write frame-%04d.png", u16::MAX));
    Ok([u16::try_from(size[0]).map_err(|_| fault())?, u16::try_from(size[1]).map_err(|_| fault())?])
}

/// Each frame has a palette of its own. The animation repeats for ever.
fn write_gif(file: &mut dyn Write, interval: f64, frames: impl Iterator<Item = Raster>) -> Result<()> {
    let mut frames = frames.peekable();
    let [width, height] = gif_size(frames.peek().context("there are no frames")?.size)?;
    let mut encoder = gif::Encoder::new(file, width, height, &[]).map_err(plain)?;
    encoder.set_repeat(gif::Repeat::Infinite).map_err(plain)?;
    let stride = (usize::from(width) * usize::from(height) / PALETTE_SAMPLES).clamp(1, 30) as i32;
    // Delays are whole numbers, so they vary to keep the total right.
    let start_of = |index: usize| (index as f64 * (100.0 * interval).clamp(DELAYS[0], DELAYS[1])).round();
    for (index, raster) in frames.enumerate() {
        let mut frame = gif::Frame::from_rgb_speed(width, height, &raster.bytes, stride);
        frame.delay = (start_of(index + 1) - start_of(index)) as u16;
        encoder.write_frame(&frame).map_err(plain)?;
    }
    encoder.into_inner().map(drop).map_err(plain)
}

/// Unwraps an error of the file's, which the encoder would otherwise word twice.
fn plain(error: gif::EncodingError) -> anyhow::Error {
    match error {
        gif::EncodingError::Io(error) => error.into(),
        other => other.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_number_in_the_files_own_name_is_replaced() {
        let named = |path: &str| FrameNames::parse(Path::new(path), &[]).map(|names| names.path(12));
        assert_eq!(named("a%d/100%s_%04d.png"), Some("a%d/100%s_0012.png".into()));
        assert_eq!(named("%d.jpg"), Some("12.jpg".into()));
        assert_eq!([named("a%d/b.png"), named("%4d.png")], [None, None]);
    }
}
