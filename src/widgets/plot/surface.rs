//! The axes round the waterfall's surface, and the readout on it.

use std::ops::Range;

use egui::{Align2, FontId, Painter, Pos2, Rect, Shape, Stroke, Vec2, pos2, vec2};

use super::marks::describe_transition;
use super::readout::readout_box;
use super::{AxisFacts, Plot, tag};
use crate::dsp::audio::note_name;
use crate::dsp::units::decimals_for;
use crate::render::{Mesh, Projection, SurfaceCell};
use crate::source::{Segment, Transition};
use crate::widgets::axes::{self, label_width};
use crate::widgets::theme::{self, DIM, LINE, TEXT};
use crate::widgets::ticks::{multiples, round_step};

/// In points: a tick's length, and the height of a label.
const TICK: f32 = 5.0;
const LABEL_HEIGHT: f32 = 13.0;

/// The box of the surface on screen.
struct Stand<'a> {
    painter: &'a Painter,
    pane: Rect,
    projection: Projection,
    /// The labels so far, which no other may cover.
    taken: Vec<Rect>,
}

impl Stand<'_> {
    fn place(&self, shares: [f32; 3]) -> Pos2 {
        place_on(self.pane, &self.projection, shares)
    }

    /// Writes `text` just `outwards` of `at`, if there is room, and returns how far out it reaches.
    fn label(&mut self, at: Pos2, outwards: Vec2, text: &str) -> f32 {
        let size = vec2(label_width(text), LABEL_HEIGHT);
        let reach = (outwards.abs() * size).dot(Vec2::splat(1.0));
        let area = Rect::from_center_size(at + outwards * (TICK + 2.0 + reach / 2.0), size);
        if !self.pane.contains_rect(area)
            || self.taken.iter().any(|other| other.expand2(vec2(5.0, 0.0)).intersects(area))
        {
            return 0.0;
        }
        self.taken.push(area);
        axes::label(self.painter, area.center(), Align2::CENTER_CENTER, text);
        reach
    }

    /// Draws an edge of the box with `ticks` at their shares of it. `point` gives the box's shares from one of those.
    fn edge(&mut self, point: impl Fn(f32) -> [f32; 3], ticks: Vec<(f32, String)>, title: String) {
        let ([start, middle, end], stroke) =
            ([0.0, 0.5, 1.0].map(|share| self.place(point(share))), Stroke::new(1.0, DIM));
        self.painter.line_segment([start, end], stroke);
        // Seen end on, it has no room for a scale.
        if start.distance(end) < 24.0 {
            return;
        }
        let (across, inside) = ((end - start).normalized().rot90(), self.place([0.5, 0.5, point(0.5)[2]]));
        let outwards = across * (middle - inside).dot(across).signum();
        let mut reach = 0_f32;
        for (share, text) in ticks {
            let at = self.place(point(share));
            self.painter.line_segment([at, at + outwards * TICK], stroke);
            reach = reach.max(self.label(at, outwards, &text));
        }
        let galley = self.painter.layout_no_wrap(title, FontId::proportional(13.0), TEXT.get());
        let along = (end - start).normalized();
        let along = if along.x.abs() < 0.3 { along * -along.y.signum() } else { along * along.x.signum() };
        let centre = middle + outwards * (TICK + reach + 14.0);
        let corner = centre - along * galley.size().x / 2.0 + along.rot90() * galley.size().y / 2.0;
        self.painter.add(egui::epaint::TextShape::new(corner, galley, TEXT.get()).with_angle(along.angle()));
    }
}

