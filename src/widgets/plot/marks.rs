//! What is drawn on the waterfall: gaps, retunes, annotations and bursts.

use std::collections::HashSet;
use std::ops::Range;

use egui::{Align2, Painter, Rangef, Rect, Stroke, StrokeKind, pos2, vec2};

use super::readout::one_line;
use super::{Plot, tag};
use crate::dsp::axis::Band;
use crate::dsp::units::duration_text;
use crate::formats::sigmf::Annotation;
use crate::source::Transition;
use crate::spectrum::RowSettings;
use crate::widgets::labels::{center_text, describe_analysis, describe_detector};
use crate::widgets::theme::{self, ACCENT, DIM, Ink, TEXT, WARNING};

/// More boxes than this would only paint the waterfall over.
const MOST_BOXES: usize = 2000;
const MOST_LABELS: usize = 40;
const LABEL_HEIGHT: f32 = 15.0;
/// About that of the label of a gap or a retune.
const LABEL_WIDTH: f32 = 130.0;

pub(super) fn describe_transition(transition: Transition) -> (&'static str, Ink) {
    match transition {
        Transition::Smooth => ("time jumps", DIM),
        Transition::Gap => ("gap", WARNING),
        Transition::Retune => ("retuned", ACCENT),
    }
}

impl Plot<'_> {
    /// `text`, with the time that `samples` last.
    pub(super) fn with_length(&self, text: &str, samples: &Range<u64>) -> String {
        let rate = self.units.rate.filter(|_| !samples.is_empty());
        rate.map_or(text.into(), |rate| {
            format!("{text}, {}", duration_text((samples.end - samples.start) as f64 / rate))
        })
    }

    /// `drops` are samples that came and were not analysed.
    pub fn mark_transitions(&self, painter: &Painter, drops: &[Range<u64>]) {
        if let Some(pane) = self.layout.surface {
            return self.mark_surface(painter, pane, drops);
        }
        let (pane, painter) = (self.layout.waterfall, self.on_waterfall(painter));
        let hole = |samples: Range<u64>, text: Option<&str>, colour: Ink| {
            let rows = Rangef::new(self.y_of(samples.end as f64), self.y_of(samples.start as f64));
            painter.rect_filled(Rect::from_x_y_ranges(pane.x_range(), rows), 0.0, theme::GAP);
            painter.hline(pane.x_range(), rows.min, Stroke::new(1.0, colour.on_waterfall()));
            if let Some(text) = text.filter(|_| pane.y_range().contains(rows.min)) {
                let text = self.with_length(text, &samples);
                painter.tag(pos2(pane.right() - 4.0, rows.min + 2.0), Align2::RIGHT_TOP, text, colour);
            }
        };
        let is_retuned = self.segments.iter().any(|segment| self.center_offset(segment.start as f64) != 0.0);
        let label = painter.room_for(vec2(LABEL_WIDTH, LABEL_HEIGHT)).y;
        let mut free_above = pane.bottom() + label;
        for (index, segment) in self.segments.iter().enumerate() {
            let y = self.y_of(segment.start as f64);
            let has_room = free_above - y >= label;
            // Sweeps never keep quite to the clock.
            let is_notable = self.legend.sweep.is_none() || segment.transition == Transition::Gap;
            if index > 0 && is_notable && (free_above - y >= 2.0 || segment.gap > 0) {
                let (text, colour) = describe_transition(segment.transition);
                hole(segment.start - segment.gap..segment.start, has_room.then_some(text), colour);
                free_above = y;
            }
            let top = self.segments.get(index + 1).map_or(pane.top(), |next| self.y_of((next.start - next.gap) as f64));
            if is_retuned && y.min(pane.bottom()) - top >= label {
                let text =
                    segment.center.map_or("centre unknown".into(), |center| format!("centre {}", center_text(center)));
                painter.tag(pos2(pane.left() + 4.0, top.max(pane.top()) + 2.0), Align2::LEFT_TOP, text, ACCENT);
            }
        }
        let mut labelled = f32::INFINITY;
        for drop in drops.iter().filter(|drop| drop.end as f64 >= self.samples_shown().start) {
            let has_room = labelled - self.y_of(drop.end as f64) >= label;
            labelled = if has_room { self.y_of(drop.end as f64) } else { labelled };
            hole(drop.clone(), has_room.then_some("dropped"), WARNING);
        }
    }

    /// Names the settings of each run of rows that the caption does not describe. `runs` are oldest first.
    pub fn mark_older_rows(&self, painter: &Painter, runs: &[(Range<u64>, RowSettings)]) {
        let (pane, painter) = (self.layout.waterfall, self.on_waterfall(painter));
        for (rows, RowSettings { framing, detector, noise_bandwidth }) in runs {
            let [top, bottom] = [rows.end, rows.start].map(|row| self.y_of(self.legend.timeline.sample_at(row as f64)));
            if top > pane.top() {
                painter.hline(pane.x_range(), top, Stroke::new(1.0, DIM.on_waterfall()));
            }
            if bottom.min(pane.bottom()) - top.max(pane.top())
                >= painter.room_for(vec2(2.5 * LABEL_WIDTH, LABEL_HEIGHT)).y
            {
                let analysis = describe_analysis(framing, *noise_bandwidth, self.legend.sweep, &self.units);
                let text = format!("{analysis}  ·  {}", describe_detector(*detector));
                painter.tag(pos2(pane.center().x, top.max(pane.top()) + 2.0), Align2::CENTER_TOP, text, TEXT);
            }
        }
    }

    /// Where a stretch of time and an absolute band lie. It is never too small to see.
    pub fn box_of(&self, samples: &Range<u64>, band: Option<Band>) -> Rect {
        let band = band.filter(|_| self.units.rate.is_some() || band.is_some_and(|band| band.high.abs() <= 1.0));
        let columns = band.map_or(self.layout.waterfall.x_range(), |band| {
            self.x_range(band.shifted(-self.retuned_by(samples.start as f64)))
        });
        let area = Rect::from_x_y_ranges(columns, self.y_of(samples.end as f64)..=self.y_of(samples.start as f64));
        Rect::from_center_size(area.center(), area.size().max(vec2(3.0, 3.0)))
    }

    /// Draws the outlines of `boxes`, and those of their labels that fit. Where there are too many,
    /// those that fall together are drawn once.
    pub fn mark_boxes<'a>(&self, painter: &Painter, boxes: impl Iterator<Item = (Rect, &'a str)>, colour: Ink) {
        let (pane, painter) = (self.layout.waterfall, self.on_waterfall(painter));
        let mut boxes: Vec<_> = boxes.filter(|(area, _)| area.intersects(pane)).collect();
        if boxes.len() > MOST_BOXES {
            // Keeping the earliest of each group would line them up in rows that are not there.
            fastrand::Rng::with_seed(0).shuffle(&mut boxes);
        }
        let mut grain = 2.0;
        while boxes.len() > MOST_BOXES {
            let mut seen = HashSet::new();
            boxes.retain(|(area, _)| {
                seen.insert([area.min.x, area.min.y, area.max.x, area.max.y].map(|edge| (edge / grain) as i32))
            });
            grain *= 2.0;
        }
        // Faint when crowded, so that the signal still shows.
        let stroke = Stroke::new(1.0, colour.on_waterfall().gamma_multiply(if boxes.len() > 200 { 0.45 } else { 1.0 }));
        boxes.iter().for_each(|(area, _)| painter.rect_stroke(*area, 0.0, stroke, StrokeKind::Outside));
        // A label stands over its box on screen.
        let (pane, mut taken) = (self.layout.turn(pane), Vec::<Rect>::new());
        for (area, label) in boxes.iter().filter(|(_, label)| !label.is_empty() && boxes.len() <= 5 * MOST_LABELS) {
            let area = self.layout.turn(*area);
            let corner = pos2(area.left().max(pane.left()), (area.top() - LABEL_HEIGHT - 2.0).max(pane.top()));
            let text = one_line(label, 32);
            let room = Rect::from_min_size(corner, vec2(7.0 * text.chars().count() as f32, LABEL_HEIGHT));
            if taken.len() < MOST_LABELS && !taken.iter().any(|other| other.intersects(room)) {
                taken.push(tag(&painter.screen, corner, Align2::LEFT_TOP, text, colour));
            }
        }
    }

    pub fn mark_annotations<'a>(&self, painter: &Painter, annotations: impl Iterator<Item = &'a Annotation>) {
        let boxes = annotations
            .map(|annotation| (self.box_of(&annotation.samples, annotation.band), annotation.label.as_str()));
        self.mark_boxes(painter, boxes, theme::LABEL);
    }
}
