// A segment with soft edges.

uniform vec4 ink;
uniform float radius;
flat in vec4 segment;
out vec4 colour;

void main() {
    vec2 along = segment.zw - segment.xy, offset = gl_FragCoord.xy - segment.xy;
    float away = length(offset - along * clamp(dot(offset, along) / dot(along, along), 0.0, 1.0));
    colour = ink * clamp(radius + 0.5 - away, 0.0, 1.0);
}
