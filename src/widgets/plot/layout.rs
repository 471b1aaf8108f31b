//! Where the two panes lie.
//!
//! A plot has coordinates of its own, in points. Frequency rises with x, and time and level fall with y, whichever way
//! time runs on screen. So tools do their geometry once. `Turn` leads from there to the screen and back.

use std::ops::Range;

use egui::emath::GuiRounding;
use egui::{Align, Align2, CursorIcon, Pos2, Rect, Role, Sense, Ui, Vec2, WidgetInfo, pos2, vec2};

use crate::gpu::opengl::Viewport;
use crate::render::{Look, Panes, RowWindow, Style, TimeDirection, View};
use crate::spectrum::Legend;

/// In points: the room for the caption, for the colour key, and for a line of labels.
const CAPTION: f32 = 28.0;
const COLOUR_KEY: f32 = 62.0;
const LABELS: f32 = 28.0;
/// Between the panes where no labels lie there, and under the strips.
const GAP: f32 = 12.0;
/// Further than any figure reaches.
const OUT_OF_SIGHT: f32 = 20_000.0;

/// The panes that a figure has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum PaneChoice {
    Spectrum,
    Waterfall,
    #[default]
    Both,
}

impl PaneChoice {
    pub fn has_spectrum(self) -> bool {
        self != Self::Waterfall
    }

    pub fn has_waterfall(self) -> bool {
        self != Self::Spectrum
    }

    /// A spectrum lies on its side only to match a waterfall.
    pub fn direction(self, time: TimeDirection) -> TimeDirection {
        if self.has_waterfall() { time } else { TimeDirection::Down }
    }
}

/// What has a place both in a plot's coordinates and on screen.
pub trait Turn {
    /// Converts in either direction, as it undoes itself. While time runs down, the two are the same.
    fn turned(self, time: TimeDirection) -> Self;
}

impl Turn for Vec2 {
    fn turned(self, time: TimeDirection) -> Self {
        if time == TimeDirection::Right { vec2(-self.y, -self.x) } else { self }
    }
}

impl Turn for Pos2 {
    fn turned(self, time: TimeDirection) -> Self {
        self.to_vec2().turned(time).to_pos2()
    }
}

impl Turn for Rect {
    fn turned(self, time: TimeDirection) -> Self {
        if time == TimeDirection::Right {
            Self::from_min_max(self.max.turned(time), self.min.turned(time))
        } else {
            self
        }
    }
}

impl Turn for Align2 {
    fn turned(self, time: TimeDirection) -> Self {
        if time == TimeDirection::Right { Self([self.y(), self.x()].map(Align::flipped)) } else { self }
    }
}

impl Turn for CursorIcon {
    fn turned(self, time: TimeDirection) -> Self {
        match (self, time) {
            (Self::ResizeHorizontal, TimeDirection::Right) => Self::ResizeVertical,
            (Self::ResizeVertical, TimeDirection::Right) => Self::ResizeHorizontal,
            _ => self,
        }
    }
}

/// In a plot's coordinates, on whole pixels. `turn` gives a place on screen.
#[derive(Clone, Copy, Debug)]
pub struct PlotLayout {
    pub spectrum: Rect,
    pub waterfall: Rect,
    /// The waterfall's pane while that is in 3-D. `waterfall` is then out of sight, with all that tools draw on it.
    pub surface: Option<Rect>,
    pub shown: PaneChoice,
    pub time: TimeDirection,
    /// On screen: the room above the waterfall for strips, which have its time axis pixel for pixel.
    /// There is none while time runs down.
    pub strips: Option<Rect>,
    /// The room for labels on the screen's left.
    pub margin: f32,
    pub pixels_per_point: f32,
}

impl PlotLayout {
    /// `area` is on screen. `strips` is the height that strips want, of which they get up to two thirds of the area's.
    /// Times of day need a wider margin.
    pub fn new(area: Rect, style: &Style, strips: f32, pixels_per_point: f32, has_clock: bool) -> Self {
        let time = style.direction();
        let margin = if has_clock && time == TimeDirection::Down { 108.0 } else { 68.0 };
        let corner = area.min + vec2(margin, CAPTION);
        let (spectrum, waterfall, strips) = match time {
            TimeDirection::Down => {
                let size = (area.max - vec2(COLOUR_KEY, GAP + LABELS) - corner).max(vec2(16.0, 32.0));
                let spectrum = Rect::from_min_size(corner, vec2(size.x, (size.y * style.split).max(8.0)));
                let rest = vec2(size.x, (size.y - spectrum.height()).max(8.0));
                (spectrum, Rect::from_min_size(spectrum.left_bottom() + vec2(0.0, LABELS), rest), None)
            }
            TimeDirection::Right => {
                let size = (area.max - vec2(COLOUR_KEY + GAP, LABELS) - corner).max(vec2(32.0, 16.0));
                let length = (size.x * (1.0 - style.side_split)).max(8.0);
                let taken = if strips > 0.0 { (strips + GAP).min(size.y * 2.0 / 3.0) } else { 0.0 };
                let waterfall = Rect::from_min_size(corner + vec2(0.0, taken), vec2(length, size.y - taken));
                let rest = vec2((size.x - length).max(8.0), waterfall.height());
                let strips = (taken > GAP).then(|| Rect::from_min_size(corner, vec2(length, taken - GAP)));
                (Rect::from_min_size(waterfall.right_top() + vec2(GAP, 0.0), rest), waterfall, strips)
            }
        };
        let [spectrum, waterfall] =
            [spectrum, waterfall].map(|pane| pane.round_to_pixels(pixels_per_point).turned(time));
        let strips = strips.map(|strips| strips.round_to_pixels(pixels_per_point));
        let shown = PaneChoice::Both;
        let flat = Self { spectrum, waterfall, surface: None, shown, time, strips, margin, pixels_per_point };
        if style.view == View::Surface { flat.raised() } else { flat }
    }

