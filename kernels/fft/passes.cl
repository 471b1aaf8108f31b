// The passes of a tile, in either shape.

// Compilers optimise a function before they inline it, so leaving out unused radices saves seconds.
#define USES(r) (RADIX0 == r || RADIX1 == r || RADIX2 == r || RADIX3 == r || RADIX4 == r || RADIX5 == r || \
                 RADIX6 == r || RADIX7 == r || DEPTH == r)
#define IS(r) (USES(r) && radix == r)

INLINE void dft(int radix, cplx *v) {
    if (IS(2)) dft2(v, v + 1);
    if (IS(3)) dft_prime(3, v);
    if (IS(4)) dft4(v, v + 1, v + 2, v + 3);
    if (IS(5)) dft_prime(5, v);
    if (IS(6)) dft_coprime(2, 3, v);
    if (IS(7)) dft_prime(7, v);
    if (IS(8)) dft8(v);
    if (IS(10)) dft_coprime(2, 5, v);
    if (IS(12)) dft_coprime(4, 3, v);
    if (IS(14)) dft_coprime(2, 7, v);
    if (IS(15)) dft_coprime(3, 5, v);
    if (IS(16)) dft16(v);
    if (IS(20)) dft_coprime(4, 5, v);
    if (IS(25)) dft25(v);
}

// A tile of LENGTH points takes one pass for each of RADIX0 to RADIX7 that is not 1.
// This calls f(previous radix, radix, span) for all but the first, where span is the length of
// the transforms finished so far. Leg r of butterfly k takes twiddle number r * span + k % span.
#define SPAN2 (RADIX0 * RADIX1)
#define SPAN4 (SPAN2 * RADIX2 * RADIX3)
#define SPAN6 (SPAN4 * RADIX4 * RADIX5)
#define EACH_LATER_PASS(f)                              \
    if (RADIX1 > 1) f(RADIX0, RADIX1, RADIX0);          \
    if (RADIX2 > 1) f(RADIX1, RADIX2, SPAN2);           \
    if (RADIX3 > 1) f(RADIX2, RADIX3, (SPAN2 * RADIX2)); \
    if (RADIX4 > 1) f(RADIX3, RADIX4, SPAN4);           \
    if (RADIX5 > 1) f(RADIX4, RADIX5, (SPAN4 * RADIX4)); \
    if (RADIX6 > 1) f(RADIX5, RADIX6, SPAN6);           \
    if (RADIX7 > 1) f(RADIX6, RADIX7, (SPAN6 * RADIX6))
