//! The time view's strips: where they lie, their axes, and the readout.

use std::ops::Range;

use egui::emath::GuiRounding;
use egui::{Align2, FontId, Painter, Pos2, Rect, Stroke};

use crate::dsp::level::decibels;
use crate::dsp::units::{decimals_for, prefix_for};
use crate::render::{CurveLook, CurveScale};
use crate::source::Transition;
use crate::waveform::{Curve, DIAGRAM_REACH, Extremes, Picture, Reading, Subject};
use crate::widgets::plot::Plot;
use crate::widgets::theme::{self, ACCENT, DIM, GRID, Ink, TEXT, WARNING};
use crate::widgets::ticks::{multiples, round_step};
use crate::widgets::{Units, axes};

/// In points: over each strip for its title, and under the last for the times.
pub const TITLE: f32 = 16.0;
pub const TIME_LABELS: f32 = 20.0;
/// The range of amplitudes in dB. Further down there is only noise.
const DEPTH_DB: f64 = 60.0;
const Q_COLOUR: Ink = Ink::new([255, 170, 80], [200, 92, 0]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strip {
    Waveform,
    Amplitude,
    Phase,
    Frequency,
    /// The demodulated signal of the chosen packet.
    Slicer,
}

impl Strip {
    /// Those that the user switches on and off.
    pub const CURVES: [Self; 4] = [Self::Waveform, Self::Amplitude, Self::Phase, Self::Frequency];

    pub fn name(self, is_real: bool) -> &'static str {
        match self {
            Self::Waveform if is_real => "Waveform",
            Self::Waveform => "I and Q",
            Self::Amplitude => "Amplitude",
            Self::Phase => "Phase",
            Self::Frequency => "Frequency",
            Self::Slicer => "Slicer",
        }
    }

    /// In the order in which they are drawn.
    fn curves(self, is_real: bool) -> &'static [Curve] {
        match self {
            Self::Waveform if is_real => &[Curve::I],
            Self::Waveform => &[Curve::Q, Curve::I],
            Self::Amplitude => &[Curve::Amplitude],
            Self::Phase => &[Curve::Phase],
            Self::Frequency => &[Curve::Frequency],
            Self::Slicer => &[Curve::I],
        }
    }

    /// A scale that has room for `extremes`. It moves in steps, so that it holds still while the view pans.
    pub fn scale(self, extremes: &Extremes, in_decibels: bool) -> CurveScale {
        let linear = |low, high| CurveScale { low, high, is_logarithmic: false };
        match self {
            Self::Waveform => linear(-ceiling(extremes.component), ceiling(extremes.component)),
            Self::Amplitude if in_decibels => {
                let high = (decibels(ceiling(extremes.amplitude).powi(2)) / 5.0).ceil() * 5.0;
                CurveScale { low: high - DEPTH_DB, high, is_logarithmic: true }
            }
            Self::Amplitude => linear(0.0, ceiling(extremes.amplitude)),
            Self::Phase => linear(-0.5, 0.5),
            // The digits lie under the trace.
            Self::Slicer => linear(-2.5, DIAGRAM_REACH.into()),
            Self::Frequency => {
                let [low, high] = extremes.frequency.unwrap_or([-0.5, 0.5]).map(f64::from);
                // A float's rounding is not worth a whole strip.
                let step = round_step(((high - low) / 8.0).max(1e-6));
                linear((((low / step).floor() - 1.0) * step).max(-0.5), (((high / step).ceil() + 1.0) * step).min(0.5))
            }
        }
    }
}

/// A round number that is at least `value`, and not much more.
fn ceiling(value: f32) -> f64 {
    if value <= 0.0 {
        return 1.0;
    }
    let decade = 10_f64.powf(f64::from(value).log10().floor());
    let round = [1.0, 1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0].map(|factor| factor * decade);
    round.into_iter().find(|&round| round >= value.into()).unwrap_or(10.0 * decade)
}

fn colour_of(curve: Curve) -> Ink {
    match curve {
        Curve::I => ACCENT,
        Curve::Q => Q_COLOUR,
        Curve::Amplitude => theme::GOOD,
        Curve::Phase => Ink::new([190, 150, 255], [120, 60, 200]),
        Curve::Frequency => Ink::new([255, 214, 102], [152, 104, 0]),
    }
}

/// Writes over a pane's corner, where it hides no peak.
pub fn title(painter: &Painter, corner: Pos2, text: &str, colour: Ink) -> Rect {
    painter.text(corner - egui::vec2(0.0, 1.0), Align2::LEFT_BOTTOM, text, FontId::proportional(11.5), colour.get())
}

pub struct Pane {
    pub strip: Strip,
    pub area: Rect,
    pub scale: CurveScale,
}

impl Pane {
    /// `value` is in the unit of the scale.
    pub fn y_of(&self, value: f64) -> f32 {
        let share = (value - self.scale.low) / (self.scale.high - self.scale.low);
        self.area.bottom() - share.clamp(0.0, 1.0) as f32 * self.area.height()
    }

