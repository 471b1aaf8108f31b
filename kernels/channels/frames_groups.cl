// The first stage of the frames' forward transform, in the GPU's shape. It decodes as it reads.

typedef struct { Stage stage; Input input; } Frames;

TILE_KERNEL void first_stage(Frames frames, global const uchar *samples, global const float2 *ring, global float2 *to,
                             global const float2 *restrict twiddles, global const float2 *restrict turns) {
    local float2 tiles[TILE_POINTS];
    uint parts = frames.stage.parts, number = min(task_number(frames.stage, INPUT_SEAT), frames.stage.end_task - 1);
    uint line = number / parts / frames.input.frames;
    int start = frames.input.first + number / parts % frames.input.frames * frames.input.hop, place = start + number % parts;
    cplx v[DEPTH][POINTS];
    if (start >= 0 && start + frames.input.ring_length <= frames.input.count) {
        uint first = frames.input.start + line * frames.input.pitch + place;
        EACH_INPUT(i) UNROLL for (uint layer = 0; layer < DEPTH; layer++) {
            v[layer][i] = splat(decode_sample(fetch_sample(samples, first, (input_point(i) * DEPTH + layer) * parts)));
        }
    } else {
        EACH_INPUT(i) UNROLL for (uint layer = 0; layer < DEPTH; layer++) {
            v[layer][i] = splat(read_point(frames.input, samples, ring, line, place + (input_point(i) * DEPTH + layer) * parts));
        }
    }
    transform_and_store(v, frames.stage, tiles, to, twiddles);
}
