// Folds the partial results of a batch into the traces and the waterfall.

typedef struct { uint pitch, runs_in, runs_out, fan_in; } Merge;

// Within each row, merges every `fan_in` runs into one.
kernel void merge_runs(Merge merge, global const float *restrict from, global float *restrict to) {
    uint bin = get_global_id(0) * LANES, target = get_global_id(1);
    if (bin >= merge.pitch) return;
    uint row = target / merge.runs_out, first = target % merge.runs_out * merge.fan_in;
    uint end = min(first + merge.fan_in, merge.runs_in);
    Partial total = empty_partial();
    for (uint run = first; run < end; run++) {
        total = merged(total, load_partial(from, merge.pitch, row * merge.runs_in + run, bin));
    }
    store_partial(total, to, merge.pitch, target, bin);
}

// The lines of the trace buffer. The average's sum is two floats, the second holding what the
// first has no room for, so it stays exact over billions of frames without doubles.
enum { LIVE, AVERAGE, MAXIMUM, MINIMUM, AVERAGE_REST };

typedef struct {
    uint pitch, runs, frames;
    uint peak_detector;
    uint hold_only;  // the extra frame that covers the last samples counts only towards the maximum
    float keep;      // how much of the average survives this batch
} TraceUpdate;

kernel void update_traces(TraceUpdate update, global const float *restrict partials, global float *restrict traces) {
    uint bin = get_global_id(0) * LANES;
    if (bin >= update.pitch) return;
    Partial total = empty_partial();
    for (uint run = 0; run < update.runs; run++) total = merged(total, load_partial(partials, update.pitch, run, bin));

#define TRACE(line) (traces + (line) * update.pitch + bin)
    store_real(larger(load_real(TRACE(MAXIMUM)), total.peak), TRACE(MAXIMUM));
    if (update.hold_only) return;
    store_real(smaller(load_real(TRACE(MINIMUM)), total.least), TRACE(MINIMUM));
    store_real(update.peak_detector ? total.peak : total.sum / (float)update.frames, TRACE(LIVE));

    // Knuth's two-sum.
    real old = load_real(TRACE(AVERAGE)) * update.keep;
    real fresh = load_real(TRACE(AVERAGE_REST)) * update.keep + total.sum;
    real sum = old + fresh, taken = sum - old;
    store_real(sum, TRACE(AVERAGE));
    store_real((old - (sum - taken)) + (fresh - taken), TRACE(AVERAGE_REST));
}

typedef struct {
    Batch batch;
    uint pitch, runs_per_row, columns;
    uint first_slot, slots;  // the waterfall is a ring of rows
    uint peak_detector;
    float earlier_frames;    // already in the first row
} RowUpdate;

// Column c covers bins edges[c] up to edges[c + 1].
kernel void update_rows(RowUpdate update, global const float *restrict partials, global const uint *restrict edges,
                        global float *restrict waterfall) {
    uint column = get_global_id(0), row = get_global_id(1);
    if (column >= update.columns) return;
    uint first = edges[column], end = edges[column + 1];
    float value = 0.0f;
    for (uint run = row * update.runs_per_row; run < (row + 1) * update.runs_per_row; run++) {
        global const float *line = partials + (run * PARTIAL_LINES + (update.peak_detector ? PEAK : SUM)) * update.pitch;
        for (uint bin = first; bin < end; bin++) value = update.peak_detector ? larger(value, line[bin]) : value + line[bin];
    }

    global float *cell = waterfall + (update.first_slot + row) % update.slots * update.columns + column;
    float earlier = row == 0 ? update.earlier_frames : 0.0f, old = earlier > 0.0f ? *cell : 0.0f;
    float frames = row_start(update.batch, row + 1) - row_start(update.batch, row);
    *cell = update.peak_detector ? larger(old, value) : (old * earlier + value / (end - first)) / (earlier + frames);
}