impl Plot<'_> {
    pub fn surface_projection(&self, pane: Rect) -> Projection {
        Projection::fitting(self.look.style.camera, pane.size().into())
    }

    /// On screen: the point of the surface's box in `pane` at these shares, as `Projection::place` takes them.
    pub fn on_surface(&self, pane: Rect, shares: [f32; 3]) -> Pos2 {
        place_on(pane, &self.surface_projection(pane), shares)
    }

    /// Draws a line across the floor at each gap, retune and drop.
    pub(super) fn mark_surface(&self, painter: &Painter, pane: Rect, drops: &[Range<u64>]) {
        let is_notable = |segment: &&Segment| self.legend.sweep.is_none() || segment.transition == Transition::Gap;
        let changes = self.segments.iter().skip(1).filter(is_notable);
        let changes = changes
            .map(|segment| (segment.start - segment.gap..segment.start, describe_transition(segment.transition)));
        let (painter, shown, mut labelled) = (painter.with_clip_rect(pane), self.samples_shown(), Rect::NOTHING);
        let mut last = f32::INFINITY;
        for (samples, (text, colour)) in
            changes.chain(drops.iter().map(|drop| (drop.clone(), ("dropped", theme::WARNING))))
        {
            let back = ((shown.end - samples.end as f64) / (shown.end - shown.start)) as f32;
            if !(0.0..=1.0).contains(&back) || (back - last).abs() < 0.005 {
                continue;
            }
            let ends = [0.0, 1.0].map(|across| self.on_surface(pane, [across, back, 0.0]));
            painter.add(Shape::dashed_line(&ends, Stroke::new(1.5, colour.on_waterfall()), 6.0, 4.0));
            let at = ends[0].lerp(ends[1], 0.9);
            if !labelled.contains(at) {
                let area = tag(&painter, at, Align2::CENTER_BOTTOM, self.with_length(text, &samples), colour);
                labelled = area.expand2(area.size());
            }
            last = back;
        }
    }

    /// Draws scales on the floor's two nearest edges, and on the corner that is furthest left.
    pub fn surface_axes(&self, painter: &Painter, mesh: &Mesh, facts: AxisFacts) {
        let Some(pane) = self.layout.surface else { return };
        let (painter, projection) = (&painter.with_clip_rect(pane), self.surface_projection(pane));
        let mut stand = Stand { painter, pane, projection, taken: Vec::new() };
        let (sine, cosine) = projection.camera.azimuth.to_radians().sin_cos();
        let (front, side) = (f32::from(u8::from(cosine >= 0.0)), f32::from(u8::from(sine >= 0.0)));
        // A label takes its width along an edge that lies level, and its height along one that stands.
        let gap = |stand: &Stand<'_>, ends: [[f32; 3]; 2], width: f32| {
            let edge = (stand.place(ends[1]) - stand.place(ends[0])).abs();
            ((width + 30.0) / edge.x).min(2.2 * LABEL_HEIGHT / edge.y).min(0.6)
        };

        let ends = [[0.0, front, 0.0], [1.0, front, 0.0]];
        let (ticks, unit) = axes::frequency_labels(&self.legend.axis, &self.units, |width, _| gap(&stand, ends, width));
        let quantity = if facts.is_offset { "Offset from the centre" } else { "Frequency" };
        stand.edge(|share| [share, front, 0.0], ticks, format!("{quantity} ({unit})"));

        let shown = mesh.samples();
        let (length, (title, unit)) = (shown.end - shown.start, self.time_title(facts));
        let width = if unit.contains(':') { 60.0 } else { 25.0 };
        let step = length * f64::from(gap(&stand, [[side, 0.0, 0.0], [side, 1.0, 0.0]], width));
        let ticks = self.time_ticks(shown.clone(), step).into_iter().map(|(sample, text)| {
            (((shown.end - sample) / length) as f32, text.strip_suffix(&format!(" {unit}")).unwrap_or(&text).into())
        });
        stand.edge(|share| [side, share, 0.0], ticks.collect(), title);

        let corners = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];
        let left_of = |[x, y]: &[f32; 2]| stand.place([*x, *y, 0.0]).x;
        let [x, y] = corners.into_iter().min_by(|a, b| left_of(a).total_cmp(&left_of(b))).unwrap_or_default();
        let range = mesh.look.range;
        let step = round_step(range.width() * f64::from(gap(&stand, [[x, y, 0.0], [x, y, 1.0]], 30.0)));
        let tick = |level: f64| {
            (((level - range.low) / range.width()) as f32, format!("{:.*}", decimals_for(step), level + 0.0))
        };
        let ticks = multiples(range.low, range.high, step).into_iter().map(tick).collect();
        stand.edge(|share| [x, y, share], ticks, self.level_title());
    }

    /// Marks `cell` on the surface, and gives its frequency, time and level beside the `pointer`.
    pub fn show_surface_readout(
        &self,
        painter: &Painter,
        pointer: Pos2,
        mesh: &Mesh,
        cell: SurfaceCell,
        is_audio: bool,
    ) {
        let Some(pane) = self.layout.surface else { return };
        let (axis, levels, shown) = (&self.legend.axis, self.look.levels, mesh.samples());
        let frequency = axis.frequency_at(cell.fraction) + self.retuned_by(cell.sample);
        let level = levels.level(f64::from(cell.power) * levels.weighting.gain(frequency), cell.noise_bandwidth);
        let x = self.layout.spectrum.left() + cell.fraction as f32 * self.layout.spectrum.width();
        let time = self.units_at(cell.sample).time(cell.sample, self.legend.timeline.samples_per_row, shown.end);
        let mut lines = vec![(self.units.frequency(frequency, self.resolution_at(x)), TEXT)];
        lines.extend(note_name(frequency).filter(|_| is_audio).map(|note| (note, theme::GOOD)));
        lines.extend([(time, DIM), (format!("{:<9}{level:>7.1} {}", "Level", levels.label()), theme::ACCENT)]);

        let height = ((level - mesh.look.range.low) / mesh.look.range.width()).clamp(0.0, 1.0);
        let shares = [cell.fraction, (shown.end - cell.sample) / (shown.end - shown.start), height];
        let (dot, fill) = (self.on_surface(pane, shares.map(|share| share as f32)), theme::ACCENT.on_waterfall());
        painter.with_clip_rect(pane).circle(dot, 4.0, fill, Stroke::new(1.0, LINE));
        painter.vline(x, self.layout.spectrum.y_range(), Stroke::new(1.0, theme::HAIR));
        readout_box(painter, pointer, pane, lines);
    }
}

fn place_on(pane: Rect, projection: &Projection, shares: [f32; 3]) -> Pos2 {
    let [x, y] = projection.place(shares);
    pane.center() + vec2(x, -y) * pane.size() / 2.0
}

/// From a place on screen to one that `Projection` takes.
pub fn place_in(pane: Rect, at: Pos2) -> [f32; 2] {
    let Pos2 { x, y } = pos2(at.x - pane.center().x, pane.center().y - at.y);
    [2.0 * x / pane.width(), 2.0 * y / pane.height()]
}
