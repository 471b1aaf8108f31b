// Zeroes float samples that are NaN, infinite or absurd, once, as they arrive, and counts them.

#define LARGEST_SANE 1e9f

typedef struct { uint first_sample, samples; } Scrub;

// `tally` is a 64-bit count, low word first.
kernel void scrub(Scrub range, global uchar *samples, global uint *tally) {
    uint first = get_global_id(0) * (16 / COMPONENTS);
    if (first >= range.samples) return;
    uint start = range.first_sample + first, count = min(16u / COMPONENTS, range.samples - first);
    if (all(fabs(decode_sixteen(samples, start, 0)) <= LARGEST_SANE)) return;

    uint found = 0;
    for (uint sample = start; sample < start + count; sample++) {
        bool sane = true;
        for (uint part = 0; part < COMPONENTS; part++) {
            sane &= fabs(decode(fetch(samples, place(sample, part)))) <= LARGEST_SANE;
        }
        if (sane) continue;
        for (uint part = 0; part < COMPONENTS; part++) ((global float *)samples)[place(sample, part)] = 0.0f;
        found++;
    }
    if (found > 0 && atomic_add(tally, found) + found < found) atomic_inc(tally + 1);
}
