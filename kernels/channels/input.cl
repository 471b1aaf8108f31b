// A converter stage's input: a block of stored samples, and a ring with those that came before it.
// Frames lie across both. A place counts from the block's first sample, and past its last there are zeros.

typedef struct {
    uint start, count, pitch;  // the block's first sample, its length, and the distance between its lines
    uint ring_start, ring_length;
    int first;                 // the place of the first frame
    uint hop, frames;          // frames of each line
} Input;

INLINE uint ring_cell(Input input, uint line, int place) {
    return line * input.ring_length + ((input.ring_start + place) & (input.ring_length - 1));
}

INLINE float2 decode_sample(raw_point raw) {
    float2 point = decode_point(raw);
    return (float2)(point.x, COMPONENTS == 2 ? point.y : 0.0f);
}

INLINE float2 read_point(Input input, global const uchar *samples, global const float2 *ring, uint line, int place) {
    if (place < 0) return ring[ring_cell(input, line, place)];
    if (place >= (int)input.count) return (float2)0.0f;
    return decode_sample(fetch_sample(samples, input.start + line * input.pitch, place));
}

// Eight points in a row, with their parts interleaved.
INLINE float16 read_eight(Input input, global const uchar *samples, global const float2 *ring, uint line, int place) {
    if (place >= 0 && place + 8 <= (int)input.count) {
        float16 values = decode_sixteen(samples, input.start + line * input.pitch + place, 0);
        return COMPONENTS == 2 ? values : ((float16)(values.lo, (float8)0.0f)).s0818283848586878;
    }
    uint cell = ring_cell(input, line, place);
    if (place + 8 <= 0 && cell + 7 == ring_cell(input, line, place + 7)) return vload16(0, (global const float *)(ring + cell));
    float values[16];
    for (int i = 0; i < 8; i++) vstore2(read_point(input, samples, ring, line, place + i), i, values);
    return vload16(0, values);
}
