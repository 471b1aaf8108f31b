// A particle as a spot of light.

// A position, and the depth of the potential from 0 to 1. That is -1 for dark matter.
layout(location = 0) in vec4 particle;
uniform sampler2D palette;
// A spot's side in pixels, and the share of the stars that stand out.
uniform vec2 spot;
// The last picture's glow, and how much light in a pixel of it is a crowd. With 0 there was no last picture.
uniform sampler2D glow;
uniform float crowd;
flat out vec3 light;

float chance(uint bits) {
    for (int round = 0; round < 2; round++) bits = (bits ^ (bits >> 15)) * 0x2c1b3c6du;
    return float(bits >> 8) / 16777216.0;
}

void main() {
    gl_Position = seen(particle.xyz);
    gl_PointSize = spot.x;
    // A few giants make the picture sparkle, and show the motion.
    float draw = chance(uint(gl_VertexID) * 0x9e3779b1u + 1u), giant = 1.0 + 24.0 * pow(max(1.0 - draw / spot.y, 0.0), 3.0);
    vec3 star = textureLod(palette, vec2((0.5 + 255.0 * particle.w) / 256.0, 0.5), 0.0).rgb;
    light = particle.w < 0.0 ? vec3(0.05, 0.03, 0.16) : giant * star * star;

    // Points on one pixel wait for each other, so a crowd is drawn by a share of its stars, which shine for the rest.
    if (crowd == 0.0 || draw < spot.y) return;
    vec3 there = textureLod(glow, 0.5 + 0.5 * gl_Position.xy / gl_Position.w, 0.0).rgb;
    float share = clamp(crowd / (max(there.r, there.b) + 1e-6), 1.0 / 64.0, 1.0);
    light /= share;
    if (draw >= mix(spot.y, 1.0, share)) gl_Position = vec4(2.0, 2.0, 0.0, 1.0);
}
