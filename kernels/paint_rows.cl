// Writes rows of a ring of floats into the same rows of a texture.

typedef struct { uint width, height, first_row; } Rows;

kernel void paint_rows(Rows rows, global const float *values, write_only image2d_t target) {
    uint x = get_global_id(0), y = (rows.first_row + get_global_id(1)) % rows.height;
    if (x < rows.width) write_imagef(target, (int2)(x, y), (float4)(values[y * rows.width + x], 0.0f, 0.0f, 1.0f));
}
