// Decode, window, FFT, power and detector in one kernel, in the GPU's shape.
// Each transform of a work-group takes one run, and keeps its partial result in registers.

INLINE void fetch_frame(raw_point *raw, global const uchar *samples, Batch batch, uint frame) {
    uint start = frame_start(batch, min(frame, batch.frames - 1));
    EACH_INPUT(i) raw[i] = fetch_point(samples, start, input_point(i));
}

// Complex spectra are rotated so that the lowest frequency comes first.
INLINE uint display_bin(uint i) {
    if (REAL_INPUT) return output_bin(i);
    // With an even radix half a turn is a whole number of legs, and the offset stays a constant.
    if (LAST_RADIX % 2 == 0) return butterfly_of(OUTPUT_SEAT, LAST_RADIX, i) + leg_offset(LAST_RADIX, i + LAST_RADIX / 2);
    return (output_bin(i) + LENGTH / 2) % LENGTH;
}

// No `restrict`: with it NVIDIA's compiler keeps the tables in registers and delays the next
// frame's fetch, which halves the groups that fit and costs a quarter of the speed.
TILE_KERNEL void analyse(Batch batch, global const uchar *samples, global const float *window,
                         global const float2 *means, global const float2 *twiddles, global const float2 *turns,
                         global float *partials, global uchar *levels, global float *powers) {
    local float2 tiles[TILE_POINTS];
    Seat me = OUTPUT_SEAT;
    uint run = get_group_id(0) * LINES + me.LINE;
    uint first = run_start(batch, run), count = run_start(batch, run + 1) - first;
    // Every work-item of a group must reach every barrier, so short runs idle until the end.
    uint rounds = LINES == 1 ? count : batch.run_frames;

    Partial totals[POINTS], nyquist = empty_partial();
    raw_point raw[POINTS];
    EACH_OUTPUT(i) totals[i] = empty_partial();
    fetch_frame(raw, samples, batch, first);

    for (uint round = 0; round < rounds; round++) {
        uint frame = first + round;
        bool counts = LINES == 1 || round < count;
        float2 mean = REMOVE_DC && counts ? means[frame] : (float2)0.0f;
        cplx v[POINTS];
        EACH_INPUT(i) {
            uint n = input_point(i);
            float2 weight = REAL_INPUT ? ((global const float2 *)window)[n] : (float2)window[n];
            v[i] = splat((decode_point(raw[i]) - mean) * weight);
        }
        // The next frame's samples travel while this one is transformed.
        fetch_frame(raw, samples, batch, frame + 1);
        transform(v, tiles, twiddles);

        if (REAL_INPUT) {
            barrier(CLK_LOCAL_MEM_FENCE);
            EACH_OUTPUT(i) *cell(tiles, me, output_bin(i), 0, false) = pair_of(v[i]);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        Record line = record_of(batch, frame, levels, powers);
        if (counts && REAL_INPUT && me.ITEM == 0) {
            float power = 0.5f * (v[0].re - v[0].im) * (v[0].re - v[0].im);
            nyquist = with_power(nyquist, power);
            record(line, LENGTH, power);
        }
        if (counts) EACH_OUTPUT(i) {
            float power = norm(v[i]);
            if (REAL_INPUT) {
                uint k = output_bin(i);
                cplx mirror = splat(*cell(tiles, me, k == 0 ? 0 : LENGTH - k, 0, false));
                power = norm(untangle(v[i], mirror, splat(turns[k]))) * (k == 0 ? 0.5f : 1.0f);
            }
            totals[i] = with_power(totals[i], power);
            record(line, display_bin(i), power);
        }
    }

    if (run >= run_count(batch)) return;
    EACH_OUTPUT(i) store_partial(totals[i], partials, PITCH, run, display_bin(i));
    if (REAL_INPUT && me.ITEM == 0) store_partial(nyquist, partials, PITCH, run, LENGTH);
}
