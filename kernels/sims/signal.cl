// Gives a user's kernels the newest FRAME samples, and their spectrum.

#define LARGEST_SANE 1e9f

// The `count` stored samples take the places from `first` on. The rest is silence.
typedef struct { uint first, count; float scale; } Placing;

kernel void decode_newest(Placing placing, global const uchar *stored, global float2 *samples) {
    uint at = get_global_id(0);
    if (at >= FRAME) return;
    float2 sample = 0.0f;
    if (at >= placing.first && at - placing.first < placing.count) {
        sample.x = decode(fetch(stored, place(at - placing.first, 0)));
        if (COMPONENTS == 2) sample.y = decode(fetch(stored, place(at - placing.first, 1)));
    }
    bool is_sane = CODING != FLOAT || (fabs(sample.x) <= LARGEST_SANE && fabs(sample.y) <= LARGEST_SANE);
    samples[at] = is_sane ? sample * placing.scale : (float2)0.0f;
}

kernel void take_levels(uint bins, global const float *powers, global float *levels) {
    uint bin = get_global_id(0);
    if (bin < bins) levels[bin] = powers[bin] > 1e-30f ? 10.0f * log10(powers[bin]) : -300.0f;
}
