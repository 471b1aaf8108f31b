// A circular convolution within a tile, in the GPU's shape. LENGTH is a power of two.

// A work-item ends a transform with the same points as it starts one, in other registers.
INLINE uint output_register(uint input) {
    uint rounds = POINTS / LAST_RADIX;
    return input % rounds * LAST_RADIX + input / rounds;
}

// `filter` is a spectrum. Each point of the result is LENGTH times too large, and is in its input's register.
INLINE void convolve_tile(cplx *v, local float2 *tiles, global const float2 *twiddles, global const float2 *filter) {
    cplx filtered[POINTS];
    transform(v, tiles, twiddles);
    // The inverse is the forward transform between two conjugations.
    EACH_INPUT(i) filtered[i] = conjugate(mul(v[output_register(i)], splat(filter[input_point(i)])));
    transform(filtered, tiles, twiddles);
    EACH_INPUT(i) v[i] = conjugate(filtered[output_register(i)]);
}
