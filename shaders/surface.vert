// A point of the waterfall's surface.

// A position and its light, as kernels/surface.cl writes them.
layout(location = 0) in vec4 vertex;
// The scale and the shift that fit the camera's picture to the pane.
uniform vec4 fit;
// The depth is x times the distance from the eye, plus y.
uniform vec2 depth_map;
uniform float box_height, shrink;
out float height, light;

void main() {
    vec4 at = seen(shrink * vertex.xyz);
    gl_Position = vec4(at.xy * fit.xy + at.w * fit.zw, at.w * depth_map.x + depth_map.y, at.w);
    height = vertex.z / box_height;
    light = vertex.w;
}
