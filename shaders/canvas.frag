// One band of a texture of pictures, with its first row at the top.

uniform sampler2D pictures;
// The band's first row and its height, in texels.
uniform vec2 band;
uniform int widens_peaks;
in vec2 place;
out vec4 colour;

// Four taps smooth the cells of a small grid, and cover the texels of a large one.
vec3 smoothed(vec2 at, vec2 footprint, vec2 size) {
    vec2 reach = 0.25 * max(footprint, 0.8);
    vec3 sum = vec3(0.0);
    for (int tap = 0; tap < 4; tap++) {
        vec2 texel = at + reach * (2.0 * vec2(tap & 1, tap >> 1) - 1.0);
        sum += texture(pictures, vec2(texel.x, band.x + clamp(texel.y, 0.5, band.y - 0.5)) / size).rgb;
    }
    return sum / 4.0;
}

// Stripes in a picture are single bins, which must be large enough to see and to paint over.
vec3 brightest(vec2 at, vec2 footprint, vec2 size) {
    vec2 reach = min(1.2 * footprint, 16.0);
    ivec2 first = ivec2(max(at - reach, 0.0)), last = ivec2(min(at + reach, vec2(size.x, band.y) - 1.0));
    vec3 best = vec3(0.0);
    for (int y = first.y; y <= last.y; y++) {
        for (int x = first.x; x <= last.x; x++) {
            vec3 next = texelFetch(pictures, ivec2(x, int(band.x) + y), 0).rgb;
            if (dot(next - best, vec3(1.0)) > 0.0) best = next;
        }
    }
    return best;
}

void main() {
    vec2 size = vec2(textureSize(pictures, 0)), at = vec2(place.x * size.x, (1.0 - place.y) * band.y);
    vec2 footprint = fwidth(at);
    colour = vec4(widens_peaks == 1 ? brightest(at, footprint, size) : smoothed(at, footprint, size), 1.0);
}
