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

typedef struct { uint pitch, bin; } Unpaired;

// A zoom doubles every bin of real input, but DC and Nyquist have no mirror image to stand for.
kernel void halve_bin(Unpaired unpaired, global float *partials) {
    uint line = get_global_id(0), run = get_global_id(1);
    if (line < PARTIAL_LINES) partials[(run * PARTIAL_LINES + line) * unpaired.pitch + unpaired.bin] *= 0.5f;
}

// The lines of the trace buffer. The average's sum is two floats, the second holding what the
// first has no room for, so it stays exact over billions of frames without doubles.
// STRETCH is the part of that sum which has come since the last gap.
enum { LIVE, AVERAGE, MAXIMUM, MINIMUM, AVERAGE_REST, STRETCH };

#define TRACE(line) (traces + (line) * update.pitch + bin)

// Knuth's two-sum. `sum` and `rest` point into the lines AVERAGE and AVERAGE_REST.
INLINE void add_to_average(global float *sum, global float *rest, float keep, real more) {
    real old = load_real(sum) * keep, fresh = load_real(rest) * keep + more;
    real total = old + fresh, taken = total - old;
    store_real(total, sum);
    store_real((old - (total - taken)) + (fresh - taken), rest);
}

typedef struct {
    uint pitch, runs, frames;
    uint peak_detector;
    uint hold_only;  // the extra frame that covers the last samples counts only towards the maximum
    float keep;      // how much of the average survives this batch
    // All of these are 1 unless some window was shorter than a frame.
    float weight;              // what each frame counts for in the average
    float gain, peak_gain;     // bring its powers to the traces' bandwidth; the second is the maximum's
    float carry, peak_carry;   // do the same for what the traces hold, when that bandwidth narrows
} TraceUpdate;

kernel void update_traces(TraceUpdate update, global const float *restrict partials, global float *restrict traces) {
    uint bin = get_global_id(0) * LANES;
    if (bin >= update.pitch) return;
    Partial total = empty_partial();
    for (uint run = 0; run < update.runs; run++) total = merged(total, load_partial(partials, update.pitch, run, bin));

    store_real(larger(load_real(TRACE(MAXIMUM)) * update.peak_carry, peak_of(total) * update.peak_gain), TRACE(MAXIMUM));
    if (update.hold_only) return;
    store_real(smaller(load_real(TRACE(MINIMUM)) * update.carry, least_of(total) * update.gain), TRACE(MINIMUM));
    store_real((update.peak_detector ? peak_of(total) : sum_of(total) / (float)update.frames) * update.gain, TRACE(LIVE));

    real more = sum_of(total) * (update.gain * update.weight);
    add_to_average(TRACE(AVERAGE), TRACE(AVERAGE_REST), update.keep * update.carry, more);
    store_real(load_real(TRACE(STRETCH)) * update.keep + more, TRACE(STRETCH));
}

typedef struct {
    uint pitch;
    float extra;  // the share by which the stretch is longer than its frames account for
} StretchEnd;

kernel void end_stretch(StretchEnd update, global float *restrict traces) {
    uint bin = get_global_id(0) * LANES;
    if (bin >= update.pitch) return;
    add_to_average(TRACE(AVERAGE), TRACE(AVERAGE_REST), 1.0f, load_real(TRACE(STRETCH)) * update.extra);
    store_real((real)0.0f, TRACE(STRETCH));
}

typedef struct {
    Batch batch;
    uint pitch, runs_per_row, columns;
    uint first_slot, slots;  // the waterfall is a ring of rows
    uint peak_detector;
    float earlier_frames;    // already in the first row
} RowUpdate;

#define COMBINE(a, b) (is_peak ? larger(a, b) : (a) + (b))

// The peak or the sum of bins `bin` up to `end`. A long stretch is read in aligned vectors.
INLINE float combined(global const float *line, uint bin, uint end, bool is_peak) {
    float value = 0.0f;
    if (end - bin >= 16) {
        for (; bin % 8 > 0; bin++) value = COMBINE(value, line[bin]);
        float8 eight = 0.0f;
        for (; bin + 8 <= end; bin += 8) eight = COMBINE(eight, *(global const float8 *)(line + bin));
        float4 four = COMBINE(eight.lo, eight.hi);
        float2 two = COMBINE(four.lo, four.hi);
        value = COMBINE(value, COMBINE(two.x, two.y));
    }
    for (; bin < end; bin++) value = COMBINE(value, line[bin]);
    return value;
}

// Column c covers bins edges[c] up to edges[c + 1].
kernel void update_rows(RowUpdate update, global const float *restrict partials, global const uint *restrict edges,
                        global float *restrict waterfall) {
    uint column = get_global_id(0), row = get_global_id(1);
    if (column >= update.columns) return;
    uint first = edges[column], end = edges[column + 1];
    bool is_peak = update.peak_detector;
    float value = 0.0f;
    for (uint run = row * update.runs_per_row; run < (row + 1) * update.runs_per_row; run++) {
        global const float *line = partials + (run * PARTIAL_LINES + (is_peak ? PEAK : SUM)) * update.pitch;
        float more = combined(line, first, end, is_peak);
        value = COMBINE(value, more);
    }

    global float *cell = waterfall + (update.first_slot + row) % update.slots * update.columns + column;
    float earlier = row == 0 ? update.earlier_frames : 0.0f, old = earlier > 0.0f ? *cell : 0.0f;
    float frames = row_start(update.batch, row + 1) - row_start(update.batch, row);
    *cell = is_peak ? larger(old, value) : (old * earlier + value / (end - first)) / (earlier + frames);
}
