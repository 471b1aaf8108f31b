// The CPU's shape: one work-item runs 16 transforms of LENGTH points, one in each vector lane,
// with no barriers. Points go into the tile in digit-reversed order, passes work in place
// (decimation in time), and bins come out in natural order.

#define TILE_KERNEL kernel __attribute__((reqd_work_group_size(1, 1, 1)))

// A tile that the device's local memory cannot hold is private.
#ifndef TILE_SPACE
#define TILE_SPACE local
#endif

// One spare point in 256 keeps power-of-two strides out of each other's cache sets.
#define PADDED(point) ((point) + (point) / 256)
#define TILE_POINTS PADDED(LENGTH)

// Where input point n goes.
INLINE uint input_cell(uint n) {
    uint cell = n / (LENGTH / RADIX0);
#define ADD_DIGIT(previous, radix, span) cell += n / (LENGTH / (span * radix)) % radix * span
    EACH_LATER_PASS(ADD_DIGIT);
    return PADDED(cell);
}

INLINE void pass(TILE_SPACE cplx *tile, global const float2 *twiddles, uint radix, uint span) {
    for (uint start = 0; start < LENGTH; start += span * radix) {
        for (uint k = 0; k < span; k++) {
            cplx v[16];
            UNROLL for (uint leg = 0; leg < 16; leg++) {
                if (leg >= radix) continue;
                v[leg] = tile[PADDED(start + k + leg * span)];
                if (leg > 0 && span > 1) v[leg] = mul(v[leg], splat(twiddles[leg * span + k]));
            }
            dft(radix, v);
            UNROLL for (uint leg = 0; leg < 16; leg++) {
                if (leg < radix) tile[PADDED(start + k + leg * span)] = v[leg];
            }
        }
    }
}

INLINE void transform(TILE_SPACE cplx *tile, global const float2 *twiddles) {
    pass(tile, twiddles, RADIX0, 1);
#define PASS(previous, radix, span) pass(tile, twiddles, radix, span)
    EACH_LATER_PASS(PASS);
}
