// Music as the northern lights. Low notes are on the left, and a louder note is a taller ray. Each curtain shows the
// spectrum a little later than the one before it, and the samples themselves ripple the lake.
//
//   wavefall sim examples/aurora.cl --source song.flac
//   wavefall sim examples/aurora.cl --source song.flac --steps 600 -o aurora.gif

#pragma wavefall signal 4096
#pragma wavefall size 768 432
#pragma wavefall extra 2
#pragma wavefall init raise_hills
#pragma wavefall step listen glow
#pragma wavefall show paint

#pragma wavefall param range 48 15 90
#pragma wavefall param brightness 1 0.2 5 log
#pragma wavefall param afterglow 0.9 0 0.98

// The share of the picture that lies above the shore.
#define SHORE 0.74f
#define CURTAINS 3

// The first extra plane holds a spectrum for each step, as a ring of rows. The second has a row for each curtain, and these.
enum { HILLS = CURTAINS, LOUDEST };

int heard(Sim sim, int x, int steps_ago) {
    return cell_at(sim, x, (int)(sim.step % sim.height) - min(steps_ago, sim.height - 1));
}

int table(Sim sim, int x, int row) { return sim.width * sim.height + cell_at(sim, clamp(x, 0, sim.width - 1), row); }

// Smooth noise from 0 to 1, with about one feature for each unit of `place`.
float wander(float place, uint seed) {
    float whole = floor(place);
    return mix(noise_at((int)whole, seed), noise_at((int)whole + 1, seed), smoothstep(0.0f, 1.0f, place - whole));
}

// Sound is laid out by octaves, and tilted so that its treble shows. A radio's span is laid out evenly.
float level_of_column(Sim sim, global const float *spectrum, int x) {
    float2 edges = (float2)(x, x + 1) / sim.width;
    if (sim.first_hz != 0.0f) {
        edges = sim.first_hz + edges * sim.rate;
        return peak_between(sim, spectrum, edges.x, edges.y);
    }
    float lowest = 6.0f * sim.bin_hz, octaves = log2(fmin(0.45f * sim.rate, 150.0f * lowest) / lowest);
    return peak_between(sim, spectrum, lowest * exp2(octaves * edges.x), lowest * exp2(octaves * edges.y)) + 3.5f * octaves * edges.x;
}

kernel void raise_hills(Sim sim, global const float2 *in, global float2 *out, global float2 *extra,
                        global const float *spectrum, global const float2 *samples) {
    int x = get_global_id(0), y = get_global_id(1);
    if (y != HILLS) return;
    float across = (float)x / sim.width, valley = 0.25f + 1.7f * fabs(across - 0.56f);
    float2 ridges = 0.0f;
    for (float scale = 1.0f; scale < 70.0f; scale *= 2.0f) {
        ridges += (1.0f - fabs(2.0f * (float2)(wander(4.0f * scale * across, 3 + scale), wander(2.5f * scale * across, 90 + scale)) - 1.0f)) / scale;
    }
    float tree = floor(130.0f * across), pine = (1.0f - fabs(2.0f * (130.0f * across - tree) - 1.0f)) * (0.3f + noise_at(tree, 5));
    extra[table(sim, x, HILLS)] = SHORE - valley * (float2)(0.055f * ridges.x * (1.0f + ridges.x), 0.03f * ridges.y + 0.028f * pine);
}

// Row 0 notes each column's level and its loudness, from 0 to 1. The next rows hang the curtains: a hem and a strength.
kernel void listen(Sim sim, global const float2 *in, global float2 *out, global float2 *extra,
                   global const float *spectrum, global const float2 *samples) {
    int x = get_global_id(0), y = get_global_id(1), curtain = y - 1;
    if (y == 0) {
        float level = level_of_column(sim, spectrum, x), loudest = extra[table(sim, 0, LOUDEST)].x - 100.0f;
        float loudness = clamp(1.0f + (level - fmax(loudest, -60.0f)) / sim.range, 0.0f, 1.0f);
        extra[heard(sim, x, 0)] = (float2)(level, fmax(loudness, 0.9f * extra[heard(sim, x, 1)].y - 0.001f));
    } else if (curtain < CURTAINS) {
        float across = (float)x / sim.width, clock = sim.step / 60.0f, far = curtain;
        float fold = sin((7.0f + 3.0f * far) * across + 0.31f * clock + 2.0f * far) + 0.4f * sin(19.0f * across - 0.53f * clock + far);
        float hem = 0.40f + 0.105f * far + (0.05f - 0.013f * far) * fold + (0.14f - 0.11f * far) * (0.5f - across);
        float loudness = extra[heard(sim, x, 1 + 18 * curtain)].y;
        float rays = 0.7f + 0.3f * wander(170.0f * across + 1.5f * clock, curtain);
        float ends = smoothstep(0.0f, 0.06f, across) * smoothstep(0.0f, 0.1f, 1.0f - across);
        extra[table(sim, x, curtain)] = (float2)(hem, (0.1f + 1.1f * loudness * loudness) * rays * ends);
    }
}

