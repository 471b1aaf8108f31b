// Small patterns on which the analysis rests, one to a kernel. Every output starts as zeros.

// Three perfect unshuffles turn the rows of an 8 x 8 table into its columns, which are then reversed.
kernel void shuffle_vectors(global const float8 *input, global float8 *output) {
    size_t first = get_global_id(0) * 8;
    float8 rows[8], next[8];
    for (int i = 0; i < 8; i++) rows[i] = input[first + i];
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 4; i++) {
            next[i] = (float8)(rows[2 * i].even, rows[2 * i + 1].even);
            next[i + 4] = (float8)(rows[2 * i].odd, rows[2 * i + 1].odd);
        }
        for (int i = 0; i < 8; i++) rows[i] = next[i];
    }
    for (int i = 0; i < 8; i++) output[first + i] = rows[i].s76543210;
}

// In each round, every work-item takes the value of another in its group.
kernel void trade_locally(global const float *input, global float *output) {
    local float values[LARGEST_GROUP];
    uint place = get_local_id(0);
    float value = input[get_global_id(0)];
    for (int round = 0; round < 3; round++) {
        values[place] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = values[(5 * place + 3) % get_local_size(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    output[get_global_id(0)] = value;
}

// The output is the sums of the values with each remainder by 4, a counter, and the ticket that each work-item drew.
kernel void count_atomically(global const uint *input, global uint *output) {
    local uint sums[4];
    for (uint bin = get_local_id(0); bin < 4; bin += get_local_size(0)) sums[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint value = input[get_global_id(0)];
    atomic_add(sums + value % 4, value);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = get_local_id(0); bin < 4; bin += get_local_size(0)) atomic_add(output + bin, sums[bin]);
    output[5 + get_global_id(0)] = atomic_inc(output + 4);
}

// Knuth's two-sum: the rounded sum of a pair, and exactly what the rounding lost.
kernel void add_exactly(global const float2 *input, global float2 *output) {
    float2 pair = input[get_global_id(0)];
    float sum = pair.x + pair.y, part = sum - pair.x;
    output[get_global_id(0)] = (float2)(sum, (pair.x - (sum - part)) + (pair.y - part));
}

kernel void saturate_bytes(global const float *input, global uchar *output) {
    output[get_global_id(0)] = convert_uchar_sat(input[get_global_id(0)]);
}
