// The kernels of share_fft.rs. Both run one work-item for each texel.

// Row y is a tone of 2 y cycles, so the rows together sweep up through the spectrum.
kernel void make_tones(global float2 *samples) {
    uint n = get_global_id(0), row = get_global_id(1), length = get_global_size(0);
    float half_turns = 2.0f * (2 * row * n % length) / length;
    samples[row * length + n] = (float2)(cospi(half_turns), sinpi(half_turns));
}

typedef struct { float full_scale, floor_db; } Levels;

// Full scale is white, and the floor is black.
kernel void paint_levels(Levels levels, global const float2 *bins, write_only image2d_t target) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 bin = bins[y * get_global_size(0) + x] / levels.full_scale;
    float grey = 1.0f - 10.0f * log10(dot(bin, bin) + 1e-30f) / levels.floor_db;
    write_imagef(target, (int2)(x, y), (float4)((float3)clamp(grey, 0.0f, 1.0f), 1.0f));
}
