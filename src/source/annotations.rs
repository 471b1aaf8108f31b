//! A file's annotations: finding those in view among very many, and adding to them.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::{Chapter, Info};
use crate::dsp::axis::Band;
use crate::formats::output::Output;
use crate::formats::sigmf::{Annotation, Capture, DATA, Document, META, with_ending};

#[derive(Clone)]
pub struct Annotations {
    /// In order, each with the furthest end so far.
    list: Arc<Vec<(Annotation, u64)>>,
    /// The file's metadata, or where it would go.
    home: PathBuf,
    /// What to write there if there is none yet.
    blank: Document,
    /// An archive's own, which go with `blank`.
    archived: Arc<[Annotation]>,
    /// The samples, if SigMF can describe them as they lie.
    dataset: Option<PathBuf>,
    /// How far `--center` has moved everything.
    shift: f64,
}

fn shifted(annotation: Annotation, by: f64) -> Annotation {
    Annotation { band: annotation.band.map(|band| Band::shifted(band, by)), ..annotation }
}

impl Annotations {
    pub(super) fn new(
        stored: Vec<Annotation>,
        shift: f64,
        home: PathBuf,
        blank: Document,
        dataset: Option<PathBuf>,
    ) -> Self {
        let mut annotations = Self { list: Arc::default(), home, blank, archived: Arc::default(), dataset, shift };
        annotations.show(stored.into_iter().map(|annotation| shifted(annotation, shift)));
        annotations
    }

    pub(super) fn with_archived(self, archived: Vec<Annotation>) -> Self {
        Self { archived: archived.into(), ..self }
    }

    /// For samples that are in no file.
    pub(super) fn of_stream(info: &Info, chapters: &[Chapter]) -> Self {
        let mut blank = Document::new(&info.format, info.rate);
        for chapter in chapters {
            let time = chapter.time.filter(|_| info.is_utc);
            blank.add_capture(&Capture { start: chapter.start, center: chapter.center, time, ..Capture::default() });
        }
        Self::new(Vec::new(), 0.0, PathBuf::new(), blank, None)
    }

    /// Adds to the list in memory.
    pub fn show(&mut self, more: impl IntoIterator<Item = Annotation>) {
        let list = Arc::make_mut(&mut self.list);
        list.extend(more.into_iter().map(|annotation| (annotation, 0)));
        list.sort_by_key(|(annotation, _)| annotation.samples.start);
        let mut furthest = 0;
        for (annotation, reach) in list {
            furthest = furthest.max(annotation.samples.end);
            *reach = furthest;
        }
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    pub fn get(&self, index: usize) -> Option<&Annotation> {
        self.list.get(index).map(|(annotation, _)| annotation)
    }

    /// Those that touch `samples`, in order.
    pub fn during(&self, samples: Range<u64>) -> impl Iterator<Item = &Annotation> {
        let first = self.list.partition_point(|(_, reach)| *reach < samples.start);
        let started = self.list[first..].iter().map(|(annotation, _)| annotation);
        started
            .take_while(move |annotation| annotation.samples.start <= samples.end)
            .filter(move |annotation| annotation.samples.end >= samples.start)
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Adds `more` to the metadata at `path`, keeping all that is there. A new file starts as a copy of the source's own.
    pub(super) fn save(&self, path: &Path, more: impl IntoIterator<Item = Annotation>) -> Result<()> {
        let is_there = path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        let mut document = if is_there { Document::read(path)? } else { self.document_for(path)? };
        document.annotate(more.into_iter().map(|annotation| shifted(annotation, -self.shift)))?;
        // Under a name such as `/dev/fd/3`, the new text would go after the old.
        document.write(&Output::new(&if is_there { path.canonicalize()? } else { path.into() }, &[])?)
    }

    fn new_document(&self) -> Result<Document> {
        let mut document = self.blank.clone();
        document.annotate(self.archived.iter().cloned()).map(|()| document)
    }

    fn document_for(&self, path: &Path) -> Result<Document> {
        let mut document = if self.home.is_file() { Document::read(&self.home)? } else { self.new_document()? };
        let folder = |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
        let beside =
            self.dataset.as_deref().filter(|dataset| folder(dataset) == folder(path)).and_then(Path::file_name);
        let is_implied = with_ending(path, META) == path && with_ending(path, DATA).file_name() == beside;
        document.set_global("core:dataset", beside.filter(|_| !is_implied).map(|name| name.to_string_lossy()));
        document.set_global("core:metadata_only", if beside.is_some() { Value::Null } else { true.into() });
        Ok(document)
    }
}
