//! egui's shapes as SVG elements.

use anyhow::{Result, bail};
use egui::epaint::{ColorMode, PathShape, RectShape, TextShape, Vertex};
use egui::{Align, Color32, FontFamily, Mesh, Rect, Shape, Stroke, StrokeKind};
use unicode_bidi::{Direction, get_base_direction};

use super::document::{Document, fill, number, numbers, outline, paint, path_through, place};

/// egui's own fonts, and then the common ones whose letters are about as wide.
const PROPORTIONAL: &str = "Ubuntu, Arial, Helvetica, Liberation Sans, sans-serif";
const MONOSPACE: &str = "Hack, DejaVu Sans Mono, Menlo, Consolas, monospace";

/// Writes what lies within `clip`. It fails on a kind of shape that it would otherwise leave out.
pub fn write(document: &mut Document<'_>, shape: &Shape, clip: Rect) -> Result<()> {
    if let Shape::Vec(shapes) = shape {
        return shapes.iter().try_for_each(|shape| write(document, shape, clip));
    }
    let bounds = shape.visual_bounding_rect();
    if !bounds.is_finite() || !clip.is_positive() || !clip.intersects(bounds) {
        return Ok(());
    }
    document.clip_to((!clip.contains_rect(bounds)).then_some(clip))?;
    match shape {
        Shape::LineSegment { points: [from, to], stroke } => {
            let mut own = numbers([("x1", from.x), ("y1", from.y), ("x2", to.x), ("y2", to.y)]);
            own.extend((from.x == to.x || from.y == to.y).then(|| ("shape-rendering", "crispEdges".into())));
            document.empty("line", [own, outline(*stroke)].concat())
        }
        Shape::Circle(circle) => {
            let own = numbers([("cx", circle.center.x), ("cy", circle.center.y), ("r", circle.radius)]);
            document.empty("circle", [own, fill(circle.fill), outline(circle.stroke)].concat())
        }
        Shape::Path(PathShape { points, closed, fill: inside, stroke })
            if let ColorMode::Solid(colour) = stroke.color =>
        {
            let path = path_through(points) + if *closed { "Z" } else { "" };
            let own = vec![("d", path), ("stroke-linejoin", "round".into())];
            document.empty("path", [own, fill(*inside), outline(Stroke::new(stroke.width, colour))].concat())
        }
        Shape::Rect(rect) => write_rect(document, rect),
        Shape::Text(text) => write_text(document, text),
        Shape::Mesh(mesh) => write_mesh(document, mesh),
        _ => bail!("the figure has a kind of shape that cannot be written as SVG. Save it as PNG"),
    }
}

fn write_rect(document: &mut Document<'_>, shape: &RectShape) -> Result<()> {
    // SVG centres a stroke on the edge.
    let reach = match shape.stroke_kind {
        _ if shape.stroke.is_empty() => 0.0,
        StrokeKind::Inside => -0.5,
        StrokeKind::Middle => 0.0,
        StrokeKind::Outside => 0.5,
    };
    let (area, radius) = (shape.rect.expand(reach * shape.stroke.width), shape.corner_radius.average());
    if area.is_negative() {
        return Ok(());
    }
    let rounding = if radius > 0.0 { numbers([("rx", radius)]) } else { Vec::new() };
    document.empty("rect", [place(area), rounding, fill(shape.fill), outline(shape.stroke)].concat())
}

