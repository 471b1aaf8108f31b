//! What a file says of itself, whatever its kind, and how to get at its samples.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::annotate::Template;
use super::coordinates::Coordinates;
use super::decoded::Decoded;
use super::describe::Stated;
use super::extents::{Extents, Piece};
use super::file::FileBytes;
use super::handle::Store;
use super::{Annotations, Chapters, Info, InputOptions};
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::formats::compressed::{Decoder, Survey, has_compressed_name, starts_compressed};
use crate::formats::names::{NameFacts, read_name};
use crate::formats::sigmf::{self, Annotation, Capture, DATA, Document, Located, META};
use crate::formats::{raw, wav};

/// Bytes that tell a file's kind.
pub(super) const MAGIC_BYTES: usize = 12;

const PACKED: [&str; 7] = [".gz", ".xz", ".zip", ".zst", ".bz2", ".7z", ".tgz"];

#[derive(Default)]
pub(super) struct Stored {
    pub stated: Stated,
    /// Whether that comes from metadata, and not from a header.
    is_sigmf: bool,
    /// Of the samples.
    pub path: PathBuf,
    /// Where they and their headers lie in that file, or would if they were decoded.
    data: Range<u64>,
    compressed: Option<Survey>,
    /// Bytes after the samples.
    trailing_bytes: u64,
    pub captures: Vec<Capture>,
    /// With the coordinates of the metadata that holds them.
    annotations: Option<(Coordinates, Vec<Annotation>)>,
    /// The metadata that holds the annotations, or where it would go.
    pub meta_path: PathBuf,
    pub warnings: Vec<String>,
}

impl Stored {
    pub fn sigmf(path: &Path) -> Result<Self> {
        let Located { meta, meta_path, data_path, data, warning } = sigmf::locate(path)?;
        let unreadable = (meta.unreadable_annotations > 0).then(|| {
            format!("{} of its annotations are not valid SigMF, and are not shown", meta.unreadable_annotations)
        });
        let first = meta.captures.first().copied().unwrap_or_default();
        let mut stored = Self {
            stated: Stated {
                format: Some(meta.format),
                rate: meta.rate,
                center: first.center,
                start_time: first.time,
                is_utc: true,
                ..Stated::default()
            },
            is_sigmf: true,
            path: data_path,
            data: data.start..data.end.saturating_sub(meta.trailing_bytes).max(data.start),
            compressed: None,
            trailing_bytes: meta.trailing_bytes,
            annotations: Some((Coordinates::stored(&meta), meta.annotations)),
            captures: meta.captures,
            meta_path: meta_path.clone().unwrap_or_default(),
            warnings: warning.into_iter().chain(unreadable).collect(),
        };
        if meta_path.is_none() {
            stored.read_sidecar();
        }
        Ok(stored)
    }

    /// For a file that is not named as SigMF.
    pub fn plain(path: &Path, mut file: File, options: &InputOptions) -> Result<Self> {
        let length = file.metadata()?.len();
        ensure!(length > 0, "it is empty. Check that the recording was written");
        let mut magic = Vec::new();
        file.by_ref().take(MAGIC_BYTES as u64).read_to_end(&mut magic)?;
        file.rewind()?;

        let name = path.to_string_lossy().to_lowercase();
        let is_raw = options.format.is_some() || raw::format_of_path(path).is_some();
        let mut stored = Self { path: path.into(), data: 0..length, ..Self::default() };
        if wav::is_wav(&magic) {
            let wav = wav::read_header(&mut BufReader::new(&file), Some(length))?;
            stored.data = wav.data_start..wav.data_start + wav.data_bytes.unwrap_or(0);
            (stored.stated, stored.trailing_bytes) = (Stated::by_wav(&wav), length.saturating_sub(stored.data.end));
            stored.warnings.extend(wav.warning);
        } else if !is_raw && (starts_compressed(&magic) || has_compressed_name(path)) {
            stored.decode()?;
        } else if let (meta_path, Some(Ok(meta))) = sigmf::sidecar_of(path)
            && meta.dataset.is_some()
            && sigmf::subject_of(&meta_path, Some(&meta)).is_some_and(|subject| subject.file_name() == path.file_name())
        {
            return Self::sigmf(&meta_path);
        } else if !is_raw && name.ends_with(".wav") {
            bail!("it does not start like a WAV file. If it holds raw samples, name their type with --format");
        } else if !is_raw && PACKED.iter().any(|ending| name.ends_with(ending)) {
            bail!("it is packed. Unpack it first");
        } else if name.ends_with(DATA) {
            stored.warnings.push(format!("its .{META} file is missing, so it is read as raw samples"));
        }
        stored.read_sidecar();
        Ok(stored)
    }

