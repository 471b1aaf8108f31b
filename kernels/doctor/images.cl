// Moves texels between a shared object and a plain buffer, in which each is four 32-bit numbers, and queries images.
// The grid is the width by the rows of all layers, rounded up to whole groups.

#if (FOR_DEPTH || FOR_MSAA) && defined(cl_khr_depth_images)
#pragma OPENCL EXTENSION cl_khr_depth_images : enable
#endif

typedef struct { uint width, height, layers, seed; } Picture;

constant sampler_t EXACT = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

#define IS_OUTSIDE (get_global_id(0) >= picture.width)
#define INDEX (get_global_id(1) * picture.width + get_global_id(0))
#define PLANE (int)(get_global_id(1) / picture.height)
#define IN_PLANE (int2)(get_global_id(0), get_global_id(1) % picture.height)

// Coordinates, and the arguments of a read after its image.
#define LINE (int)get_global_id(0)
#define FLAT (int2)(get_global_id(0), get_global_id(1))
#define LAYERED (int4)(IN_PLANE, PLANE, 0)
#define SAMPLED(place) EXACT, place
#define ONE_SAMPLE IN_PLANE, PLANE
#define LAYERED_SAMPLE (int4)(IN_PLANE, PLANE / SAMPLES, 0), PLANE % SAMPLES

#define LOADS(name, Image, place) \
    kernel void load_float_##name(Picture picture, read_only Image image, global float4 *texels) { \
        if (!IS_OUTSIDE) texels[INDEX] = read_imagef(image, place); \
    } \
    kernel void load_signed_##name(Picture picture, read_only Image image, global int4 *texels) { \
        if (!IS_OUTSIDE) texels[INDEX] = read_imagei(image, place); \
    } \
    kernel void load_unsigned_##name(Picture picture, read_only Image image, global uint4 *texels) { \
        if (!IS_OUTSIDE) texels[INDEX] = read_imageui(image, place); \
    }

#define STORES(name, Image, place) \
    kernel void store_float_##name(Picture picture, write_only Image image, global const float4 *texels) { \
        if (!IS_OUTSIDE) write_imagef(image, place, texels[INDEX]); \
    } \
    kernel void store_signed_##name(Picture picture, write_only Image image, global const int4 *texels) { \
        if (!IS_OUTSIDE) write_imagei(image, place, texels[INDEX]); \
    } \
    kernel void store_unsigned_##name(Picture picture, write_only Image image, global const uint4 *texels) { \
        if (!IS_OUTSIDE) write_imageui(image, place, texels[INDEX]); \
    }

// A depth is one number.
#define LOAD_DEPTH(name, Image, place) \
    kernel void load_one_##name(Picture picture, read_only Image image, global float4 *texels) { \
        if (!IS_OUTSIDE) texels[INDEX] = (float4)(read_imagef(image, place)); \
    }

#define STORE_DEPTH(name, Image, place) \
    kernel void store_one_##name(Picture picture, write_only Image image, global const float4 *texels) { \
        if (!IS_OUTSIDE) write_imagef(image, place, texels[INDEX].x); \
    }

// Those that an image's type cannot answer are left alone.
typedef struct { int width, height, dim_x, dim_y, layers, samples, order, type; } Facts;

#define ASK_ROWS \
    facts->height = get_image_height(image); \
    facts->dim_x = get_image_dim(image).x; \
    facts->dim_y = get_image_dim(image).y;
#define ASK_LAYERS facts->layers = get_image_array_size(image);
#define ASK_DEPTH facts->layers = get_image_depth(image);
#define ASK_SAMPLES facts->samples = get_image_num_samples(image);
#define ASK_NO_MORE

// A compiler may number its CLK_ constants as it likes, so those of the formats that are queried become the host's.
static inline int host_order(int order) {
#if FOR_DEPTH || FOR_MSAA
    if (order == CLK_DEPTH) return 0x10BD;
    if (order == CLK_DEPTH_STENCIL) return 0x10BE;
#endif
    return order == CLK_R ? 0x10B0 : order == CLK_RGBA ? 0x10B5 : order == CLK_BGRA ? 0x10B6 : order;
}

