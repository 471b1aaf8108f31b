// Slices in the GPU's shape. The inverse transform is the forward one between two conjugations.

TILE_KERNEL void convert(Slices slices, global const float2 *restrict spectra, global const uint4 *restrict channels,
                         global const float *restrict filters, global const float2 *restrict twiddles,
                         global float2 *restrict outputs) {
    local float2 tiles[TILE_POINTS];
    uint number = get_group_id(0) * LINES + INPUT_SEAT.LINE, task = min(number, slices.channels * slices.frames - 1);
    uint index = task % slices.channels, frame = task / slices.channels;
    uint4 channel = channels[index];
    global const float2 *spectrum = spectra + spectrum_of(slices, index, frame);
    uint middle = nearest_bin(slices, channel);

    cplx v[POINTS];
    EACH_INPUT(i) {
        uint n = input_point(i);
        v[i] = conjugate(splat(spectrum[bin_at(slices, middle, n)] * filters[channel.FILTER * LENGTH + n]));
    }
    transform(v, tiles, twiddles);
    barrier(CLK_LOCAL_MEM_FENCE);
    local float2 *line = tiles + OUTPUT_SEAT.LINE * LINE_PITCH;
    EACH_OUTPUT(i) line[output_bin(i)] = pair_of(conjugate(v[i]));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (number != task) return;

    global float2 *output = outputs + output_of(slices, index, frame);
    float phase = phase_of(slices, channel, frame), remainder = remainder_of(slices, channel);
    for (uint k = OUTPUT_SEAT.ITEM; k < hop_of(slices); k += ITEMS) {
        uint n = k + slices.margin;
        cplx now = splat(line[n]);
        output[k] = channel.IS_FM ? pair_of(discriminate(splat(line[n - 1]), now, remainder))
                                  : pair_of(mul(now, rotation(phase + remainder * n)));
    }
}
