// What the built-in simulations share. Kernels run one work-item a cell, and rows are y.

#define COLUMN ((int)get_global_id(0))
#define ROW ((int)get_global_id(1))
#define CELL (ROW * WIDTH + COLUMN)
// Work-groups run past the end of a row. When they cannot, the test is left out and loops vectorise.
#define SKIP_SPARE_ITEMS if (WIDTH % GROUP_WIDTH != 0 && COLUMN >= WIDTH) return

// A drag of the mouse. Lengths are in sides of the grid.
typedef struct { float from_x, from_y, to_x, to_y, radius; int tool; } Stroke;
#define ERASE -1

static inline float2 cell_centre(void) { return (float2)((COLUMN + 0.5f) / WIDTH, (ROW + 0.5f) / HEIGHT); }

static inline float distance_to_segment(float2 place, float2 from, float2 to) {
    float2 along = to - from, offset = place - from;
    return length(offset - along * clamp(dot(offset, along) / fmax(dot(along, along), 1e-12f), 0.0f, 1.0f));
}

static inline float distance_to_stroke(Stroke stroke, float2 place) {
    return distance_to_segment(place, (float2)(stroke.from_x, stroke.from_y), (float2)(stroke.to_x, stroke.to_y));
}

// 1 inside a shape and 0 outside, over a soft edge `blur` wide. `outside` is the distance beyond its edge.
static inline float coverage(float outside, float blur) { return 1.0f - smoothstep(-0.5f * blur, 0.5f * blur, outside); }

// How far into a border of `width` a place is, from 0 to 1.
static inline float into_border(float2 place, float width) {
    float2 depth = fmax(fabs(place - 0.5f) - (0.5f - width), 0.0f) / width;
    return fmin(length(depth), 1.0f);
}

// Troughs are deep blue, and crests catch the light.
static inline float3 water_colour(float height) {
    float t = height * rsqrt(1.0f + height * height), crest = fmax(t, 0.0f);
    float3 water = (float3)(0.02f, 0.13f, 0.26f) + t * (float3)(0.02f, 0.125f, 0.21f);
    return water + crest * ((float3)(0.0f, 0.42f, 0.42f) + crest * crest * (float3)(0.8f, 0.3f, 0.1f));
}
