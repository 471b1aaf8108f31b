// Keeps the block's samples from place `first` in the ring, for frames that a later block completes.
kernel void keep(Input input, global const uchar *samples, global float2 *ring) {
    int place = input.first + get_global_id(0) * 8;
    uint line = get_global_id(1), cell = ring_cell(input, line, place);
    if (place + 8 <= (int)input.count && cell + 7 == ring_cell(input, line, place + 7)) {
        vstore16(read_eight(input, samples, ring, line, place), 0, (global float *)(ring + cell));
        return;
    }
    for (int end = min(place + 8, (int)input.count); place < end; place++) {
        ring[ring_cell(input, line, place)] = read_point(input, samples, ring, line, place);
    }
}
