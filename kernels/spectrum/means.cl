// The mean of each frame, for DC removal. A work-group of MEAN_ITEMS takes one frame.

typedef struct { uint first_sample, hop, length; } Frames;

// Short sums are exact enough in floats. These are then added with their rounding error kept.
#define SHORT_SUM 64

kernel __attribute__((reqd_work_group_size(MEAN_ITEMS, 1, 1)))
void frame_means(Frames frames, global const uchar *samples, global float2 *means) {
    local float2 sums[MEAN_ITEMS];
    uint item = get_local_id(0), start = frames.first_sample + get_group_id(0) * frames.hop;
    float2 sum = 0.0f, lost = 0.0f;
    for (uint first = item; first < frames.length; first += SHORT_SUM * MEAN_ITEMS) {
        float2 part = lost;
        for (uint n = first; n < min(frames.length, first + SHORT_SUM * MEAN_ITEMS); n += MEAN_ITEMS) {
            // A real frame's mean goes in both halves, as two samples share a point.
            part += (float2)(decode(fetch(samples, place(start + n, 0))),
                             decode(fetch(samples, place(start + n, COMPONENTS - 1))));
        }
        float2 next = sum + part;
        lost = part - (next - sum);
        sum = next;
    }
    sums[item] = sum;
    for (uint width = MEAN_ITEMS / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < width) sums[item] += sums[item + width];
    }
    if (item == 0) means[get_group_id(0)] = sums[0] / (float)frames.length;
}
