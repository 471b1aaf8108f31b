// Tests every bin of every spectrum against a mask, and lists the stretches of bins that exceed it or come near.

// A work-item takes one piece: 64 bins of one frame. The host joins hits that meet at its ends.
#define PIECE 64
// The ratio of the mask to the hold level, which is given in `hold`. Hits reach down to the hold level.
#define MASK 4.0f
// A stretch is cut in two at a valley that is three bins wide, and this far under the peaks on both sides.
#define VALLEY 100.0f
// Under the mask, a line counts only if it is this far over the piece's mean, as noise is not.
#define CONTRAST 10.0f
// But every line counts in a piece whose peak, or whose mean, is this many times the hold level.
#define STRONG 32.0f
#define DENSE 0.7f
// A peak that is this far over the mean of the rest of its stretch may be a carrier under another signal.
#define LINE 8.0f

typedef struct {
    uint frame, first_bin, end_bin, first_over, end_over, peak_bin;
    float peak, margin, sum, roughness;
} Hit;

typedef struct { uint pitch, pieces_per_frame, first_piece, pieces, room; } Search;

Hit describe(uint frame, uint first, uint end, global const float *powers, global const float *hold) {
    Hit hit = {frame, first, end, 0, 0, first, 0.0f, 0.0f, 0.0f, 0.0f};
    float before = sqrt(powers[first]);
    for (uint bin = first; bin < end; bin++) {
        float power = powers[bin], amplitude = sqrt(power);
        if (power > MASK * hold[bin]) {
            if (hit.end_over == 0) hit.first_over = bin;
            hit.end_over = bin + 1;
        }
        if (power > hit.peak) hit.peak = power, hit.peak_bin = bin;
        hit.sum += power;
        hit.roughness += (amplitude - before) * (amplitude - before);
        before = amplitude;
    }
    // On a sloping mask, the bin that exceeds it need not be the peak.
    hit.margin = fmax(hit.peak / (MASK * hold[hit.peak_bin]), hit.end_over > 0 ? 1.001f : 0.0f);
    return hit;
}

// Where the stretch that starts at `first` ends. The bin there belongs to no hit.
uint end_of_stretch(uint first, uint end, global const float *powers, global const float *hold) {
    float top = 0.0f, valley = INFINITY;
    uint bin = first, cut = first;
    for (; bin < end && powers[bin] > hold[bin]; bin++) {
        float power = powers[bin];
        if (fmin(power, top) > VALLEY * valley) return cut;
        if (power > top) {
            top = power, valley = INFINITY;
        } else if (bin >= first + 2) {
            float highest = fmax(power, fmax(powers[bin - 1], powers[bin - 2]));
            if (highest < valley) valley = highest, cut = bin - 1;
        }
    }
    return bin;
}

// `count` goes on past `room`, so the host knows to look again.
static inline void list(Hit hit, uint room, global Hit *hits, global uint *count) {
    uint place = atomic_inc(count);
    if (place < room) hits[place] = hit;
}

// Lists a line's own lobe apart from what lies on each side of it. The parts touch, as no other hits in a piece do.
static inline void list_apart(Hit hit, global const float *powers, global const float *hold, uint room,
                              global Hit *hits, global uint *count) {
    uint first = hit.first_bin, end = hit.end_bin;
    if (hit.margin > 1.0f && end - first > 6) {
        float lobe = hit.peak;
        for (first = hit.peak_bin; first > hit.first_bin && powers[first - 1] < powers[first];) lobe += powers[--first];
        for (end = hit.peak_bin + 1; end < hit.end_bin && powers[end] < powers[end - 1];) lobe += powers[end++];
        uint others = hit.end_bin - hit.first_bin - (end - first);
        if (others < 3 || hit.peak * others < LINE * (hit.sum - lobe)) first = hit.first_bin, end = hit.end_bin;
    }
    if (first > hit.first_bin) list(describe(hit.frame, hit.first_bin, first, powers, hold), room, hits, count);
    if (first == hit.first_bin && end == hit.end_bin) list(hit, room, hits, count);
    else list(describe(hit.frame, first, end, powers, hold), room, hits, count);
    if (end < hit.end_bin) list(describe(hit.frame, end, hit.end_bin, powers, hold), room, hits, count);
}

// `hold` is padded to the pitch with infinity.
kernel void find_hits(Search search, global const float *restrict powers, global const float *restrict hold,
                      global Hit *restrict hits, global uint *restrict count) {
    if (get_global_id(0) >= search.pieces) return;
    uint piece = search.first_piece + get_global_id(0), frame = piece / search.pieces_per_frame;
    uint first = piece % search.pieces_per_frame * PIECE, end = min(first + PIECE, search.pitch);
    powers += frame * search.pitch;

    int16 is_near = 0;
    for (uint bin = first; bin < end; bin += 16) is_near |= vload16(0, powers + bin) > vload16(0, hold + bin);
    if (!any(is_near)) return;

    int16 exceeds = 0, is_untested = 0;
    float16 sums = 0.0f, tops = 0.0f;
    for (uint bin = first; bin < end; bin += 16) {
        float16 power = vload16(0, powers + bin), level = vload16(0, hold + bin);
        float16 ratio = select(power / level, (float16)0.0f, isinf(level));
        exceeds |= power > MASK * level, is_untested |= isinf(level);
        sums += ratio, tops = fmax(tops, ratio);
    }
    float8 halves = sums.lo + sums.hi;
    float4 quarters = halves.lo + halves.hi;
    float mean = (quarters.x + quarters.y + quarters.z + quarters.w) / PIECE;
    bool is_dense = mean > DENSE && !any(is_untested);
    // A wide signal that has sunk under the mask is one hit, however ragged it is.
    if (is_dense && !any(exceeds)) {
        list(describe(frame, first, end, powers, hold), search.room, hits, count);
        return;
    }
    float least = is_dense || any(tops > STRONG) ? 0.0f : CONTRAST * mean;
    if (!any(exceeds | (tops > least))) return;

    for (uint bin = first; bin < end; bin++) {
        if (!(powers[bin] > hold[bin])) continue;
        Hit hit = describe(frame, bin, end_of_stretch(bin, end, powers, hold), powers, hold);
        bin = hit.end_bin;
        if (hit.end_over == 0 && MASK * hit.margin <= least) continue;
        list_apart(hit, powers, hold, search.room, hits, count);
    }
}
