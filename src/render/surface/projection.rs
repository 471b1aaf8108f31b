//! Fits the surface's box into a pane, and leads from a point to its place there and back.

use crate::render::Camera;

/// Half the width, along frequency, half the depth, along time, and the height. The newest row is at +y.
pub const BOX: [f32; 3] = [1.0, 0.62, 0.42];
/// A wide or a tall pane stretches the picture by up to this much.
const MOST_STRETCH: f32 = 1.6;
/// A depth is the first over the distance from the eye, plus the second. It runs from -1 at 2 to 1 at 6.
pub(super) const DEPTH_MAP: [f32; 2] = [-6.0, 2.0];

/// Places run from -1 at the pane's left and bottom to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    pub camera: Camera,
    /// The box is drawn this much smaller, and magnified, which takes that much from its perspective.
    pub(super) shrink: f32,
    pub(super) scale: [f32; 2],
    pub(super) shift: [f32; 2],
}

impl Projection {
    /// `size` is the pane's, in points. At a zoom of 1, the box leaves room for its labels.
    pub fn fitting(camera: Camera, size: [f32; 2]) -> Self {
        /// In points: the room before and after the box, across and upwards.
        const ROOM: [[f32; 2]; 2] = [[96.0, 116.0], [50.0, 18.0]];
        let (zoom, camera) = (camera.zoom, Camera { zoom: 1.0, ..camera });
        // From the side or from above it is a plot, whose scales must hold at every depth.
        let shrink = (1.2 * (2.0 * camera.elevation).to_radians().sin()).clamp(0.02, 1.0);
        let corner = |n: u8| [1, 2, 4].map(|bit| f32::from(u8::from(n & bit > 0)));
        let corners = (0..8).map(corner).filter_map(|shares| camera.project(point_at(shares, shrink)));
        let [low, high] = [f32::min, f32::max]
            .map(|pick| [0, 1].map(|axis| corners.clone().map(|place| place[axis]).fold(f32::NAN, pick)));
        let free = |axis: usize| (size[axis] - ROOM[axis][0] - ROOM[axis][1]).max(size[axis] / 2.0);
        let [across, up] = [0, 1].map(|axis| free(axis) / (high[axis] - low[axis]));
        let points = [across.min(MOST_STRETCH * up), up.min(MOST_STRETCH * across)];
        let scale = [0, 1].map(|axis| 2.0 * zoom * points[axis] / size[axis]);
        let middle = |axis: usize| (ROOM[axis][0] - ROOM[axis][1]) / size[axis].max(200.0);
        Self {
            camera,
            shrink,
            scale,
            shift: [0, 1].map(|axis| middle(axis) - scale[axis] * low[axis].midpoint(high[axis])),
        }
    }

    /// The place of the point at these shares of the frequencies, of the time since the newest row, and of the levels.
    pub fn place(&self, shares: [f32; 3]) -> [f32; 2] {
        let seen = self.camera.project(point_at(shares, self.shrink)).unwrap_or_default();
        [0, 1].map(|axis| seen[axis] * self.scale[axis] + self.shift[axis])
    }

    /// The shares of what is drawn at `place`, with that `depth`.
    pub(super) fn shares_at(&self, place: [f32; 2], depth: f32) -> [f32; 3] {
        let seen = [0, 1].map(|axis| (place[axis] - self.shift[axis]) / self.scale[axis]);
        Self::shares_of(
            self.camera.point_at(seen, DEPTH_MAP[0] / (depth - DEPTH_MAP[1])).map(|part| part / self.shrink),
        )
    }

    /// The shares that a vertex stands for.
    pub fn shares_of([x, y, z]: [f32; 3]) -> [f32; 3] {
        [(x / BOX[0] + 1.0) / 2.0, (1.0 - y / BOX[1]) / 2.0, z / BOX[2]]
    }
}

fn point_at([across, back, up]: [f32; 3], shrink: f32) -> [f32; 3] {
    [(2.0 * across - 1.0) * BOX[0], (1.0 - 2.0 * back) * BOX[1], up * BOX[2]].map(|part| part * shrink)
}
