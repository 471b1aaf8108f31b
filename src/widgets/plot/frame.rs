//! What surrounds the panes: the axes, the colour key and the caption.

use std::ops::Range;

use egui::{Align2, Color32, FontId, Painter, Rect, Stroke, pos2, vec2};

use super::Plot;
use crate::dsp::level::LevelRange;
use crate::render::{TimeDirection, TraceStyle};
use crate::spectrum::{MOST_OVERLAID, Trace};
use crate::widgets::axes;
use crate::widgets::labels::describe_detector;
use crate::widgets::theme::{self, DIM, TEXT};

/// Clocks that agree this well, in seconds, share one run of ticks.
const CLOCK_TOLERANCE: f64 = 0.1;

impl Plot<'_> {
    /// `caption` goes above the spectrum with the name of the detector, if there is room.
    pub fn decorate(&self, painter: &Painter, caption: &str) {
        let [spectrum, waterfall] = [self.layout.spectrum, self.layout.waterfall].map(|pane| self.layout.turn(pane));
        let (axis, range, heading) = (&self.legend.axis, self.look.range, self.layout.caption_line());
        let bar = self.colour_bar();
        let line = heading.bottom() - 13.0;
        let unit = painter.layout_no_wrap(self.look.levels.label(), theme::axis_font(), TEXT.get());
        let mut caption_start = heading.left();
        let unit_place = match self.layout.time {
            TimeDirection::Down => {
                axes::frequency_axis(painter, spectrum, self.layout.history(), axis, &self.units);
                axes::level_axis(painter, spectrum, range);
                let start = (spectrum.left() - 8.0 - unit.size().x).max(spectrum.left() - self.layout.margin + 4.0);
                caption_start = caption_start.max(start + unit.size().x + 8.0);
                pos2(start, line)
            }
            TimeDirection::Right => {
                axes::upright_frequency_axis(painter, waterfall, spectrum, axis, &self.units);
                axes::lying_level_axis(painter, spectrum, range);
                pos2(bar.left().min(bar.right() + 38.0 - unit.size().x), spectrum.bottom() + axes::LABEL_DROP)
            }
        };
        painter.galley(unit_place - vec2(0.0, unit.size().y / 2.0), unit, TEXT.get());
        self.time_axis(painter, "");
        axes::colour_bar(painter, bar, range, self.look.style.colormap);
        axes::outline(painter, spectrum);
        axes::outline(painter, waterfall);

        let detector = describe_detector(self.legend.detector);
        let caption =
            painter.layout_no_wrap(format!("{caption}  ·  {detector}"), FontId::proportional(12.5), DIM.get());
        let caption_end = caption_start + caption.size().x;
        painter.with_clip_rect(Rect::everything_left_of(bar.right() + 36.0)).galley(
            pos2(caption_start, line - caption.size().y / 2.0),
            caption,
            DIM.get(),
        );
        self.show_key(painter, caption_end);
    }

    /// On screen: the place of the waterfall's colour key.
    pub(super) fn colour_bar(&self) -> Rect {
        let waterfall = self.layout.turn(self.layout.history());
        Rect::from_min_size(pos2(self.layout.bounds().right() + 10.0, waterfall.top()), vec2(11.0, waterfall.height()))
    }

    /// Names the traces at the right of the caption's line, as far as `left`.
    pub(super) fn show_key(&self, painter: &Painter, left: f32) {
        let heading = self.layout.caption_line();
        let (mut right, line) = (heading.right(), heading.bottom() - 13.0);
        for (name, style) in self.key().into_iter().rev() {
            if right - 90.0 > left {
                let text =
                    painter.text(pos2(right, line), Align2::RIGHT_CENTER, name, FontId::proportional(12.5), DIM.get());
                painter.hline(text.left() - 19.0..=text.left() - 5.0, line, Stroke::new(2.0, theme::rgb(style.colour)));
                right = text.left() - 34.0;
            }
        }
    }

    /// Each line of the spectrum, with its name.
    fn key(&self) -> Vec<(String, TraceStyle)> {
        let name = |trace: Trace| match trace {
            Trace::Average if self.legend.overlaid > 0 => format!("Ch {}", self.channel + 1),
            _ => TraceStyle::of(trace).name.into(),
        };
        let others =
            (0..=MOST_OVERLAID).filter(|&channel| channel != self.channel).take(self.legend.overlaid).enumerate();
        let others = others.map(|(index, channel)| (format!("Ch {}", channel + 1), TraceStyle::overlaid(index)));
        self.shown_traces().map(|trace| (name(trace), TraceStyle::of(trace))).chain(others).collect()
    }

    /// A second level axis on the spectrum, for a line that is drawn in `colour`.
    pub fn second_level_axis(&self, painter: &Painter, range: LevelRange, colour: Color32) {
        let pane = self.layout.turn(self.layout.spectrum);
        match self.layout.time {
            TimeDirection::Down => axes::right_level_axis(painter, pane, range, colour),
            TimeDirection::Right => axes::inner_level_axis(painter, pane, range, colour),
        }
    }

    /// Round times in `shown`, at least `gap` samples apart. Each stretch that has its own clock gets its own.
    pub(super) fn time_ticks(&self, shown: Range<f64>, gap: f64) -> Vec<(f64, String)> {
        let mut clocks = vec![(shown.start, self.units_at(shown.start))];
        for segment in self.segments.iter().skip(1) {
            let (units, before) = (self.units_at(segment.start as f64), clocks[clocks.len() - 1].1);
            let step =
                units.start_time.zip(before.start_time).map(|(now, before)| now.duration_since(before).as_secs_f64());
            if step.map_or(units.start_time != before.start_time, |step| step.abs() > CLOCK_TOLERANCE) {
                clocks.push((segment.start as f64, units));
            }
        }
        let ends = clocks.iter().skip(1).map(|(start, _)| *start).chain([shown.end]);
        clocks.iter().zip(ends).flat_map(|(&(start, units), end)| units.time_ticks(start, end, gap)).collect()
    }

    /// Labels lose the `ending` that a title has instead. Returns the width of the widest.
    pub(super) fn time_axis(&self, painter: &Painter, ending: &str) -> f32 {
        let (pane, shown) = (self.layout.waterfall, self.samples_shown());
        // Labels that lie side by side need room for their widths.
        let is_lying = self.layout.time == TimeDirection::Right;
        let samples_in = |points: f32| f64::from(points) * (shown.end - shown.start) / f64::from(pane.height());
        let longest = self.units_at(shown.start).time(shown.end, samples_in(50.0), shown.end);
        let room = if is_lying { axes::label_width(&longest) + 6.0 } else { 14.0 };
        let (gap, mut lowest_free) = (samples_in(room + 30.0), f32::INFINITY);
        let mut widest = 0_f32;
        for (sample, text) in self.time_ticks(shown.clone(), gap) {
            let y = self.y_of(sample);
            if y >= lowest_free {
                continue;
            }
            let text = text.strip_suffix(ending).unwrap_or(&text).to_owned();
            (lowest_free, widest) = (y - room, widest.max(axes::label_width(&text)));
            match is_lying {
                true => axes::bottom_tick(painter, self.layout.turn(pane), self.layout.turn(pos2(0.0, y)).x, text),
                false => axes::left_tick(painter, pane, y, text),
            }
        }
        widest
    }
}
