//! Saves annotations into a recording's SigMF metadata, in its coordinates, and keeps what others have saved there.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::annotations::Template;
use super::coordinates::Coordinates;
use super::{BadOption, Handle};
use crate::dsp::sample::SampleFormat;
use crate::formats::lock::WriteLock;
use crate::formats::output::Output;
use crate::formats::raw::format_name;
use crate::formats::sigmf::{Annotation, Capture, DATA, Document, META, Meta, is_archive, subject_of, with_ending};

const IF_WRONG: &str = "if the metadata is wrong, correct or remove it";

fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

fn folder_of(path: &Path) -> Option<PathBuf> {
    std::path::absolute(path).ok()?.parent()?.canonicalize().ok()
}

fn has_contents(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0)
}

impl Handle {
    /// Returns a handle with the channel and the order of I and Q that `format` has.
    pub fn with_view(&self, format: SampleFormat) -> Self {
        let mut handle = self.clone();
        (handle.info.format.channel, handle.info.format.swap_iq) = (format.channel, format.swap_iq);
        handle
    }

    /// Converts an annotation as it is shown to the stored order of I and Q.
    pub fn unswapped(&self, shown: Annotation) -> Annotation {
        let view = self.coordinates();
        view.convert(shown, &view.with_swap_iq(false))
    }

