// The whole analysis by Bluestein's method, in the GPU's shape, for a padded frame that fits a tile.
// The method's last chirp changes no power, so it is left out.

// The frame and its spectrum both lie in the first half of the tile.
#define EACH_HALF(i) UNROLL for (uint i = 0; i < POINTS / 2; i++)

INLINE void fetch_frame(raw_point *raw, global const uchar *samples, Batch batch, uint frame) {
    uint start = frame_start(batch, min(frame, batch.frames - 1));
    EACH_HALF(i) raw[i] = fetch_sample(samples, start, min(input_point(i), FFT_SIZE - 1u));
}

// Complex spectra are rotated so that the lowest frequency comes first.
INLINE uint display_bin(uint k) { return REAL_INPUT ? k : (k + FFT_SIZE / 2) % FFT_SIZE; }

TILE_KERNEL void analyse_chirped(Batch batch, global const uchar *samples, global const float *window,
                                 global const float2 *means, global const float2 *twiddles,
                                 global const float2 *chirp, global const float2 *filter, global float *partials,
                                 global uchar *levels, global float *powers) {
    local float2 tiles[TILE_POINTS];
    uint run = get_group_id(0) * LINES + INPUT_SEAT.LINE;
    uint first = run_start(batch, run), count = run_start(batch, run + 1) - first;
    // Every work-item of a group must reach every barrier, so short runs idle until the end.
    uint rounds = LINES == 1 ? count : batch.run_frames;

    Partial totals[POINTS / 2];
    float2 weights[POINTS / 2];
    raw_point raw[POINTS / 2];
    EACH_HALF(i) {
        uint n = input_point(i);
        weights[i] = n < FFT_SIZE ? chirp[n] * (window[n] * (1.0f / LENGTH)) : (float2)0.0f;
        totals[i] = empty_partial();
    }
    fetch_frame(raw, samples, batch, first);

    for (uint round = 0; round < rounds; round++) {
        uint frame = first + round;
        bool counts = LINES == 1 || round < count;
        float2 mean = REMOVE_DC && counts ? means[frame] : (float2)0.0f;
        cplx v[POINTS];
        EACH_HALF(i) {
            float2 point = decode_point(raw[i]) - mean;
            v[i] = REAL_INPUT ? splat(weights[i] * point.x) : mul(splat(point), splat(weights[i]));
            v[i + POINTS / 2] = splat((float2)0.0f);
        }
        fetch_frame(raw, samples, batch, frame + 1);
        convolve_tile(v, tiles, twiddles, filter);

        Record line = record_of(batch, frame, levels, powers);
        if (counts) EACH_HALF(i) {
            uint k = input_point(i);
            float power = norm(v[i]) * (REAL_INPUT && (k == 0 || 2 * k == FFT_SIZE) ? 0.5f : 1.0f);
            totals[i] = with_power(totals[i], power);
            if (k < BINS) record(line, display_bin(k), power);
        }
    }

    if (run >= run_count(batch)) return;
    EACH_HALF(i) if (input_point(i) < BINS) store_partial(totals[i], partials, PITCH, run, display_bin(input_point(i)));
}
