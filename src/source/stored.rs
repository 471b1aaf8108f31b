//! What a file of any format states about itself, and how to read its samples.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::annotations::Template;
use super::bytes::Bytes;
use super::coordinates::Coordinates;
use super::decoded::Decoded;

use super::file::FileBytes;
use super::handle::SampleStore;
use super::{Annotations, Info, Segments};
use crate::formats::compressed::Decoder;
use crate::formats::names::{NameFacts, read_name, stem_of};
use crate::formats::recording::{ColumnUnit, Contents, DataPiece, Stated, Storage};
use crate::formats::sigmf::{self, Annotation, Capture, Document};

#[derive(Default)]
pub(super) struct Stored {
    pub stated: Stated,
    /// Whether `stated` comes from SigMF metadata, and not from a header.
    is_sigmf: bool,
    /// The file that holds the samples.
    pub path: PathBuf,
    /// Where the samples and their headers lie in that file, or would if they were decoded.
    data: Range<u64>,
    storage: Storage,
    /// Bytes after the samples.
    trailing_bytes: u64,
    pub captures: Vec<Capture>,
    /// The annotations, with the coordinates of the metadata that holds them.
    annotations: Option<(Coordinates, Vec<Annotation>)>,
    /// The metadata that holds the annotations, or where it would go.
    pub meta_path: PathBuf,
    pub units: Vec<Option<ColumnUnit>>,
    pub rate_doubt: Option<&'static str>,
    pub warnings: Vec<String>,
}

impl Stored {
    /// `contents` is what was found at `named`.
    pub fn new(named: &Path, contents: Contents) -> Result<Self> {
        let Contents { stated, path, storage, data, captures, metadata, units, rate_doubt, warnings } = contents;
        let path = path.unwrap_or_else(|| named.into());
        let mut stored = Self { stated, path, data, storage, captures, units, rate_doubt, warnings, ..Self::default() };
        let mut meta_path = None;
        if let Some((meta, path)) = metadata {
            (stored.is_sigmf, stored.trailing_bytes, meta_path) = (true, meta.trailing_bytes, path);
            stored.annotations = Some((Coordinates::stored(&meta), meta.annotations));
        } else if matches!(stored.storage, Storage::InPlace) {
            stored.trailing_bytes = stored.path.metadata()?.len().saturating_sub(stored.data.end);
        }
        match meta_path {
            Some(meta_path) => stored.meta_path = meta_path,
            None => stored.read_sidecar(),
        }
        Ok(stored)
    }

    /// A file that describes itself takes only annotations from metadata beside it.
    fn read_sidecar(&mut self) {
        let (meta_path, meta) = sigmf::sidecar_of(&self.path);
        match meta {
            // An archive's sidecar began as a copy of the metadata inside, so it replaces those annotations.
            Some(Ok(meta)) => self.annotations = Some((Coordinates::stored(&meta), meta.annotations)),
            Some(Err(error)) => self.warnings.push(format!("{} is left out: {error:#}", meta_path.display())),
            None => {}
        }
        self.meta_path = meta_path;
    }

    /// How to read the samples, and how many bytes of them there are.
    pub fn store(&self, stride: u64) -> (SampleStore, u64) {
        let (path, data_start, length) = (self.path.clone(), self.data.start, self.data.end - self.data.start);
        let (copy, (pieces, bytes)) = match &self.storage {
            &Storage::Compressed(survey) => {
                let open =
                    move || -> Result<Box<dyn Bytes>> { Ok(Box::new(Decoded::new(Decoder::open(&path, survey)?))) };
                return (SampleStore::Seekable(Arc::new(open)), length);
            }
            Storage::Converted(copy) => (Some(copy.clone()), (Arc::default(), length)),
            Storage::InPieces(pieces) => (None, (pieces.clone(), length)),
            Storage::InPlace => (None, self.between_headers(stride)),
        };
        let open = move || -> Result<Box<dyn Bytes>> {
            let file = copy.clone().map_or_else(|| File::open(&path).map(Arc::new), Ok)?;
            Ok(Box::new(FileBytes { file, data_start, pieces: pieces.clone() }))
        };
        (SampleStore::Seekable(Arc::new(open)), bytes)
    }

    /// Returns the pieces between the captures' headers, and how many bytes of samples they hold.
    fn between_headers(&self, stride: u64) -> (Arc<[DataPiece]>, u64) {
        let length = self.data.end - self.data.start;
        let (mut pieces, mut skipped, mut bytes) = (Vec::new(), 0, length);
        for capture in self.captures.iter().filter(|capture| capture.header_bytes > 0) {
            let offset = capture.start.saturating_mul(stride);
            // A cut copy lacks its last captures.
            if offset >= bytes {
                break;
            }
            skipped += capture.header_bytes;
            bytes = length.saturating_sub(skipped).max(offset);
            pieces.push(DataPiece { offset, skipped });
        }
        (pieces.into(), bytes)
    }

    /// Converts the annotations to the coordinates of `info`, which includes the user's options.
    pub fn into_annotations(self, info: &Info) -> Annotations {
        let is_archive = sigmf::is_archive(&self.path);
        let given_center = info.center.filter(|_| info.center != self.stated.center);
        let shown = Coordinates::shown(info, &Segments::of_captures(info, &self.captures, given_center));
        let (named, header) = (self.named(info), Some(self.stated).filter(|_| !self.is_sigmf).unwrap_or_default());
        let template = Template {
            own: [header.rate.or(named.rate), header.center.or(named.center)],
            blank: self.blank_metadata(info),
            archived: self.annotations.iter().filter(|_| is_archive).flat_map(|(_, all)| all).cloned().collect(),
            is_dataset: matches!(self.storage, Storage::InPlace)
                && !is_archive
                && Document::holder_of(&info.format) == info.format,
            home: self.meta_path,
        };
        let mut annotations = Annotations::new(shown.clone(), template);
        if let Some((stored, all)) = self.annotations {
            annotations.show(all.into_iter().map(|annotation| stored.convert(annotation, &shown)));
        }
        annotations
    }

    fn named(&self, info: &Info) -> NameFacts {
        if info.format.complex { read_name(&stem_of(&self.path)) } else { NameFacts::default() }
    }

    /// New metadata with the file's own rate and centre. An option fills in only what neither it nor its name says.
    fn blank_metadata(&self, info: &Info) -> Document {
        let named = self.named(info);
        // An archive's annotations are copied too, and they assume its own type.
        let format = self.stated.format.filter(|_| sigmf::is_archive(&self.path)).unwrap_or(info.format);
        let mut blank = Document::new(&format, self.stated.rate.or(named.rate).or(info.rate));
        let center = info.center.map(|shown| self.stated.center.or(named.center).unwrap_or(shown));
        let only = Capture { center, ..Capture::default() };
        for (index, capture) in self.captures.iter().chain(self.captures.is_empty().then_some(&only)).enumerate() {
            let header_bytes = capture.header_bytes + if index == 0 { self.data.start } else { 0 };
            blank.add_capture(&Capture { header_bytes, ..*capture });
        }
        blank.set_global("core:trailing_bytes", Some(self.trailing_bytes).filter(|&bytes| bytes > 0));
        blank
    }
}
