//! A file's annotations as they are shown: finding those in view among very many.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::annotate::Template;
use super::coordinates::Coordinates;
use crate::formats::sigmf::Annotation;

#[derive(Clone)]
pub struct Annotations {
    /// In order, each with the furthest end so far.
    list: Arc<Vec<(Annotation, u64)>>,
    coordinates: Coordinates,
    pub(super) template: Arc<Template>,
}

impl Annotations {
    pub(super) fn new(coordinates: Coordinates, template: Template) -> Self {
        Self { list: Arc::default(), coordinates, template: Arc::new(template) }
    }

    /// Mirrors them with the spectrum, if this is a change.
    pub fn set_swap_iq(&mut self, swap_iq: bool) {
        if swap_iq == self.coordinates.format.swap_iq {
            return;
        }
        let swapped = self.coordinates.with_swap_iq(swap_iq);
        let list = Arc::unwrap_or_clone(std::mem::take(&mut self.list)).into_iter();
        self.list = Arc::new(list.map(|(old, reach)| (self.coordinates.convert(old, &swapped), reach)).collect());
        self.coordinates = swapped;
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
        &self.template.home
    }
}
