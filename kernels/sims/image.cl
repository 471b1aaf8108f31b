// Filters a picture's spectrum. Frequencies are in cycles a pixel.

enum { NO_FILTER, LOW_PASS, HIGH_PASS, BAND_PASS };

static inline float2 frequency(void) {
    return (float2)((float)wavenumber(COLUMN, WIDTH) / WIDTH, (float)wavenumber(ROW, HEIGHT) / HEIGHT);
}

// 1 below `cutoff` and 0 above. Rounding must not decide for a bin that lies exactly on it.
static inline float below(float size, float cutoff, float softness, float tie) {
    if (softness == 0.0f) return size <= cutoff * (1.0f + tie * 1e-6f);
    return coverage(size - cutoff, 2.0f * softness * cutoff + 1e-9f);
}

typedef struct { int kind; float cutoff, upper, softness; } Filter;

kernel void build_gains(Filter filter, global const float *notches, global float *gains) {
    SKIP_SPARE_ITEMS;
    float size = length(frequency()), low = below(size, filter.cutoff, filter.softness, 1.0f);
    float band = below(size, filter.upper, filter.softness, 1.0f) * (1.0f - below(size, filter.cutoff, filter.softness, -1.0f));
    if (filter.cutoff == 0.0f) band = below(size, filter.upper, filter.softness, 1.0f);
    float gain = filter.kind == LOW_PASS ? low : filter.kind == HIGH_PASS ? 1.0f - low : filter.kind == BAND_PASS ? band : 1.0f;
    // Gains must be even, or a real picture would turn complex, and the two colours that share a plane would mix.
    int mirror = (HEIGHT - ROW) % HEIGHT * WIDTH + (WIDTH - COLUMN) % WIDTH;
    gains[CELL] = gain * (1.0f - fmax(notches[CELL], notches[mirror]));
}

kernel void take_notches(global const float2 *given, global float *notches) {
    SKIP_SPARE_ITEMS;
    notches[CELL] = given[CELL].x;
}

kernel void apply_gains(global const float2 *spectrum, global const float *gains, global float2 *filtered) {
    SKIP_SPARE_ITEMS;
    filtered[CELL] = spectrum[CELL] * gains[CELL];
}

// The stroke is on the centred spectrum. Each notch has a mirror image, which keeps the picture real.
kernel void draw(Stroke stroke, global float *notches) {
    SKIP_SPARE_ITEMS;
    float2 zero = ((float2)(WIDTH / 2, HEIGHT / 2) + 0.5f) / (float2)(WIDTH, HEIGHT);
    float away = fmin(distance_to_stroke(stroke, zero + frequency()), distance_to_stroke(stroke, zero - frequency()));
    float ink = coverage(away - stroke.radius, stroke.radius);
    notches[CELL] = stroke.tool == ERASE ? fmin(notches[CELL], 1.0f - ink) : fmax(notches[CELL], ink);
}

// A colour picture is two planes: red + i green, and blue. This is its brightness, by ITU-R 601.
kernel void take_brightness(global const float2 *red_green, global const float2 *blue, global float2 *brightness) {
    SKIP_SPARE_ITEMS;
    brightness[CELL] = (float2)(dot(red_green[CELL], (float2)(0.299f, 0.587f)) + 0.114f * blue[CELL].x, 0.0f);
}

enum { GREY, RGB, MAGNITUDE };

typedef struct { int channels; float black, white; int is_filtered, has_alpha; } Tones;

// A filter that takes out the mean leaves values around zero, which is then shown as mid-grey.
kernel void colour(Tones tones, global const float2 *first, global const float2 *second, global const ushort *alpha,
                   global const float *gains, global uint *pixels) {
    SKIP_SPARE_ITEMS;
    float2 z = first[CELL];
    float3 value = tones.channels == RGB ? (float3)(z, second[CELL].x) : (float3)(tones.channels == GREY ? z.x : cabs(z));
    float mean_lost = tones.is_filtered && tones.channels != MAGNITUDE ? 1.0f - gains[0] : 0.0f;
    float3 shown = (value - tones.black * (1.0f - mean_lost)) / (tones.white - tones.black) + 0.5f * mean_lost;
    if (tones.has_alpha) {
        // A chequerboard shows through what is transparent.
        int square = max(max(WIDTH, HEIGHT) / 48, 1);
        float behind = (COLUMN / square + ROW / square) % 2 ? 0.25f : 0.35f;
        shown = mix((float3)behind, clamp(shown, 0.0f, 1.0f), alpha[CELL] / 65535.0f);
    }
    pixels[CELL] = pixel(shown);
}
