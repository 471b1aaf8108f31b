// Measures any field, colours its spectrum, and draws it for a simulation that has no picture of its own.

typedef struct { uint count, items, item_stride, stride, per_item, merging; } Survey;

// Each work-item finds the largest size and the sum of squares of its share. NaN counts as infinite.
// The second pass merges the results of the first.
kernel void survey(Survey plan, global const float2 *values, global float2 *results) {
    uint item = get_global_id(0);
    if (item >= plan.items) return;
    float peak = 0.0f, sum = 0.0f;
    for (uint i = 0, at = item * plan.item_stride; i < plan.per_item && at < plan.count; i++, at += plan.stride) {
        float2 z = values[at];
        float size = plan.merging ? z.x : sqrt(cnorm(z));
        peak = size <= peak ? peak : size == size ? size : INFINITY;
        sum += plan.merging ? z.y : size * size;
    }
    results[item] = (float2)(peak, sum);
}

typedef struct { float zoom, top, range; int has_gains; } Shading;

// Zero frequency is in the middle, where numpy.fft.fftshift puts it. What a filter removes is dimmed.
kernel void colour_spectrum(Shading shading, global const float2 *spectrum, global const float *gains,
                            global const uint *palette, global uint *pixels) {
    SKIP_SPARE_ITEMS;
    float2 k = (float2)(COLUMN - WIDTH / 2, ROW - HEIGHT / 2) / shading.zoom, corner = floor(k), part = k - corner;
    int x = ((int)corner.x + WIDTH) % WIDTH, y = ((int)corner.y + HEIGHT) % HEIGHT;
    int right = (x + 1) % WIDTH, row = y * WIDTH, next_row = (y + 1) % HEIGHT * WIDTH;
    float scale = 1.0f / shading.top;
    float4 powers = (float4)(cnorm(spectrum[row + x] * scale), cnorm(spectrum[row + right] * scale),
                             cnorm(spectrum[next_row + x] * scale), cnorm(spectrum[next_row + right] * scale));
    // A float's bits are its logarithm to a quarter of a decibel, which is enough for a colour.
    float4 decibels = (convert_float4(as_int4(powers)) / 8388608.0f - 126.96f) * 3.0103f;
    float level = mix(mix(decibels.x, decibels.y, part.x), mix(decibels.z, decibels.w, part.x), part.y);
    uint colour = palette[(int)(255.0f * fmin(fmax(1.0f + level / shading.range, 0.0f), 1.0f))];
    if (shading.has_gains) {
        float3 full = convert_float3(as_uchar4(colour).xyz) / 255.0f;
        colour = pixel(mix(dot(full, (float3)0.16f) * (float3)(0.7f, 0.9f, 1.2f), full, gains[row + x]));
    }
    pixels[CELL] = colour;
}

typedef struct { float gain; int is_real; } Tint;

kernel void colour_field(Tint tint, global const float2 *field, global uint *pixels) {
    SKIP_SPARE_ITEMS;
    float2 z = tint.gain * field[CELL];
    pixels[CELL] = pixel(tint.is_real ? signed_colour(z.x) : phase_colour(z));
}

enum { SIGNED_RAMP, WATER_RAMP, HUE_RAMP, BRIGHTNESS_RAMP, DECADES_RAMP };

typedef struct { int steps; float reach; } Ramps;

// A row of colours for each key. Brightness is shown as the mean of two opposite hues.
kernel void colour_ramps(Ramps ramps, global uint *pixels) {
    if (COLUMN >= ramps.steps) return;
    float share = COLUMN / (ramps.steps - 1.0f), value = ramps.reach * (2.0f * share - 1.0f);
    float2 size = (float2)(ramps.reach * share, 0.0f);
    float3 colour = signed_colour(value);
    if (ROW == WATER_RAMP) colour = water_colour(value);
    if (ROW == HUE_RAMP) colour = phase_colour(0.8f * cis(M_PI_F * (2.0f * share - 1.0f)));
    if (ROW == BRIGHTNESS_RAMP) colour = 0.5f * (phase_colour(size) + phase_colour(-size));
    if (ROW == DECADES_RAMP) colour = signed_colour(0.5f * log10(1.0f + 0.999f * exp10(3.0f * share)));
    pixels[ROW * ramps.steps + COLUMN] = pixel(colour);
}
