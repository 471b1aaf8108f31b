//! The middle of the screen: the plots, what the tools draw on them, and the mouse on them.

use anyhow::Result;
use egui::{Align2, Pos2, Role, Ui, vec2};

use super::gestures::{Grips, Mouse};
use super::session::Session;
use super::surface;
use super::tools::Tool;
use crate::playback::Activity;
use crate::render::Look;
use crate::source::{Kind, Segment};
use crate::spectrum::{Legend, RowSettings};
use crate::widgets::names::{name_area, read_out};
use crate::widgets::plot::{PaneChoice, Plot, PlotLayout, Reading, placeholder, tag};
use crate::widgets::theme::ACCENT;
use crate::widgets::{Units, describe_analysis};

/// All that a `Plot` borrows, apart from the session, which tools change while they draw.
pub struct Scene {
    layout: PlotLayout,
    legend: Legend,
    look: Look,
    units: Units,
    segments: Vec<Segment>,
    channel: usize,
}

impl Scene {
    /// It also notes which samples are on view.
    pub fn new(layout: PlotLayout, legend: Legend, session: &mut Session) -> Self {
        session.plots.shown = layout.samples_shown(&legend, &session.plots.look);
        let (all, in_view) = (&session.playback.handle.segments, session.plots.samples_in_view());
        let corrected = |segment: Segment| all.corrected(segment, segment.start.max(in_view.start));
        let mut segments: Vec<_> = all.during(in_view.clone()).into_iter().map(corrected).collect();
        // Rows from before a change of rate are gone, and so are their marks.
        let first = segments.iter().rposition(|segment| segment.rate != session.info().rate).map_or(0, |last| last + 1);
        segments.drain(..first);
        let (look, units, channel) = (session.plots.look, session.units(), session.playback.controls.input.channel);
        Self { layout, legend, look, units, segments, channel }
    }

    pub fn plot(&self) -> Plot<'_> {
        let Self { layout, legend, look, units, segments, channel } = self;
        Plot { layout, legend, look, units: *units, segments, channel: *channel }
    }
}

/// Fails if the texels under the pointer cannot be read back.
pub fn show(ui: &mut Ui, session: &mut Session, tools: &mut [Box<dyn Tool>], mouse: &mut Mouse) -> Result<()> {
    let mut area = ui.max_rect();
    tools.iter_mut().for_each(|tool| tool.take_room(ui, &mut area, session));
    // A bar of notes may come or go during a gesture, and must not move the plot under the pointer.
    if !mouse.is_down() {
        session.plots.area = area;
    }
    session.plots.picture_area = session.plots.area.with_min_y(ui.max_rect().top());
    let layout = place(ui, session, tools, PaneChoice::Both);
    let Some(legend) = session.legend().copied() else {
        placeholder(ui, ui.max_rect(), "Compiling kernels…");
        return Ok(());
    };
    name_area(ui, layout.turn(layout.spectrum), "Spectrum");
    if layout.surface.is_none() {
        name_area(ui, layout.turn(layout.waterfall), "Waterfall");
    }
    layout.drag_split(ui, session.plots.look.style.split_mut());
    surface::turn_camera(ui, &mut session.plots.look.style.camera);
    let scene = Scene::new(layout, legend, session);
    let plot = scene.plot();

    let mut grips = Grips::default();
    tools.iter().for_each(|tool| tool.add_grips(&mut grips, &plot, session));
    for gesture in mouse.follow(ui, &layout, &grips) {
        tools.iter_mut().any(|tool| tool.follow_gesture(gesture, &plot, session));
        ui.ctx().request_repaint();
    }
    session.plots.is_held = mouse.is_down();
    decorate(ui, &plot, session);
    mark(ui, &plot, session, tools);
    surface::show(ui, &plot, session)?;
    Mouse::hover(ui, &layout).map_or(Ok(()), |pointer| readout(ui, &plot, pointer, session))
}

/// Lays the panes out in the plots' area.
pub fn place(ui: &Ui, session: &mut Session, tools: &[Box<dyn Tool>], panes: PaneChoice) -> PlotLayout {
    let has_clock = session.info().start_time.is_some() || session.kind() == Kind::Live;
    let (area, style) = (session.plots.area, session.plots.look.style);
    let strips = tools.iter().map(|tool| tool.strips_height(area, session)).sum();
    *session.plots.layout.insert(PlotLayout::new(area, &style, strips, ui.pixels_per_point(), has_clock).showing(panes))
}

/// How what is on view was analysed, in words and as a legend.
pub fn analysis_on_view(plot: &Plot<'_>, session: &Session) -> (String, Legend) {
    // With no traces, it can only be of the rows.
    let of_rows = session.plots.view.older_settings_at(&plot.row_window(), 0).filter(|_| !plot.legend.has_spectra);
    let (framing, legend) = (of_rows.map_or(plot.legend.framing, |of| of.framing), legend_of(plot, of_rows));
    (describe_analysis(&framing, legend.noise_bandwidth, legend.sweep, &plot.units), legend)
}

