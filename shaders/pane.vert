// A quad that fills the viewport.

// From (0, 0) at the bottom left to (1, 1).
out vec2 place;

void main() {
    place = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(2.0 * place - 1.0, 0.0, 1.0);
}
