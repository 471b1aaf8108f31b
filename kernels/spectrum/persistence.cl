// The persistence histogram: how often each column met each of 256 levels.
// The analysis leaves one byte for each bin of each frame, and these kernels count them.

#define LEVELS 256

typedef struct { uint bins, bin_pitch, columns, column_pitch, tone_levels; } Pool;

// Where a column is several bins, each spectrum hits it once, at its highest level. If columns differ in
// width, noise would rise with it. Then the middle bin hits, unless the highest stands out by `tone_levels`.
kernel void pool_levels(Pool pool, global const uchar *restrict levels, global const uint *restrict edges,
                        global uchar *restrict pooled) {
    uint column = get_global_id(0), frame = get_global_id(1);
    if (column >= pool.columns) return;
    global const uchar *line = levels + frame * pool.bin_pitch;
    uint first = edges[column], end = edges[column + 1];
    uchar highest = 0;
    for (uint bin = first; bin < end; bin++) highest = max(highest, line[bin]);
    if (pool.tone_levels > 0) {
        uint last = pool.bins - 1;
        uint around = line[sub_sat(first, 8u)] + line[sub_sat(first, 4u)] + line[min(end + 3, last)] + line[min(end + 7, last)];
        if (highest < around / 4 + pool.tone_levels) highest = line[(first + end) / 2];
    }
    pooled[frame * pool.column_pitch + column] = highest;
}

// A slice has at most 65,535 frames, so that counts fit 16 bits. The pitch is a multiple of 16.
typedef struct { uint pitch, frames, slice_frames; float keep; } Count;

#if LANES == 16

// A work-item takes 16 columns. Their counts fit the first-level cache, and need no atomics.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void count_levels(Count count, global const uchar *restrict levels, global float *restrict histogram) {
    uint column = get_global_id(0) * 16;
    for (uint first = 0; first < count.frames; first += count.slice_frames) {
        ushort counts[LEVELS * 16];
        for (uint level = 0; level < LEVELS; level++) vstore16((ushort16)0, level, counts);
        for (uint frame = first; frame < min(count.frames, first + count.slice_frames); frame++) {
            global const uchar *line = levels + frame * count.pitch + column;
            UNROLL for (uint i = 0; i < 16; i++) counts[line[i] * 16 + i]++;
        }
        float keep = first == 0 ? count.keep : 1.0f;
        for (uint level = 0; level < LEVELS; level++) {
            global float *cells = histogram + level * count.pitch + column;
            float16 faded = vload16(0, cells) * keep;
            // Left alone, an unvisited cell would decay into slow subnormal numbers.
            faded = faded > 1e-12f ? faded : 0.0f;
            vstore16(faded + convert_float16(vload16(level, counts)), 0, cells);
        }
    }
}

#else

// A work-group counts a slice of the frames for 2 * PAIRS columns in local memory. A word holds
// the counts of two columns, and neighbouring work-items use neighbouring banks.
#define READERS (COUNT_ITEMS / PAIRS)
#define IN_FLIGHT 8

kernel __attribute__((reqd_work_group_size(COUNT_ITEMS, 1, 1)))
void count_levels(Count count, global const uchar *restrict levels, global uint *restrict hits) {
    local uint counts[LEVELS * PAIRS];
    uint pair = get_local_id(0) % PAIRS, reader = get_local_id(0) / PAIRS;
    uint column = 2 * (get_group_id(0) * PAIRS + pair);
    for (uint level = reader; level < LEVELS; level += READERS) counts[level * PAIRS + pair] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint first = get_group_id(1) * count.slice_frames, end = min(count.frames, first + count.slice_frames);
    if (column >= count.pitch) end = 0;
    global const ushort *pairs = (global const ushort *)(levels + column);
#define TALLY(two) atomic_add(counts + ((two) & 255) * PAIRS + pair, 1), \
                   atomic_add(counts + ((two) >> 8) * PAIRS + pair, 1 << 16)
    uint frame = first + reader;
    for (; frame + (IN_FLIGHT - 1) * READERS < end; frame += IN_FLIGHT * READERS) {
        uint loaded[IN_FLIGHT];
        UNROLL for (uint i = 0; i < IN_FLIGHT; i++) loaded[i] = pairs[(frame + i * READERS) * (count.pitch / 2)];
        UNROLL for (uint i = 0; i < IN_FLIGHT; i++) TALLY(loaded[i]);
    }
    for (; frame < end; frame += READERS) {
        uint loaded = pairs[frame * (count.pitch / 2)];
        TALLY(loaded);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint level = reader; level < LEVELS; level += READERS) {
        uint two = counts[level * PAIRS + pair];
        if (two & 0xffff) atomic_add(hits + level * count.pitch + column, two & 0xffff);
        if (two >> 16) atomic_add(hits + level * count.pitch + column + 1, two >> 16);
    }
}

kernel void fade_and_add(Count count, global uint *restrict hits, global float *restrict histogram) {
    uint cell = get_global_id(0);
    if (cell >= LEVELS * count.pitch) return;
    histogram[cell] = histogram[cell] * count.keep + hits[cell];
    hits[cell] = 0;
}

#endif
