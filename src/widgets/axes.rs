//! Grid lines, ticks and their labels around a pane.

use egui::{Align2, Color32, Mesh, Painter, Rangef, Rect, Stroke, StrokeKind, pos2};

use super::Units;
use super::theme::{self, DIM, GRID, LINE};
use super::ticks::{frequency_ticks, multiples, round_step};
use crate::dsp::axis::{FrequencyAxis, Scale};
use crate::dsp::level::LevelRange;
use crate::dsp::units::{decimals_for, prefix_for, significant};
use crate::render::Colormap;

const TICK: f32 = 4.0;
/// How far under a pane the middle of a label lies.
pub const LABEL_DROP: f32 = 14.0;
/// The width of a character of the axis font.
const CHARACTER: f32 = 6.7;

pub fn label(painter: &Painter, at: egui::Pos2, anchor: Align2, text: impl ToString) {
    painter.text(at, anchor, text, theme::axis_font(), DIM.get());
}

pub fn outline(painter: &Painter, pane: Rect) {
    painter.rect_stroke(pane, 0.0, Stroke::new(1.0, LINE), StrokeKind::Outside);
}

pub fn label_width(text: &str) -> f32 {
    text.chars().count() as f32 * CHARACTER
}

/// The share of the axis at which each tick lies, its label, and their unit. `gap_for` gives the least share between
/// two ticks from the labels' width, and from whether they span decades.
pub fn frequency_labels(
    axis: &FrequencyAxis,
    units: &Units,
    gap_for: impl Fn(f32, bool) -> f32,
) -> (Vec<(f32, String)>, String) {
    let largest = axis.band.low.abs().max(axis.band.high.abs());
    let (unit, factor) = units.frequency_unit(largest);
    // Across decades each label takes its own prefix.
    let own_prefixes = axis.scale != Scale::Linear && axis.band.high >= 4.0 * axis.band.low && units.rate.is_some();
    let text = |value: f64, step: f64| match prefix_for(value) {
        (prefix, factor) if own_prefixes => format!("{}{prefix}", significant(value / factor, 3)),
        _ => format!("{:.*}", decimals_for(step / factor), value / factor + 0.0),
    };
    let width = if own_prefixes { 4.0 * CHARACTER } else { label_width(&text(-largest, axis.band.width() / 20.0)) };
    let (ticks, step) = frequency_ticks(axis, f64::from(gap_for(width, own_prefixes).min(0.9)));
    let labels = ticks.into_iter().map(|tick| (axis.fraction_of(tick) as f32, text(tick, step))).collect();
    (labels, if own_prefixes { "Hz".into() } else { unit.replace("sample", "S") })
}

/// The x and the label of each tick of a frequency axis that lies along `pane`, and their unit.
fn lying_frequency_ticks(pane: Rect, axis: &FrequencyAxis, units: &Units) -> (Vec<(f32, String)>, String) {
    let gap_for = |width: f32, in_decades| (width + 22.0).max(if in_decades { 0.0 } else { 70.0 }) / pane.width();
    let (labels, unit) = frequency_labels(axis, units, gap_for);
    (labels.into_iter().map(|(share, text)| (pane.left() + share * pane.width(), text)).collect(), unit)
}

/// Labels below `above`, with grid lines through it and ticks on `below`.
pub fn frequency_axis(painter: &Painter, above: Rect, below: Rect, axis: &FrequencyAxis, units: &Units) {
    let (ticks, unit) = lying_frequency_ticks(above, axis, units);
    let middle = f32::midpoint(above.bottom(), below.top());
    for (x, text) in ticks {
        painter.vline(x, above.y_range(), Stroke::new(1.0, GRID));
        painter.vline(x, Rangef::new(above.bottom(), above.bottom() + TICK), Stroke::new(1.0, LINE));
        painter.vline(x, Rangef::new(below.top() - TICK, below.top()), Stroke::new(1.0, LINE));
        if x + label_width(&text) / 2.0 < above.right() + 14.0 {
            label(painter, pos2(x, middle), Align2::CENTER_CENTER, text);
        }
    }
    painter.text(pos2(above.right() + 20.0, middle), Align2::LEFT_CENTER, unit, theme::axis_font(), theme::TEXT.get());
}

