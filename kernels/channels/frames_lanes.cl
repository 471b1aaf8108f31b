// The first stage of the frames' forward transform, in the CPU's shape. It decodes as it reads.

typedef struct { Stage stage; Input input; } Frames;

TILE_KERNEL void first_stage(Frames frames, global const uchar *samples, global const float2 *ring, global float2 *to,
                             global const float2 *restrict twiddles, global const float2 *restrict turns) {
    local cplx tile[TILE_POINTS];
    Input input = frames.input;
    uint parts = frames.stage.parts, lines[16];
    int places[16];
    for (uint lane = 0; lane < 16; lane++) {
        uint number = min(task_number(frames.stage, lane), frames.stage.end_task - 1);
        lines[lane] = number / parts / input.frames;
        places[lane] = input.first + number / parts % input.frames * input.hop + number % parts;
    }
    if (parts > 1) {
        // Parts are a multiple of 16, so the lanes are neighbours in one frame.
        for (uint n = 0; n < LENGTH; n++) {
            int place = places[0] + n * parts;
            tile[input_cell(n)] = unzip(read_eight(input, samples, ring, lines[0], place),
                                        read_eight(input, samples, ring, lines[0], place + 8));
        }
    } else {
        for (uint n = 0; n < LENGTH; n += BLOCK) {
            float16 block[16];
            for (uint lane = 0; lane < 16; lane++) block[lane] = read_eight(input, samples, ring, lines[lane], places[lane] + n);
            transpose(block);
            for (uint i = 0; i < BLOCK; i++) tile[input_cell(n + i)] = complex_of(block[2 * i], block[2 * i + 1]);
        }
    }
    transform_and_store(frames.stage, tile, to, twiddles);
}
