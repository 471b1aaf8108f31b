// The second half: transforms the rows that `columns_groups.cl` left, and detects their powers.
// A work-group takes LINES rows through one run. Point k of row r is frequency r + k * ROWS.
// The partial results stay in that order until `sort_bins`.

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
                              global float *by_row, global uchar *levels, global float *powers) {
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
    if (row >= KEPT_ROWS) return;
    EACH_OUTPUT(i) store_partial(totals[i], by_row, KEPT_ROWS * ROW_PITCH, run, row * ROW_PITCH + output_bin(i));
}

// A row's bins lie ROWS apart, so storing them straight in their places would take a transfer each.
// Here a work-item reads eight points of a row at once, and its neighbours write the neighbouring bins.
kernel void sort_bins(global const float8 *restrict by_row, global float *restrict partials) {
    uint row = get_global_id(0) % KEPT_ROWS, first = get_global_id(0) / KEPT_ROWS * 8, run = get_global_id(1);
    if (first >= LENGTH) return;
    float points[PARTIAL_LINES][8];
    UNROLL for (uint line = 0; line < PARTIAL_LINES; line++) {
        vstore8(by_row[(((run * PARTIAL_LINES + line) * KEPT_ROWS + row) * ROW_PITCH + first) / 8], 0, points[line]);
    }
    UNROLL for (uint i = 0; i < 8; i++) {
        uint frequency = row + (first + i) * ROWS;
        if (first + i >= LENGTH || !is_shown(row, frequency)) continue;
        Partial total = {points[PEAK][i], points[SUM][i], points[PARTIAL_LINES - 1][i]};
        store_partial(total, partials, PITCH, run, display_bin(frequency));
    }
}
