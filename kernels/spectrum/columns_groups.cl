// The first half of the analysis of a frame too long for a tile, in the GPU's shape.
//
// The frame is a table of LENGTH rows of ROW_LENGTH samples. This kernel decodes and windows it,
// transforms each column, and turns the results so that `rows_groups.cl` can finish each row
// alone. Only KEPT_ROWS are stored, as a real signal's other rows mirror those.

INLINE void fetch_column(raw_point *raw, global const uchar *samples, Batch batch, uint frame, uint column) {
    uint start = frame_start(batch, min(frame, batch.frames - 1)) + column;
    EACH_INPUT(i) raw[i] = fetch_sample(samples, start, input_point(i) * ROW_LENGTH);
}

// A work-group keeps to its columns for many frames, so their window and turns stay in registers.
TILE_KERNEL void transform_columns(Batch batch, global const uchar *samples, global const float *window,
                                   global const float2 *means, global const float2 *twiddles,
                                   global const float2 *turns, global float2 *rows) {
    local float2 tiles[TILE_POINTS];
    uint number = get_group_id(0) * LINES + INPUT_SEAT.LINE, column = min(number, ROW_LENGTH - 1u);
    float weights[POINTS];
    float2 my_turns[POINTS];
    raw_point raw[POINTS];
    fetch_column(raw, samples, batch, get_group_id(1), column);
    EACH_INPUT(i) weights[i] = window[input_point(i) * ROW_LENGTH + column];
    EACH_OUTPUT(i) my_turns[i] = turns[output_bin(i) * ROW_LENGTH + column];

    for (uint frame = get_group_id(1); frame < batch.frames; frame += get_num_groups(1)) {
        float2 mean = REMOVE_DC ? means[frame] : (float2)0.0f;
        cplx v[POINTS];
        EACH_INPUT(i) {
            float2 point = (decode_point(raw[i]) - mean) * weights[i];
            v[i] = complex_of(point.x, REAL_INPUT ? 0.0f : point.y);
        }
        fetch_column(raw, samples, batch, frame + get_num_groups(1), column);
        transform(v, tiles, twiddles);
        global float2 *table = rows + frame * (KEPT_ROWS * ROW_LENGTH) + column;
        EACH_OUTPUT(i) {
            bool is_kept = (ROW_LENGTH % LINES == 0 || number == column) && (!REAL_INPUT || output_bin(i) < KEPT_ROWS);
            if (is_kept) table[output_bin(i) * ROW_LENGTH] = pair_of(mul(v[i], splat(my_turns[i])));
        }
    }
}
