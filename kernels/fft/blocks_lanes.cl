// Moving points between global memory and the 16 lanes of a CPU's tile.

// Points move eight at a time: eight interleaved points of 16 lanes make one transpose.
#define BLOCK 8

typedef struct {
    uint first[16];
    uint step;
    bool adjacent;  // the lanes are neighbours in memory
} Lanes;

INLINE void find_adjacent(Lanes *lanes) {
    lanes->adjacent = true;
    for (uint lane = 1; lane < 16; lane++) lanes->adjacent &= lanes->first[lane] == lanes->first[0] + lane;
}

// Fills `block` with the real and imaginary parts of `count` points from point n.
INLINE void load_block(global const float2 *points, const Lanes *lanes, uint n, uint count, float16 *block) {
    if (lanes->adjacent) {
        for (uint i = 0; i < count; i++) {
            global const float *row = (global const float *)(points + lanes->first[0] + (n + i) * lanes->step);
            float16 low = vload16(0, row), high = vload16(1, row);
            block[2 * i] = (float16)(low.even, high.even);
            block[2 * i + 1] = (float16)(low.odd, high.odd);
        }
    } else if (lanes->step == 1 && count == BLOCK) {
        UNROLL for (uint lane = 0; lane < 16; lane++) {
            block[lane] = vload16(0, (global const float *)(points + lanes->first[lane] + n));
        }
        transpose(block);
    } else {
        for (uint i = 0; i < count; i++) {
            float2 row[16];
            UNROLL for (uint lane = 0; lane < 16; lane++) row[lane] = points[lanes->first[lane] + (n + i) * lanes->step];
            float16 low = (float16)(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7]);
            float16 high = (float16)(row[8], row[9], row[10], row[11], row[12], row[13], row[14], row[15]);
            block[2 * i] = (float16)(low.even, high.even);
            block[2 * i + 1] = (float16)(low.odd, high.odd);
        }
    }
}

INLINE float16 interleave(float8 re, float8 im) {
    float16 pairs;
    pairs.even = re;
    pairs.odd = im;
    return pairs;
}

INLINE void store_block(global float2 *points, const Lanes *lanes, uint n, uint count, float16 *block) {
    if (lanes->adjacent) {
        for (uint i = 0; i < count; i++) {
            global float *row = (global float *)(points + lanes->first[0] + (n + i) * lanes->step);
            vstore16(interleave(block[2 * i].lo, block[2 * i + 1].lo), 0, row);
            vstore16(interleave(block[2 * i].hi, block[2 * i + 1].hi), 1, row);
        }
    } else if (lanes->step == 1 && count == BLOCK) {
        transpose(block);
        UNROLL for (uint lane = 0; lane < 16; lane++) {
            vstore16(block[lane], 0, (global float *)(points + lanes->first[lane] + n));
        }
    } else {
        for (uint i = 0; i < count; i++) {
            float re[16], im[16];
            vstore16(block[2 * i], 0, re);
            vstore16(block[2 * i + 1], 0, im);
            for (uint lane = 0; lane < 16; lane++) {
                points[lanes->first[lane] + (n + i) * lanes->step] = (float2)(re[lane], im[lane]);
            }
        }
    }
}
