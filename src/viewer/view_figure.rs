//! The view as a figure. The plots and the tools are laid out once more, off screen, with room for titles round them.

use anyhow::{Context, Result};
use egui::emath::GuiRounding;
use egui::{Rect, Vec2, vec2};

use super::figure::{Draft, FigureChoices, caption};
use super::files::JobKind;
use super::plots::{self, Scene};
use super::session::Session;
use super::tools::Tool;
use crate::formats::file_type::FIGURES;
use crate::formats::output::Output;
use crate::gpu::opengl::Gl;
use crate::render::Theme;
use crate::screen::{Figure, Gui, Sheet};
use crate::source::Info;
use crate::widgets::lettering::Lettering;
use crate::widgets::plot::{AxisFacts, PlotLayout, title_margins};

/// Takes the figure that the user has just asked for, if any, and starts writing it. The screen must be laid out
/// again before it is drawn, as the tools are left in the figure's places.
pub fn export_waiting(gl: &Gl, session: &mut Session, tools: &mut [Box<dyn Tool>]) {
    let Some((path, choices)) = session.files.jobs.waiting_picture.clone() else { return };
    let plots = &mut session.plots;
    let on_screen = (plots.look, plots.layout, plots.area, plots.picture_area, plots.shown.clone(), Theme::current());
    let figure = Output::new(&path, &[]).and_then(|output| Ok((take(gl, session, tools, &choices, &output)?, output)));
    let plots = &mut session.plots;
    let theme;
    (plots.look, plots.layout, plots.area, plots.picture_area, plots.shown, theme) = on_screen;
    theme.make_current();
    session.files.jobs.waiting_picture = None;
    session.files.jobs.export(JobKind::OnHost, path, |_, _| figure.and_then(|(figure, output)| figure.write(&output)));
}

fn take(
    gl: &Gl,
    session: &mut Session,
    tools: &mut [Box<dyn Tool>],
    choices: &FigureChoices,
    output: &Output,
) -> Result<Figure> {
    let (on_screen, legend) = session.plots.layout.zip(session.legend().copied()).context("there is no picture yet")?;
    let (scale, time) = (on_screen.pixels_per_point, choices.panes.direction(on_screen.time));
    let (info, gui) = (Info { format: session.format(), ..*session.info() }, &mut Gui::new(gl)?);
    let (analysis, described) = plots::analysis_on_view(&Scene::new(on_screen, legend, session).plot(), session);
    let markers =
        |tools: &[Box<dyn Tool>], session: &Session| tools.iter().flat_map(|tool| tool.marker_lines(session)).collect();
    let area = plot_area(session, &on_screen, time != on_screen.time);
    let mut lettering = Lettering {
        title: choices.title.clone(),
        caption: caption(&session.playback.handle.name, &info, &analysis, described.detector),
        markers: markers(tools, session),
        height: area.height(),
    };

    let (file_type, titles) = (output.file_type(FIGURES)?, title_margins(time, choices.panes));
    let pixels = |size: Vec2| [size.x, size.y].map(|side| (side * scale).round() as usize);
    let sheet =
        Sheet { size: pixels(area.size() + titles.sum()), pixels_per_point: scale, theme: choices.theme, file_type };
    let margins = titles + sheet.measure(gui, |painter| lettering.margins(painter, sheet.points().x))?;
    let sheet = Sheet { size: pixels(area.size() + margins.sum()), ..sheet };
    gl.check_size(sheet.size)?;
    // A shift by whole pixels leaves the panes as wide as their textures, so no column is lost.
    let area = area.translate((margins.left_top() - area.min.to_vec2()).round_to_pixels(scale));

    session.plots.look.style.time = time;
    let shapes = sheet.lay_out(gui, |ui| {
        let mut rest = area;
        tools.iter_mut().for_each(|tool| tool.take_room(ui, &mut rest, session));
        (session.plots.area, session.plots.picture_area) = (rest, area);
        let scene = Scene::new(plots::place(ui, session, tools, choices.panes), legend, session);
        let plot = scene.plot();
        let facts = AxisFacts { is_utc: info.is_utc, is_offset: false };
        plot.decorate_figure(ui.painter(), facts);
        session.plots.view.surface_mesh().inspect(|mesh| plot.surface_axes(ui.painter(), mesh, facts));
        plots::mark(ui, &plot, session, tools);
        // Drawing a relative trace brings its markers up to date.
        lettering.markers = markers(tools, session);
        lettering.paint(ui.painter(), sheet.points(), sheet.is_vector());
        Ok(())
    })?;
    let layout = session.plots.layout.unwrap_or(on_screen);
    let other_pictures = tools.iter().flat_map(|tool| tool.picture_places()).collect();
    let draft = Draft { sheet, lettering: &lettering, layout, look: session.plots.look, shapes, other_pictures };
    draft.finish(gui, &mut session.plots.view, || tools.iter_mut().try_for_each(|tool| tool.draw(sheet.size[1])))
}

/// The plots' area on screen. If the spectrum `is_turned` upright, it is wide enough for a pixel to each column.
fn plot_area(session: &Session, on_screen: &PlotLayout, is_turned: bool) -> Rect {
    /// More than the labels on both sides take.
    const LABELS: f32 = 180.0;
    let area = session.plots.picture_area;
    let least = if is_turned { on_screen.spectrum.width() + LABELS } else { 0.0 };
    Rect::from_min_size(area.min, area.size().max(vec2(least, 0.0)))
}
