// Bluestein's method in one kernel, for a padded line that fits a tile.

typedef struct {
    View from, to;
    uint lines, points;
    float from_im, to_re, to_im;
} Convolve;

TILE_KERNEL void convolve(Convolve step, global const float2 *from, global float2 *to, global const float2 *twiddles,
                          global const float2 *chirp, global const float2 *filter) {
    local float2 tiles[TILE_POINTS];
    uint line = get_group_id(0) * LINES + INPUT_SEAT.LINE, points = line < step.lines ? step.points : 0;

    // The second half is all padding.
    cplx v[POINTS];
    EACH_INPUT(i) {
        uint n = input_point(i);
        float2 point = 2 * i < POINTS && n < points ? from[element(step.from, line, n)] : (float2)0.0f;
        v[i] = complex_of(point.x, point.y * step.from_im);
        if (2 * i < POINTS) v[i] = mul(v[i], splat(chirp[min(n, step.points - 1)]));
    }
    convolve_tile(v, tiles, twiddles, filter);
    EACH_INPUT(i) {
        uint n = input_point(i);
        if (2 * i >= POINTS || n >= points) continue;
        cplx bin = mul(scaled(v[i], 1.0f / LENGTH), splat(chirp[n]));
        to[element(step.to, line, n)] = (float2)(bin.re * step.to_re, bin.im * step.to_im);
    }
}
