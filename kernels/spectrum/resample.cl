// Folds lines of bins or columns onto other columns, such as the pixels of a plot.

// `count` entries from `first`. With a count of 0, the point `blend` of the way to the next entry.
typedef struct { int first, count; float blend; } Span;

// `Fold` in src/dsp/fold.rs describes these, and does the same sums on the host.
enum { HIGHEST, MEAN, LOWEST, MEAN_OR_TONE, SAMPLE_OR_TONE };
#define FLANK 12

// Where nothing was analysed. A mean with any power stays negative, and so blank.
#define BLANK -1e30f

// A float's bits are its logarithm to within 0.3 dB. They cost nothing to read, and compilers sum integers in vectors.
#define STEPS_IN_OCTAVE 128.0f
INLINE int steps_of(float power) { return max(as_int(power), 0) >> 16; }
INLINE float octaves_in(float ratio) { return steps_of(ratio) / STEPS_IN_OCTAVE - 127.0f; }

INLINE float noise_or_tone(global const float *line, int entries, int first, int end, uint fold, float scale) {
    int highest = INT_MIN, low = max(first - FLANK, 0), high = min(end + FLANK, entries);
    for (int i = first; i < end; i++) highest = max(highest, as_int(line[i]));
    float peak = as_float(highest) * scale, noise = line[(first + end) / 2] * scale;
    if (fold == MEAN_OR_TONE) {
        noise = 0.0f;
        for (int i = first; i < end; i++) noise += line[i];
        noise *= scale / (end - first);
    }
    if (noise < 0.0f || noise >= peak) return noise;

    uint sum = 0, scatter = 0;
    for (int i = low; i < high; i++) sum += steps_of(line[i] * scale);
    int typical = sum / (high - low);
    for (int i = low; i < high; i++) scatter += abs(steps_of(line[i] * scale) - typical);
    float chances = M_LN2_F * octaves_in(end - first);
    float rarity = fold == MEAN_OR_TONE ? 3.5f : 2.5f;
    float limit = min(scatter * (2.5f + 0.25f * chances) / (high - low), STEPS_IN_OCTAVE * octaves_in((chances + rarity) / 0.56f));
    float excess = steps_of(peak) - typical - limit;
    if (excess >= 0.35f * limit) return peak;
    if (excess <= 0.0f) return noise;
    return as_float((int)mix((float)as_int(noise), (float)as_int(peak), excess / (0.35f * limit)));
}

INLINE float fold_span(global const float *line, int entries, Span span, uint fold, bool in_decibels, float scale) {
    int first = max(span.first, 0), end = min(span.first + max(span.count, 1), entries);
    if (first >= end) return BLANK;
    float value = line[first];
    if (span.count == 0 && span.blend != 0.0f && end < entries) {
        float next = line[end];
        if (!in_decibels || value <= 0.0f || next <= 0.0f) return mix(value, next, span.blend) * scale;
        return native_exp2(mix(native_log2(value), native_log2(next), span.blend)) * scale;
    }
    if (fold >= MEAN_OR_TONE && end - first > 1) return noise_or_tone(line, entries, first, end, fold, scale);
    for (int i = first + 1; i < end; i++) {
        float next = line[i];
        value = fold == MEAN ? value + next : (next > value) == (fold == HIGHEST) ? next : value;
    }
    return (fold == MEAN ? value / (end - first) : value) * scale;
}

// Both buffers are rings of lines.
typedef struct {
    uint from_pitch, entries, from_first, from_lines;
    uint width, to_first, to_lines;
    uint fold, in_decibels, has_shifts;
    float scale;
} Fold;

// With `has_shifts`, the spans of each line lie `shifts[line]` entries further on.
kernel void fold_lines(Fold fold, global const float *restrict from, global const Span *restrict spans,
                       global const int *restrict shifts, global float *restrict to) {
    uint x = get_global_id(0), line = get_global_id(1);
    if (x >= fold.width) return;
    Span span = spans[x];
    if (fold.has_shifts) span.first += shifts[line];
    from += (fold.from_first + line) % fold.from_lines * fold.from_pitch;
    float value = fold_span(from, fold.entries, span, fold.fold, fold.in_decibels, fold.scale);
    to[(fold.to_first + line) % fold.to_lines * fold.width + x] = value;
}

#define LEVELS 256

typedef struct { uint pitch, columns, width; float scale, widest; } Join;

