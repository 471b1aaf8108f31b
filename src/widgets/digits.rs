//! A large frequency, whose digits turn under the wheel, and which can be typed.

use egui::accesskit::Action;
use egui::text::{CCursor, CCursorRange};
use egui::{
    Align2, CursorIcon, Event, EventFilter, FontId, Id, Key, MouseWheelUnit, Rect, Response, Role, Sense, TextEdit, Ui,
    Vec2, WidgetInfo, vec2,
};

use super::labels::center_text;
use super::theme::{self, ACCENT, DIM, Ink, LINE, TEXT};
use crate::dsp::units::with_prefix;

const NAME: &str = "Frequency";
/// The widths of a digit, of the point or the space after each three, and of the unit, as shares of the font's size.
const DIGIT: f32 = 0.62;
const DOT: f32 = 0.3;
const UNIT: f32 = 1.15;
/// How far a touchpad scrolls for one notch of a wheel, in points.
const NOTCH: f32 = 50.0;

pub enum DigitsInput {
    /// The frequency that turning a digit has led to.
    Turned(f64),
    Typed(String),
}

pub struct Digits {
    pub hertz: f64,
    /// The largest frequency that there must be digits for.
    pub largest: f64,
    /// Whether there must be room for a minus sign.
    pub is_signed: bool,
    pub font_size: f32,
    pub colour: Ink,
}

impl Digits {
    pub fn show(&self, ui: &mut Ui) -> Option<DigitsInput> {
        let places = format!("{:.0}", self.largest.max(self.hertz.abs())).len().max(4);
        let cells = places + usize::from(self.is_signed);
        let size = self.font_size * vec2(cells as f32 * DIGIT + ((places - 1) / 3) as f32 * DOT + UNIT, 1.2);
        let (id, (_, area)) = (ui.scope_id().with(NAME), ui.allocate_space(size));
        if let Some(text) = ui.data_mut(|data| data.remove_temp::<String>(id)) {
            return self.field(ui, id.with("field"), id, area, text).map(DigitsInput::Typed);
        }

        let whole = ui.interact(area, id, Sense::click()).on_hover_cursor(CursorIcon::Text);
        let text = center_text(self.hertz.round());
        whole.widget_info(|| WidgetInfo::labeled(Role::Button, true, NAME));
        ui.ctx().accesskit_node_builder(id, |node| node.set_value(text.as_str()));
        if whole.has_focus() {
            ui.painter().rect_filled(area, 4.0, theme::CONTROL);
        }
        let turned = self.digits(ui, id, area, places);
        if whole.on_hover_text("Turn the wheel over a digit, or click to type").clicked() {
            ui.data_mut(|data| data.insert_temp(id, text));
            ui.data_mut(|data| data.insert_temp(id.with("field"), true));
        }
        (turned != 0.0).then(|| DigitsInput::Turned(self.hertz.round() + turned))
    }

    /// Gives the text once the field has been left with a change. Until then it is kept under `text_id`.
    fn field(&self, ui: &mut Ui, id: Id, text_id: Id, area: Rect, mut text: String) -> Option<String> {
        let font = FontId::monospace(0.75 * self.font_size);
        let edit = TextEdit::singleline(&mut text).id(id).font(font).align(Align2::LEFT_CENTER);
        let field = ui.place(area, edit).accessible_name(NAME);
        // It opens with the keyboard and all of its text selected, so that typing replaces it.
        if ui.data_mut(|data| data.remove_temp::<bool>(id)).is_some() {
            field.request_focus();
            let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
            state.cursor.set_char_range(Some(CCursorRange::two(CCursor::new(0), CCursor::new(text.len()))));
            state.store(ui.ctx(), id);
        }
        if field.has_focus() {
            ui.data_mut(|data| data.insert_temp(text_id, text));
            return None;
        }
        ui.ctx().request_repaint();
        let is_cancelled = ui.input(|input| input.key_pressed(Key::Escape));
        Some(text).filter(|text| !is_cancelled && *text != center_text(self.hertz.round()))
    }

