// What one launch analyses, and where its results go.
//
// Frames fall into waterfall rows, and each row is cut into the same number of runs. A run's
// frames are folded into one partial result: a peak, a sum and perhaps a minimum for each bin.
// Runs at the end of a short row are empty. Bins are in rising frequency, PITCH to a line.

typedef struct {
    uint first_sample, hop, frames;
    uint first_row_frames, row_frames, rows;
    uint runs_per_row, run_frames, runs_per_item;
    float level_scale, level_offset;
} Batch;

INLINE uint row_start(Batch batch, uint row) {
    return row == 0 ? 0 : min(batch.frames, batch.first_row_frames + (row - 1) * batch.row_frames);
}

// A run ends where the next starts.
INLINE uint run_start(Batch batch, uint run) {
    uint row = min(run / batch.runs_per_row, batch.rows);
    return min(row_start(batch, row) + run % batch.runs_per_row * batch.run_frames, row_start(batch, row + 1));
}

INLINE uint run_count(Batch batch) { return batch.rows * batch.runs_per_row; }
INLINE uint frame_start(Batch batch, uint frame) { return batch.first_sample + frame * batch.hop; }

#define PEAK 0
#define SUM 1
#define LEAST 2
#define PARTIAL_LINES (2 + TRACK_MINIMUM)

#if LANES > 1
typedef struct { real x, y, z; } Partial;
#else
// A vector, as Mesa 25.0 miscompiles small structs.
typedef float3 Partial;
#endif
#define peak_of(partial) (partial).x
#define sum_of(partial) (partial).y
#define least_of(partial) (partial).z

INLINE Partial empty_partial(void) {
    Partial partial = {(real)0.0f, (real)0.0f, (real)FLT_MAX};
    return partial;
}

// Powers are never NaN, and on a CPU fmax pays for handling it.
#if LANES > 1
#define larger(a, b) ((a) > (b) ? (a) : (b))
#define smaller(a, b) ((a) < (b) ? (a) : (b))
#else
#define larger fmax
#define smaller fmin
#endif

INLINE Partial merged(Partial a, Partial b) {
    Partial partial = {larger(peak_of(a), peak_of(b)), sum_of(a) + sum_of(b), smaller(least_of(a), least_of(b))};
    return partial;
}

INLINE Partial with_power(Partial partial, real power) {
    Partial one = {power, power, power};
    return merged(partial, one);
}

INLINE Partial load_partial(global const float *partials, uint pitch, uint run, uint bin) {
    global const float *at = partials + run * PARTIAL_LINES * pitch + bin;
    Partial partial = {load_aligned(at), load_aligned(at + SUM * pitch), (real)FLT_MAX};
    if (TRACK_MINIMUM) least_of(partial) = load_aligned(at + LEAST * pitch);
    return partial;
}

INLINE void store_partial(Partial partial, global float *partials, uint pitch, uint run, uint bin) {
    global float *at = partials + run * PARTIAL_LINES * pitch + bin;
    store_aligned(peak_of(partial), at);
    store_aligned(sum_of(partial), at + SUM * pitch);
    if (TRACK_MINIMUM) store_aligned(least_of(partial), at + LEAST * pitch);
}
