// A stage in the CPU's shape: a work-item takes 16 tiles.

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

TILE_KERNEL void fft_stage(Stage stage, global const float2 *from, global float2 *to,
                           global const float2 *restrict twiddles, global const float2 *restrict turns) {
    local cplx tile[TILE_POINTS];
    Lanes sources, targets, phases;
    for (uint lane = 0; lane < 16; lane++) {
        Task task = task_at(stage, stage.first_task + get_group_id(0) * 16 + lane);
        sources.first[lane] = task.from;
        targets.first[lane] = task.to;
        phases.first[lane] = task.turn;
    }
    sources.step = stage.parts * stage.from.point_stride;
    targets.step = stage.span * stage.to.point_stride;
    phases.step = stage.span;
    find_adjacent(&sources);
    find_adjacent(&targets);
    find_adjacent(&phases);

    float16 block[16], turn[16];
    for (uint n = 0; n < LENGTH; n += BLOCK) {
        uint count = LENGTH % BLOCK == 0 ? BLOCK : min((uint)BLOCK, LENGTH - n);
        load_block(from, &sources, n, count, block);
        if (stage.span > 1) load_block(turns, &phases, n, count, turn);
        for (uint i = 0; i < count; i++) {
            cplx point = complex_of(block[2 * i], block[2 * i + 1] * stage.from_im);
            tile[input_cell(n + i)] = stage.span > 1 ? mul(point, complex_of(turn[2 * i], turn[2 * i + 1])) : point;
        }
    }
    transform(tile, twiddles);
    for (uint n = 0; n < LENGTH; n += BLOCK) {
        uint count = LENGTH % BLOCK == 0 ? BLOCK : min((uint)BLOCK, LENGTH - n);
        for (uint i = 0; i < count; i++) {
            block[2 * i] = tile[PADDED(n + i)].re * stage.to_re;
            block[2 * i + 1] = tile[PADDED(n + i)].im * stage.to_im;
        }
        store_block(to, &targets, n, count, block);
    }
}
