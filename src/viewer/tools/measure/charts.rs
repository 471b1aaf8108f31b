//! The CCDF and the phase-noise curve, in a panel under the plots.

use egui::{Align, Align2, Button, Layout, Panel, Pos2, Rect, RichText, Sense, Stroke, Ui, pos2, vec2};

use crate::dsp::level::LevelRange;
use crate::dsp::units::{significant, with_prefix};
use crate::render::PANE_BACKGROUND;
use crate::widgets::names::name_area;
use crate::widgets::plot::{placeholder, tag};
use crate::widgets::ticks::{multiples, round_step};
use crate::widgets::{axes, theme};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chart {
    /// Decibels over the mean power, and the share of the samples above that.
    Ccdf,
    /// An offset, and the level there in dBc/Hz.
    PhaseNoise,
}

/// A chart's points, or why it has none.
pub type Points<'a> = Result<&'a [[f64; 2]], &'a str>;

impl Chart {
    pub const ALL: [Self; 2] = [Self::Ccdf, Self::PhaseNoise];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ccdf => "CCDF",
            Self::PhaseNoise => "Phase noise",
        }
    }

    fn caption(self) -> &'static str {
        match self {
            Self::Ccdf => "Time above each level, in dB over the mean. Dashed: Gaussian noise",
            Self::PhaseNoise => "L(f) in dBc/Hz, against the offset",
        }
    }

    /// A point on the chart's own axes, of which one is logarithmic.
    fn warped(self, [x, y]: [f64; 2]) -> [f64; 2] {
        match self {
            Self::Ccdf => [x, y.log10()],
            Self::PhaseNoise => [x.log10(), y],
        }
    }
}

/// What the charts need to know of the signal.
#[derive(Clone, Copy)]
pub struct ChartSignal {
    pub has_rate: bool,
    pub is_complex: bool,
}

pub fn offset_text(offset: f64, has_rate: bool) -> String {
    if has_rate { with_prefix(offset, "Hz", 4) } else { significant(offset, 4) }
}

pub fn percent(share: f64) -> String {
    format!("{}%", significant(100.0 * share, 3))
}

/// Returns the chart that the user wants to save.
pub fn show(ui: &mut Ui, charts: &[(Chart, Points<'_>)], signal: ChartSignal) -> Option<Chart> {
    let height = (ui.available_height() * 0.35).clamp(130.0, 260.0);
    let panel = Panel::bottom("measure charts").resizable(false).exact_size(height).frame(theme::bar_frame());
    let columns = |columns: &mut [Ui]| {
        let saved = columns.iter_mut().zip(charts).filter_map(|(ui, &(chart, points))| {
            let is_saved = header(ui, chart, points.is_ok());
            let area = ui.available_rect_before_wrap();
            match points {
                Ok(points) => draw(ui, area, chart, points, signal),
                Err(reason) => placeholder(ui, area, reason),
            }
            is_saved.then_some(chart)
        });
        saved.fold(None, |_, chart| Some(chart))
    };
    panel.show(ui, |ui| ui.columns(charts.len(), columns)).inner
}

fn header(ui: &mut Ui, chart: Chart, has_points: bool) -> bool {
    let contents = |ui: &mut Ui| {
        let save = ui.add_enabled(has_points, Button::new("Save…")).accessible_name(format!("Save {}", chart.name()));
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            ui.label(RichText::new(chart.name()).color(theme::ACCENT));
            ui.add(egui::Label::new(RichText::new(chart.caption()).size(12.0).color(theme::DIM)).truncate());
        });
        save.on_hover_text("Its points, as CSV").clicked()
    };
    ui.horizontal(|ui| ui.with_layout(Layout::right_to_left(Align::Center), contents).inner).inner
}