    pub fn value_at(&self, y: f32) -> f64 {
        self.scale.low + f64::from((self.area.bottom() - y) / self.area.height()) * (self.scale.high - self.scale.low)
    }
}

/// The strips as one frame has laid them out.
pub struct Strips {
    pub panes: Vec<Pane>,
    /// All the panes together.
    pub area: Rect,
    /// The source's samples from the left edge to the right.
    pub shown: Range<f64>,
    pub subject: Subject,
    pub pixels_per_point: f32,
}

impl Strips {
    /// Shares `area` out among `strips`.
    pub fn new(
        area: Rect,
        strips: &[(Strip, CurveScale)],
        shown: Range<f64>,
        subject: Subject,
        pixels_per_point: f32,
    ) -> Self {
        // The slicer comes last, and takes two shares, as it also holds the digits.
        let shares = |strip: Strip| if strip == Strip::Slicer { 2.0 } else { 1.0 };
        let pitch = area.height() / strips.iter().map(|&(strip, _)| shares(strip)).sum::<f32>();
        let pane = |(index, &(strip, scale)): (usize, &(Strip, CurveScale))| {
            let top = area.top() + index as f32 * pitch + TITLE;
            let rows = top..=top + (shares(strip) * pitch - TITLE).max(2.0);
            Pane { strip, area: Rect::from_x_y_ranges(area.x_range(), rows).round_to_pixels(pixels_per_point), scale }
        };
        let panes = strips.iter().enumerate().map(pane).collect();
        Self {
            panes,
            area: area.with_min_y((area.top() + TITLE).min(area.bottom())).round_to_pixels(pixels_per_point),
            shown,
            subject,
            pixels_per_point,
        }
    }

    /// In pixels.
    pub fn width(&self) -> usize {
        ((self.area.width() * self.pixels_per_point).round() as usize).max(1)
    }

    pub fn samples_per_point(&self) -> f64 {
        (self.shown.end - self.shown.start) / f64::from(self.area.width())
    }

    pub fn sample_at(&self, x: f32) -> f64 {
        self.shown.start + f64::from(x - self.area.left()) * self.samples_per_point()
    }

    pub fn x_of(&self, sample: f64) -> f32 {
        self.area.left() + ((sample - self.shown.start) / self.samples_per_point()).clamp(-1e5, 1e5) as f32
    }

    pub fn band_of(&self, samples: &Range<u64>) -> Rect {
        Rect::from_x_y_ranges(self.x_of(samples.start as f64)..=self.x_of(samples.end as f64), self.area.y_range())
    }

    pub fn pane(&self, strip: Strip) -> Option<&Pane> {
        self.panes.iter().find(|pane| pane.strip == strip)
    }

    /// Each curve, with the place where it is drawn.
    pub fn looks(&self) -> impl Iterator<Item = (CurveLook, &Pane)> {
        self.panes.iter().flat_map(|pane| {
            let curves = pane.strip.curves(self.subject.is_real());
            curves.iter().map(move |&curve| {
                let (colour, opacity) = (colour_of(curve).into(), if curves.len() > 1 { 0.8 } else { 1.0 });
                let has_dots = pane.strip != Strip::Slicer;
                (CurveLook { curve, scale: pane.scale, colour, opacity, has_dots }, pane)
            })
        })
    }

    /// Draws each strip's axes and title. `has_times` also writes the times under the last.
    pub fn decorate(&self, painter: &Painter, plot: &Plot<'_>, has_times: bool) {
        let (units, end) = (plot.units_at(self.shown.start), self.shown.end);
        // They fall where the waterfall's own do.
        let longest = units.time(end, self.samples_per_point() * 50.0, end);
        let gap = self.samples_per_point() * f64::from(axes::label_width(&longest) + 36.0);
        for (sample, text) in units.time_ticks(self.shown.start, end, gap) {
            let x = self.x_of(sample);
            self.panes.iter().for_each(|pane| _ = painter.vline(x, pane.area.y_range(), Stroke::new(1.0, GRID)));
            if has_times {
                axes::bottom_tick(painter, self.area, x, text);
            }
        }
        for pane in &self.panes {
            let (unit, factor) = self.unit_of(pane, &units);
            let [low, high] = [pane.scale.low, pane.scale.high].map(|end| end * factor);
            let least = (high - low) * f64::from(20.0 / pane.area.height()).min(0.5);
            let step = match pane.strip {
                Strip::Phase => [45.0, 90.0].into_iter().find(|&step| step >= least).unwrap_or(180.0),
                Strip::Slicer if least < 1.5 => 1.0,
                // However thin the strip, some tick must be other than 0.
                _ if round_step(least) > high.max(-low) => round_step(0.4 * high.max(-low)),
                _ => round_step(least),
            };
            for tick in multiples(if pane.strip == Strip::Slicer { -1.0 } else { low }, high, step) {
                let y = pane.y_of(tick / factor);
                painter.hline(pane.area.x_range(), y, Stroke::new(1.0, GRID));
                let text = match decimals_for(step) {
                    _ if tick == 0.0 => "0".into(),
                    decimals @ ..=5 => format!("{tick:.decimals$}"),
                    decimals => format!("{:.*e}", decimals.saturating_sub(decimals_for(tick.abs())), tick),
                };
                axes::left_tick(painter, pane.area, y, text);
            }
            axes::outline(painter, pane.area);
            self.title(painter, pane, &unit);
        }
        self.mark_gaps(painter, plot);
    }

