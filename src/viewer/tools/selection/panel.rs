//! A selection against time, and what can be done with it.

use egui::{
    Align, Align2, Button, Color32, FontId, Key, Label, Layout, Painter, Panel, Rect, RichText, Stroke, TextEdit, Ui,
    pos2, vec2,
};

use crate::dsp::units::{decimals_for, prefix_for};
use crate::export::Detail;
use crate::render::PANE_BACKGROUND;
use crate::widgets::plot::placeholder;
use crate::widgets::ticks::{multiples, round_step};
use crate::widgets::{axes, theme};

/// The amplitude chart's range. Further down there is only noise, whose phase and frequency would hide the signal's.
const DEPTH_DB: f32 = 60.0;
const SIGNAL_DB: f32 = 15.0;

pub enum SelectionAction {
    Annotate,
    Export,
    Zoom,
    Close,
}

pub struct SelectionFacts<'a> {
    pub summary: String,
    /// The charts' data, or why there is none.
    pub detail: Result<&'a Detail, String>,
    pub length: String,
    pub has_rate: bool,
    pub can_annotate: bool,
}

fn panel(ui: &Ui) -> Panel {
    let height = (ui.available_height() * 0.3).clamp(110.0, 200.0);
    Panel::bottom("selection").resizable(false).exact_size(height).frame(theme::bar_frame())
}

/// Keeps the panel's room while a new selection is being drawn.
pub fn show_empty(ui: &mut Ui) {
    panel(ui).show(ui, |ui| placeholder(ui, ui.available_rect_before_wrap(), "Selecting…"));
}

pub fn show(ui: &mut Ui, facts: &SelectionFacts<'_>, label: &mut String) -> Option<SelectionAction> {
    let shown = panel(ui).show(ui, |ui| {
        let action = ui
            .horizontal(|ui| ui.with_layout(Layout::right_to_left(Align::Center), |ui| header(ui, facts, label)).inner)
            .inner;
        let area = ui.available_rect_before_wrap();
        match &facts.detail {
            Ok(detail) => charts(ui.painter(), area, detail, facts),
            Err(reason) => placeholder(ui, area, reason),
        }
        action
    });
    shown.inner
}

fn header(ui: &mut Ui, facts: &SelectionFacts<'_>, label: &mut String) -> Option<SelectionAction> {
    let close =
        ui.button("×").accessible_name("Clear the selection").on_hover_text("Clears the selection (Escape)").clicked();
    let zoom = ui.button("Zoom").on_hover_text("Fills the plot with it (Z)").clicked();
    let export =
        ui.button("Export…").on_hover_text("As SigMF: shifted, filtered and decimated to this band (Ctrl+E)").clicked();
    let button = ui
        .add_enabled(facts.can_annotate, Button::new("Annotate"))
        .on_hover_text("Saves it with its label, as a SigMF annotation");
    let annotate = button.on_disabled_hover_text("Only a file has annotations. An export carries the label").clicked();
    let field = ui.add(TextEdit::singleline(label).hint_text("label").desired_width(110.0)).accessible_name("Label");
    let is_entered = facts.can_annotate && field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
        ui.add(Label::new(RichText::new(&facts.summary).color(theme::ACCENT)).truncate())
    });
    let actions = [
        (close, SelectionAction::Close),
        (zoom, SelectionAction::Zoom),
        (export, SelectionAction::Export),
        (annotate || is_entered, SelectionAction::Annotate),
    ];
    actions.into_iter().find_map(|(is_chosen, action)| is_chosen.then_some(action))
}

fn extremes<'a>(columns: impl Iterator<Item = &'a [f32; 2]>) -> [f32; 2] {
    columns.fold([f32::INFINITY, f32::NEG_INFINITY], |[low, high], column| [low.min(column[0]), high.max(column[1])])
}

