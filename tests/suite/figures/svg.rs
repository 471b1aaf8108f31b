//! An SVG, read back as another program would read it.

use base64::prelude::{BASE64_STANDARD, Engine};
use egui::{Pos2, Rect, pos2, vec2};
use image::RgbImage;
use roxmltree::{Document, Node};

use crate::program::Desk;

pub struct Svg {
    pub title: String,
    /// Each with the point that anchors it.
    pub texts: Vec<(String, Pos2)>,
    pub pictures: Vec<(Rect, RgbImage)>,
    pub traces: Vec<(String, Vec<Pos2>)>,
    pub lines: Vec<[Pos2; 2]>,
    /// The colour key's stops, from its top.
    pub key: Vec<String>,
    pub background: String,
}

fn number(node: Node<'_, '_>, name: &str) -> f32 {
    node.attribute(name).unwrap().parse().unwrap()
}

fn point(node: Node<'_, '_>, [x, y]: [&str; 2]) -> Pos2 {
    pos2(number(node, x), number(node, y))
}

impl Svg {
    pub fn open(desk: &Desk, name: &str) -> Self {
        Self::parse(&std::fs::read_to_string(desk.path(name)).unwrap())
    }

    pub fn parse(text: &str) -> Self {
        let document = Document::parse(text).unwrap();
        assert!(document.root_element().has_tag_name(("http://www.w3.org/2000/svg", "svg")));
        let all = |name: &'static str| document.descendants().filter(move |node| node.tag_name().name() == name);
        assert_eq!(all("script").count(), 0);
        let picture = |node: Node<'_, '_>| {
            let data = node.attribute(("http://www.w3.org/1999/xlink", "href")).unwrap();
            let png = BASE64_STANDARD.decode(data.strip_prefix("data:image/png;base64,").unwrap()).unwrap();
            let place =
                Rect::from_min_size(point(node, ["x", "y"]), vec2(number(node, "width"), number(node, "height")));
            (place, image::load_from_memory(&png).unwrap().into_rgb8())
        };
        let trace = |node: Node<'_, '_>| {
            let pairs = node.attribute("d")?.split(['M', 'L']).filter_map(|pair| pair.split_once(','));
            Some((
                node.attribute("id")?.into(),
                pairs.map(|(x, y)| pos2(x.parse().unwrap(), y.parse().unwrap())).collect(),
            ))
        };
        Self {
            title: all("title").next().unwrap().text().unwrap().into(),
            texts: all("text").map(|node| (node.text().unwrap().into(), point(node, ["x", "y"]))).collect(),
            pictures: all("image").map(picture).collect(),
            traces: all("path").filter_map(trace).collect(),
            lines: all("line").map(|node| [point(node, ["x1", "y1"]), point(node, ["x2", "y2"])]).collect(),
            key: all("stop").map(|node| node.attribute("stop-color").unwrap().into()).collect(),
            background: all("rect").next().unwrap().attribute("fill").unwrap().into(),
        }
    }

    pub fn words(&self) -> Vec<&str> {
        self.texts.iter().map(|(text, _)| text.as_str()).collect()
    }

    pub fn count(&self, text: &str) -> usize {
        self.words().into_iter().filter(|&own| own == text).count()
    }

    /// The lines of the table of markers.
    pub fn markers(&self) -> Vec<&str> {
        self.words().into_iter().filter(|text| matches!(text.as_bytes(), [b'M', b'1'..=b'9', ..])).collect()
    }

    pub fn trace(&self, name: &str) -> &[Pos2] {
        &self.traces.iter().find(|(id, _)| id == name).unwrap().1
    }
}
