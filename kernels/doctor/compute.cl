// Two small kernels for the doctor's checks of plain OpenCL.

kernel void add_place(global uint *values) {
    values[get_global_id(0)] += get_global_id(0) + 1;
}

kernel void record_offset(global uint *values) {
    values[get_global_id(0)] = get_global_offset(0);
}
