// Bluestein's method in one kernel, for a padded line that fits a tile. LENGTH is a power of two.

typedef struct {
    View from, to;
    uint lines, points;
    float from_im, to_re, to_im;
} Convolve;

// A work-item ends a transform with the same points as it starts one, in other registers.
INLINE uint output_register(uint input) {
    uint rounds = POINTS / LAST_RADIX;
    return input % rounds * LAST_RADIX + input / rounds;
}

TILE_KERNEL void convolve(Convolve step, global const float2 *from, global float2 *to, global const float2 *twiddles,
                          global const float2 *chirp, global const float2 *filter) {
    local float2 tiles[TILE_POINTS];
    uint line = get_group_id(0) * LINES + INPUT_SEAT.LINE, points = line < step.lines ? step.points : 0;

    // The second half is all padding.
    cplx v[POINTS], filtered[POINTS];
    EACH_INPUT(i) {
        uint n = input_point(i);
        float2 point = 2 * i < POINTS && n < points ? from[element(step.from, line, n)] : (float2)0.0f;
        v[i] = complex_of(point.x, point.y * step.from_im);
        if (2 * i < POINTS) v[i] = mul(v[i], splat(chirp[min(n, step.points - 1)]));
    }
    transform(v, tiles, twiddles);

    // The inverse is the forward transform between two conjugations.
    EACH_INPUT(i) filtered[i] = conjugate(mul(v[output_register(i)], splat(filter[input_point(i)])));
    transform(filtered, tiles, twiddles);
    EACH_INPUT(i) {
        uint n = input_point(i);
        if (2 * i >= POINTS || n >= points) continue;
        cplx bin = mul(scaled(conjugate(filtered[output_register(i)]), 1.0f / LENGTH), splat(chirp[n]));
        to[element(step.to, line, n)] = (float2)(bin.re * step.to_re, bin.im * step.to_im);
    }
}