/// An element for each row, in the font and the colour with which the text begins.
fn write_text(document: &mut Document<'_>, shape: &TextShape) -> Result<()> {
    let job = &shape.galley.job;
    let Some(format) = job.sections.first().map(|section| &section.format) else { return Ok(()) };
    let own = Some(format.color).filter(|&colour| colour != Color32::PLACEHOLDER);
    let colour = shape.override_text_color.or(own).unwrap_or(shape.fallback_color).gamma_multiply(shape.opacity_factor);
    let family = if format.font_id.family == FontFamily::Monospace { MONOSPACE } else { PROPORTIONAL };
    for row in &shape.galley.rows {
        let Some(first) = row.glyphs.first() else { continue };
        // Glyphs do not spell out a script that runs from the right.
        let text = if shape.galley.rows.len() == 1 && !shape.galley.elided { job.text.clone() } else { row.text() };
        let (x, anchor) = match job.halign {
            Align::Min => (row.pos.x + first.pos.x, "start"),
            Align::Center => (0.0, "middle"),
            Align::Max => (0.0, "end"),
        };
        let mut own = numbers([("x", shape.pos.x + x), ("y", shape.pos.y + row.pos.y + first.pos.y)]);
        if shape.angle != 0.0 {
            let [angle, x, y] = [shape.angle.to_degrees(), shape.pos.x, shape.pos.y].map(number);
            own.push(("transform", format!("rotate({angle} {x} {y})")));
        }
        own.extend([("font-family", family.into()), ("font-size", number(format.font_id.size))]);
        own.extend([("text-anchor", anchor.into()), ("xml:space", "preserve".into())]);
        // For any other anchor, that direction would also swap its start and its end.
        if job.halign == Align::Center && get_base_direction(text.as_str()) == Direction::Rtl {
            own.push(("direction", "rtl".into()));
        }
        document.text("text", [own, fill(colour)].concat(), text.trim_end())?;
    }
    Ok(())
}

/// SVG cannot blend a triangle's corners. So a colour key becomes a gradient, and any other triangle is of one colour.
fn write_mesh(document: &mut Document<'_>, mesh: &Mesh) -> Result<()> {
    let corners = |triangle: &[u32; 3]| triangle.map(|index| mesh.vertices[index as usize]);
    let triangles: Vec<_> = mesh.indices.as_chunks().0.iter().map(corners).collect();
    let is_flat = triangles.iter().all(|[a, b, c]| a.color == b.color && b.color == c.color);
    if let Some(axis) = (0..2).find(|&axis| !is_flat && is_ramp(mesh, axis)) {
        return write_ramp(document, mesh, axis);
    }
    // One path for a run of triangles leaves no seams between them.
    triangles.chunk_by(|a, b| a[0].color == b[0].color).try_for_each(|run| {
        let path = run.iter().map(|corners| path_through(&corners.map(|corner| corner.pos)) + "Z").collect();
        document.empty("path", [vec![("d", path)], fill(run[0][0].color)].concat())
    })
}

/// Whether `mesh` is a bar whose colour changes only along `axis`, with a pair of vertices for each step.
fn is_ramp(mesh: &Mesh, axis: usize) -> bool {
    let (bounds, (steps, rest)) = (mesh.calc_bounds(), mesh.vertices.as_chunks());
    let is_step = |[a, b]: &[Vertex; 2]| {
        a.color == b.color && a.pos[axis] == b.pos[axis] && (a.pos - b.pos)[1 - axis].abs() == bounds.size()[1 - axis]
    };
    rest.is_empty() && steps.iter().all(is_step)
}

fn write_ramp(document: &mut Document<'_>, mesh: &Mesh, axis: usize) -> Result<()> {
    let (bounds, id) = (mesh.calc_bounds(), document.new_id("ramp"));
    let offset = |vertex: &Vertex| (vertex.pos - bounds.min)[axis] / bounds.size()[axis];
    let mut stops: Vec<_> = mesh.vertices.iter().step_by(2).map(|vertex| (offset(vertex), vertex.color)).collect();
    stops.sort_by(|a, b| a.0.total_cmp(&b.0));
    let direction = numbers([("x2", (1 - axis) as f32), ("y2", axis as f32)]);
    document.open("linearGradient", [vec![("id", id.clone())], direction].concat())?;
    for (offset, colour) in stops {
        let place = vec![("offset", format!("{offset:.4}"))];
        document.empty("stop", [place, paint(colour, ["stop-color", "stop-opacity"])].concat())?;
    }
    document.close("linearGradient")?;
    document.empty("rect", [place(bounds), vec![("fill", format!("url(#{id})"))]].concat())
}