/// The same ticks and labels under one pane. Returns their unit, for a title.
pub fn frequency_labels_under(
    painter: &Painter,
    pane: Rect,
    has_grid: bool,
    axis: &FrequencyAxis,
    units: &Units,
) -> String {
    let (ticks, unit) = lying_frequency_ticks(pane, axis, units);
    for (x, text) in ticks {
        if has_grid {
            painter.vline(x, pane.y_range(), Stroke::new(1.0, GRID));
        }
        painter.vline(x, Rangef::new(pane.bottom(), pane.bottom() + TICK), Stroke::new(1.0, LINE));
        label(painter, pos2(x, pane.bottom() + LABEL_DROP), Align2::CENTER_CENTER, text);
    }
    unit
}

/// Labels to the left of `left`, with their unit over them, and grid lines through `right`.
pub fn upright_frequency_axis(painter: &Painter, left: Rect, right: Rect, axis: &FrequencyAxis, units: &Units) {
    let (unit, _) = upright_frequency_labels(painter, [left, right], 16.0, axis, units);
    let right = (left.left() - 2.0 * TICK).max(left.left() - 64.0 + label_width(&unit));
    painter.text(pos2(right, left.top() + TICK), Align2::RIGHT_CENTER, unit, theme::axis_font(), theme::TEXT.get());
}

/// Leaves `headroom` at the top free of labels. Returns their unit, and the width of the widest.
pub fn upright_frequency_labels(
    painter: &Painter,
    [left, right]: [Rect; 2],
    headroom: f32,
    axis: &FrequencyAxis,
    units: &Units,
) -> (String, f32) {
    let gap_for = |_, in_decades| if in_decades { 22.0 } else { 36.0 } / left.height();
    let (labels, unit) = frequency_labels(axis, units, gap_for);
    // The margin holds nine characters. The digits that longer labels share are written once, with the unit.
    let longest = labels.iter().map(|(_, text)| text.len()).max().unwrap_or(0);
    let shared = labels.first().map_or("", |(_, first)| {
        let is_shared = |start: &&str| labels.iter().all(|(_, text)| text.starts_with(start));
        first.get(..longest.saturating_sub(7)).filter(|_| longest > 9).filter(is_shared).unwrap_or("")
    });
    let mut widest = 0_f32;
    for (share, text) in &labels {
        let y = left.bottom() - share * left.height();
        painter.hline(right.left() - TICK..=right.right(), y, Stroke::new(1.0, GRID));
        if y > left.top() + headroom {
            let text = if shared.is_empty() { text.clone() } else { text.replacen(shared, "…", 1) };
            widest = widest.max(label_width(&text));
            left_tick(painter, left, y, text);
        }
    }
    (if shared.is_empty() { unit } else { format!("{shared}… {unit}") }, widest)
}

/// The x and the label of each round level in `range`, which rises to the right over `pane`.
fn lying_level_ticks(pane: Rect, range: LevelRange) -> impl Iterator<Item = (f32, String)> {
    let step = round_step(range.width() * f64::from(36.0 / pane.width()));
    multiples(range.low, range.high, step).into_iter().map(move |level| {
        let x = pane.left() + ((level - range.low) / range.width()) as f32 * pane.width();
        (x, format!("{:.*}", decimals_for(step), level + 0.0))
    })
}

pub fn lying_level_axis(painter: &Painter, pane: Rect, range: LevelRange) {
    for (x, text) in lying_level_ticks(pane, range) {
        painter.vline(x, pane.y_range(), Stroke::new(1.0, GRID));
        bottom_tick(painter, pane, x, text);
    }
}

/// A second such axis, inside the pane's foot, for a line that is drawn in `colour`.
pub fn inner_level_axis(painter: &Painter, pane: Rect, range: LevelRange, colour: Color32) {
    for (x, text) in lying_level_ticks(pane, range) {
        painter.vline(x, pane.y_range(), Stroke::new(1.0, LINE));
        let place = pos2(within(pane, x, &text), pane.bottom() - TICK);
        painter.text(place, Align2::CENTER_BOTTOM, text, theme::axis_font(), colour);
    }
}

