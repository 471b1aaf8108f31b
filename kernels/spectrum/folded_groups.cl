// The whole analysis of a complex frame of two or four tiles, in the GPU's shape.
//
// A frame is PARTS parts of LENGTH samples. Adding them up with the right signs and quarter turns
// folds it to one tile, whose transform gives the bins that leave one residue when divided by PARTS.
// A work-group reads the whole frame and takes two residues, whose layers take turns in local
// memory. With four parts, one group has the even bins and its neighbour the odd ones.
//
// The kernel takes nearly all of a GPU's registers, so even a change of form may make it spill. Time
// `analysis/10000` and `analysis/16384` after any.

#define PARTS (FFT_SIZE / LENGTH)
#define GROUPS (PARTS / 2)

// Fetches two parts, from sample `first` of a frame. Adding the work-item's place first leaves constant offsets.
INLINE void fetch_parts(raw_point raw[2][POINTS], global const uchar *samples, Batch batch, uint frame, uint first) {
    uint start = frame_start(batch, min(frame, batch.frames - 1)) + first + INPUT_SEAT.ITEM;
    UNROLL for (uint part = 0; part < 2; part++) {
        EACH_INPUT(i) raw[part][i] = fetch_point(samples, start, part * LENGTH + input_point(i) - INPUT_SEAT.ITEM);
    }
}

// A residue's twiddles shift the transform by its fraction of a bin, so even the first pass has some.
INLINE void transform_layer(cplx *v, local float2 *tiles, global const float2 *twiddles, uint residue) {
    twiddles += residue * LENGTH;
    EACH_INPUT(i) if (i % RADIX0 > 0 && (GROUPS > 1 || residue > 0)) v[i] = mul(v[i], splat(twiddles[i % RADIX0]));
    transform(v, tiles, twiddles);
}

// The spectrum is rotated so that the lowest frequency comes first.
INLINE uint display_bin(uint i, uint residue) {
    // With an even radix half a turn is a whole number of legs, and the offset stays a constant.
    uint legs_on = butterfly_of(OUTPUT_SEAT, LAST_RADIX, i) + leg_offset(LAST_RADIX, i + LAST_RADIX / 2);
    return LAST_RADIX % 2 == 0 ? legs_on * PARTS + residue : (output_bin(i) * PARTS + residue + FFT_SIZE / 2) % FFT_SIZE;
}

TILE_KERNEL void analyse_folded(Batch batch, global const uchar *samples, global const float *window,
                                global const float2 *means, global const float2 *twiddles, global float *partials,
                                global uchar *levels, global float *powers) {
    local float2 tiles[TILE_POINTS];
    uint group = get_group_id(0) % GROUPS, run = get_group_id(0) / GROUPS;
    uint first = run_start(batch, run), end = run_start(batch, run + 1);
    Partial totals[2][POINTS];
    EACH_OUTPUT(i) totals[0][i] = totals[1][i] = empty_partial();
    // Each group fetches its own half of the next frame early, and so brings it to the cache for the other.
    // Exchanging a frame's halves changes no power.
    uint own_half = group * 2 * LENGTH, other_half = 2 * LENGTH - own_half;
    raw_point own[2][POINTS], other[2][POINTS];
    fetch_parts(own, samples, batch, first, own_half);

    for (uint frame = first; frame < end; frame++) {
        float2 mean = REMOVE_DC ? means[frame] : (float2)0.0f;
        float sign = group ? -1.0f : 1.0f;
        if (GROUPS == 2) fetch_parts(other, samples, batch, frame, other_half);
        cplx v[2][POINTS];
        EACH_INPUT(i) {
            UNROLL for (uint part = 0; part < 2; part++) {
                uint n = part * LENGTH + input_point(i) - INPUT_SEAT.ITEM;
                float2 sum = (decode_point(own[part][i]) - mean) * (window + own_half + INPUT_SEAT.ITEM)[n];
                if (GROUPS == 2) sum += (decode_point(other[part][i]) - mean) * (sign * (window + other_half + INPUT_SEAT.ITEM)[n]);
                v[part][i] = splat(sum);
            }
            if (group) v[1][i] = times_minus_i(v[1][i]);
            dft2(&v[0][i], &v[1][i]);
        }
        fetch_parts(own, samples, batch, frame + 1, own_half);

        Record line = record_of(batch, frame, levels, powers);
        UNROLL for (uint layer = 0; layer < 2; layer++) {
            uint residue = group + layer * GROUPS;
            transform_layer(v[layer], tiles, twiddles, residue);
            EACH_OUTPUT(i) {
                totals[layer][i] = with_power(totals[layer][i], norm(v[layer][i]));
                record(line, display_bin(i, residue), norm(v[layer][i]));
            }
        }
    }
    UNROLL for (uint layer = 0; layer < 2; layer++) {
        EACH_OUTPUT(i) store_partial(totals[layer][i], partials, PITCH, run, display_bin(i, group + layer * GROUPS));
    }
}