    /// Fails if `annotate` would refuse `path`, so that a command can find out before it does its work.
    pub fn check_annotations_path(&self, path: &Path) -> Result<()> {
        // Existing metadata is extended and not replaced, so only the sample files need protecting.
        let mut samples = self.inputs();
        samples.retain(|input| !input.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(META)));
        Output::new(path, &samples)?;
        ensure!(!is_archive(path), "--sigmf writes metadata, not an archive. End its name in .{META}");
        self.document_at(path).map(drop)
    }

    /// Adds annotations, given as they are shown, to the SigMF metadata at `path`, and keeps all that it holds.
    /// It waits for any other writer. It fails if the metadata is another recording's, or has another sample type.
    pub fn annotate(&self, path: &Path, more: impl IntoIterator<Item = Annotation>) -> Result<()> {
        let _lock = WriteLock::on(path)?;
        let (mut document, meta) = self.document_at(path)?;
        let (shown, stored) = (self.coordinates(), Coordinates::stored(&meta));
        // Frequencies in hertz are meaningless without the rate that they were measured at.
        if meta.rate.is_none() && shown.rate.is_some() {
            document.set_global("core:sample_rate", shown.rate);
        }
        // The samples and their metadata may have been renamed together.
        if let Some(name) = self.file_beside(path).filter(|_| meta.dataset.is_some()) {
            document.set_global("core:dataset", name.to_string_lossy());
        }
        let captures = if self.is_recorded_in(path) { meta.captures.as_slice() } else { &[] };
        let converted = more.into_iter().map(|annotation| {
            let samples = as_recorded(&annotation.samples, captures);
            shown.convert_to_samples(annotation, &stored, samples)
        });
        document.annotate_channel(converted, (shown.format.channels > 1).then_some(shown.format.channel + 1))?;
        // Under a name such as `/dev/fd/3`, the new text would go after the old.
        document.write(&Output::new(&if has_contents(path) { path.canonicalize()? } else { path.into() }, &[])?)
    }

    fn coordinates(&self) -> Coordinates {
        Coordinates::shown(&self.info, &self.segments)
    }

    fn template(&self) -> Option<&Template> {
        self.annotations.as_ref().map(|annotations| &*annotations.template)
    }

    fn is_recorded_in(&self, path: &Path) -> bool {
        is_same_file(&self.recording().path, path)
    }

    /// Reads or creates the document for `path`, and checks that it describes these samples.
    fn document_at(&self, path: &Path) -> Result<(Document, Meta)> {
        let is_there = has_contents(path);
        let document = if is_there { Document::read(path)? } else { self.new_document(path)? };
        let meta = document.description()?;
        ensure!(
            self.owns(path, is_there.then_some(&meta))?,
            "{} is the metadata of another recording, and not of {}. Choose another name",
            path.display(),
            self.name
        );
        let holder = self.template().filter(|_| !is_there).map_or(path, |template| &template.home);
        self.check_type(holder, &meta)?;
        if is_there && meta.dataset.is_some() {
            self.check_rate_and_center(path, &meta)?;
        }
        Ok((document, meta))
    }

    fn check_type(&self, path: &Path, meta: &Meta) -> Result<()> {
        if self.coordinates().has_type_of(&Coordinates::stored(meta)) {
            return Ok(());
        }
        let (stored, pairing) = (format_name(&meta.format), |is_iq| if is_iq { "--iq" } else { "--audio" });
        let advice = match (self.options.format, self.options.complex) {
            (Some(_), Some(is_iq)) => format!("Leave out --format and {}", pairing(is_iq)),
            (Some(_), None) => "Leave out --format".into(),
            (None, Some(is_iq)) => format!("Leave out {}", pairing(is_iq)),
            _ if meta.format.encoding == self.info.format.encoding
                && meta.format.complex != self.info.format.complex =>
            {
                format!("Open it with {}", pairing(meta.format.complex))
            }
            (None, None) => format!("Open it with --format {stored}"),
        };
        let (path, shown) = (path.display(), format_name(&self.info.format));
        bail!(BadOption(format!(
            "{path} describes the samples as {stored}, so what is seen in them as {shown} is not true of it. \
             {advice}, or {IF_WRONG}"
        )))
    }

    /// Fails if the metadata contradicts `--rate` or `--center`. Beside a raw file it may hold an earlier guess, or
    /// describe an earlier capture of the same name.
    fn check_rate_and_center(&self, path: &Path, meta: &Meta) -> Result<()> {
        let stored = [meta.rate, meta.captures.first().and_then(|capture| capture.center)];
        let (given, own) = ([self.options.rate, self.options.center], self.template().map(|template| template.own));
        for (index, option) in ["--rate", "--center"].into_iter().enumerate() {
            if let Some((stored, given)) = stored[index].zip(given[index])
                && ![Some(given), own.and_then(|own| own[index])].contains(&Some(stored))
            {
                let path = path.display();
                bail!(BadOption(format!(
                    "{path} says {stored} where {option} says {given}. Leave that out, or {IF_WRONG}"
                )));
            }
        }
        Ok(())
    }

    /// Whether the metadata at `path` describes these samples. `meta` is its content, if it exists.
    fn owns(&self, path: &Path, meta: Option<&Meta>) -> Result<bool> {
        if self.is_recorded_in(path) {
            return Ok(true);
        }
        let is_home = self.template().is_some_and(|template| is_same_file(&template.home, path));
        // A stream has the same name each time, whatever it carries.
        if self.template().is_none() && meta.is_some() {
            return Ok(false);
        }
        if let Some(source) = meta.and_then(|meta| meta.source.as_ref()) {
            return Ok(is_home || *source == self.name_seen_from(path));
        }
        match (subject_of(&path.canonicalize().unwrap_or(path.into()), meta), meta) {
            (Some(subject), _) => Ok(self.inputs().iter().any(|input| is_same_file(input, &subject))),
            (None, Some(meta)) if !is_home => {
                let own = self.new_document(path)?.description()?;
                Ok((meta.format, meta.rate, &meta.captures) == (own.format, own.rate, &own.captures))
            }
            (None, _) => Ok(true),
        }
    }

    /// The file of samples, if it lies in the folder of `path`.
    fn file_beside(&self, path: &Path) -> Option<&Path> {
        let file = self.template().and(self.files.first())?;
        file.file_name().map(Path::new).filter(|_| folder_of(file) == folder_of(path))
    }

    fn name_seen_from(&self, path: &Path) -> String {
        let far = || self.template().and(self.files.first())?.canonicalize().ok();
        let file = self.file_beside(path).map(Path::to_owned).or_else(far);
        file.map_or_else(|| self.name.clone(), |file| file.to_string_lossy().into_owned())
    }

    /// Creates the metadata for `path`. For a file, it starts as a copy of the file's own.
    fn new_document(&self, path: &Path) -> Result<Document> {
        let mut document = match self.template() {
            Some(Template { home, .. }) if has_contents(home) => Document::read(home)?,
            Some(Template { blank, archived, .. }) => {
                let mut document = blank.clone();
                document.annotate(archived.iter().cloned())?;
                document
            }
            None => self.stream_document(),
        };
        let dataset = self.file_beside(path).filter(|_| self.template().is_some_and(|template| template.is_dataset));
        let is_implied =
            with_ending(path, META) == path && with_ending(path, DATA).file_name().map(Path::new) == dataset;
        document.set_global("core:dataset", dataset.filter(|_| !is_implied).map(Path::to_string_lossy));
        document.set_global("core:metadata_only", if dataset.is_some() { Value::Null } else { true.into() });
        document.set_source(dataset.is_none().then(|| self.name_seen_from(path)));
        Ok(document)
    }

    fn stream_document(&self) -> Document {
        let mut document = Document::new(&self.info.format, self.info.rate);
        for segment in self.segments.during(0..u64::MAX) {
            let time = segment.time.filter(|_| self.info.is_utc);
            document.add_capture(&Capture { start: segment.start, center: segment.center, time, ..Capture::default() });
        }
        document
    }
}

/// Converts a stream's sample numbers, which include gaps, to those of its recording, which do not.
fn as_recorded(samples: &Range<u64>, captures: &[Capture]) -> Range<u64> {
    let before = &captures[..captures.partition_point(|capture| capture.stream_index <= Some(samples.start))];
    let (index, place) = before.last().and_then(|last| Some((last.stream_index?, last.start))).unwrap_or_default();
    samples.start.saturating_sub(index) + place..samples.end.saturating_sub(index) + place
}
