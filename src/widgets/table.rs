//! A list with columns, which a click on a heading sorts.

use egui::{Align2, FontId, Rect, Response, Role, ScrollArea, Sense, Shape, Stroke, Ui, WidgetInfo, vec2};

use super::theme;

const LINE_HEIGHT: f32 = 18.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sort {
    pub column: usize,
    pub is_falling: bool,
}

impl Sort {
    /// The order of `count` rows, given each one's value in the sorted column. Equal rows keep their order.
    pub fn order(self, count: usize, value: impl Fn(usize) -> f64) -> Vec<usize> {
        let sign = if self.is_falling { -1.0 } else { 1.0 };
        let mut rows: Vec<_> = (0..count).map(|row| (sign * value(row), row)).collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        rows.into_iter().map(|(_, row)| row).collect()
    }
}

/// Each of the `columns` has a heading and a share of the width. Only the lines in sight are made. Returns the line
/// that was clicked.
pub fn table<const N: usize>(
    ui: &mut Ui,
    columns: [(&str, f32); N],
    sort: &mut Sort,
    count: usize,
    cells: impl Fn(usize) -> [String; N],
) -> Option<usize> {
    let places = |line: Rect| {
        let mut left = line.left();
        columns.map(|(_, share)| {
            left += share * line.width();
            line.with_min_x(left - share * line.width()).with_max_x(left)
        })
    };
    let shown = ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let size = vec2(ui.available_width(), LINE_HEIGHT);
        let (line, _) = ui.allocate_exact_size(size, Sense::hover());
        for (column, place) in places(line).into_iter().enumerate() {
            let (heading, is_sorted) = (columns[column].0, sort.column == column);
            let response = ui.interact(place, ui.scope_id().with(column), Sense::click());
            present(ui, &response, format!("Sort by {heading}"));
            let text = write(ui, place, heading.into(), if is_sorted { theme::ACCENT } else { theme::DIM });
            if is_sorted {
                let (middle, down) = (text.left_center() - vec2(5.0, 0.0), if sort.is_falling { 2.5 } else { -2.5 });
                let corners = [vec2(-3.0, -down), vec2(3.0, -down), vec2(0.0, down)].map(|corner| middle + corner);
                ui.painter().add(Shape::convex_polygon(corners.into(), theme::ACCENT, Stroke::NONE));
            }
            if response.clicked() {
                *sort = Sort { column, is_falling: !(is_sorted && sort.is_falling) };
                ui.ctx().request_repaint();
            }
        }
        ui.painter().hline(line.x_range(), line.bottom(), (1.0, theme::LINE));
        let entry = |ui: &mut Ui, index: usize| {
            let ((line, response), cells) = (ui.allocate_exact_size(size, Sense::click()), cells(index));
            present(ui, &response, cells.join("  "));
            places(line).into_iter().zip(cells).for_each(|(place, text)| _ = write(ui, place, text, theme::TEXT));
            response.clicked()
        };
        let area = ScrollArea::vertical().id_salt("table").min_scrolled_height(160.0).auto_shrink([false, true]);
        area.show_rows(ui, LINE_HEIGHT, count, |ui, lines| {
            lines.filter(|&index| entry(ui, index)).fold(None, |_, index| Some(index))
        })
    });
    shown.inner.inner
}

/// Makes a painted place look and read as a button.
fn present(ui: &Ui, response: &Response, name: String) {
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &name));
    if response.hovered() || response.has_focus() {
        ui.painter().rect_filled(response.rect, 3.0, theme::LINE);
    }
}

fn write(ui: &Ui, place: Rect, text: String, colour: theme::Ink) -> Rect {
    let painter = ui.painter().with_clip_rect(place);
    painter.text(
        place.right_center() - vec2(3.0, 0.0),
        Align2::RIGHT_CENTER,
        text,
        FontId::proportional(11.5),
        colour.get(),
    )
}
