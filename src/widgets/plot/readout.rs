//! What is under the pointer, in words.

use egui::{Color32, FontId, Painter, Pos2, Rect, Stroke, pos2, vec2};

use super::{Plot, PlotLayout};
use crate::dsp::audio::note_name;
use crate::dsp::axis::Scale;
use crate::render::TraceStyle;
use crate::spectrum::Detector;
use crate::widgets::theme::{self, DIM, TEXT};

/// Longer labels are cut short.
const LONGEST_LABEL: usize = 60;

pub enum Reading {
    /// The power of each `Trace`.
    Traces([f32; 4]),
    Waterfall(f32),
}

impl Plot<'_> {
    /// `label` is that of an annotation there.
    pub fn show_readout(
        &self,
        painter: &Painter,
        pointer: Pos2,
        reading: Option<Reading>,
        is_audio: bool,
        label: Option<&str>,
    ) {
        let PlotLayout { spectrum, waterfall, .. } = *self.layout;
        let pane = if spectrum.contains(pointer) { spectrum } else { waterfall };
        let [hair, bright] = [theme::HAIR.get(), theme::HAIR.on_waterfall()].map(|colour| Stroke::new(1.0, colour));
        let turned = self.painter(painter);
        turned.vline(pointer.x, spectrum.y_range(), hair);
        turned.vline(pointer.x, waterfall.y_range(), bright);
        turned.hline(pane.x_range(), pointer.y, if pane == spectrum { hair } else { bright });

        let sample = self.sample_at(pointer.y);
        let frequency = self.frequency_at(pointer.x) + if pane == waterfall { self.retuned_by(sample) } else { 0.0 };
        let mut lines = vec![(self.units.frequency(frequency, self.resolution_at(pointer.x)), TEXT.get())];
        lines.extend(note_name(frequency).filter(|_| is_audio).map(|note| (note, theme::GOOD.get())));
        let levels = self.look.levels;
        let level = |name: &str, level: f64| format!("{name:<9}{level:>7.1} {}", levels.label());
        let gain = levels.weighting.gain(frequency);
        let power =
            |name: &str, power: f32| level(name, levels.level(f64::from(power) * gain, self.legend.noise_bandwidth));
        if pane == spectrum {
            lines.push((level("Pointer", self.level_at(pointer.y)), DIM.get()));
        }
        match reading {
            Some(Reading::Traces(powers)) => lines.extend(self.shown_traces().map(|trace| {
                let style = TraceStyle::of(trace);
                (power(style.name, powers[trace as usize]), theme::rgb(style.colour))
            })),
            Some(Reading::Waterfall(value)) => {
                let step = sample - self.sample_at(pointer.y + 1.0 / self.layout.pixels_per_point);
                lines.push((self.units_at(sample).time(sample, step, self.samples_shown().end), DIM.get()));
                let name = match (self.legend.axis.scale, self.legend.detector) {
                    (Scale::Linear, Detector::Peak) => "Peak",
                    (Scale::Linear, Detector::Average) => "Mean",
                    _ => "Level",
                };
                lines.push((power(name, value), theme::ACCENT.get()));
            }
            None => {}
        }
        lines.extend(
            label.filter(|label| !label.is_empty()).map(|label| (one_line(label, LONGEST_LABEL), theme::LABEL.get())),
        );
        readout_box(painter, self.layout.turn(pointer), self.layout.turn(spectrum.union(waterfall)), lines);
    }
}

/// At most `length` characters of text from a file.
pub fn one_line(text: &str, length: usize) -> String {
    let kept = text.chars().take(length).map(|letter| if letter.is_control() { ' ' } else { letter });
    kept.chain(text.chars().nth(length).map(|_| '…')).collect()
}

/// Lines of text beside the pointer, on whichever side keeps them within `bounds`.
pub fn readout_box(painter: &Painter, pointer: Pos2, bounds: Rect, lines: Vec<(String, impl Into<Color32>)>) {
    const LINE_HEIGHT: f32 = 16.0;
    const GAP: f32 = 14.0;
    let galleys: Vec<_> = lines
        .into_iter()
        .map(|(text, colour)| painter.layout_no_wrap(text, FontId::monospace(12.0), colour.into()))
        .collect();
    let size = vec2(
        galleys.iter().map(|galley| galley.size().x).fold(0.0, f32::max) + 16.0,
        galleys.len() as f32 * LINE_HEIGHT + 10.0,
    );
    let place = |at: f32, size: f32, limit: f32| if at + GAP + size <= limit { at + GAP } else { at - GAP - size };
    let area = Rect::from_min_size(
        pos2(place(pointer.x, size.x, bounds.right()), place(pointer.y, size.y, bounds.bottom())),
        size,
    );
    painter.rect_filled(area, 4.0, theme::PANEL.gamma_multiply(0.94));
    painter.rect_stroke(area, 4.0, Stroke::new(1.0, theme::LINE), egui::StrokeKind::Inside);
    for (index, galley) in galleys.into_iter().enumerate() {
        painter.galley(area.min + vec2(8.0, 6.0 + index as f32 * LINE_HEIGHT), galley, TEXT.get());
    }
}
