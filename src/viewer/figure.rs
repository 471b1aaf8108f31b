//! What `render` and the window's Export share: the choices of a figure, and taking it once it is laid out.

use anyhow::Result;
use egui::epaint::ClippedShape;
use egui::{Rect, Stroke, pos2};

use crate::render::{Look, SpectrumView, Theme, TraceLine};
use crate::screen::{Curve, Figure, Gui, Sheet};
use crate::source::Info;
use crate::spectrum::Detector;
use crate::widgets::labels::describe_detector;
use crate::widgets::lettering::Lettering;
use crate::widgets::plot::{PaneChoice, PlotLayout};
use crate::widgets::{describe_source, theme};

#[derive(Clone, Default)]
pub struct FigureChoices {
    /// Empty for none.
    pub title: String,
    pub panes: PaneChoice,
    pub theme: Theme,
}

/// The line under the title.
pub fn caption(name: &str, info: &Info, analysis: &str, detector: Detector) -> String {
    [name, &describe_source(info), analysis, describe_detector(detector)].join("  ·  ")
}

/// A figure that egui has laid out, and OpenGL has yet to draw.
pub struct Draft<'a> {
    pub sheet: Sheet,
    pub lettering: &'a Lettering,
    pub layout: PlotLayout,
    pub look: Look,
    pub shapes: Vec<ClippedShape>,
    /// Where OpenGL draws, other than in the two panes.
    pub other_pictures: Vec<Rect>,
}

impl Draft<'_> {
    /// `draw_others` draws the other pictures.
    pub fn finish(
        self,
        gui: &mut Gui,
        view: &mut SpectrumView,
        draw_others: impl FnOnce() -> Result<()>,
    ) -> Result<Figure> {
        let Self { sheet, lettering, layout, look, shapes, other_pictures: mut pictures } = self;
        let panes = layout.panes(sheet.size[1]);
        if !sheet.is_vector() {
            let draw = || draw_others().and_then(|()| Ok(view.draw(&look, &panes)?));
            return sheet.to_pixels(gui, shapes, draw).map(Figure::Pixels);
        }
        pictures.extend(panes.spectrum.map(|_| layout.turn(layout.spectrum)));
        pictures.extend(panes.waterfall.or(panes.surface).map(|_| layout.turn(layout.history())));
        let lines = if layout.shown.has_spectrum() { view.trace_lines(&look)? } else { Vec::new() };
        let mut curves = Vec::<Curve>::new();
        for line in lines {
            // Overlaid channels are all averages, and no two ids may be alike.
            let name = format!("trace-{}", line.style.name.to_lowercase().replace(' ', "-"));
            let alike = curves.iter().filter(|curve| curve.name.starts_with(&name)).count();
            curves.push(curve(if alike > 0 { format!("{name}-{}", alike + 1) } else { name }, &line, &layout));
        }
        let title = if lettering.title.trim().is_empty() { &lettering.caption } else { &lettering.title };
        let draw = || draw_others().and_then(|()| Ok(view.draw_without_traces(&look, &panes)?));
        sheet.to_drawing(gui, title, (pictures, curves, shapes), draw).map(Figure::Drawing)
    }
}

/// It has a point for every column, so it keeps each peak that the pixels show.
fn curve(name: String, TraceLine { style, heights }: &TraceLine, layout: &PlotLayout) -> Curve {
    let pane = layout.spectrum;
    let point = |(column, height): (usize, &Option<f32>)| {
        let across = (column as f32 + 0.5) / heights.len() as f32;
        height.map(|height| {
            layout.turn(pos2(pane.left() + across * pane.width(), pane.bottom() - height * pane.height()))
        })
    };
    let points: Vec<_> = heights.iter().enumerate().map(point).collect();
    let runs = points.split(Option::is_none).filter(|run| run.len() > 1);
    Curve {
        name,
        runs: runs.map(|run| run.iter().flatten().copied().collect()).collect(),
        stroke: Stroke::new(style.width, theme::rgb(style.colour).gamma_multiply(style.opacity)),
        clip: layout.turn(pane),
    }
}
