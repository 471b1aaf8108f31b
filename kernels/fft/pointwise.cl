// The steps that turn power-of-two or smooth transforms into others. One work-item a point.

typedef struct {
    View from, to;
    uint from_points, to_points;
    float from_im, to_re, to_im;
} Modulate;

// Bluestein's step: multiplies each line by a table, and pads it with zeros or cuts it short.
kernel void modulate(Modulate step, global const float2 *from, global float2 *to, global const float2 *table) {
    uint n = get_global_id(0), line = get_global_id(1);
    if (n >= step.to_points) return;
    cplx product = splat((float2)0.0f);
    if (n < step.from_points) {
        float2 point = from[element(step.from, line, n)];
        product = mul(complex_of(point.x, point.y * step.from_im), splat(table[n]));
    }
    to[element(step.to, line, n)] = (float2)(product.re * step.to_re, product.im * step.to_im);
}

typedef struct {
    View from, to;
    uint half_length;
} Untangle;

kernel void untangle_real(Untangle step, global const float2 *from, global float2 *to, global const float2 *turns) {
    uint k = get_global_id(0), line = get_global_id(1);
    if (k > step.half_length) return;
    bool edge = k == 0 || k == step.half_length;
    cplx bin = splat(from[element(step.from, line, edge ? 0 : k)]);
    cplx mirror = splat(from[element(step.from, line, edge ? 0 : step.half_length - k)]);
    cplx result = untangle(bin, mirror, splat(turns[k]));
    to[element(step.to, line, k)] = (float2)(result.re, result.im);
}