fn draw(ui: &Ui, area: Rect, chart: Chart, points: &[[f64; 2]], signal: ChartSignal) {
    let pane = Rect::from_min_max(
        area.min + vec2(if chart == Chart::Ccdf { 62.0 } else { 40.0 }, 4.0),
        area.max - vec2(24.0, 16.0),
    );
    if !pane.is_positive() {
        return;
    }
    let extent = |axis: usize, step: f64| {
        let values = || points.iter().map(|&point| chart.warped(point)[axis] / step);
        let low = values().fold(f64::INFINITY, f64::min).floor();
        [low * step, values().fold(low + 1.0, f64::max).ceil() * step]
    };
    let ([left, right], [bottom, top]) = match chart {
        Chart::Ccdf => ([0.0, extent(0, 2.0)[1].max(12.0)], [extent(1, 1.0)[0].min(-2.0), 0.0]),
        Chart::PhaseNoise => (extent(0, 1.0), extent(1, 10.0)),
    };
    let x_of = |x: f64| pane.left() + ((x - left) / (right - left)) as f32 * pane.width();
    let y_of = |y: f64| pane.bottom() - ((y - bottom) / (top - bottom)) as f32 * pane.height();
    let place = |&point: &[f64; 2]| pos2(x_of(chart.warped(point)[0]), y_of(chart.warped(point)[1]));
    let (painter, grid) = (ui.painter(), Stroke::new(1.0, theme::GRID));
    let tick = |x: f64, text: Option<String>| {
        painter.vline(x_of(x), pane.y_range(), grid);
        text.into_iter()
            .for_each(|text| axes::label(painter, pos2(x_of(x), pane.bottom() + 2.0), Align2::CENTER_TOP, text));
    };
    painter.rect_filled(pane, 0.0, theme::rgb(PANE_BACKGROUND));
    let inside = painter.with_clip_rect(pane.expand(1.0));
    match chart {
        Chart::Ccdf => {
            let step = round_step(right * f64::from(50.0 / pane.width()));
            multiples(0.0, right, step).into_iter().for_each(|level| tick(level, Some(significant(level, 3))));
            for decade in multiples(bottom, top, (-bottom * f64::from(18.0 / pane.height())).ceil()) {
                painter.hline(pane.x_range(), y_of(decade), grid);
                let text = if decade < -6.0 { format!("1e{}%", decade + 2.0) } else { percent(10_f64.powf(decade)) };
                axes::left_tick(painter, pane, y_of(decade), text);
            }
            let levels = (0..=64).map(|step| f64::from(step) / 4.0);
            let gaussian: Vec<_> =
                levels.map(|level| place(&[level, gaussian_share(level, signal.is_complex)])).collect();
            inside.add(egui::Shape::dashed_line(&gaussian, Stroke::new(1.0, theme::DIM), 4.0, 3.0));
        }
        Chart::PhaseNoise => {
            axes::level_axis(painter, pane, LevelRange { low: bottom, high: top });
            for decade in multiples(left, right, 1.0) {
                tick(decade, Some(offset_text(10_f64.powf(decade), signal.has_rate)));
                (2..10).filter(|_| decade < right).for_each(|times| tick(decade + f64::from(times).log10(), None));
            }
        }
    }
    // The phase-noise curve breaks where an offset cannot be measured.
    for run in points.chunk_by(|a, b| chart == Chart::Ccdf || b[0] < 1.4 * a[0]) {
        inside.line(run.iter().map(place).collect(), Stroke::new(1.5, theme::ACCENT));
        run.iter()
            .filter(|_| run.len() == 1)
            .for_each(|point| _ = inside.circle_filled(place(point), 1.5, theme::ACCENT));
    }
    axes::outline(painter, pane);
    name_area(ui, pane, &format!("{} chart", chart.name()));

    let pointer = ui.interact(pane, ui.scope_id().with(chart.name()), Sense::hover()).hover_pos();
    let distance = |at: Pos2, point: &[f64; 2]| (place(point).x - at.x).abs();
    if let Some(point) = pointer.and_then(|at| points.iter().min_by(|a, b| distance(at, a).total_cmp(&distance(at, b))))
    {
        let text = match chart {
            Chart::Ccdf => format!("{:.1} dB   {}", point[0], percent(point[1])),
            Chart::PhaseNoise => format!("{}   {:.1} dBc/Hz", offset_text(point[0], signal.has_rate), point[1]),
        };
        painter.circle_filled(place(point), 3.0, theme::STARK);
        tag(painter, pane.right_top() + vec2(-4.0, 4.0), Align2::RIGHT_TOP, text, theme::TEXT);
    }
}

/// The share of the time that Gaussian noise is `level` decibels or more over its mean power.
fn gaussian_share(level: f64, is_complex: bool) -> f64 {
    let power = 10_f64.powf(level / 10.0);
    // For real noise this lies between the usual bounds on the normal distribution's tail, within a line's width.
    let tail = || (8.0 / std::f64::consts::PI).sqrt() * (-power / 2.0).exp() / (power.sqrt() + (power + 3.0).sqrt());
    if is_complex { (-power).exp() } else { tail() }
}