/// Draws the axes, the caption, and any note on the resolution.
fn decorate(ui: &Ui, plot: &Plot<'_>, session: &Session) {
    let (painter, (caption, legend)) = (ui.painter(), analysis_on_view(plot, session));
    Plot { legend: &legend, ..*plot }.decorate(painter, &caption);
    name_area(ui, plot.layout.caption_line(), &caption);
    if let Some(text) = coming_resolution(session, plot) {
        let place = plot.layout.turn(plot.layout.spectrum).right_top() + vec2(-6.0, 6.0);
        read_out(ui, tag(painter, place, Align2::RIGHT_TOP, text.clone(), ACCENT), Role::Status, &text);
    }
}

/// Draws the source's own marks, and then the tools'.
pub fn mark(ui: &Ui, plot: &Plot<'_>, session: &mut Session, tools: &mut [Box<dyn Tool>]) {
    mark_source(ui, plot, session);
    tools.iter_mut().for_each(|tool| tool.show_underlay(ui, plot, session));
    tools.iter_mut().for_each(|tool| tool.show_overlay(ui, plot, session));
}

fn mark_source(ui: &Ui, plot: &Plot<'_>, session: &Session) {
    let painter = ui.painter();
    let [spectrum, waterfall] = [plot.layout.spectrum, plot.layout.history()].map(|pane| plot.layout.turn(pane));
    // Beside the waterfall, the spectrum is too narrow for a sentence.
    let [wide, _] = plot.layout.time.order([spectrum, waterfall]);
    plot.mark_older_rows(painter, session.plots.view.older_rows());
    if !plot.legend.has_spectra && session.transport().activity() == Activity::Playing {
        match plot.legend.sweep {
            Some(_) => placeholder(ui, waterfall, "Each sweep adds a row here"),
            None => placeholder(ui, wide, "Waiting for samples…"),
        }
    } else if !plot.legend.has_spectra
        && session.plots.shown.start < session.playback.extent().start as f64
        && session.transport().is_paused()
    {
        placeholder(ui, wide, "Only the waterfall is kept from this time");
    }
    plot.mark_transitions(painter, session.playback.progress.as_ref().map_or(&[], |progress| &progress.drops));
    session
        .annotations
        .as_ref()
        .inspect(|annotations| plot.mark_annotations(painter, annotations.during(session.plots.samples_in_view())));
}

/// Says why the picture does not have the resolution that is wanted, if it does not.
fn coming_resolution(session: &Session, plot: &Plot<'_>) -> Option<String> {
    let widest = session.playback.controls.widest_resolved(session.info());
    if let Some(widest) = widest.filter(|&widest| plot.legend.axis.band.width() > widest) {
        return Some(format!("Zoom in to {} for the chosen resolution", plot.units.frequency(widest, widest / 100.0)));
    }
    let share = session.playback.progress.as_ref()?.sharpened?;
    Some(format!("Sharpening… {:.0}%", 100.0 * share))
}

fn readout(ui: &Ui, plot: &Plot<'_>, pointer: Pos2, session: &Session) -> Result<()> {
    let (layout, is_audio) = (plot.layout, session.info().is_audio());
    let (reading, annotation) = if layout.spectrum.contains(pointer) {
        (session.plots.view.traces_at(layout.fraction_at(pointer.x))?.map(Reading::Traces), None)
    } else {
        let power = session.plots.view.waterfall_at(
            &plot.row_window(),
            layout.fraction_at(pointer.x),
            layout.depth_at(pointer.y) as usize,
        )?;
        (power.map(Reading::Waterfall), session.annotation_at(plot, pointer))
    };
    let (mut look, mut legend) = (*plot.look, *plot.legend);
    if layout.waterfall.contains(pointer) {
        look.levels = session.levels_at(plot.sample_at(pointer.y) as u64);
        legend = legend_of(
            plot,
            session.plots.view.older_settings_at(&plot.row_window(), layout.depth_at(pointer.y) as usize),
        );
    }
    Plot { look: &look, legend: &legend, ..*plot }.show_readout(
        ui.painter(),
        pointer,
        reading,
        is_audio,
        annotation.map(|annotation| annotation.label.as_str()),
    );
    Ok(())
}

/// The plot's legend as it holds for rows that `older` settings made.
fn legend_of(plot: &Plot<'_>, older: Option<RowSettings>) -> Legend {
    older.map_or(*plot.legend, |RowSettings { detector, noise_bandwidth, .. }| Legend {
        detector,
        noise_bandwidth,
        ..*plot.legend
    })
}
