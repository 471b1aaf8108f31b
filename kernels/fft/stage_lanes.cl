// A stage in the CPU's shape: a work-item takes 16 tiles.

INLINE uint task_number(Stage stage, uint lane) { return stage.first_task + get_group_id(0) * 16 + lane; }

INLINE void transform_and_store(Stage stage, local cplx *tile, global float2 *to, global const float2 *twiddles) {
    transform(tile, twiddles);
    Lanes targets;
    for (uint lane = 0; lane < 16; lane++) targets.first[lane] = task_at(stage, task_number(stage, lane)).to;
    targets.step = stage.span * stage.to.point_stride;
    find_adjacent(&targets);

    float16 block[16];
    for (uint n = 0; n < LENGTH; n += BLOCK) {
        uint count = LENGTH % BLOCK == 0 ? BLOCK : min((uint)BLOCK, LENGTH - n);
        for (uint i = 0; i < count; i++) {
            block[2 * i] = tile[PADDED(n + i)].re * stage.to_re;
            block[2 * i + 1] = tile[PADDED(n + i)].im * stage.to_im;
        }
        store_block(to, &targets, n, count, block);
    }
}

#ifndef OWN_READER
TILE_KERNEL void fft_stage(Stage stage, global const float2 *from, global float2 *to,
                           global const float2 *restrict twiddles, global const float2 *restrict turns) {
    local cplx tile[TILE_POINTS];
    Lanes sources, phases;
    for (uint lane = 0; lane < 16; lane++) {
        Task task = task_at(stage, task_number(stage, lane));
        sources.first[lane] = task.from;
        phases.first[lane] = task.turn;
    }
    sources.step = stage.parts * stage.from.point_stride;
    phases.step = stage.span;
    find_adjacent(&sources);
    find_adjacent(&phases);

    float16 block[16], turn[16];
    for (uint n = 0; n < LENGTH; n += BLOCK) {
        uint count = LENGTH % BLOCK == 0 ? BLOCK : min((uint)BLOCK, LENGTH - n);
        load_block(from, &sources, n, count, block);
        if (stage.span > 1) load_block(turns, &phases, n, count, turn);
        for (uint i = 0; i < count; i++) {
            cplx point = complex_of(block[2 * i], block[2 * i + 1] * stage.from_im);
            tile[input_cell(n + i)] = stage.span > 1 ? mul(point, complex_of(turn[2 * i], turn[2 * i + 1])) : point;
        }
    }
    transform_and_store(stage, tile, to, twiddles);
}
#endif
