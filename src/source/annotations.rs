//! A file's annotations in the coordinates that are shown, indexed so that those in view are found quickly.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::coordinates::Coordinates;
use crate::formats::sigmf::{Annotation, Document};

/// What is needed to create SigMF metadata for a file.
#[derive(Clone)]
pub(super) struct Template {
    /// The path of the file's metadata, whether or not that exists yet.
    pub home: PathBuf,
    /// What to write if there is none yet.
    pub blank: Document,
    /// The annotations inside an archive, which are added to `blank`.
    pub archived: Arc<[Annotation]>,
    /// Whether SigMF can describe the file's samples without converting them.
    pub is_dataset: bool,
    /// The rate and the centre that the file's own header or name gives.
    pub own: [Option<f64>; 2],
}

#[derive(Clone)]
pub struct Annotations {
    /// Sorted by start. Each comes with the latest end of any annotation up to it.
    list: Arc<Vec<(Annotation, u64)>>,
    coordinates: Coordinates,
    pub(super) template: Arc<Template>,
}

impl Annotations {
    pub(super) fn new(coordinates: Coordinates, template: Template) -> Self {
        Self { list: Arc::default(), coordinates, template: Arc::new(template) }
    }

    /// Mirrors the bands about the centre if `swap_iq` has changed, as the spectrum is mirrored.
    pub fn set_swap_iq(&mut self, swap_iq: bool) {
        if swap_iq == self.coordinates.format.swap_iq {
            return;
        }
        let swapped = self.coordinates.with_swap_iq(swap_iq);
        let list = Arc::unwrap_or_clone(std::mem::take(&mut self.list)).into_iter();
        self.list =
            Arc::new(list.map(|(old, latest_end)| (self.coordinates.convert(old, &swapped), latest_end)).collect());
        self.coordinates = swapped;
    }

    /// Adds annotations to the list in memory, without saving them.
    pub fn show(&mut self, more: impl IntoIterator<Item = Annotation>) {
        let list = Arc::make_mut(&mut self.list);
        list.extend(more.into_iter().map(|annotation| (annotation, 0)));
        list.sort_by_key(|(annotation, _)| annotation.samples.start);
        let mut furthest = 0;
        for (annotation, latest_end) in list {
            furthest = furthest.max(annotation.samples.end);
            *latest_end = furthest;
        }
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    pub fn get(&self, index: usize) -> Option<&Annotation> {
        self.list.get(index).map(|(annotation, _)| annotation)
    }

    /// The annotations that overlap or touch `samples`, sorted by start.
    pub fn during(&self, samples: Range<u64>) -> impl Iterator<Item = &Annotation> {
        let first = self.list.partition_point(|(_, latest_end)| *latest_end < samples.start);
        let started = self.list[first..].iter().map(|(annotation, _)| annotation);
        started
            .take_while(move |annotation| annotation.samples.start <= samples.end)
            .filter(move |annotation| annotation.samples.end >= samples.start)
    }

    /// The path of the file's metadata, whether or not that exists yet.
    pub fn home(&self) -> &Path {
        &self.template.home
    }
}
