//! The axes round a pane, the colour keys under it, and the box that gives the values under the pointer.

use egui::{Align2, Mesh, Painter, Pos2, Rect, Role, Ui, pos2, vec2};

use crate::dsp::units::{decimals_for, significant};
use crate::sims::{Axis, ColourKey, PaneLegend, Reading};
use crate::widgets::names::name_area;
use crate::widgets::plot::readout_box;
use crate::widgets::{axes, theme, ticks};

/// The room that labels need to the left of a pane, to its right and under it. Keys need more under that.
pub const LEFT: f32 = 44.0;
pub const RIGHT: f32 = 20.0;
pub const BELOW: f32 = 22.0;
pub const KEYS: f32 = 36.0;
const BAR_HEIGHT: f32 = 9.0;
const LONGEST_KEY: f32 = 340.0;

/// Very large and very small numbers get an exponent.
pub fn number(value: f64, digits: usize) -> String {
    if value == 0.0 || (0.001..1e6).contains(&value.abs()) {
        return significant(value + 0.0, digits);
    }
    let text = format!("{value:.*e}", digits - 1);
    match text.split_once('e').filter(|(mantissa, _)| mantissa.contains('.')) {
        Some((mantissa, power)) => format!("{}e{power}", mantissa.trim_end_matches('0').trim_end_matches('.')),
        None => text,
    }
}

/// The share of the way along `axis` and the label of each round value. It is `length` points long.
pub fn marks(axis: &Axis, length: f32, is_level: bool) -> Vec<(f32, String)> {
    let (low, high) = (axis.ends[0].min(axis.ends[1]), axis.ends[0].max(axis.ends[1]));
    let with_gap = |gap: f32| -> Vec<_> {
        let step = ticks::round_step((high - low) * f64::from(gap / length.max(1.0)));
        let text = |value: f64| match (0.001..1e5).contains(&step) {
            true => format!("{:.*}", decimals_for(step), value + 0.0),
            false => number(value, 6),
        };
        ticks::multiples(low, high, step).into_iter().map(|value| (axis.share_of(value) as f32, text(value))).collect()
    };
    if !(high > low && (high - low).is_finite()) {
        return Vec::new();
    }
    let close = with_gap(30.0);
    let widest = close.iter().map(|(_, text)| axes::label_width(text)).fold(0.0, f32::max);
    if is_level { with_gap((widest + 12.0).max(30.0)) } else { close }
}

/// Ticks and labels under `pane` and to its left, with each axis's name at its end.
pub fn draw_axes(painter: &Painter, pane: Rect, [across, down]: &[Axis; 2]) {
    for (share, text) in marks(across, pane.width(), true) {
        axes::bottom_tick(painter, pane, pane.left() + share * pane.width(), text);
    }
    for (share, text) in marks(down, pane.height(), false) {
        axes::left_tick(painter, pane, pane.top() + share * pane.height(), text);
    }
    name(painter, pane.right_bottom() + vec2(8.0, axes::LABEL_DROP), Align2::LEFT_CENTER, across.name);
    name(painter, pane.left_top() - vec2(8.0, 6.0), Align2::RIGHT_BOTTOM, down.name);
}

fn name(painter: &Painter, at: Pos2, anchor: Align2, text: &str) -> Rect {
    painter.text(at, anchor, text, theme::axis_font(), painter.ctx().global_style().visuals.text_color())
}

pub fn draw(ui: &Ui, pane: Rect, legend: &PaneLegend) {
    draw_axes(ui.painter(), pane, &legend.axes);
    let width = ((pane.width() + RIGHT) / legend.keys.len() as f32).min(LONGEST_KEY);
    for (index, key) in legend.keys.iter().enumerate() {
        let corner = pane.left_bottom() + vec2(index as f32 * width, BELOW + 6.0);
        draw_key(ui, Rect::from_min_size(corner, vec2(width - RIGHT, BAR_HEIGHT)), key);
    }
}

fn draw_key(ui: &Ui, room: Rect, key: &ColourKey) {
    let (painter, [low, high]) = (ui.painter(), key.ends);
    let bar = room.with_min_x(name(painter, room.left_center(), Align2::LEFT_CENTER, &key.name).right() + 8.0);
    if bar.width() < 20.0 {
        return;
    }
    let mut mesh = Mesh::default();
    for (index, &colour) in (0..).zip(&key.colours) {
        let x = bar.left() + bar.width() * index as f32 / (key.colours.len() - 1) as f32;
        mesh.colored_vertex(pos2(x, bar.top()), theme::rgb(colour));
        mesh.colored_vertex(pos2(x, bar.bottom()), theme::rgb(colour));
        if index > 0 {
            mesh.add_triangle(2 * index - 2, 2 * index - 1, 2 * index);
            mesh.add_triangle(2 * index - 1, 2 * index, 2 * index + 1);
        }
    }
    painter.add(mesh);
    axes::outline(painter, bar);
    let mut labels = match key.is_logarithmic {
        true => {
            let powers = Axis { name: "", ends: key.ends.map(f64::log10) };
            let step = f64::from(48.0 / bar.width()) * (powers.ends[1] - powers.ends[0]);
            let whole = ticks::multiples(powers.ends[0], powers.ends[1], step.ceil()).into_iter();
            whole.map(|power| (powers.share_of(power) as f32, number(10_f64.powf(power), 1))).collect()
        }
        false => marks(&Axis { name: "", ends: key.ends }, bar.width(), true),
    };
    if labels.len() < 2 {
        labels = vec![(0.0, number(low, 2)), (1.0, number(high, 2))];
    }
    for (share, text) in labels {
        axes::bottom_tick(painter, bar, bar.left() + share * bar.width(), text);
    }
    name_area(ui, bar, &format!("Colours of {}, from {} to {}", key.name, number(low, 3), number(high, 3)));
}

/// Shows `reading` beside the pointer, within `bounds`.
pub fn readout(ui: &Ui, pointer: Pos2, bounds: Rect, reading: &Reading) {
    let longest = reading.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let texts = reading.iter().map(|(name, value)| (name, number(*value, 5)));
    let lines = texts.clone().map(|(name, value)| (format!("{name:<longest$} {value:>10}"), ui.visuals().text_color()));
    readout_box(ui.painter(), pointer, bounds, lines.collect());
    let spoken: Vec<_> = texts.map(|(name, value)| format!("{name} {value}")).collect();
    ui.ctx().accesskit_node_builder(ui.scope_id().with("readout"), |node| {
        node.set_role(Role::Tooltip);
        node.set_label(spoken.join(", "));
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short_at_any_size_and_marks_follow_the_axis() {
        assert_eq!(
            [0.25, -0.0, 1.5e-7, 2e9, f64::NAN].map(|value| number(value, 3)),
            ["0.25", "0", "1.5e-7", "2e9", "NaN"]
        );
        let falling = marks(&Axis { name: "y", ends: [1.0, -1.0] }, 70.0, false);
        assert_eq!(falling, [(1.0, "-1".into()), (0.5, "0".into()), (0.0, "1".into())]);
    }
}
