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

typedef struct { real peak, sum, least; } Partial;

INLINE Partial empty_partial(void) {
    Partial partial = {(real)0.0f, (real)0.0f, (real)FLT_MAX};
    return partial;
}

// Powers are never NaN, and on a CPU fmax pays for handling it.
#if LANES == 16
#define larger(a, b) ((a) > (b) ? (a) : (b))
#define smaller(a, b) ((a) < (b) ? (a) : (b))
#else
#define larger fmax
#define smaller fmin
#endif

INLINE Partial merged(Partial a, Partial b) {
    Partial partial = {larger(a.peak, b.peak), a.sum + b.sum, smaller(a.least, b.least)};
    return partial;
}

INLINE Partial with_power(Partial partial, real power) {
    Partial one = {power, power, power};
    return merged(partial, one);
}

INLINE Partial load_partial(global const float *partials, uint pitch, uint run, uint bin) {
    global const float *at = partials + run * PARTIAL_LINES * pitch + bin;
    Partial partial = {load_real(at), load_real(at + SUM * pitch), (real)FLT_MAX};
    if (TRACK_MINIMUM) partial.least = load_real(at + LEAST * pitch);
    return partial;
}

INLINE void store_partial(Partial partial, global float *partials, uint pitch, uint run, uint bin) {
    global float *at = partials + run * PARTIAL_LINES * pitch + bin;
    store_real(partial.peak, at);
    store_real(partial.sum, at + SUM * pitch);
    if (TRACK_MINIMUM) store_real(partial.least, at + LEAST * pitch);
}

// A power as one of the persistence histogram's 256 levels.
INLINE void store_level(Batch batch, real power, global uchar *to) {
#if LANES == 16
    // The exponent, and a cubic in the mantissa that is good to 0.004 dB.
    int16 bits = as_int16(power);
    float16 m = as_float16((bits & 0x7fffff) | 0x3f800000) - 1.0f;
    float16 octaves = convert_float16((bits >> 23) - 127) + m * (1.42086f + m * (-0.57725f + m * 0.15639f));
    float16 level = octaves * batch.level_scale + batch.level_offset;
    level = smaller(larger(level, (float16)0.0f), (float16)255.0f);
    vstore16(convert_uchar16(convert_int16(level)), 0, to);
#else
    *to = convert_uchar_sat(native_log2(power) * batch.level_scale + batch.level_offset);
#endif
}
