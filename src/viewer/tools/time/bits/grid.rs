//! The symbol grid and the threshold on the strips, and what the mouse can take hold of there.

use egui::{Align2, FontId, Painter, Pos2, Rect, Stroke, pos2};

use super::slicer::Slicer;
use crate::dsp::bits::Packet;
use crate::viewer::tools::time::pointer::GRIP;
use crate::viewer::tools::time::strips::{Strip, Strips};
use crate::widgets::theme::{self, Ink, TEXT};

/// The narrowest symbols, in points, that get lines, that get digits, and whose lines leave room to pan between them.
const LINED: f64 = 3.5;
const LABELLED: f64 = 7.0;
const GRIPPED: f64 = 14.0;
pub const THRESHOLD: Ink = theme::HIT;
const ENDS: Ink = theme::LABEL;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GridPart {
    /// The edge that lies this share of the way along the grid.
    Edge(f64),
    Threshold,
}

fn symbol_width(slicer: &Slicer, strips: &Strips) -> f64 {
    slicer.slicing.period / strips.samples_per_point()
}

/// The ends can be taken on any strip, and the rest only on the slicer's own.
pub fn part_at(slicer: &Slicer, strips: &Strips, at: Pos2) -> Option<GridPart> {
    let is_near = |sample: f64, grip: f32| (strips.x_of(sample) - at.x).abs() <= grip;
    let ends = [(1.0, slicer.fit.span.end), (0.0, slicer.fit.span.start)];
    if let Some((share, _)) = ends.into_iter().find(|&(_, end)| is_near(end, GRIP)) {
        return Some(GridPart::Edge(share));
    }
    let pane = strips
        .pane(Strip::Slicer)
        .filter(|pane| pane.area.contains(at) && slicer.fit.span.contains(&strips.sample_at(at.x)))?;
    if (pane.y_of(slicer.fit.threshold.into()) - at.y).abs() <= GRIP {
        return Some(GridPart::Threshold);
    }
    let mut edges = slicer.within(&strips.shown).filter(|_| symbol_width(slicer, strips) >= GRIPPED).take(1000);
    edges.any(|index| is_near(slicer.edge(index), 3.0)).then_some(GridPart::Edge(0.5))
}

/// Brackets each packet along the foot of the strips.
pub fn mark_packets(painter: &Painter, strips: &Strips, packets: &[Packet]) {
    let (foot, mut marked) = (strips.area.bottom(), f32::NEG_INFINITY);
    for packet in packets.iter().filter(|packet| packet.end > strips.shown.start && packet.start < strips.shown.end) {
        let [left, right] = [packet.start, packet.end].map(|sample| strips.x_of(sample));
        if right > marked {
            marked = right.max(left + 2.0);
            let colour = if packet.symbols.is_some() { ENDS } else { theme::DIM };
            painter.rect_filled(
                Rect::from_x_y_ranges(left..=marked, foot - 3.0..=foot),
                0.0,
                colour.gamma_multiply(0.7),
            );
        }
    }
}

pub fn draw(painter: &Painter, strips: &Strips, slicer: &Slicer) {
    let (rows, width) = (strips.area.y_range(), symbol_width(slicer, strips));
    let symbols = if width >= LINED { slicer.within(&strips.shown) } else { 0..0 };
    for index in symbols.clone().skip_while(|&index| index == 0) {
        // Every eighth is stronger, to count by.
        let alpha = if index % 8 == 0 { 60 } else { (2.0 * width).min(26.0) as u8 };
        painter.vline(
            strips.x_of(slicer.edge(index)),
            rows,
            Stroke::new(1.0, theme::STARK.get().gamma_multiply_u8(alpha)),
        );
    }
    let ends = [slicer.fit.span.start, slicer.fit.span.end].map(|end| strips.x_of(end));
    ends.into_iter().for_each(|x| _ = painter.vline(x, rows, Stroke::new(1.5, ENDS)));
    let Some(pane) = strips.pane(Strip::Slicer) else { return };
    painter.hline(ends[0]..=ends[1], pane.y_of(slicer.fit.threshold.into()), Stroke::new(1.0, THRESHOLD));
    for index in symbols.filter(|_| width >= LABELLED) {
        let x = strips.x_of(slicer.slicing.instants[index]);
        painter.circle_filled(pos2(x, pane.y_of(slicer.soft[index].re.into())), 2.0, TEXT);
        if width >= LABELLED * slicer.modulation.bits_per_symbol() as f64 {
            let font = FontId::monospace(if width >= GRIPPED { 12.0 } else { 10.0 });
            painter.text(
                pos2(x, pane.area.bottom() - 3.0),
                Align2::CENTER_BOTTOM,
                slicer.digits_of(index),
                font,
                TEXT.get(),
            );
        }
    }
}
