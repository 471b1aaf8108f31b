// Shared by every program. LANES is 1 on a GPU, where work-items run side by side, and 8 or 16
// on a CPU, where one work-item fills a vector register.

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")

#define PASTE(a, b) a##b
#define VECTOR(type, width) PASTE(type, width)
#define WIDE(type) VECTOR(type, LANES)

#if LANES > 1
#if LANES == 16
#define HALF_LANES 8
#else
#define HALF_LANES 4
#endif
typedef WIDE(float) real;
#define load_real(pointer) WIDE(vload)(0, pointer)
#define store_real(value, pointer) WIDE(vstore)(value, 0, pointer)
#else
typedef float real;
#define load_real(pointer) (*(pointer))
#define store_real(value, pointer) (*(pointer) = (value))
#endif

// For global memory at a multiple of LANES floats, where some compilers split the two above.
#define load_aligned(pointer) (*(global const real *)(pointer))
#define store_aligned(value, pointer) (*(global real *)(pointer) = (value))

// Workaround: Mesa 25.0's rusticl miscompiles copies of small structs, and not of vectors. NVIDIA's
// compiler keeps the structs, with which its FFTs are up to 8% faster.
#ifdef cl_nv_pragma_unroll
#define SMALL_STRUCTS 1
#else
#define SMALL_STRUCTS 0
#endif

// One complex number in each lane.
#if LANES > 1 || SMALL_STRUCTS
typedef struct { real re, im; } cplx;
#else
typedef float2 cplx;
#define re x
#define im y
#endif

INLINE cplx complex_of(real real_part, real imaginary_part) { cplx z = {real_part, imaginary_part}; return z; }
INLINE cplx splat(float2 z) { return complex_of((real)z.x, (real)z.y); }
INLINE cplx add(cplx a, cplx b) { return complex_of(a.re + b.re, a.im + b.im); }
INLINE cplx sub(cplx a, cplx b) { return complex_of(a.re - b.re, a.im - b.im); }
INLINE cplx scaled(cplx a, float factor) { return complex_of(a.re * factor, a.im * factor); }
INLINE cplx times_minus_i(cplx a) { return complex_of(a.im, -a.re); }
INLINE cplx conjugate(cplx a) { return complex_of(a.re, -a.im); }
INLINE real norm(cplx a) { return a.re * a.re + a.im * a.im; }

INLINE cplx mul(cplx a, cplx b) {
    return complex_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

#if LANES == 1
INLINE float2 pair_of(cplx z) { return (float2)(z.re, z.im); }
#else
INLINE cplx unzip(real low, real high) { return complex_of((real)(low.even, high.even), (real)(low.odd, high.odd)); }
#endif

// Bin k of a real signal's spectrum, from bins k and -k of the half-length transform of its
// even samples plus i times its odd ones. `turn` is exp(-2 pi i k / N).
INLINE cplx untangle(cplx bin, cplx mirror, cplx turn) {
    cplx even = complex_of(bin.re + mirror.re, bin.im - mirror.im);
    cplx odd = complex_of(bin.im + mirror.im, mirror.re - bin.re);
    return scaled(add(even, mul(odd, turn)), 0.5f);
}

// Where the points of a buffer's lines are. See View in the host code.
typedef struct { uint offset, line_stride, point_stride; } View;

INLINE uint element(View view, uint line, uint point) {
    return view.offset + line * view.line_stride + point * view.point_stride;
}
