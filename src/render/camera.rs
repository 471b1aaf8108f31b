//! A camera that goes round the origin, with z upwards. The scene is about the cube from -1 to 1.

use std::ffi::CStr;

use crate::gpu::opengl::Uniform;

/// From the origin to the eye.
const DISTANCE: f32 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Camera {
    /// Degrees anticlockwise from above. At 0 it looks along y, with x to the right.
    pub azimuth: f32,
    /// Degrees above the plane z = 0.
    pub elevation: f32,
    /// At 1, the picture spans -1 to 1 at the origin.
    pub zoom: f32,
}

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl Camera {
    /// The unit vectors to the picture's right, to its top, and towards the eye.
    fn axes(&self) -> [[f32; 3]; 3] {
        let ((sine, cosine), (up, level)) =
            (self.azimuth.to_radians().sin_cos(), self.elevation.to_radians().sin_cos());
        [[cosine, sine, 0.0], [-sine * up, cosine * up, level], [sine * level, -cosine * level, up]]
    }

    /// What `shaders/camera.glsl` needs.
    pub(super) fn uniforms(&self) -> [(&'static CStr, Uniform<'static>); 3] {
        let ([right, top, back], focal) = (self.axes(), DISTANCE * self.zoom);
        let row = |[x, y, z]: [f32; 3], gain: f32, offset| Uniform::Vec4([gain * x, gain * y, gain * z, offset]);
        [
            (c"camera_x", row(right, focal, 0.0)),
            (c"camera_y", row(top, focal, 0.0)),
            (c"camera_w", row(back, -1.0, DISTANCE)),
        ]
    }

    /// Where a point is in the picture, from -1 at the left and the bottom to 1. `None` if it is not before the eye.
    pub fn project(&self, point: [f32; 3]) -> Option<[f32; 2]> {
        let [right, top, back] = self.axes();
        let depth = DISTANCE - dot(point, back);
        (depth > 0.0).then(|| [right, top].map(|axis| DISTANCE * self.zoom * dot(point, axis) / depth))
    }

    /// The x and y of the point in the plane z = 0 that shows at `place`, if one does.
    pub fn on_floor(&self, place: [f32; 2]) -> Option<[f32; 2]> {
        let [at_eye, further] = [0.0, 1.0].map(|depth| self.point_at(place, depth)[2]);
        let depth = at_eye / (at_eye - further);
        let [x, y, _] = self.point_at(place, depth);
        (depth > 0.0 && depth.is_finite()).then_some([x, y])
    }

    /// The point that shows at `place`, and lies `depth` before the eye.
    pub(super) fn point_at(&self, place: [f32; 2], depth: f32) -> [f32; 3] {
        let [right, top, back] = self.axes();
        let ray = |axis: usize| (place[0] * right[axis] + place[1] * top[axis]) / (DISTANCE * self.zoom) - back[axis];
        [0, 1, 2].map(|axis| DISTANCE * back[axis] + depth * ray(axis))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_above_the_picture_is_the_plane_and_a_place_leads_back_to_its_point() {
        let above = Camera { azimuth: 0.0, elevation: 90.0, zoom: 2.0 };
        let is_near = |a: [f32; 2], b: [f32; 2]| (a[0] - b[0]).hypot(a[1] - b[1]) < 1e-5;
        assert!(is_near(above.project([0.25, -0.5, 0.0]).unwrap(), [0.5, -1.0]));
        assert_eq!(above.project([0.0, 0.0, 5.0]), None);

        let aslant = Camera { azimuth: 130.0, elevation: 10.0, zoom: 0.7 };
        assert!(is_near(aslant.on_floor(aslant.project([0.3, -0.8, 0.0]).unwrap()).unwrap(), [0.3, -0.8]));
        assert_eq!(aslant.on_floor([0.0, 0.9]), None, "that is sky");
    }
}
