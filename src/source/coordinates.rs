//! Converts annotations between the sample numbers and frequencies of the metadata and those that are shown. Options
//! such as `--rate` and `--swap-iq` make the two differ.

use std::ops::Range;
use std::sync::Arc;

use super::{Info, Segments};
use crate::dsp::axis::Band;
use crate::dsp::sample::SampleFormat;
use crate::formats::sigmf::{Annotation, Document, Meta};

#[derive(Clone)]
pub(super) struct Coordinates {
    pub format: SampleFormat,
    pub rate: Option<f64>,
    /// Each centre frequency with the sample from which it applies, in order.
    centers: Arc<[(u64, Option<f64>)]>,
}

impl Coordinates {
    pub fn stored(meta: &Meta) -> Self {
        let centers = meta.captures.iter().map(|capture| (capture.start, capture.center)).collect();
        // Where the rate changes, each stretch is shown at its own, so no band is scaled.
        let rate =
            meta.rate.filter(|&rate| meta.captures.iter().all(|capture| capture.rate.is_none_or(|own| own == rate)));
        // SDRangel's 24-bit values in 32-bit words are described as floats, which have the same size.
        let format =
            Some(Document::holder_of(&meta.format)).filter(|held| held.stride_bytes() == meta.format.stride_bytes());
        Self { format: format.unwrap_or(meta.format), rate, centers }
    }

    pub fn shown(info: &Info, segments: &Segments) -> Self {
        let centers = segments.during(0..u64::MAX).iter().map(|segment| (segment.start, segment.center)).collect();
        Self { format: Document::holder_of(&info.format), rate: info.rate, centers }
    }

    pub fn with_swap_iq(&self, swap_iq: bool) -> Self {
        Self { format: SampleFormat { swap_iq, ..self.format }, ..self.clone() }
    }

    /// Whether both read the bytes as the same numbers. Otherwise their spectra have nothing in common.
    pub fn has_type_of(&self, other: &Self) -> bool {
        let kind = |format: SampleFormat| {
            (format.encoding, format.big_endian && format.encoding.bytes() > 1, format.complex, format.channels)
        };
        kind(self.format) == kind(other.format)
    }

    /// Expresses `annotation` in the coordinates `to`. If the sample type differs, it keeps its bytes and loses its
    /// band.
    pub fn convert(&self, annotation: Annotation, to: &Self) -> Annotation {
        let [from_stride, to_stride] = [self, to].map(|side| side.format.stride_bytes() as u64);
        let Range { start, end } = annotation.samples;
        let samples = if from_stride == to_stride {
            start..end
        } else {
            start.saturating_mul(from_stride) / to_stride
                ..end.saturating_mul(from_stride).div_ceil(to_stride).min(u64::MAX / 4)
        };
        self.convert_to_samples(annotation, to, samples.start.min(samples.end)..samples.end)
    }

    /// Like `convert`, for a caller that already knows the annotation's `samples` in `to`.
    pub fn convert_to_samples(&self, annotation: Annotation, to: &Self, samples: Range<u64>) -> Annotation {
        let band = annotation.band.filter(|_| self.has_type_of(to)).map(|band| {
            let to_center = to.center_at(samples.start).unwrap_or(0.0);
            // With no centre, SigMF's edges are at baseband, unless the writer knew their radio frequency.
            let is_absolute = self.rate.or(to.rate).is_some_and(|rate| band.middle().abs() > rate / 2.0);
            let center = self.center_at(annotation.samples.start).unwrap_or(if is_absolute { to_center } else { 0.0 });
            let stretch = to.rate.zip(self.rate).map_or(1.0, |(to, from)| to / from);
            let scale = if self.format.swap_iq == to.format.swap_iq { stretch } else { -stretch };
            if scale == 1.0 {
                return band.shifted(to_center - center);
            }
            let [a, b] = [band.low, band.high].map(|edge| to_center + (edge - center) * scale);
            Band { low: a.min(b), high: a.max(b) }
        });
        Annotation { samples, band, label: annotation.label }
    }

    fn center_at(&self, sample: u64) -> Option<f64> {
        self.centers.get(self.centers.partition_point(|(start, _)| *start <= sample).saturating_sub(1))?.1
    }
}
