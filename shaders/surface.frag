// The surface, in the flat waterfall's colours.

uniform sampler2D palette;
uniform vec4 floor_colour;
in float height, light;
out vec4 colour;

void main() {
    // A little grey keeps the shapes visible where the palette is black.
    vec3 lit = light * (from_palette(palette, height) + 0.07 * (1.0 - height));
    colour = light < 0.0 ? floor_colour : vec4(lit, 1.0);
}
