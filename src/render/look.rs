//! What changes a picture without changing its analysis.

use super::Colormap;
use crate::dsp::level::{LevelRange, Levels};
use crate::spectrum::{MOST_OVERLAID, Trace};

pub struct TraceStyle {
    pub name: &'static str,
    pub colour: [u8; 3],
    pub(super) opacity: f32,
    /// In points.
    pub(super) width: f32,
}

impl TraceStyle {
    pub fn of(trace: Trace) -> Self {
        let (name, colour, opacity, width) = match trace {
            Trace::Live => ("Live", [255, 214, 102], 0.5, 0.7),
            Trace::Average => ("Average", [255, 255, 255], 0.85, 0.9),
            Trace::Max => ("Max hold", [255, 96, 110], 0.7, 0.8),
            Trace::Min => ("Min hold", [190, 140, 255], 0.7, 0.8),
        };
        Self { name, colour, opacity, width }
    }

    /// For the average of another channel. `index` counts those that are overlaid.
    pub fn overlaid(index: usize) -> Self {
        const COLOURS: [[u8; 3]; MOST_OVERLAID] = [
            [110, 235, 140],
            [255, 140, 220],
            [205, 110, 30],
            [130, 170, 255],
            [200, 230, 90],
            [90, 230, 220],
            [200, 170, 150],
        ];
        Self { colour: COLOURS[index % MOST_OVERLAID], ..Self::of(Trace::Average) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Look {
    /// In `levels`.
    pub range: LevelRange,
    pub levels: Levels,
    pub colormap: Colormap,
    /// By `Trace`.
    pub traces: [bool; 4],
    pub persistence: bool,
    /// The samples that the waterfall's height stands for. `None` fits all of its rows.
    pub span: Option<f64>,
    /// The sample at its top edge. `None` follows the newest.
    pub top: Option<f64>,
    /// The spectrum's share of the height.
    pub split: f32,
}

impl Default for Look {
    fn default() -> Self {
        let traces = Trace::ALL.map(|trace| trace != Trace::Min);
        Self {
            range: LevelRange::INITIAL,
            levels: Levels::default(),
            colormap: Colormap::default(),
            traces,
            persistence: true,
            span: None,
            top: None,
            split: 0.42,
        }
    }
}