    /// The unit of a pane's labels, and what a value of its scale is multiplied by for them.
    fn unit_of(&self, pane: &Pane, units: &Units) -> (String, f64) {
        match pane.strip {
            Strip::Amplitude if pane.scale.is_logarithmic => (", dBFS".into(), 1.0),
            Strip::Waveform | Strip::Amplitude | Strip::Slicer => (String::new(), 1.0),
            Strip::Phase => (", degrees".into(), 360.0),
            Strip::Frequency if units.rate.is_none() => (", cycles a sample".into(), self.subject.own_rate()),
            Strip::Frequency => {
                let (prefix, size) =
                    prefix_for(pane.scale.low.abs().max(pane.scale.high.abs()) * self.subject.own_rate());
                (format!(", {prefix}Hz from the middle"), self.subject.own_rate() / size)
            }
        }
    }

    fn title(&self, painter: &Painter, pane: &Pane, unit: &str) {
        let mut place = pane.area.left_top();
        for &curve in pane.strip.curves(self.subject.is_real()).iter().rev() {
            let text = format!("{}{unit}", self.name_of(pane, curve));
            place.x = title(painter, place, &text, colour_of(curve)).right() + 8.0;
        }
    }

    fn name_of(&self, pane: &Pane, curve: Curve) -> &'static str {
        match (pane.strip, curve) {
            (Strip::Waveform, Curve::I) if !self.subject.is_real() => "I",
            (Strip::Waveform, Curve::Q) => "Q",
            (strip, _) => strip.name(true),
        }
    }

    /// A gap may be narrower than a pixel, and in a file it has no width at all.
    fn mark_gaps(&self, painter: &Painter, plot: &Plot<'_>) {
        let (painter, mut marked) = (painter.with_clip_rect(self.area), f32::NEG_INFINITY);
        for segment in plot.segments.iter().skip(1).filter(|segment| segment.transition != Transition::Smooth) {
            let hole = self.band_of(&(segment.start - segment.gap..segment.start));
            if hole.right() - marked >= 2.0 {
                marked = hole.right();
                painter.rect_filled(hole, 0.0, theme::GAP);
                let colour = if segment.transition == Transition::Gap { WARNING } else { ACCENT };
                painter.vline(hole.right(), hole.y_range(), Stroke::new(1.0, colour));
            }
        }
    }

    /// What a column of `picture` holds, in words: one sample if columns are no wider than that, or else its extremes.
    pub fn readout(&self, picture: &Picture, reading: &Reading, sample: f64, units: &Units) -> Vec<(String, Ink)> {
        let (factor, step) = (self.subject.decimation() as f64, picture.columns.step);
        let is_single = step <= factor;
        let sample = if is_single { (picture.columns.middle_of(sample) / factor).round() * factor } else { sample };
        let mut lines = vec![(units.time(sample, step.max(1.0), self.shown.end), TEXT)];
        lines.push((format!("Sample {:.0}", sample.max(0.0)), DIM));
        for pane in self.panes.iter().filter(|pane| pane.strip != Strip::Slicer) {
            let span = pane.scale.high - pane.scale.low;
            for &curve in pane.strip.curves(self.subject.is_real()).iter().rev() {
                let values = match is_single {
                    true => reading.nearest(curve).map(|value| vec![value]),
                    false => reading.extremes(curve).map(Vec::from),
                };
                let digits = |value: f64, span: f64| format!("{value:.*}", decimals_for(span / 2000.0));
                let text = |&value: &f32| match (curve, f64::from(value)) {
                    (Curve::I | Curve::Q, value) => digits(value, span),
                    (Curve::Amplitude, 0.0) => "0".into(),
                    (Curve::Amplitude, value) if pane.scale.is_logarithmic => {
                        format!("{:.2} dBFS", decibels(value * value))
                    }
                    (Curve::Amplitude, value) => {
                        format!("{} ({:.2} dBFS)", digits(value, span), decibels(value * value))
                    }
                    (Curve::Phase, value) => format!("{:.1}°", 360.0 * value),
                    (Curve::Frequency, value) => {
                        units.frequency(value * self.subject.own_rate(), span * self.subject.own_rate() / 2000.0)
                    }
                };
                let text =
                    values.map_or("none".into(), |values| values.iter().map(text).collect::<Vec<_>>().join(" to "));
                lines.push((format!("{:<10}{text}", self.name_of(pane, curve)), colour_of(curve)));
            }
        }
        lines
    }
}
