//! What a pane's places and colours mean.

use std::f64::consts::TAU;

use super::Pane;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub name: &'static str,
    /// The coordinates of a pane's left and right edges, or of its top and bottom.
    pub ends: [f64; 2],
}

impl Axis {
    /// The two axes of a grid whose cell (row, column) is at (y, x) = `spacing` (row, column).
    pub(super) fn of_cells(size: [usize; 2], spacing: f64) -> [Self; 2] {
        [("x", size[0]), ("y", size[1])]
            .map(|(name, count)| Self { name, ends: [-0.5, count as f64 - 0.5].map(|cell| cell * spacing) })
    }

    pub(super) fn of_periodic_square(side: usize) -> [Self; 2] {
        Self::of_cells([side; 2], TAU / side as f64)
    }

    /// The coordinate that is `share` of the way from the first end to the second.
    pub fn at(&self, share: f64) -> f64 {
        self.ends[0] + share * (self.ends[1] - self.ends[0])
    }

    pub fn share_of(&self, coordinate: f64) -> f64 {
        (coordinate - self.ends[0]) / (self.ends[1] - self.ends[0])
    }
}

/// How a field's values become colours. Each number is the value that the kernel's gain scales to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shading {
    Signed(f64),
    Water(f64),
    /// Phase as hue, and magnitude as brightness.
    Phase(f64),
    /// The three decades under this peak.
    Decades(f64),
    /// From black to white.
    Grey([f64; 2]),
    /// The colours are a picture's own, or come from a user's kernel.
    Own,
}

/// A field's axes, and what its values are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FieldLegend {
    pub axes: [Axis; 2],
    pub quantity: &'static str,
    pub shading: Shading,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColourKey {
    pub name: String,
    /// The values of the first and the last colour.
    pub ends: [f64; 2],
    pub is_logarithmic: bool,
    /// At even steps between the ends.
    pub colours: Vec<[u8; 3]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PaneLegend {
    pub pane: Pane,
    pub axes: [Axis; 2],
    pub keys: Vec<ColourKey>,
}

/// A point on a pane, from 0 to 1 across it and down it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pointer {
    pub pane: Pane,
    pub place: [f32; 2],
}

/// The coordinates and then the values of the cell under the pointer, each with its name.
pub type Reading = Vec<(String, f64)>;