    fn raised(self) -> Self {
        let away = vec2(0.0, self.waterfall.height().ceil() + OUT_OF_SIGHT);
        Self { surface: Some(self.waterfall), waterfall: self.waterfall.translate(away), ..self }
    }

    /// The pane of the waterfall, whether it is flat or not.
    pub fn history(&self) -> Rect {
        self.surface.unwrap_or(self.waterfall)
    }

    /// One pane alone takes the room of both. The other moves out of sight, with all that tools draw on it.
    pub fn showing(self, shown: PaneChoice) -> Self {
        let both = self.spectrum.union(self.history());
        let away = vec2(0.0, both.height().ceil() + OUT_OF_SIGHT);
        match shown {
            PaneChoice::Both => self,
            PaneChoice::Spectrum => {
                Self { spectrum: both, waterfall: both.translate(away), surface: None, strips: None, shown, ..self }
            }
            PaneChoice::Waterfall => {
                let strips = self.strips.map(|strips| strips.with_max_x(self.turn(both).right()));
                let flat = Self { spectrum: both.translate(-away), waterfall: both, strips, shown, ..self };
                if self.surface.is_some() { flat.raised() } else { flat }
            }
        }
    }

    /// On screen: the panes that are shown, together.
    pub fn bounds(&self) -> Rect {
        self.turn(match self.shown {
            PaneChoice::Spectrum => self.spectrum,
            PaneChoice::Waterfall => self.history(),
            PaneChoice::Both => self.spectrum.union(self.history()),
        })
    }

    /// From the plot's coordinates to the screen's, or back.
    pub fn turn<T: Turn>(&self, place: T) -> T {
        place.turned(self.time)
    }

    /// `height` is the whole target's, in pixels.
    pub fn panes(&self, height: usize) -> Panes {
        let viewport = |pane| viewport(self.turn(pane), self.pixels_per_point, height);
        Panes {
            spectrum: self.shown.has_spectrum().then(|| viewport(self.spectrum)),
            waterfall: (self.shown.has_waterfall() && self.surface.is_none()).then(|| viewport(self.waterfall)),
            surface: self.surface.map(viewport),
            pixels_per_point: self.pixels_per_point,
        }
    }

    /// The waterfall's pixels along frequency, and along time.
    pub fn pixels(&self) -> [usize; 2] {
        viewport(self.waterfall, self.pixels_per_point, 0).size
    }

    /// On screen: the line above the plots, which holds the caption.
    pub fn caption_line(&self) -> Rect {
        let panes = self.bounds();
        let top = self.strips.map_or(panes.top(), |strips| strips.top());
        Rect::from_min_max(pos2(panes.left(), top - CAPTION), pos2(panes.right(), top))
    }

    /// Where the frequency axis has its labels.
    pub fn frequency_labels(&self) -> Rect {
        let (pane, beyond) = (self.waterfall, self.waterfall.bottom() + self.margin);
        let outside = Rect::from_x_y_ranges(pane.x_range(), pane.bottom()..=beyond);
        if self.time == TimeDirection::Right { outside } else { self.between() }
    }

    /// Where the time axis has its labels.
    pub fn time_labels(&self) -> Rect {
        let (pane, room) = (self.waterfall, if self.time == TimeDirection::Right { LABELS } else { self.margin });
        Rect::from_x_y_ranges(pane.left() - room..=pane.left(), pane.y_range())
    }

    pub fn row_window(&self, legend: &Legend, look: &Look) -> RowWindow {
        RowWindow::new(legend.timeline, look.span, look.top, self.pixels()[1])
    }

    /// From the waterfall's oldest edge to its newest.
    pub fn samples_shown(&self, legend: &Legend, look: &Look) -> Range<f64> {
        let window = self.row_window(legend, look);
        window.sample_at(self.depth_at(self.waterfall.bottom()))..window.sample_at(0.0)
    }

    /// How far across the panes `x` is.
    pub fn fraction_at(&self, x: f32) -> f64 {
        f64::from((x - self.spectrum.left()) / self.spectrum.width())
    }

    /// How many pixels below the waterfall's top `y` is.
    pub fn depth_at(&self, y: f32) -> f64 {
        f64::from((y - self.waterfall.top()) * self.pixels_per_point)
    }

    /// The gap between the panes.
    pub fn between(&self) -> Rect {
        Rect::from_min_max(self.spectrum.left_bottom(), self.history().right_top())
    }

    pub fn drag_split(&self, ui: &Ui, split: &mut f32) {
        let response = ui
            .interact(self.turn(self.between()), ui.scope_id().with("split"), Sense::drag())
            .on_hover_cursor(self.turn(CursorIcon::ResizeVertical));
        let [name, _] = self.time.order(["Height of the spectrum", "Width of the spectrum"]);
        response.widget_info(|| WidgetInfo::labeled(Role::Splitter, true, name));
        let step = self.turn(response.drag_delta()).y / (self.spectrum.height() + self.waterfall.height());
        *split = (*split + step).clamp(0.1, 0.9);
    }
}

/// Where OpenGL draws `pane`, in a target that is `height` pixels high.
pub fn viewport(pane: Rect, pixels_per_point: f32, height: usize) -> Viewport {
    let pixels = |points: f32| (points * pixels_per_point).round() as i32;
    let size = [pixels(pane.width()), pixels(pane.height())].map(|side| side.max(1) as usize);
    Viewport { origin: [pixels(pane.left()), height as i32 - pixels(pane.bottom())], size }
}
