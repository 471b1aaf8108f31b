// The waterfall as a lit surface. src/render/surface/mesh.rs describes the mesh.

typedef struct {
    uint columns, rows;
    uint width, slots, newest_slot, columns_folded;
    float height_per_doubling;
    // Half the width, half the depth, and the height.
    float box_x, box_y, box_z;
} Mesh;

// `count` rows of the waterfall from the age `first`, and the height of a power of 1 in them.
typedef struct { uint first, count; float offset; } MeshRow;

#define BLANK -1.0f

// Each point is as high as the highest cell that it stands for, so no peak falls between two.
kernel void surface_heights(Mesh mesh, read_only image2d_t waterfall, global const MeshRow *rows,
                            global const float *lifts, global float *heights) {
    uint x = get_global_id(0), y = get_global_id(1);
    if (x >= mesh.columns) return;
    uint left = x * mesh.width / mesh.columns, right = min(left + mesh.columns_folded, mesh.width);
    MeshRow row = rows[y];
    float highest = BLANK;
    for (uint column = left; column < right; column++) {
        float power = BLANK;
        for (uint age = row.first; age < row.first + row.count; age++) {
            uint slot = mesh.newest_slot + (age > mesh.newest_slot ? mesh.slots : 0) - age;
            power = fmax(power, read_imagef(waterfall, (int2)(column, slot)).x);
        }
        float height = (log2(fmax(power, 1e-30f)) + lifts[column]) * mesh.height_per_doubling + row.offset;
        if (power >= 0.0f) highest = fmax(highest, clamp(height, 0.0f, 1.0f));
    }
    heights[y * mesh.columns + x] = highest;
}

INLINE float height_near(Mesh mesh, global const float *heights, int x, int y) {
    return fmax(heights[clamp(y, 0, (int)mesh.rows - 1) * mesh.columns + clamp(x, 0, (int)mesh.columns - 1)], 0.0f);
}

// A vertex is a position and its light, which is negative where nothing was analysed. An outer ring lies on the floor,
// and closes the sides.
kernel void surface_vertices(Mesh mesh, global const float *heights, global float4 *vertices) {
    uint across = get_global_id(0), along = get_global_id(1);
    if (across >= mesh.columns + 2) return;
    int x = clamp((int)across - 1, 0, (int)mesh.columns - 1), y = clamp((int)along - 1, 0, (int)mesh.rows - 1);
    float2 cell = (float2)(2.0f * mesh.box_x / mesh.columns, -2.0f * mesh.box_y / mesh.rows);
    float2 place = (float2)(-mesh.box_x, mesh.box_y) + cell * (float2)(x + 0.5f, y + 0.5f);

    // Slopes between neighbours would be all noise, so they are taken over a few hundredths of the box.
    int2 reach = (int2)(1 + mesh.columns / 400, 1 + mesh.rows / 200);
    float2 rise = 0.0f;
    for (int side = -2; side <= 2; side++) {
        int near_x = x + side * reach.x / 2, near_y = y + side * reach.y / 2;
        rise.x += height_near(mesh, heights, x + reach.x, near_y) - height_near(mesh, heights, x - reach.x, near_y);
        rise.y += height_near(mesh, heights, near_x, y + reach.y) - height_near(mesh, heights, near_x, y - reach.y);
    }
    float2 slope = rise * mesh.box_z / (10.0f * convert_float2(reach) * cell);
    float3 normal = normalize((float3)(-slope, 1.5f)), to_lamp = (float3)(-0.55f, -0.42f, 0.72f);
    float light = 0.76f + 0.36f * dot(normal, to_lamp), height = heights[y * mesh.columns + x];

    bool is_ring = across != x + 1 || along != y + 1;
    float z = is_ring ? 0.0f : fmax(height, 0.0f) * mesh.box_z;
    vertices[along * (mesh.columns + 2) + across] = (float4)(place, z, height < 0.0f ? BLANK : is_ring ? 0.6f : light);
}
