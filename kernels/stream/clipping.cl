// Counts the samples that reach full scale: those with a part of CLIPPED or more, as it is decoded.

typedef struct { uint first_sample, samples; } Range;

// `tally` is a 64-bit count, low word first. A work-item takes SPAN vectors, so that few of them meet at the tally.
kernel void count_clipped(Range range, global const uchar *samples, global uint *tally) {
    uint first = get_global_id(0) * SPAN * (16 / COMPONENTS), found = 0;
    uint end = min(first + SPAN * (16 / COMPONENTS), range.samples);
    for (uint at = first; at < end; at += 16 / COMPONENTS) {
        int16 is_clipped = fabs(decode_sixteen(samples, range.first_sample + at, 0)) >= CLIPPED;
        if (!any(is_clipped)) continue;
        int flags[16];
        vstore16(is_clipped, 0, flags);
        for (uint sample = 0; sample < min(16u / COMPONENTS, end - at); sample++) {
            found += (flags[sample * COMPONENTS] | flags[sample * COMPONENTS + COMPONENTS - 1]) != 0;
        }
    }
    if (found > 0 && atomic_add(tally, found) + found < found) atomic_inc(tally + 1);
}
