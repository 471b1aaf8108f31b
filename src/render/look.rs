//! What changes a picture without changing its analysis.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Camera, Colormap, Ink, Theme};
use crate::dsp::level::{LevelRange, Levels};
use crate::spectrum::{MOST_OVERLAID, Trace};

/// How a line of the spectrum is drawn in the current theme.
pub struct TraceStyle {
    pub name: &'static str,
    pub colour: [u8; 3],
    pub opacity: f32,
    /// In points.
    pub width: f32,
}

impl TraceStyle {
    pub fn of(trace: Trace) -> Self {
        let (name, ink, opacity, width) = match trace {
            Trace::Live => ("Live", Ink::new([255, 214, 102], [164, 112, 0]), 0.5, 0.7),
            Trace::Average => ("Average", Ink::new([255, 255, 255], [12, 18, 36]), 0.85, 0.9),
            Trace::Max => ("Max hold", Ink::new([255, 96, 110], [208, 28, 56]), 0.7, 0.8),
            Trace::Min => ("Min hold", Ink::new([190, 140, 255], [120, 52, 200]), 0.7, 0.8),
        };
        // A thin dark line on white looks fainter than a bright one on black.
        let boost = Theme::current().pick(0.0, 0.15);
        Self { name, colour: ink.into(), opacity: opacity + boost, width: width + boost }
    }

    /// For the average of another channel. `index` counts those that are overlaid.
    pub fn overlaid(index: usize) -> Self {
        const INKS: [Ink; MOST_OVERLAID] = [
            Ink::new([110, 235, 140], [0, 132, 52]),
            Ink::new([255, 140, 220], [196, 36, 160]),
            Ink::new([205, 110, 30], [128, 60, 8]),
            Ink::new([130, 170, 255], [28, 68, 216]),
            Ink::new([200, 230, 90], [104, 124, 0]),
            Ink::new([90, 230, 220], [0, 126, 130]),
            Ink::new([200, 170, 150], [146, 96, 84]),
        ];
        Self { colour: INKS[index % MOST_OVERLAID].into(), ..Self::of(Trace::Average) }
    }
}

/// Which way the waterfall's time axis lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum TimeDirection {
    /// The rows fall from under the spectrum, with the newest at the top
    #[default]
    Down,
    /// Time runs from left to right, with the spectrum beside it
    Right,
}

impl TimeDirection {
    /// Puts a width and a height in the order of frequency and time, or back again.
    pub fn order<T>(self, [first, second]: [T; 2]) -> [T; 2] {
        if self == Self::Right { [second, first] } else { [first, second] }
    }
}

/// How the waterfall is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum View {
    /// As a picture
    #[default]
    #[value(name = "2d")]
    Flat,
    /// As a lit surface
    #[value(name = "3d")]
    Surface,
}

/// The user's choices of how a picture is drawn. A change invalidates nothing, as shaders apply them.
///
/// A field whose serde name is `table.key` is remembered under that key of `settings.toml`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Style {
    #[serde(rename = "display.colormap", with = "crate::dsp::stored::by_name")]
    pub colormap: Colormap,
    /// Which are drawn, indexed by `Trace`.
    #[serde(rename = "display.traces", serialize_with = "write_traces", deserialize_with = "read_traces")]
    pub traces: [bool; 4],
    #[serde(rename = "display.persistence")]
    pub persistence: bool,
    #[serde(rename = "display.time", with = "crate::dsp::stored::by_name")]
    pub time: TimeDirection,
    #[serde(rename = "display.view", with = "crate::dsp::stored::by_name")]
    pub view: View,
    /// It looks at the surface.
    pub camera: Camera,
    /// Whether the user has asked for the direction of time, which the time view then leaves alone.
    pub is_time_chosen: bool,
    /// The spectrum's share of the width, while time runs right.
    #[serde(rename = "display.side_split", serialize_with = "write_split", deserialize_with = "read_split")]
    pub side_split: f32,
    /// The spectrum's share of the height, while time runs down.
    #[serde(rename = "display.split", serialize_with = "write_split", deserialize_with = "read_split")]
    pub split: f32,
}

impl Default for Style {
    fn default() -> Self {
        let traces = Trace::ALL.map(|trace| trace != Trace::Min);
        Self {
            colormap: Colormap::default(),
            traces,
            persistence: true,
            time: TimeDirection::default(),
            view: View::default(),
            camera: Camera { azimuth: 18.0, elevation: 32.0, zoom: 1.0 },
            is_time_chosen: false,
            side_split: 0.2,
            split: 0.42,
        }
    }
}

impl Style {
    /// How the panes lie. A surface has its own axes, and the spectrum stands above it.
    pub fn direction(&self) -> TimeDirection {
        if self.view == View::Surface { TimeDirection::Down } else { self.time }
    }

    /// The spectrum's share, for the present direction of time.
    pub fn split_mut(&mut self) -> &mut f32 {
        if self.direction() == TimeDirection::Right { &mut self.side_split } else { &mut self.split }
    }
}

fn name_of(trace: Trace) -> String {
    format!("{trace:?}").to_lowercase()
}

fn write_traces<S: Serializer>(shown: &[bool; 4], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(Trace::ALL.into_iter().filter(|&trace| shown[trace as usize]).map(name_of))
}

/// Names that a later release has added are passed over.
fn read_traces<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[bool; 4], D::Error> {
    Vec::<String>::deserialize(deserializer).map(|names| Trace::ALL.map(|trace| names.contains(&name_of(trace))))
}

fn write_split<S: Serializer>(split: &f32, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64((f64::from(*split) * 1000.0).round() / 1000.0)
}

fn read_split<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f32, D::Error> {
    f64::deserialize(deserializer).map(|split| split.clamp(0.1, 0.9) as f32)
}

/// All that the shaders need to draw one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Look {
    pub style: Style,
    /// In the unit of `levels`.
    pub range: LevelRange,
    pub levels: Levels,
    /// The samples that the waterfall's length stands for. `None` fits all of its rows.
    pub span: Option<f64>,
    /// The sample at its newest edge. `None` follows the newest.
    pub top: Option<f64>,
}

impl Default for Look {
    fn default() -> Self {
        Self { style: Style::default(), range: LevelRange::INITIAL, levels: Levels::default(), span: None, top: None }
    }
}
