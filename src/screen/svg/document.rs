//! The elements and attributes of an SVG file.

use std::io::Write;

use anyhow::Result;
use egui::{Color32, Pos2, Rect, Stroke};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, BytesText, Event};

pub type Attributes = Vec<(&'static str, String)>;

pub struct Document<'a> {
    writer: Writer<&'a mut dyn Write>,
    /// That of the group that is open, if one is.
    clip: Option<Rect>,
    ids: usize,
}

impl<'a> Document<'a> {
    /// `page` is what is shown, and `size` its pixels.
    pub fn begin(file: &'a mut dyn Write, size: [usize; 2], page: Rect) -> Result<Self> {
        let mut document = Self { writer: Writer::new_with_indent(file, b' ', 1), clip: None, ids: 0 };
        document.writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        let attributes = vec![
            ("xmlns", "http://www.w3.org/2000/svg".into()),
            ("xmlns:xlink", "http://www.w3.org/1999/xlink".into()),
            ("version", "1.1".into()),
            ("width", size[0].to_string()),
            ("height", size[1].to_string()),
            ("viewBox", format!("0 0 {} {}", number(page.width()), number(page.height()))),
        ];
        document.open("svg", attributes).map(|()| document)
    }

    pub fn end(mut self) -> Result<()> {
        self.clip_to(None)?;
        self.close("svg")?;
        Ok(self.writer.get_mut().write_all(b"\n")?)
    }

    /// An id that no other element has.
    pub fn new_id(&mut self, kind: &str) -> String {
        self.ids += 1;
        format!("{kind}-{}", self.ids)
    }

    pub fn open(&mut self, name: &str, attributes: Attributes) -> Result<()> {
        Ok(self.writer.write_event(Event::Start(tag(name, &attributes)))?)
    }

    pub fn close(&mut self, name: &str) -> Result<()> {
        Ok(self.writer.write_event(Event::End(BytesEnd::new(name)))?)
    }

    pub fn empty(&mut self, name: &str, attributes: Attributes) -> Result<()> {
        Ok(self.writer.write_event(Event::Empty(tag(name, &attributes)))?)
    }

    /// An element that holds `text`. Characters that XML cannot hold, even escaped, become spaces.
    pub fn text(&mut self, name: &str, attributes: Attributes, text: &str) -> Result<()> {
        let text = text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), " ");
        self.open(name, attributes)?;
        self.writer.write_event(Event::Text(BytesText::new(&text)))?;
        self.close(name)
    }

    /// libxml2 gives up once it holds 10 MB, and is sure to let go of what it has read only in a long run of spaces.
    pub fn let_readers_catch_up(&mut self) -> Result<()> {
        Ok(self.writer.get_mut().write_all(&[b' '; 8192])?)
    }

    /// Confines the elements that follow to `clip`.
    pub fn clip_to(&mut self, clip: Option<Rect>) -> Result<()> {
        if clip == self.clip {
            return Ok(());
        }
        if std::mem::replace(&mut self.clip, clip).is_some() {
            self.close("g")?;
        }
        let Some(clip) = clip else { return Ok(()) };
        let id = self.new_id("clip");
        self.open("clipPath", vec![("id", id.clone())])?;
        self.empty("rect", place(clip))?;
        self.close("clipPath")?;
        self.open("g", vec![("clip-path", format!("url(#{id})"))])
    }
}

fn tag<'a>(name: &'a str, attributes: &Attributes) -> BytesStart<'a> {
    BytesStart::new(name).with_attributes(attributes.iter().map(|(key, value)| (*key, value.as_str())))
}

/// To a hundredth.
pub fn number(value: f32) -> String {
    ((f64::from(value) * 100.0).round() / 100.0 + 0.0).to_string()
}

pub fn place(area: Rect) -> Attributes {
    numbers([("x", area.left()), ("y", area.top()), ("width", area.width()), ("height", area.height())])
}

pub fn numbers<const N: usize>(attributes: [(&'static str, f32); N]) -> Attributes {
    attributes.map(|(key, value)| (key, number(value))).into()
}

/// Path data for straight lines through `points`.
pub fn path_through(points: &[Pos2]) -> String {
    let step = |(index, point): (usize, &Pos2)| {
        format!("{}{},{}", if index == 0 { 'M' } else { 'L' }, number(point.x), number(point.y))
    };
    points.iter().enumerate().map(step).collect()
}

/// `colour`, under the names of its two attributes.
pub fn paint(colour: Color32, [name, opacity]: [&'static str; 2]) -> Attributes {
    let [red, green, blue, alpha] = colour.to_srgba_unmultiplied();
    let hue = (name, format!("#{red:02x}{green:02x}{blue:02x}"));
    match alpha {
        0 => vec![(name, "none".into())],
        255 => vec![hue],
        _ => vec![hue, (opacity, number(f32::from(alpha) / 255.0))],
    }
}

pub fn fill(colour: Color32) -> Attributes {
    paint(colour, ["fill", "fill-opacity"])
}

pub fn outline(stroke: Stroke) -> Attributes {
    if stroke.is_empty() {
        return Vec::new();
    }
    [paint(stroke.color, ["stroke", "stroke-opacity"]), numbers([("stroke-width", stroke.width)])].concat()
}
