// The GPU's shape: ITEMS work-items transform LENGTH points together, each holding up to POINTS
// of them in registers and trading them through local memory between passes (Stockham's order).
// A work-group runs LINES such transforms. With ACROSS, neighbouring work-items belong to
// neighbouring transforms, which keeps strided reads together.

#define GROUP_SIZE (ITEMS * LINES)
#define TILE_KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))

// One spare point in 16 spreads power-of-two strides over the memory banks.
#define PADDED(point) ((point) + (point) / 16)
#define TILE_POINTS (LINES * PADDED(LENGTH))

#if ACROSS
#define MY_LINE ((uint)get_local_id(0) % LINES)
#define MY_ITEM ((uint)get_local_id(0) / LINES)
#define MY_TILE(tiles) ((tiles) + MY_LINE)
#define TILE_STRIDE LINES
#else
#define MY_LINE (LINES == 1 ? 0 : (uint)get_local_id(0) / ITEMS)
#define MY_ITEM (LINES == 1 ? (uint)get_local_id(0) : (uint)get_local_id(0) % ITEMS)
#define MY_TILE(tiles) ((tiles) + MY_LINE * PADDED(LENGTH))
#define TILE_STRIDE 1
#endif

// In a pass of some radix, register i holds leg i % radix of this butterfly.
INLINE uint butterfly_of(uint radix, uint i) { return MY_ITEM + i / radix * ITEMS; }

INLINE bool holds_a_point(uint radix, uint i) {
    uint butterflies = LENGTH / radix, round = i / radix;
    if (round * ITEMS >= butterflies) return false;
    return (round + 1) * ITEMS <= butterflies || butterfly_of(radix, i) < butterflies;
}

INLINE uint leg_offset(uint radix, uint i) { return i % radix * (LENGTH / radix); }

// Loops over the registers that hold input points before `transform`, or bins after it.
#define EACH_REGISTER(i, radix) UNROLL for (uint i = 0; i < POINTS; i++) if (holds_a_point(radix, i))
#define EACH_INPUT(i) EACH_REGISTER(i, RADIX0)
#define EACH_OUTPUT(i) EACH_REGISTER(i, LAST_RADIX)
INLINE uint input_point(uint i) { return butterfly_of(RADIX0, i) + leg_offset(RADIX0, i); }
INLINE uint output_bin(uint i) { return butterfly_of(LAST_RADIX, i) + leg_offset(LAST_RADIX, i); }

// Padding each term apart, where that gives the same place, leaves `step` a constant offset.
INLINE local float2 *cell(local float2 *tile, uint base, uint step, bool base_is_whole) {
    uint padded = base_is_whole || step % 16 == 0 ? PADDED(base) + PADDED(step) : PADDED(base + step);
    return tile + padded * TILE_STRIDE;
}

INLINE void butterflies(cplx *v, uint radix) {
    UNROLL for (uint i = 0; i < POINTS; i++) {
        if (i % radix == 0 && holds_a_point(radix, i)) dft(radix, v + i);
    }
}

INLINE void next_pass(cplx *v, local float2 *tile, global const float2 *twiddles,
                      uint previous, uint radix, uint span) {
    uint previous_span = span / previous;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_REGISTER(i, previous) {
        uint k = butterfly_of(previous, i), base = k / previous_span * span + k % previous_span;
        *cell(tile, base, i % previous * previous_span, previous_span == 1 && span == 16) =
            (float2)(v[i].re, v[i].im);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_REGISTER(i, radix) {
        uint k = butterfly_of(radix, i);
        v[i] = splat(*cell(tile, k, leg_offset(radix, i), false));
        if (i % radix > 0) v[i] = mul(v[i], splat((twiddles + k % span)[i % radix * span]));
    }
    butterflies(v, radix);
}

INLINE void transform(cplx *v, local float2 *tile, global const float2 *twiddles) {
    butterflies(v, RADIX0);
#define PASS(previous, radix, span) next_pass(v, tile, twiddles, previous, radix, span)
    EACH_LATER_PASS(PASS);
}
