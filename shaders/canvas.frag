// One band of a texture of pictures, with its first row at the top.

uniform sampler2D pictures;
// The band's first row and its height, in texels.
uniform vec2 band;
in vec2 place;
out vec4 colour;

void main() {
    vec2 size = vec2(textureSize(pictures, 0)), at = vec2(place.x * size.x, (1.0 - place.y) * band.y);
    // Four taps smooth the cells of a small grid, and cover the texels of a large one.
    vec2 reach = 0.25 * max(fwidth(at), 0.8);
    vec4 sum = vec4(0.0);
    for (int tap = 0; tap < 4; tap++) {
        vec2 texel = at + reach * (2.0 * vec2(tap & 1, tap >> 1) - 1.0);
        sum += texture(pictures, vec2(texel.x, band.x + clamp(texel.y, 0.5, band.y - 0.5)) / size);
    }
    colour = vec4(sum.rgb / 4.0, 1.0);
}