    /// Returns the hertz by which they were turned.
    fn digits(&self, ui: &Ui, id: Id, area: Rect, places: usize) -> f64 {
        let (font, painter) = (FontId::monospace(self.font_size), ui.painter());
        let mut left = area.left();
        let mut cell = |width: f32, text: &str, colour: Ink| {
            let cell = Rect::from_min_size([left, area.top()].into(), Vec2::new(width * self.font_size, area.height()));
            painter.text(cell.center(), Align2::CENTER_CENTER, text, font.clone(), colour.get());
            left = cell.right();
            cell
        };
        if self.is_signed {
            cell(DIGIT, if self.hertz.round() < 0.0 { "-" } else { "" }, self.colour);
        }
        let (size, mut turned) = (self.hertz.abs().round(), 0.0);
        // Only one point is shown, as 77.500 Hz would be read as less than a kilohertz.
        let (point, unit) = match size {
            1e6.. => (6, "MHz"),
            1e3.. => (3, "kHz"),
            _ => (0, "Hz"),
        };
        for (place, digit) in (0..places).rev().zip(format!("{size:0places$.0}").chars()) {
            let step = 10_f64.powi(place as i32);
            let is_leading_zero = place > 0 && size < step;
            let area = cell(DIGIT, "", TEXT);
            let response = ui.interact(area, id.with(("digit", place)), Sense::focusable_noninteractive());
            let name = format!("{} digit", with_prefix(step, "Hz", 3));
            response.widget_info(|| WidgetInfo::labeled(Role::SpinButton, true, &name));
            ui.ctx().accesskit_node_builder(response.id, |node| {
                node.set_value(digit.to_string());
                node.add_action(Action::Increment);
                node.add_action(Action::Decrement);
            });
            let is_chosen = response.contains_pointer() || response.has_focus();
            if is_chosen {
                painter.rect_filled(area, 3.0, LINE);
                turned += step * turns(ui, &response);
            }
            turned += step * requested_turns(ui, response.id);
            let colour = if is_leading_zero { LINE } else { self.colour };
            painter.text(
                area.center(),
                Align2::CENTER_CENTER,
                digit,
                font.clone(),
                if is_chosen { ACCENT } else { colour }.get(),
            );
            if place > 0 && place % 3 == 0 {
                cell(DOT, if place == point { "." } else { "" }, self.colour);
            }
        }
        let corner = area.right_bottom() - vec2(0.0, 0.17 * self.font_size);
        painter.text(corner, Align2::RIGHT_BOTTOM, unit, FontId::proportional(0.5 * self.font_size), DIM.get());
        turned
    }
}

/// By the wheel over it, or the arrow keys in it.
fn turns(ui: &Ui, digit: &Response) -> f64 {
    ui.memory_mut(|memory| {
        memory.set_focus_lock_filter(digit.id, EventFilter { vertical_arrows: true, ..Default::default() })
    });
    let (is_hovered, has_focus) = (digit.contains_pointer(), digit.has_focus());
    let notches = |event: &Event| match event {
        Event::MouseWheel { unit: MouseWheelUnit::Point, delta, .. } if is_hovered => delta.y / NOTCH,
        Event::MouseWheel { delta, .. } if is_hovered => delta.y,
        Event::Key { key: Key::ArrowUp, pressed: true, .. } if has_focus => 1.0,
        Event::Key { key: Key::ArrowDown, pressed: true, .. } if has_focus => -1.0,
        _ => 0.0,
    };
    let new: f32 = ui.input(|input| input.events.iter().map(notches).sum());
    // A touchpad gives parts of a notch, which add up.
    ui.data_mut(|data| {
        let total = data.get_temp_mut_or_default::<f32>(digit.id);
        let whole = (*total + new).trunc();
        *total += new - whole;
        whole.into()
    })
}

/// By a screen reader.
fn requested_turns(ui: &Ui, digit: Id) -> f64 {
    let count = |action| ui.input(|input| input.num_accesskit_action_requests(digit, action)) as f64;
    count(Action::Increment) - count(Action::Decrement)
}