    fn decode(&mut self) -> Result<()> {
        let survey = Decoder::survey(&self.path)?;
        let format = SampleFormat { channels: survey.channels, ..SampleFormat::real(Encoding::F32) };
        self.stated =
            Stated { format: Some(format), rate: Some(survey.rate.into()), may_be_iq: true, ..Stated::default() };
        self.data = 0..survey.samples.min(1 << 48) * format.stride_bytes() as u64;
        self.compressed = Some(survey);
        Ok(())
    }

    /// A file that describes itself takes only annotations from metadata beside it.
    fn read_sidecar(&mut self) {
        let (meta_path, meta) = sigmf::sidecar_of(&self.path);
        match meta {
            // For an archive it began as a copy of what is inside.
            Some(Ok(meta)) => self.annotations = Some((Coordinates::stored(&meta), meta.annotations)),
            Some(Err(error)) => self.warnings.push(format!("{} is left out: {error:#}", meta_path.display())),
            None => {}
        }
        self.meta_path = meta_path;
    }

    /// How to read the samples, and how many bytes of them there are.
    pub fn store(&self, stride: u64) -> (Store, u64) {
        let (path, data_start, length) = (self.path.clone(), self.data.start, self.data.end - self.data.start);
        if let Some(survey) = self.compressed {
            return (
                Store::Seekable(Arc::new(move || Ok(Box::new(Decoded::new(Decoder::open(&path, survey)?))))),
                length,
            );
        }
        let (mut pieces, mut skipped, mut bytes) = (Vec::new(), 0, length);
        for capture in self.captures.iter().filter(|capture| capture.header_bytes > 0) {
            let offset = capture.start.saturating_mul(stride);
            // A cut copy lacks its last captures.
            if offset >= bytes {
                break;
            }
            skipped += capture.header_bytes;
            bytes = length.saturating_sub(skipped).max(offset);
            pieces.push(Piece { offset, skipped });
        }
        let pieces: Arc<[Piece]> = pieces.into();
        let open = move || -> Result<Box<dyn super::Bytes>> {
            Ok(Box::new(Extents { file: FileBytes { file: File::open(&path)?, data_start }, pieces: pieces.clone() }))
        };
        (Store::Seekable(Arc::new(open)), bytes)
    }

    /// `info` is what the options have made of the file.
    pub fn into_annotations(self, info: &Info) -> Annotations {
        let is_archive = sigmf::is_archive(&self.path);
        let given_center = info.center.filter(|_| info.center != self.stated.center);
        let shown = Coordinates::shown(info, &Chapters::of_captures(info, &self.captures, given_center));
        let (named, header) = (self.named(info), Some(self.stated).filter(|_| !self.is_sigmf).unwrap_or_default());
        let template = Template {
            own: [header.rate.or(named.rate), header.center.or(named.center)],
            blank: self.blank_metadata(info),
            archived: self.annotations.iter().filter(|_| is_archive).flat_map(|(_, all)| all).cloned().collect(),
            is_dataset: self.compressed.is_none() && !is_archive && Document::holder_of(&info.format) == info.format,
            home: self.meta_path,
        };
        let mut annotations = Annotations::new(shown.clone(), template);
        if let Some((stored, all)) = self.annotations {
            annotations.show(all.into_iter().map(|annotation| stored.convert(annotation, &shown)));
        }
        annotations
    }

    fn named(&self, info: &Info) -> NameFacts {
        let stem = self.path.file_stem().filter(|_| info.format.complex);
        stem.map(|stem| read_name(&stem.to_string_lossy())).unwrap_or_default()
    }

    /// The rate and the centre are the file's own. An option only fills in what neither it nor its name says.
    fn blank_metadata(&self, info: &Info) -> Document {
        let named = self.named(info);
        // An archive's annotations come along, and they are of its own type.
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
