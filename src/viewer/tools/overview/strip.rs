//! The overview: the whole recording beside the plots, with the part on view marked.

use std::ops::Range;

use egui::emath::GuiRounding;
use egui::{Align2, Color32, CursorIcon, FontId, Rect, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, pos2, vec2};

use crate::render::TimeDirection;
use crate::widgets::plot::{PlotPainter, Turn};
use crate::widgets::{axes, theme};

/// Across time, where that runs down and where it runs right.
const WIDTH: f32 = 64.0;
const HEIGHT: f32 = 36.0;

/// Takes the strip's place off the right of `area`, or off its foot.
pub fn take_place(area: &mut Rect, time: TimeDirection, pixels_per_point: f32) -> Rect {
    let (corner, end) = match time {
        TimeDirection::Down => (pos2(area.right() - WIDTH - 10.0, area.top() + 28.0), area.max - vec2(10.0, 12.0)),
        TimeDirection::Right => (pos2(area.left() + 68.0, area.bottom() - HEIGHT - 8.0), area.max - vec2(10.0, 8.0)),
    };
    area.max = if time == TimeDirection::Down { pos2(corner.x, area.max.y) } else { pos2(area.max.x, corner.y - 2.0) };
    Rect::from_min_max(corner, end.max(corner + vec2(8.0, 8.0))).round_to_pixels(pixels_per_point)
}

/// Returns the sample that the user points at while the button is down. `done` is the share filled in.
pub fn show(ui: &Ui, place: Rect, time: TimeDirection, whole: Range<u64>, shown: Range<f64>, done: f64) -> Option<f64> {
    let (strip, length) = (place.turned(time), (whole.end - whole.start) as f64);
    let y_of =
        |sample: f64| strip.bottom() - ((sample - whole.start as f64) / length).clamp(0.0, 1.0) as f32 * strip.height();
    let title = if done < 1.0 { format!("{:.0}%", (100.0 * done).floor()) } else { "Whole file".into() };
    let [middle, _] = time.order([place.center_top() - vec2(0.0, 13.0), place.left_center() - vec2(35.0, 0.0)]);
    ui.painter().text(middle, Align2::CENTER_CENTER, title, FontId::proportional(12.5), theme::DIM.get());
    axes::outline(ui.painter(), place);
    let view = Rect::from_x_y_ranges(strip.x_range().expand(2.0), y_of(shown.end)..=y_of(shown.start));
    let view = Rect::from_center_size(view.center(), view.size().max(vec2(0.0, 3.0)));
    let (fill, edge) = (Color32::from_white_alpha(14), Stroke::new(1.5, theme::ACCENT.on_waterfall()));
    PlotPainter::new(ui.painter(), time).rect(view, 1.0, fill, edge, StrokeKind::Outside);

    let response = ui
        .interact(place, ui.scope_id().with("overview"), Sense::click_and_drag())
        .on_hover_cursor(CursorIcon::PointingHand);
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Overview"));
    let is_moved = response.clicked() || response.drag_started() || response.drag_delta().turned(time).y != 0.0;
    let pointer = response.interact_pointer_pos().filter(|_| is_moved)?.turned(time);
    Some(whole.start as f64 + f64::from((strip.bottom() - pointer.y) / strip.height()) * length)
}