pub fn bottom_tick(painter: &Painter, pane: Rect, x: f32, text: String) {
    painter.vline(x, Rangef::new(pane.bottom(), pane.bottom() + TICK), Stroke::new(1.0, LINE));
    label(painter, pos2(within(pane, x, &text), pane.bottom() + LABEL_DROP), Align2::CENTER_CENTER, text);
}

/// The nearest to `x` that the middle of `text` can be, if it is to keep off the labels of the next pane.
fn within(pane: Rect, x: f32, text: &str) -> f32 {
    let reach = label_width(text) / 2.0 - 3.0;
    x.min(pane.right() - reach).max(pane.left() + reach)
}

/// The height and the label of each round level in `range`, over `pane`.
fn level_ticks(pane: Rect, range: LevelRange) -> impl Iterator<Item = (f32, String)> {
    let step = round_step(range.width() * f64::from(28.0 / pane.height()));
    multiples(range.low, range.high, step).into_iter().map(move |level| {
        let y = pane.bottom() - ((level - range.low) / range.width()) as f32 * pane.height();
        (y, format!("{:.*}", decimals_for(step), level + 0.0))
    })
}

/// The width of the widest label that `level_axis` or `colour_bar` gives `pane`.
pub fn widest_level_label(pane: Rect, range: LevelRange) -> f32 {
    level_ticks(pane, range).map(|(_, text)| label_width(&text)).fold(0.0, f32::max)
}

pub fn level_axis(painter: &Painter, pane: Rect, range: LevelRange) {
    for (y, text) in level_ticks(pane, range) {
        painter.hline(pane.x_range(), y, Stroke::new(1.0, GRID));
        left_tick(painter, pane, y, text);
    }
}

/// A second axis, for a line that is drawn in `colour`.
pub fn right_level_axis(painter: &Painter, pane: Rect, range: LevelRange, colour: Color32) {
    for (y, text) in level_ticks(pane, range) {
        painter.hline(pane.left()..=pane.right() + TICK, y, Stroke::new(1.0, LINE));
        let place = pos2(pane.right() + 2.0 * TICK, y.min(pane.bottom() - TICK).max(pane.top() + TICK));
        painter.text(place, Align2::LEFT_CENTER, text, theme::axis_font(), colour);
    }
}

pub fn left_tick(painter: &Painter, pane: Rect, y: f32, text: String) {
    painter.hline(Rangef::new(pane.left() - TICK, pane.left()), y, Stroke::new(1.0, LINE));
    label(
        painter,
        pos2(pane.left() - 2.0 * TICK, y.min(pane.bottom() - TICK).max(pane.top() + TICK)),
        Align2::RIGHT_CENTER,
        text,
    );
}

pub fn colour_bar(painter: &Painter, bar: Rect, range: LevelRange, colormap: Colormap) {
    const STEPS: u32 = 64;
    let mut mesh = Mesh::default();
    for step in 0..=STEPS {
        let fraction = step as f32 / STEPS as f32;
        let (y, colour): (f32, Color32) =
            (bar.bottom() - fraction * bar.height(), theme::rgb(colormap.colour(fraction.into())));
        mesh.colored_vertex(pos2(bar.left(), y), colour);
        mesh.colored_vertex(pos2(bar.right(), y), colour);
        if step > 0 {
            mesh.add_triangle(2 * step - 2, 2 * step - 1, 2 * step);
            mesh.add_triangle(2 * step - 1, 2 * step, 2 * step + 1);
        }
    }
    painter.add(mesh);
    outline(painter, bar);
    for (y, text) in level_ticks(bar, range) {
        painter.hline(Rangef::new(bar.right(), bar.right() + TICK), y, Stroke::new(1.0, LINE));
        label(
            painter,
            pos2(bar.right() + TICK + 3.0, y.min(bar.bottom() - TICK).max(bar.top() + TICK)),
            Align2::LEFT_CENTER,
            text,
        );
    }
}