fn charts(painter: &Painter, area: Rect, detail: &Detail, facts: &SelectionFacts<'_>) {
    let [quietest, loudest] = extremes(detail.amplitude.iter());
    let is_signal = |column: usize| detail.amplitude[column][0] >= loudest - SIGNAL_DB;
    let any_signal = (0..detail.amplitude.len()).any(is_signal);
    let is_bright = |column: usize| !any_signal || is_signal(column);
    let [low, high] = extremes(
        detail.frequency.iter().enumerate().filter(|(column, _)| is_bright(*column)).map(|(_, values)| values),
    );
    let spare = (0.15 * (high - low)).max(1e-3 * high.abs()).max(1e-9);
    let (prefix, factor) = if facts.has_rate { prefix_for(f64::from(low.abs().max(high.abs()))) } else { ("", 1.0) };
    let frequency_title = if facts.has_rate {
        format!("Frequency, {prefix}Hz from the middle")
    } else {
        "Frequency, cycles a sample".into()
    };
    let charts = [
        ("Amplitude, dBFS".to_owned(), &detail.amplitude, [quietest.max(loudest - DEPTH_DB) - 3.0, loudest + 3.0], 1.0),
        ("Phase, degrees".to_owned(), &detail.phase, [-185.0, 185.0], 1.0),
        (frequency_title, &detail.frequency, [low - spare, high + spare], factor),
    ];
    for (index, (title, columns, [bottom, top], factor)) in charts.into_iter().enumerate() {
        let third = Rect::from_min_size(
            area.min + vec2(area.width() / 3.0 * index as f32, 0.0),
            vec2(area.width() / 3.0, area.height()),
        );
        let pane = Rect::from_min_max(third.min + vec2(44.0, 16.0), third.max - vec2(6.0, 14.0));
        if !(pane.is_positive() && bottom < top) {
            continue;
        }
        painter.with_clip_rect(third).text(
            pane.left_top() - vec2(0.0, 2.0),
            Align2::LEFT_BOTTOM,
            title,
            FontId::proportional(12.0),
            theme::TEXT,
        );
        painter.rect_filled(pane, 0.0, theme::rgb(PANE_BACKGROUND));
        let y_of = |value: f32| pane.bottom() - ((value - bottom) / (top - bottom)).clamp(0.0, 1.0) * pane.height();
        let step = if index == 1 { 180.0 } else { round_step(f64::from((top - bottom) * 22.0 / pane.height())) };
        for tick in multiples(bottom.into(), top.into(), step) {
            painter.hline(pane.x_range(), y_of(tick as f32), Stroke::new(1.0, theme::GRID));
            axes::left_tick(
                painter,
                pane,
                y_of(tick as f32),
                format!("{:.*}", decimals_for(step / factor), tick / factor + 0.0),
            );
        }
        let ink = |column: usize| {
            if index == 0 || is_bright(column) { theme::ACCENT } else { theme::ACCENT.gamma_multiply(0.14) }
        };
        envelope(painter, pane, columns, y_of, ink, index != 1);
        axes::label(painter, pane.left_bottom() + vec2(0.0, 2.0), Align2::LEFT_TOP, 0);
        axes::label(painter, pane.right_bottom() + vec2(0.0, 2.0), Align2::RIGHT_TOP, &facts.length);
        axes::outline(painter, pane);
    }
}

/// A bar from each column's lowest value to its highest. `is_joined` stretches it to meet the one before.
fn envelope(
    painter: &Painter,
    pane: Rect,
    columns: &[[f32; 2]],
    y_of: impl Fn(f32) -> f32,
    ink: impl Fn(usize) -> Color32,
    is_joined: bool,
) {
    let (mut mesh, width) = (egui::Mesh::default(), pane.width() / columns.len() as f32);
    for (column, &[low, high]) in columns.iter().enumerate().filter(|(_, [low, high])| low <= high) {
        let before = columns[column.saturating_sub(1)];
        let [low, high] =
            if is_joined && before[0] <= before[1] { [low.min(before[1]), high.max(before[0])] } else { [low, high] };
        let left = pane.left() + column as f32 * width;
        mesh.add_colored_rect(
            Rect::from_min_max(pos2(left, y_of(high) - 0.6), pos2(left + width.max(1.0), y_of(low) + 0.6)),
            ink(column),
        );
    }
    painter.with_clip_rect(pane).add(mesh);
}
