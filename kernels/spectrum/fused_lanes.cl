// Decode, window, FFT, power and detector in one kernel, in the CPU's shape.
// A work-item takes several runs in a row, 16 frames at a time, whichever runs those are in.

INLINE void load_frames(local cplx *tile, Batch batch, uint first, uint count, global const uchar *samples,
                        global const float *window, global const float2 *means) {
    uint starts[16];
    float mean_re[16], mean_im[16];
    for (uint lane = 0; lane < 16; lane++) {
        uint frame = first + min(lane, count - 1);
        float2 mean = REMOVE_DC ? means[frame] : (float2)0.0f;
        starts[lane] = frame_start(batch, frame);
        mean_re[lane] = mean.x;
        mean_im[lane] = mean.y;
    }
    cplx mean = REMOVE_DC ? complex_of(vload16(0, mean_re), vload16(0, mean_im)) : splat((float2)0.0f);

    for (uint n = 0; n < LENGTH; n += 8) {
        float16 block[16];
        UNROLL for (uint lane = 0; lane < 16; lane++) block[lane] = decode_sixteen(samples, starts[lane], 2 * n);
        transpose(block);
        UNROLL for (uint i = 0; i < 8; i++) {
            if (LENGTH % 8 != 0 && n + i >= LENGTH) continue;
            float2 weight = REAL_INPUT ? vload2(n + i, window) : (float2)window[n + i];
            tile[input_cell(n + i)] =
                complex_of((block[2 * i] - mean.re) * weight.x, (block[2 * i + 1] - mean.im) * weight.y);
        }
    }
}

// The power in one bin of all 16 frames. Bins count from the lowest frequency.
INLINE float16 power_at(local const cplx *tile, global const float2 *turns, uint bin) {
    if (!REAL_INPUT) return norm(tile[PADDED((bin + (LENGTH + 1) / 2) % LENGTH)]);
    bool edge = bin == 0 || bin == LENGTH;
    uint k = edge ? 0 : bin, mirror = edge ? 0 : LENGTH - bin;
    return norm(untangle(tile[PADDED(k)], tile[PADDED(mirror)], splat(turns[bin]))) * (edge ? 0.5f : 1.0f);
}

TILE_KERNEL void analyse(Batch batch, global const uchar *restrict samples, global const float *restrict window,
                         global const float2 *restrict means, global const float2 *restrict twiddles,
                         global const float2 *restrict turns, global float *restrict partials,
                         global uchar *restrict levels, global float *restrict kept) {
    local cplx tile[TILE_POINTS];
    uint run = get_group_id(0) * batch.runs_per_item;
    uint end_run = min(run + batch.runs_per_item, run_count(batch));
    for (uint each = run; each < end_run; each++) {
        for (uint bin = 0; bin < BINS; bin += 16) store_partial(empty_partial(), partials, PITCH, each, bin);
    }

    uint end = run_start(batch, end_run), next_run_start = run_start(batch, run + 1);
    for (uint first = run_start(batch, run); first < end; first += 16) {
        uint count = min(16u, end - first), runs[16];
        for (uint lane = 0; lane < count; lane++) {
            while (first + lane >= next_run_start) next_run_start = run_start(batch, ++run + 1);
            runs[lane] = run;
        }
        load_frames(tile, batch, first, count, samples, window, means);
        transform(tile, twiddles);

        for (uint bin = 0; bin < BINS; bin += 16) {
            float16 powers[16];
            UNROLL for (uint i = 0; i < 16; i++) {
                powers[i] = power_at(tile, turns, BINS % 16 == 0 ? bin + i : min(bin + i, BINS - 1u));
            }
            // Now each vector is 16 bins of one frame.
            transpose(powers);
            for (uint lane = 0; lane < count;) {
                uint current = runs[lane];
                Partial total = load_partial(partials, PITCH, current, bin);
                for (; lane < count && runs[lane] == current; lane++) {
                    total = with_power(total, powers[lane]);
                    record(record_of(batch, first + lane, levels, kept), bin, powers[lane]);
                }
                store_partial(total, partials, PITCH, current, bin);
            }
        }
    }
}
