// A transform of a power of two from 16 to 4,096 in each lane, whose first pass reads and whose
// last pass writes wherever the caller likes. Radices of 8 and 4 fit a processor's registers.
// `roots` holds exp(-2 pi i n / LONGEST_LINE).

INLINE uint bits_of(uint length) {
    uint bits = 0;
    UNROLL for (uint bit = 0; bit < 12; bit++) bits += length > 1u << bit;
    return bits;
}

INLINE uint pass_count(uint length) { return (bits_of(length) + 2) / 3; }

// The length of the transforms that the passes before this one finished. Eights come first.
INLINE uint span_at(uint length, uint pass) {
    return 1 << (2 * pass + min(pass, bits_of(length) - 2 * pass_count(length)));
}

INLINE uint radix_at(uint length, uint pass) { return span_at(length, pass + 1) / span_at(length, pass); }

// Where the first pass puts butterfly k: at its digits in reverse.
INLINE uint first_cell(uint length, uint k) {
    uint cell = 0;
    UNROLL for (uint pass = 1; pass < 4; pass++) {
        if (pass >= pass_count(length)) continue;
        cell += k / (length / span_at(length, pass + 1)) % radix_at(length, pass) * span_at(length, pass);
    }
    return cell;
}

// Takes point `leg` from `get(leg)`, and gives each bin to `put(leg, z)`. Half of the points are
// fetched late and each bin is put early, or they would not fit sixteen registers.
#define BUTTERFLY(radix, get, put)                                                              \
    do {                                                                                        \
        cplx even[4], odd[4];                                                                   \
        UNROLL for (size_t i = 0; i < 4; i++) even[i] = get(i * (radix / 4));                   \
        dft4(even, even + 1, even + 2, even + 3);                                               \
        if (radix == 8) {                                                                       \
            UNROLL for (size_t i = 0; i < 4; i++) odd[i] = get(2 * i + 1);                      \
            dft4(odd, odd + 1, odd + 2, odd + 3);                                               \
        }                                                                                       \
        UNROLL for (size_t i = 0; i < 4; i++) {                                                 \
            put(i, radix == 8 ? add(even[i], eighth_turns(odd[i], i)) : even[i]);               \
            if (radix == 8) put(i + 4, sub(even[i], eighth_turns(odd[i], i)));                  \
        }                                                                                       \
    } while (0)

INLINE cplx eighth_turns(cplx z, uint count) {
    if (count & 1) z = eighth_turn(z);
    return count & 2 ? times_minus_i(z) : z;
}

INLINE cplx twiddled(global const cplx *line, global const float *roots, uint radix, size_t span, size_t k, size_t leg) {
    global const float *root = roots + 2 * leg * k * (LONGEST_LINE / (span * radix));
    cplx point = line[k + leg * span];
    return leg == 0 ? point : mul(point, complex_of((real)root[0], (real)root[1]));
}

INLINE void middle_pass(uint length, uint pass, global cplx *line, global const float *roots) {
    if (pass + 1 >= pass_count(length)) return;
    size_t radix = radix_at(length, pass), span = span_at(length, pass);
    for (global cplx *part = line; part < line + length; part += span * radix) {
#define GET_MIDDLE(leg) twiddled(part, roots, radix, span, k, leg)
#define PUT_MIDDLE(leg, z) part[k + (leg) * span] = z
        for (size_t k = 0; k < span; k++) BUTTERFLY(radix, GET_MIDDLE, PUT_MIDDLE);
    }
}

// LOAD(n) gives point n, and STORE(k, z) takes bin k, which may go to line[k].
#define GET_FIRST(leg) LOAD(k + (leg) * firsts)
#define PUT_FIRST(leg, z) cells[leg] = z
#define GET_LAST(leg) twiddled(line, roots, last, lasts, k, leg)
#define PUT_LAST(leg, z) STORE(k + (leg) * lasts, z)
#define TRANSFORM_LINE(length)                                                                  \
    do {                                                                                        \
        const uint first = radix_at(length, 0), last = radix_at(length, pass_count(length) - 1); \
        const size_t firsts = length / first, lasts = length / last;                            \
        for (size_t k = 0; k < firsts; k++) {                                                   \
            global cplx *cells = line + first_cell(length, k);                                  \
            BUTTERFLY(first, GET_FIRST, PUT_FIRST);                                             \
        }                                                                                       \
        middle_pass(length, 1, line, roots);                                                    \
        middle_pass(length, 2, line, roots);                                                    \
        for (size_t k = 0; k < lasts; k++) BUTTERFLY(last, GET_LAST, PUT_LAST);                 \
    } while (0)
