//! The mouse on the waterfall's surface: it turns the camera, and reads what it points at.

use anyhow::Result;
use egui::{CursorIcon, Role, Sense, Ui, WidgetInfo};

use super::session::Session;
use crate::render::{Camera, Look, Style};
use crate::widgets::plot::{AxisFacts, Plot, place_in};

const DEGREES_PER_POINT: f32 = 0.3;
/// The points of scrolling that zoom by a factor of e.
const ZOOM_POINTS: f32 = 400.0;

/// Fails if the texels under the pointer cannot be read back.
pub fn show(ui: &Ui, plot: &Plot<'_>, session: &mut Session) -> Result<()> {
    let Some(pane) = plot.layout.surface else { return Ok(()) };
    let mesh = session.plots.view.surface_mesh().copied();
    if mesh.is_none_or(|mesh| !mesh.suits(plot.look)) {
        ui.ctx().request_repaint();
    }
    let Some(mesh) = mesh else { return Ok(()) };
    plot.surface_axes(ui.painter(), &mesh, AxisFacts { is_utc: session.info().is_utc, is_offset: false });
    let response = ui.interact(pane, ui.scope_id().with("surface"), Sense::click_and_drag());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Waterfall in 3-D"));
    if response.dragged() {
        ui.ctx().set_cursor_icon(CursorIcon::Grabbing);
    } else if let Some(pointer) = response.hover_pos()
        && let Some(cell) = session.plots.view.surface_at(place_in(pane, pointer))?
    {
        let look = Look { levels: session.levels_at(cell.sample as u64), ..*plot.look };
        Plot { look: &look, ..*plot }.show_surface_readout(
            ui.painter(),
            pointer,
            &mesh,
            cell,
            session.info().is_audio(),
        );
    }
    Ok(())
}

/// It comes before anything is laid out by the camera, so that the axes keep to the picture.
pub fn turn_camera(ui: &Ui, camera: &mut Camera) {
    let Some(response) = ui.ctx().read_response(ui.scope_id().with("surface")) else { return };
    let step = response.drag_delta() * DEGREES_PER_POINT;
    let scroll = |input: &egui::InputState| (input.smooth_scroll_delta.y / ZOOM_POINTS).exp() * input.zoom_delta();
    let zoom = if response.hovered() { ui.input(scroll) } else { 1.0 };
    *camera = match response.double_clicked() {
        true => Style::default().camera,
        false => Camera {
            azimuth: (camera.azimuth - step.x + 180.0).rem_euclid(360.0) - 180.0,
            elevation: (camera.elevation + step.y).clamp(0.0, 90.0),
            zoom: (camera.zoom * zoom).clamp(0.5, 4.0),
        },
    };
}
