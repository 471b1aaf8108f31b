// The GPU's shape: ITEMS work-items transform LENGTH points together, each holding up to POINTS
// of them in registers and trading them through local memory between passes (Stockham's order).
// A work-group runs LINES such transforms.

#define GROUP_SIZE (ITEMS * LINES)
#define TILE_KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))

// With PADDING, one spare point in 16 spreads power-of-two strides over the memory banks.
#define PADDED(point) ((point) + PADDING * ((point) / 16))
#define TILE_POINTS (LINES * LINE_PITCH)

// A work-item's transform, and its place among those that share it.
#if SMALL_STRUCTS
typedef struct { uint x, y; } Seat;
#else
typedef uint2 Seat;
#endif
#define LINE x
#define ITEM y

// Seated across, neighbouring work-items belong to neighbouring transforms, which keeps strided
// accesses together. They may change seats after the first pass, which transposes at no cost.
INLINE Seat seat(bool across) {
    uint id = get_local_id(0);
    Seat alone = {0, id}, in_turn = {id % LINES, id / LINES}, in_blocks = {id / ITEMS, id % ITEMS};
    if (LINES == 1) return alone;
    return across ? in_turn : in_blocks;
}
#define INPUT_SEAT seat(ACROSS_IN)
#define OUTPUT_SEAT seat(ACROSS_OUT)

// In a pass of some radix, register i holds leg i % radix of this butterfly.
INLINE uint butterfly_of(Seat me, uint radix, uint i) { return me.ITEM + i / radix * ITEMS; }

INLINE bool holds_a_point(Seat me, uint radix, uint i) {
    uint butterflies = LENGTH / radix, round = i / radix;
    if (round * ITEMS >= butterflies) return false;
    return (round + 1) * ITEMS <= butterflies || butterfly_of(me, radix, i) < butterflies;
}

INLINE uint leg_offset(uint radix, uint i) { return i % radix * (LENGTH / radix); }

// Loops over the registers that hold input points before `transform`, or bins after it.
// One test covers a whole butterfly: with one for each point, every load waits for the one before.
#define EACH_BUTTERFLY(i, me, radix) UNROLL for (uint i = 0; i < POINTS; i += radix) if (holds_a_point(me, radix, i))
#define EACH_REGISTER(i, me, radix) EACH_BUTTERFLY(i##_0, me, radix) UNROLL for (uint i = i##_0; i < i##_0 + radix; i++)
#define EACH_INPUT(i) EACH_REGISTER(i, INPUT_SEAT, RADIX0)
#define EACH_OUTPUT(i) EACH_REGISTER(i, OUTPUT_SEAT, LAST_RADIX)
INLINE uint input_point(uint i) { return butterfly_of(INPUT_SEAT, RADIX0, i) + leg_offset(RADIX0, i); }
INLINE uint output_bin(uint i) { return butterfly_of(OUTPUT_SEAT, LAST_RADIX, i) + leg_offset(LAST_RADIX, i); }

// Padding each term apart, where that gives the same place, leaves `step` a constant offset.
INLINE local float2 *cell(local float2 *tiles, Seat me, uint base, uint step, bool base_is_whole) {
    uint padded = base_is_whole || step % 16 == 0 ? PADDED(base) + PADDED(step) : PADDED(base + step);
    return tiles + me.LINE * LINE_PITCH + padded;
}

// Trades the last pass's bins through local memory, and does the next. It is a macro because a
// function is first optimised for any radix. Its loops may then be too long to unroll, which
// moves the points out of registers and leaves a quarter of the speed.
#define NEXT_PASS(previous, radix, span)                                                                \
    do {                                                                                                \
        const uint done = span / previous;                                                              \
        Seat writer = seat(done == 1 ? ACROSS_IN : ACROSS_OUT), reader = OUTPUT_SEAT;                   \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                   \
        EACH_REGISTER(i, writer, previous) {                                                            \
            uint k = butterfly_of(writer, previous, i), base = k / done * span + k % done;              \
            *cell(tiles, writer, base, i % previous * done, done == 1 && span == 16) = pair_of(v[i]);   \
        }                                                                                               \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                   \
        EACH_REGISTER(i, reader, radix) {                                                               \
            uint k = butterfly_of(reader, radix, i);                                                    \
            v[i] = splat(*cell(tiles, reader, k, leg_offset(radix, i), false));                         \
            if (i % radix > 0) v[i] = mul(v[i], splat((twiddles + k % span)[i % radix * span]));        \
        }                                                                                               \
        EACH_BUTTERFLY(i, reader, radix) dft(radix, v + i);                                             \
    } while (0)

INLINE void transform(cplx *v, local float2 *tiles, global const float2 *twiddles) {
    EACH_BUTTERFLY(i, INPUT_SEAT, RADIX0) dft(RADIX0, v + i);
    EACH_LATER_PASS(NEXT_PASS);
}
