// Slices in the CPU's shape: a work-item takes 16. The inverse transform is the forward one between two conjugations.

// Points n to n + 7 of a slice, with their parts interleaved.
INLINE float16 read_bins(Slices slices, global const float2 *spectrum, uint middle, uint n) {
    uint first = bin_at(slices, middle, n);
    if (first + 7 == bin_at(slices, middle, n + 7)) return vload16(0, (global const float *)(spectrum + first));
    float values[16];
    for (uint i = 0; i < 8; i++) vstore2(spectrum[bin_at(slices, middle, n + i)], i, values);
    return vload16(0, values);
}

TILE_KERNEL void convert(Slices slices, global const float2 *restrict spectra, global const uint4 *restrict channels,
                         global const float *restrict filters, global const float2 *restrict twiddles,
                         global float2 *restrict outputs) {
    TILE_SPACE cplx tile[TILE_POINTS];
    uint spectrum[16], middle[16], filter[16];
    int detectors[16];
    float phases[16], remainders[16];
    Lanes targets;
    for (uint lane = 0; lane < 16; lane++) {
        // Spare lanes repeat the last task.
        uint task = min((uint)get_group_id(0) * 16 + lane, slices.channels * slices.frames - 1);
        uint index = task % slices.channels, frame = task / slices.channels;
        uint4 channel = channels[index];
        spectrum[lane] = spectrum_of(slices, index, frame);
        middle[lane] = nearest_bin(slices, channel);
        filter[lane] = channel.FILTER * LENGTH;
        detectors[lane] = channel.IS_FM;
        phases[lane] = phase_of(slices, channel, frame);
        remainders[lane] = remainder_of(slices, channel);
        targets.first[lane] = output_of(slices, index, frame);
    }
    targets.step = 1;
    targets.adjacent = false;

    float16 block[16];
    for (uint n = 0; n < LENGTH; n += BLOCK) {
        for (uint lane = 0; lane < 16; lane++) {
            float8 weights = vload8(0, filters + filter[lane] + n);
            block[lane] = read_bins(slices, spectra + spectrum[lane], middle[lane], n) * interleave(weights, -weights);
        }
        transpose(block);
        for (uint i = 0; i < BLOCK; i++) tile[input_cell(n + i)] = complex_of(block[2 * i], block[2 * i + 1]);
    }
    transform(tile, twiddles);

    int16 is_fm = vload16(0, detectors) != 0;
    bool has_fm = any(is_fm), has_baseband = !all(is_fm);
    float16 phase = vload16(0, phases), remainder = vload16(0, remainders);
    for (uint k = 0; k < hop_of(slices); k += BLOCK) {
        for (uint i = 0; i < BLOCK; i++) {
            uint n = k + i + slices.margin;
            cplx now = conjugate(tile[PADDED(n)]), turned = now, detected = now;
            if (has_baseband) turned = mul(now, rotation(phase + remainder * (float)n));
            if (has_fm) detected = discriminate(conjugate(tile[PADDED(n - 1)]), now, remainder);
            block[2 * i] = is_fm ? detected.re : turned.re;
            block[2 * i + 1] = is_fm ? detected.im : turned.im;
        }
        store_block(outputs, &targets, k, BLOCK, block);
    }
}