static inline int host_type(int type) {
#if FOR_DEPTH || FOR_MSAA
    if (type == CLK_UNORM_INT24) return 0x10DF;
#endif
    return type == CLK_UNORM_INT8 ? 0x10D2 : type == CLK_UNORM_INT16 ? 0x10D3 : type == CLK_FLOAT ? 0x10DE : type;
}

#define QUERY(name, Image, more) \
    kernel void query_##name(read_only Image image, global Facts *facts) { \
        facts->width = get_image_width(image); \
        facts->order = host_order(get_image_channel_order(image)); \
        facts->type = host_type(get_image_channel_data_type(image)); \
        more \
    }

// Each family of images is a program of its own, so that a compiler that lacks one harms no other check.
#if FOR_LINES
LOADS(line, image1d_t, SAMPLED(LINE))
STORES(line, image1d_t, LINE)
QUERY(line, image1d_t, ASK_NO_MORE)
LOADS(line_array, image1d_array_t, SAMPLED(FLAT))
STORES(line_array, image1d_array_t, FLAT)
QUERY(line_array, image1d_array_t, ASK_LAYERS)
LOADS(line_buffer, image1d_buffer_t, LINE)
STORES(line_buffer, image1d_buffer_t, LINE)
QUERY(line_buffer, image1d_buffer_t, ASK_NO_MORE)

#elif FOR_LAYERS
LOADS(array, image2d_array_t, SAMPLED(LAYERED))
STORES(array, image2d_array_t, LAYERED)
QUERY(array, image2d_array_t, ASK_ROWS ASK_LAYERS)
LOADS(volume, image3d_t, SAMPLED(LAYERED))
QUERY(volume, image3d_t, ASK_ROWS ASK_DEPTH)
#if WRITES_VOLUMES
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
STORES(volume, image3d_t, LAYERED)
#endif

#elif FOR_DEPTH
LOAD_DEPTH(depth, image2d_depth_t, SAMPLED(FLAT))
STORE_DEPTH(depth, image2d_depth_t, FLAT)
QUERY(depth, image2d_depth_t, ASK_ROWS)
LOAD_DEPTH(depth_array, image2d_array_depth_t, SAMPLED(LAYERED))
STORE_DEPTH(depth_array, image2d_array_depth_t, LAYERED)
QUERY(depth_array, image2d_array_depth_t, ASK_ROWS ASK_LAYERS)

#elif FOR_MSAA
#pragma OPENCL EXTENSION cl_khr_gl_msaa_sharing : enable
LOADS(msaa, image2d_msaa_t, ONE_SAMPLE)
QUERY(msaa, image2d_msaa_t, ASK_ROWS ASK_SAMPLES)
LOADS(msaa_array, image2d_array_msaa_t, LAYERED_SAMPLE)
// The extension gives get_image_array_size only to arrays of depths.
QUERY(msaa_array, image2d_array_msaa_t, ASK_ROWS ASK_SAMPLES)
LOAD_DEPTH(msaa_depth, image2d_msaa_depth_t, ONE_SAMPLE)
QUERY(msaa_depth, image2d_msaa_depth_t, ASK_ROWS ASK_SAMPLES)
LOAD_DEPTH(msaa_depth_array, image2d_array_msaa_depth_t, LAYERED_SAMPLE)
QUERY(msaa_depth_array, image2d_array_msaa_depth_t, ASK_ROWS ASK_LAYERS ASK_SAMPLES)

#else
LOADS(flat, image2d_t, SAMPLED(FLAT))
STORES(flat, image2d_t, FLAT)
QUERY(flat, image2d_t, ASK_ROWS)

kernel void load_bytes_buffer(Picture picture, global const uchar4 *bytes, global float4 *texels) {
    if (!IS_OUTSIDE) texels[INDEX] = convert_float4(bytes[INDEX]) / 255.0f;
}

kernel void store_bytes_buffer(Picture picture, global uchar4 *bytes, global const float4 *texels) {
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
