// The wave equation u_tt + 2 loss u_t = speed^2 laplacian(u) + source, on a square of side 1.
// A wall is a cell whose speed is 0. The square's own sides are walls too, half a cell past the last cells.

#define BORDER 0.11f
#define GLASS_SPEED 0.66f

enum { EMPTY, DOUBLE_SLIT, LENS, TWIN_SOURCES };
enum { DROP, WALL, GLASS };

kernel void build_scene(int scene, global float *speeds, global float *sources) {
    SKIP_SPARE_ITEMS;
    float2 place = cell_centre(), from_middle = place - 0.5f;
    float cell = 1.0f / WIDTH, speed = 1.0f, source = 0.0f;
    // Sources are scaled so that their waves come out about 1 high.
    float line = exp(-pown((place.x - 0.13f) / (1.2f * cell), 2)) * 0.94f / cell;
    if (scene == DOUBLE_SLIT) {
        source = line * coverage(fabs(from_middle.y) - 0.36f, 0.1f);
        bool in_slit = fabs(fabs(from_middle.y) - 0.065f) < 0.018f;
        if (fabs(place.x - 0.32f) < fmax(0.006f, cell) && !in_slit) speed = 0.0f;
    } else if (scene == LENS) {
        source = 0.55f * line * coverage(fabs(from_middle.y) - 0.25f, 0.08f);
        float outside = fmax(distance(place, (float2)(0.03f, 0.5f)), distance(place, (float2)(0.69f, 0.5f))) - 0.43f;
        speed = mix(1.0f, GLASS_SPEED, coverage(outside, 2.0f * cell));
    } else if (scene == TWIN_SOURCES) {
        float2 offset = (float2)(from_middle.x, fabs(from_middle.y) - 0.07f) / (1.5f * cell);
        source = exp(-dot(offset, offset)) * 0.03f / (cell * cell);
    }
    speeds[CELL] = speed;
    sources[CELL] = source;
}

typedef struct { float dt, damping, border_loss; } Losses;

kernel void build_losses(Losses losses, global float *loss_per_step) {
    SKIP_SPARE_ITEMS;
    float depth = into_border(cell_centre(), BORDER);
    loss_per_step[CELL] = losses.dt * (losses.damping + losses.border_loss * depth * depth);
}

// Past a side, the field is the negative of its mirror image.
static inline float height_at(global const float *heights, int x, int y) {
    int column = clamp(x, 0, WIDTH - 1), row = clamp(y, 0, HEIGHT - 1);
    float height = heights[row * WIDTH + column];
    return (column != x) != (row != y) ? -height : height;
}

// The Laplacian, with lengths in cells. A stencil of nine points keeps circular waves round.
static inline float laplacian(global const float *u) {
    int x = COLUMN, y = ROW;
    float sides, corners;
    if (x > 0 && y > 0 && x < WIDTH - 1 && y < HEIGHT - 1) {
        global const float *at = u + CELL;
        sides = at[-1] + at[1] + at[-WIDTH] + at[WIDTH];
        corners = at[-WIDTH - 1] + at[-WIDTH + 1] + at[WIDTH - 1] + at[WIDTH + 1];
    } else {
        sides = height_at(u, x - 1, y) + height_at(u, x + 1, y) + height_at(u, x, y - 1) + height_at(u, x, y + 1);
        corners = height_at(u, x - 1, y - 1) + height_at(u, x + 1, y - 1) + height_at(u, x - 1, y + 1) + height_at(u, x + 1, y + 1);
    }
    return (4.0f * sides + corners - 20.0f * u[CELL]) * (1.0f / 6.0f);
}

typedef struct {
    float courant_squared, drive;
    int probe_cell, probe_slot;
    int from_rest;  // there is no step before the first
} Step;

// Leapfrog: the next heights overwrite those before the present ones.
kernel void advance(Step step, global const float *restrict now, global float *restrict other,
                    global const float *restrict speeds, global const float *restrict sources,
                    global const float *restrict loss_per_step, global float *restrict probe) {
    SKIP_SPARE_ITEMS;
    float speed = speeds[CELL], loss = loss_per_step[CELL], height = now[CELL];
    float push = step.courant_squared * speed * speed * laplacian(now) + step.drive * sources[CELL];
    float change = step.from_rest ? 0.5f * push : ((1.0f - loss) * (height - other[CELL]) + push) / (1.0f + loss);
    float next = speed > 0.0f ? height + change : 0.0f;
    other[CELL] = next;
    if (CELL == step.probe_cell) probe[step.probe_slot] = next;
}

kernel void draw(Stroke stroke, global float *now, global float *before, global float *speeds) {
    SKIP_SPARE_ITEMS;
    float away = distance_to_stroke(stroke, cell_centre());
    if (stroke.tool == DROP) {
        // As much trough as crest, so that the water's level stays the same.
        float r2 = pown(distance(cell_centre(), (float2)(stroke.to_x, stroke.to_y)) / stroke.radius, 2);
        float bump = 6.0f * (1.0f - r2) * exp(-r2);
        now[CELL] += bump;
        before[CELL] += bump;
    } else if (away < stroke.radius) {
        speeds[CELL] = stroke.tool == WALL ? 0.0f : stroke.tool == GLASS ? GLASS_SPEED : 1.0f;
    }
}

kernel void take_heights(global const float2 *field, global float *now, global float *before) {
    SKIP_SPARE_ITEMS;
    now[CELL] = before[CELL] = field[CELL].x;
}

kernel void give_heights(global const float *now, global float2 *field) {
    SKIP_SPARE_ITEMS;
    field[CELL] = (float2)(now[CELL], 0.0f);
}

// Water lit from the upper left.
kernel void colour(float gain, global const float *heights, global const float *speeds, global uint *pixels) {
    SKIP_SPARE_ITEMS;
    float height = gain * heights[CELL], speed = speeds[CELL];
    float slope = gain * (height_at(heights, COLUMN + 1, ROW + 1) - height_at(heights, COLUMN - 1, ROW - 1)) * (WIDTH / 400.0f);
    float3 water = water_colour(height);
    water += 0.07f * slope * rsqrt(1.0f + slope * slope) * (float3)(0.5f, 0.9f, 1.0f);
    water += (1.0f - speed) * (float3)(0.42f, 0.2f, 0.3f);
    pixels[CELL] = pixel(speed > 0.0f ? water : (float3)(0.96f, 0.76f, 0.4f));
}
