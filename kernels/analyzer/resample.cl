// Folds lines of bins or columns onto other columns, such as the pixels of a plot.

// `count` entries from `first`. With a count of 0, the point `blend` of the way to the next entry.
typedef struct { uint first, count; float blend; } Span;

enum { HIGHEST, MEAN, LOWEST };

INLINE float fold_span(global const float *line, Span span, uint fold, bool in_decibels) {
    float value = line[span.first];
    if (span.count == 0) {
        if (span.blend == 0.0f) return value;
        float next = line[span.first + 1];
        if (!in_decibels || value <= 0.0f || next <= 0.0f) return mix(value, next, span.blend);
        return native_exp2(mix(native_log2(value), native_log2(next), span.blend));
    }
    for (uint i = 1; i < span.count; i++) {
        float next = line[span.first + i];
        value = fold == MEAN ? value + next : (next > value) == (fold == HIGHEST) ? next : value;
    }
    return fold == MEAN ? value / span.count : value;
}

typedef struct {
    uint from_pitch, first_line;
    uint lines_in_ring, line_shift;
    uint width, fold, in_decibels;
    float scale;
} Fold;

kernel void fold_lines(Fold fold, global const float *restrict from, global const Span *restrict spans,
                       global float *restrict to) {
    uint x = get_global_id(0), line = (fold.first_line + (uint)get_global_id(1)) % fold.lines_in_ring;
    if (x >= fold.width) return;
    float value = fold_span(from + line * fold.from_pitch, spans[x], fold.fold, fold.in_decibels);
    to[(line + fold.line_shift) * fold.width + x] = value * fold.scale;
}

// Ages count rows back from the newest.
typedef struct {
    uint old_columns, old_slots, old_newest_slot, old_rows;
    uint columns, slots, fold;
    float first_age, ages_per_row;
} Inherit;

// Redraws an old waterfall on the rows and columns of a new one, so that history outlives a setting.
kernel void inherit_rows(Inherit from, global const float *restrict old, global const Span *restrict spans,
                         global float *restrict waterfall) {
    uint column = get_global_id(0), row = get_global_id(1);
    if (column >= from.columns) return;
    float youngest = from.first_age + row * from.ages_per_row;
    uint first = min((uint)youngest, from.old_rows - 1);
    uint end = clamp(convert_uint_sat(ceil(youngest + from.ages_per_row)), first + 1, from.old_rows);
    float value = 0.0f;
    for (uint age = first; age < end; age++) {
        uint slot = (from.old_newest_slot + from.old_slots - age) % from.old_slots;
        float next = fold_span(old + slot * from.old_columns, spans[column], from.fold, true);
        value = from.fold == MEAN ? value + next / (end - first) : fmax(value, next);
    }
    waterfall[(from.slots - 1 - row) * from.columns + column] = value;
}
