// Moves texels between a shared object and a plain buffer, in which each is four 32-bit numbers.
// The grid is the width by the rows of all layers, rounded up to whole groups.

typedef struct { uint width, height, layers, seed; } Picture;

constant sampler_t EXACT = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

#define IS_OUTSIDE (get_global_id(0) >= picture.width)
#define INDEX (get_global_id(1) * picture.width + get_global_id(0))
#define FLAT (int2)(get_global_id(0), get_global_id(1))
#define LAYERED (int4)(get_global_id(0), get_global_id(1) % picture.height, get_global_id(1) / picture.height, 0)

#define LOAD(name, Image, Texel, read, place) \
    kernel void load_##name(Picture picture, read_only Image image, global Texel *texels) { \
        if (!IS_OUTSIDE) texels[INDEX] = read(image, EXACT, place); \
    }

#define STORE(name, Image, Texel, write, place) \
    kernel void store_##name(Picture picture, write_only Image image, global const Texel *texels) { \
        if (!IS_OUTSIDE) write(image, place, texels[INDEX]); \
    }

// Layers are a program of their own, so that a compiler that lacks them harms no other check.
#if LAYERS
LOAD(array, image2d_array_t, float4, read_imagef, LAYERED)
STORE(array, image2d_array_t, float4, write_imagef, LAYERED)
LOAD(volume, image3d_t, float4, read_imagef, LAYERED)
#if WRITES_VOLUMES
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
STORE(volume, image3d_t, float4, write_imagef, LAYERED)
#endif
#else

LOAD(float, image2d_t, float4, read_imagef, FLAT)
STORE(float, image2d_t, float4, write_imagef, FLAT)
LOAD(signed, image2d_t, int4, read_imagei, FLAT)
STORE(signed, image2d_t, int4, write_imagei, FLAT)
LOAD(unsigned, image2d_t, uint4, read_imageui, FLAT)
STORE(unsigned, image2d_t, uint4, write_imageui, FLAT)

kernel void load_buffer(Picture picture, global const uchar4 *bytes, global float4 *texels) {
    if (!IS_OUTSIDE) texels[INDEX] = convert_float4(bytes[INDEX]) / 255.0f;
}

kernel void store_buffer(Picture picture, global uchar4 *bytes, global const float4 *texels) {
    if (!IS_OUTSIDE) bytes[INDEX] = convert_uchar4_sat_rte(texels[INDEX] * 255.0f);
}

// Draws `Texels::pattern` in RGBA8 with no upload, whose wait could hide a missing one.
kernel void stamp(Picture picture, write_only image2d_t image) {
    if (IS_OUTSIDE) return;
    uint x = get_global_id(0), y = get_global_id(1);
    uint4 noise = ((uint)INDEX * 4 + (uint4)(0, 1, 2, 3) + 1) * 0x9E3779B1u + picture.seed * 0x7FEB352Du;
    noise = (noise ^ noise >> 15) * 0x85EBCA6Bu;
    noise = (noise ^ noise >> 13) * 0xC2B2AE35u;
    uint4 band = (uint4)(x, y, x + y, x - y) / 16 + picture.seed;
    write_imagef(image, FLAT, convert_float4((band << 30 | noise >> 2) >> 24) / 255.0f);
}
#endif
