// A stage in the GPU's shape. Registers hold more than local memory does, so a tile may be DEPTH
// transforms of LENGTH points, which take turns in local memory and meet in a last pass.

INLINE uint task_number(Stage stage, Seat me) { return stage.first_task + get_group_id(0) * LINES + me.LINE; }

INLINE void transform_and_store(cplx v[DEPTH][POINTS], Stage stage, local float2 *tiles, global float2 *to,
                                global const float2 *twiddles) {
    UNROLL for (uint layer = 0; layer < DEPTH; layer++) transform(v[layer], tiles, twiddles);
    // In place, a work-item may overwrite points that another has read.
    barrier(CLK_GLOBAL_MEM_FENCE);

    uint number = task_number(stage, OUTPUT_SEAT), step = stage.span * stage.to.point_stride;
    if (number >= stage.end_task) return;
    Task task = task_at(stage, number);
    EACH_OUTPUT(i) {
        cplx legs[DEPTH];
        UNROLL for (uint leg = 0; leg < DEPTH; leg++) {
            legs[leg] = leg == 0 ? v[0][i] : mul(v[leg][i], splat(twiddles[leg * LENGTH + output_bin(i)]));
        }
        dft(DEPTH, legs);
        UNROLL for (uint leg = 0; leg < DEPTH; leg++) {
            to[task.to + (leg * LENGTH + output_bin(i)) * step] = pair_of(legs[leg]) * (float2)(stage.to_re, stage.to_im);
        }
    }
}

#ifndef OWN_READER
INLINE void load_points(cplx v[DEPTH][POINTS], Stage stage, global const float2 *from, global const float2 *turns) {
    uint number = task_number(stage, INPUT_SEAT), step = stage.parts * stage.from.point_stride;
    Task task = task_at(stage, number);
    EACH_INPUT(i) UNROLL for (uint layer = 0; layer < DEPTH; layer++) {
        // A repeated task reads nothing, as its points may already have been overwritten in place.
        uint n = input_point(i) * DEPTH + layer;
        float2 point = number < stage.end_task ? from[task.from + n * step] : (float2)0.0f;
        v[layer][i] = complex_of(point.x, point.y * stage.from_im);
    }
    if (stage.span == 1) return;
    EACH_INPUT(i) UNROLL for (uint layer = 0; layer < DEPTH; layer++) {
        // Two entries that many points share are quicker to fetch than one of its own.
        uint low = INPUT_SEAT.ITEM * DEPTH, high = input_point(i) * DEPTH + layer - low;
        v[layer][i] = mul(v[layer][i], mul(splat(turns[task.turn + low * stage.span]), splat(turns[task.turn + high * stage.span])));
    }
}

TILE_KERNEL void fft_stage(Stage stage, global const float2 *from, global float2 *to,
                           global const float2 *restrict twiddles, global const float2 *restrict turns) {
    local float2 tiles[TILE_POINTS];
    cplx v[DEPTH][POINTS];
    load_points(v, stage, from, turns);
    transform_and_store(v, stage, tiles, to, twiddles);
}
#endif