// The state is the light in the sky: oxygen's green in x, and the violet above it in y. Old light rises as it fades.
kernel void glow(Sim sim, global const float2 *in, global float2 *out, global float2 *extra,
                 global const float *spectrum, global const float2 *samples) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x == 0 && y == 0) {
        // The gain follows the music, by 3 dB a second. It is stored plus 100, so that it starts low.
        float loudest = extra[table(sim, 0, LOUDEST)].x - 0.05f;
        for (int column = 0; column < sim.width; column++) loudest = fmax(loudest, extra[heard(sim, column, 0)].x + 100.0f);
        extra[table(sim, 0, LOUDEST)].x = fmax(loudest, 0.0f);
    }
    float down = (float)y / sim.height;
    if (down > SHORE) return;

    // Rays lean towards a point overhead.
    float column = 0.5f * sim.width + (x - 0.5f * sim.width) * (1.0f + 0.42f * (0.5f - down)), left = floor(column);
    float2 light = 0.0f;
    for (int curtain = 0; curtain < CURTAINS; curtain++) {
        float2 here = mix(extra[table(sim, left, curtain)], extra[table(sim, left + 1, curtain)], column - left);
        float nearness = 1.0f / (1.0f + 0.75f * curtain), above = here.x - down;
        float up = fmax(above, 0.0f) / (nearness * (0.05f + 0.2f * here.y)), fall = 1.0f / (1.0f + up * (0.6f + 0.35f * up));
        float under = fmax(-above, 0.0f) / (0.012f * nearness), hem = 1.0f / (1.0f + under * under);
        light += here.y * nearness * hem * fall * fall * (float2)(2.4f * fall, 1.1f * up);
    }
    float2 old = in[cell_at(sim, x, y + 1)];
    out[cell_at(sim, x, y)] = fmax(light, mix(light, old, sim.afterglow) * (float2)(0.98f, 1.03f)) + 1e-9f;
}

kernel void paint(Sim sim, global const float2 *in, global uint *pixels, global float2 *extra,
                  global const float *spectrum, global const float2 *samples) {
    int x = get_global_id(0), y = get_global_id(1), seen_x = x;
    float down = (float)y / sim.height, depth = fmax(down - SHORE, 0.0f) / (1.0f - SHORE), wave = 0.0f;
    if (depth > 0.0f) {
        // The lake mirrors the sky. The newest samples run from the shore towards us, and shift it sideways.
        float gain = exp10((100.0f - fmax(extra[table(sim, 0, LOUDEST)].x, 40.0f)) / 20.0f);
        wave = gain * samples[sim.fft_size - 1 - (int)(sqrt(depth) * min(sim.fft_size - 1, 700))].x;
        wave = wave * rsqrt(1.0f + wave * wave) + 0.3f * sin(60.0f * sqrt(depth) - 0.04f * sim.step + 9.0f * x / sim.width);
        seen_x = clamp(x + (int)(wave * (0.003f + 0.014f * depth) * sim.width), 0, sim.width - 1);
        down = fmax(SHORE - depth * (0.5f + 0.012f * wave), 0.0f);
    }
    int cell = cell_at(sim, seen_x, down * sim.height + 0.5f);
    float2 light = sim.brightness * in[cell], hills = extra[table(sim, seen_x, HILLS)];
    float star = fmax(noise_at(cell, 7) - 0.994f, 0.0f) / 0.006f, low = down / SHORE;
    float3 colour = mix((float3)(0.008f, 0.012f, 0.045f), (float3)(0.02f, 0.07f, 0.13f), low * low);
    colour += light.x * (float3)(0.14f, 1.25f, 0.58f) + light.y * (float3)(1.0f, 0.16f, 1.35f);
    colour += (depth == 0.0f) * star * star * star * (float3)(0.8f, 0.85f, 1.0f);

    float2 cover = clamp((down - hills) * sim.height + 0.5f, 0.0f, 1.0f);
    float snow = 1.0f / (1.0f + 22.0f * fmax(down - hills.x, 0.0f));
    colour = mix(colour, (float3)(0.01f, 0.03f, 0.06f) + snow * (float3)(0.07f, 0.15f, 0.2f), cover.x);
    colour = mix(colour, (float3)(0.004f, 0.01f, 0.02f), cover.y);
    if (depth > 0.0f) colour = colour * (0.6f - 0.25f * depth + 0.1f * wave) + (float3)(0.004f, 0.014f, 0.03f);
    // Bright light whitens, and does not clip.
    colour += 0.1f * fmax(colour.y - 0.7f, 0.0f);
    pixels[cell_at(sim, x, y)] = pixel(colour * rsqrt(0.6f + colour * colour));
}
