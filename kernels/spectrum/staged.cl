// The two ends of the analysis for sizes that no fused kernel takes. The FFT runs between them.
// A frame makes POINT_COUNT complex points.

// An even number of real samples is packed two to a point.
#define PACKED_REAL (POINT_COUNT < FFT_SIZE)

kernel void window_frames(Batch batch, global const uchar *samples, global const float *window,
                          global const float2 *means, global float2 *points) {
    uint n = get_global_id(0), frame = get_global_id(1), start = frame_start(batch, frame);
    if (n >= POINT_COUNT) return;
    float2 mean = REMOVE_DC ? means[frame] : (float2)0.0f, point;
    if (PACKED_REAL) {
        point = (decode_point(fetch_point(samples, start, n)) - mean) * vload2(n, window);
    } else if (COMPONENTS == 2) {
        point = (decode_point(fetch_point(samples, start, n)) - mean) * window[n];
    } else {
        point = (float2)((decode(fetch(samples, place(start, n))) - mean.x) * window[n], 0.0f);
    }
    points[frame * POINT_COUNT + n] = point;
}

// Complex spectra are rotated so that the lowest frequency comes first.
INLINE uint source_bin(uint bin) { return COMPONENTS == 2 ? (bin + (FFT_SIZE + 1) / 2) % FFT_SIZE : bin; }

INLINE float power_of_bin(global const float2 *spectrum, uint bin) {
    float2 z = spectrum[source_bin(bin)];
    bool edge = COMPONENTS == 1 && (bin == 0 || 2 * bin == FFT_SIZE);
    return (z.x * z.x + z.y * z.y) * (edge ? 0.5f : 1.0f);
}

INLINE real power_from(global const float2 *spectrum, uint bin) {
#if LANES == 16
    if (bin > 0 && bin + 16 < BINS && source_bin(bin) < source_bin(bin + 15)) {
        global const float *values = (global const float *)(spectrum + source_bin(bin));
        float16 low = vload16(0, values), high = vload16(1, values);
        return norm(complex_of((float16)(low.even, high.even), (float16)(low.odd, high.odd)));
    }
    float powers[16];
    for (uint i = 0; i < 16; i++) powers[i] = power_of_bin(spectrum, min(bin + i, BINS - 1u));
    return vload16(0, powers);
#else
    return power_of_bin(spectrum, bin);
#endif
}

kernel void detect(Batch batch, global const float2 *spectra, global float *partials, global uchar *levels,
                   global float *powers) {
    uint bin = get_global_id(0) * LANES, run = get_global_id(1);
    if (bin >= BINS) return;
    Partial total = empty_partial();
    for (uint frame = run_start(batch, run), end = run_start(batch, run + 1); frame < end; frame++) {
        real power = power_from(spectra + frame * (PACKED_REAL ? BINS : FFT_SIZE), bin);
        total = with_power(total, power);
        record(record_of(batch, frame, levels, powers), bin, power);
    }
    store_partial(total, partials, PITCH, run, bin);
}
