// The second half: transforms the rows that `columns_groups.cl` left, and detects their powers.
// A work-group takes LINES rows through one run. Point k of row r is frequency r + k * ROWS.

#define ROWS (FFT_SIZE / LENGTH)

INLINE void fetch_row(float2 *points, global const float2 *rows, Batch batch, uint frame) {
    uint row = min((uint)get_group_id(0) * LINES + INPUT_SEAT.LINE, KEPT_ROWS - 1u);
    global const float2 *line = rows + (min(frame, batch.frames - 1) * KEPT_ROWS + row) * LENGTH;
    EACH_INPUT(i) points[i] = line[input_point(i)];
}

// A real signal's negative frequencies stand in for the rows that were not kept.
INLINE uint display_bin(uint frequency) {
    return REAL_INPUT ? min(frequency, FFT_SIZE - frequency) : (frequency + FFT_SIZE / 2) % FFT_SIZE;
}

INLINE bool is_shown(uint row, uint frequency) {
    bool mirrors_itself = row == 0 || 2 * row == ROWS;
    if (REAL_INPUT && mirrors_itself && 2 * frequency > FFT_SIZE) return false;
    return KEPT_ROWS % LINES == 0 || row < KEPT_ROWS;
}

TILE_KERNEL void analyse_rows(Batch batch, global const float2 *rows, global const float2 *twiddles,
                              global float *partials, global uchar *levels, global float *powers) {
    local float2 tiles[TILE_POINTS];
    uint row = get_group_id(0) * LINES + OUTPUT_SEAT.LINE, run = get_group_id(1);
    uint first = run_start(batch, run), end = run_start(batch, run + 1);
    Partial totals[POINTS];
    float2 next[POINTS];
    EACH_OUTPUT(i) totals[i] = empty_partial();
    fetch_row(next, rows, batch, first);

    for (uint frame = first; frame < end; frame++) {
        cplx v[POINTS];
        EACH_INPUT(i) v[i] = splat(next[i]);
        if (frame + 1 < end) fetch_row(next, rows, batch, frame + 1);
        transform(v, tiles, twiddles);
        Record line = record_of(batch, frame, levels, powers);
        EACH_OUTPUT(i) {
            uint frequency = row + output_bin(i) * ROWS;
            bool is_edge = REAL_INPUT && (frequency == 0 || 2 * frequency == FFT_SIZE);
            float power = norm(v[i]) * (is_edge ? 0.5f : 1.0f);
            totals[i] = with_power(totals[i], power);
            if (is_shown(row, frequency)) record(line, display_bin(frequency), power);
        }
    }
    EACH_OUTPUT(i) {
        uint frequency = row + output_bin(i) * ROWS;
        if (is_shown(row, frequency)) store_partial(totals[i], partials, PITCH, run, display_bin(frequency));
    }
}
