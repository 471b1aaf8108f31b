// A pattern in which every texel and every channel differs, so that swapped channels,
// a wrong pitch or scrambled tiles all show when OpenGL reads it back.

kernel void pattern(write_only image2d_t target) {
    int x = get_global_id(0), y = get_global_id(1);
    float4 bytes = (float4)(x, y + 128, (x * 7 + y * 13) % 256, 255 - x);
    write_imagef(target, (int2)(x, y), bytes / 255.0f);
}