// Adds the lines from the hits of `histogram`'s first column to those of its second, for the part `across` of the way.
// Hits are paired from the lowest up. A line is a step up at its lowest level, and a step down after its highest.
INLINE void add_lines(Join join, global const float *histogram, float2 across, float scale, global float *steps) {
    uint left = 0, right = 0;
    float left_hits = histogram[0], right_hits = histogram[1];
    while (true) {
        float hits = fmin(left_hits, right_hits);
        if (hits > 0.0f) {
            float2 ends = mix((float2)left, (float2)right, across);
            float low = fmin(ends.x, ends.y), high = fmax(ends.x, ends.y) + 1.0f, share = hits * scale / (high - low);
            UNROLL for (uint end = 0; end < 2; end++) {
                float at = end ? high : low, part = at - floor(at), change = end ? -share : share;
                uint level = at;
                if (level < LEVELS) steps[level * join.width] += change * (1.0f - part);
                if (level + 1 < LEVELS) steps[(level + 1) * join.width] += change * part;
            }
        }
        bool is_left_spent = left_hits <= right_hits;
        left += is_left_spent, right += !is_left_spent;
        if (max(left, right) == LEVELS) return;
        float next = histogram[is_left_spent ? left * join.pitch : right * join.pitch + 1];
        left_hits = is_left_spent ? next : left_hits - hits;
        right_hits = is_left_spent ? right_hits - hits : next;
    }
}

// Persistence in the pixels that hold few columns. Their own shares would leave a dash at each column's levels, so
// neighbours are joined by lines, as a trace's bins are. `places` gives each pixel's edges, in columns.
kernel void join_levels(Join join, global const float *restrict histogram, global const float2 *restrict places,
                        global float *restrict shares) {
    uint x = get_global_id(0);
    if (x >= join.width) return;
    float2 edges = places[x];
    if (!(edges.y - edges.x < join.widest && edges.x >= 0.0f && edges.y < join.columns - 1.0f)) return;
    shares += x;
    for (uint level = 0; level < LEVELS; level++) shares[level * join.width] = 0.0f;
    uint first = edges.x, last = edges.y;
    for (uint column = first; column <= last; column++) {
        float2 across = clamp(edges - (float)column, 0.0f, 1.0f);
        float part = first == last ? 1.0f : (across.y - across.x) / (edges.y - edges.x);
        add_lines(join, histogram + column, across, join.scale * part, shares);
    }
    float share = 0.0f;
    for (uint level = 0; level < LEVELS; level++) {
        share += shares[level * join.width];
        shares[level * join.width] = fmax(share, 0.0f);
    }
}

// Ages count rows back from the newest.
typedef struct {
    uint old_columns, old_slots, old_newest_slot;
    uint columns, end_slot, fold, peak_detector;
} Inherit;

// Redraws an old waterfall on the rows and columns of a new one, so that history outlives a setting.
// Each new row takes the old ones from age `ages[row].x` up to `ages[row].y`.
kernel void inherit_rows(Inherit from, global const float *restrict old, global const Span *restrict spans,
                         global const uint2 *restrict ages, global float *restrict waterfall) {
    uint column = get_global_id(0), row = get_global_id(1);
    if (column >= from.columns) return;
    uint first = ages[row].x, end = ages[row].y;
    float value = from.peak_detector ? BLANK : 0.0f;
    for (uint age = first; age < end; age++) {
        uint slot = (from.old_newest_slot + from.old_slots - age) % from.old_slots;
        float next = fold_span(old + slot * from.old_columns, from.old_columns, spans[column], from.fold, true, 1.0f);
        value = from.peak_detector ? fmax(value, next) : value + next / (end - first);
    }
    waterfall[(from.end_slot - 1 - row) * from.columns + column] = value < 0.0f ? BLANK : value;
}

typedef struct { uint columns, slots, first_slot, rows, first_column, width; } Floors;

#define PROBES 64
#define QUIETEST 13

// The power under which a fifth of each row lies, among `width` columns.
kernel void row_floors(Floors of, global const float *restrict waterfall, global float *restrict floors) {
    uint row = get_global_id(0);
    if (row >= of.rows) return;
    global const float *line = waterfall + (of.first_slot + row) % of.slots * of.columns + of.first_column;
    float quietest[QUIETEST];
    UNROLL for (uint rank = 0; rank < QUIETEST; rank++) quietest[rank] = FLT_MAX;
    for (uint probe = 0; probe < PROBES; probe++) {
        // Steps of the golden ratio never line up with a comb of harmonics.
        float power = line[mul_hi(probe * 2654435769u, of.width)];
        UNROLL for (uint rank = 0; rank < QUIETEST; rank++) {
            float kept = quietest[rank];
            quietest[rank] = power < kept ? power : kept;
            power = power < kept ? kept : power;
        }
    }
    floors[row] = quietest[QUIETEST - 1];
}
