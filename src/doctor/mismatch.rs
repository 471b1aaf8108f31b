//! Wrong pixels: where they start, what they look like, and pictures of them.

use std::path::Path;

use anyhow::Result;

use super::report::{Likeness, WrongTexel};
use super::texels::Texels;
use crate::formats::output::Output;
use crate::formats::raster::Raster;

pub struct Mismatch {
    doing: String,
    expected: Texels,
    actual: Texels,
    pub first: WrongTexel,
}

impl Mismatch {
    /// `earlier` is what the object held before. `doing` names the direction, and any frame.
    pub fn find(doing: &str, expected: &Texels, actual: Texels, earlier: Option<&Texels>) -> Option<Box<Self>> {
        if actual.bytes == expected.bytes {
            return None;
        }
        let wrong: Vec<_> =
            (0..expected.count()).filter(|&index| actual.texel(index) != expected.texel(index)).collect();
        let (index, [width, height, _]) = (*wrong.first()?, expected.size);
        let looks_like = if earlier.is_some_and(|earlier| wrong.iter().all(|&at| actual.texel(at) == earlier.texel(at)))
        {
            Some(Likeness::StaleFrame)
        } else if has_swapped_channels(expected, &actual) {
            Some(Likeness::SwappedChannels)
        } else {
            has_wrong_pitch(expected, &actual).then_some(Likeness::WrongPitch)
        };
        let codes = |texels: &Texels| (0..texels.format.channels).map(|channel| texels.code(index, channel)).collect();
        let first = WrongTexel {
            at: [index % width, index / width % height, index / width / height],
            expected: codes(expected),
            actual: codes(&actual),
            wrong_texels: wrong.len(),
            looks_like,
        };
        Some(Box::new(Self { doing: doing.to_owned(), expected: expected.clone(), actual, first }))
    }

    /// Says which of a check's several objects it is in.
    pub fn name_object(&mut self, name: &str) {
        self.doing = format!("{name}, {}", self.doing);
    }

    pub fn describe(&self) -> String {
        let WrongTexel { at: [x, y, layer], expected, actual, wrong_texels, looks_like } = &self.first;
        let digits = self.expected.format.channel_bytes * 2;
        let hex = |codes: &[u32]| codes.iter().map(|code| format!("{code:0digits$x}")).collect::<Vec<_>>().join(" ");
        let layer = if self.expected.size[2] > 1 { format!(" of layer {layer}") } else { String::new() };
        let likeness = match looks_like {
            Some(Likeness::SwappedChannels) => ". It looks like swapped channels",
            Some(Likeness::StaleFrame) => ". It looks like a stale frame",
            Some(Likeness::WrongPitch) => ". It looks like a wrong pitch",
            None => "",
        };
        format!(
            "{}: {wrong_texels} of {} texels are wrong. The first, at {x}, {y}{layer}, is [{}] and should be [{}]{likeness}",
            self.doing,
            self.expected.count(),
            hex(actual),
            hex(expected)
        )
    }

    /// Writes three pictures, and returns their paths. The difference is white where any bit is wrong.
    pub fn save(&self, folder: &Path, stem: &str) -> Result<Vec<String>> {
        let (expected, actual, [width, height, layers]) = (&self.expected, &self.actual, self.expected.size);
        let mark = |index| [if actual.texel(index) == expected.texel(index) { 0 } else { 255 }; 4];
        let difference = (0..expected.count()).flat_map(mark).collect();
        let save = |(name, rgba): (&str, Vec<u8>)| {
            let path = folder.join(format!("{stem}-{name}.png"));
            Raster::opaque([width, height * layers], &rgba).write(&Output::new(&path, &[])?)?;
            Ok(path.display().to_string())
        };
        [("expected", expected.rgba()), ("actual", actual.rgba()), ("difference", difference)]
            .into_iter()
            .map(save)
            .collect()
    }
}

/// Whether each channel that arrived is, at every texel, one of the channels that were sent.
fn has_swapped_channels(expected: &Texels, actual: &Texels) -> bool {
    let channels = || 0..expected.format.channels;
    let is_copy = |to, from| (0..expected.count()).all(|index| actual.code(index, to) == expected.code(index, from));
    channels().all(|to| channels().any(|from| is_copy(to, from)))
}

/// Whether the first three rows of one picture lie in the other, evenly spaced but not a row apart.
fn has_wrong_pitch(expected: &Texels, actual: &Texels) -> bool {
    // Long enough that noise does not repeat it by chance.
    const RUN: usize = 12;
    let row = expected.size[0] * expected.format.bytes();
    let is_spread = |rows: &[u8], other: &[u8]| {
        let lies_at = |line: usize, pitch: usize| {
            let run = rows.get(line * row..line * row + RUN);
            run.is_some() && run == other.get(line * pitch..line * pitch + RUN)
        };
        !lies_at(1, row) && (1..other.len() / 2).any(|pitch| [1, 2, 0].iter().all(|&line| lies_at(line, pitch)))
    };
    is_spread(&expected.bytes, &actual.bytes) || is_spread(&actual.bytes, &expected.bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::interop::probe::TexelFormat;

    const ROW: usize = 67 * 4;

    fn judge(damage: impl FnOnce(&mut Vec<u8>, &[u8])) -> WrongTexel {
        let [earlier, expected] = [1, 2].map(|seed| Texels::pattern(TexelFormat::RGBA8, [67, 10, 2], seed));
        let mut actual = expected.clone();
        damage(&mut actual.bytes, &earlier.bytes);
        actual.bytes.resize(expected.bytes.len(), 0);
        Mismatch::find("a test", &expected, actual, Some(&earlier)).unwrap().first
    }

    #[test]
    fn one_wrong_bit_is_placed_and_likened_to_nothing() {
        let found = judge(|bytes, _| bytes[13 * ROW + 5 * 4 + 3] ^= 1);
        assert_eq!((found.at, found.wrong_texels, found.looks_like), ([5, 3, 1], 1, None));
        assert_eq!(judge(|bytes, _| bytes.fill(0)).looks_like, None);
        let repeated_rows = judge(|bytes, _| *bytes = bytes[..4 * ROW].repeat(5));
        assert_eq!(repeated_rows.looks_like, None);
    }

    #[test]
    fn each_kind_of_damage_is_recognised() {
        let half_stale = judge(|bytes, earlier| bytes[10 * ROW..].copy_from_slice(&earlier[10 * ROW..]));
        assert_eq!(half_stale.looks_like, Some(Likeness::StaleFrame));
        let swapped = judge(|bytes, _| bytes.chunks_mut(4).for_each(<[u8]>::reverse));
        assert_eq!(swapped.looks_like, Some(Likeness::SwappedChannels));
        let padded = judge(|bytes, _| *bytes = bytes.chunks(ROW).flat_map(|row| [row, &[0; 244]].concat()).collect());
        let skipping =
            judge(|bytes, _| *bytes = bytes.chunks(ROW + 4).flat_map(|row| row.iter().take(ROW)).copied().collect());
        assert_eq!([padded.looks_like, skipping.looks_like], [Some(Likeness::WrongPitch); 2]);
    }
}
