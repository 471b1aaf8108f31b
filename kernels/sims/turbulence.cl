// Vorticity in two dimensions, w_t + u . grad(w) = viscosity laplacian(w) + f, on a periodic
// square of side 2 pi. The state is the spectrum of w. A step is fourth-order Runge-Kutta, with
// the linear terms taken exactly by an integrating factor.

#define SIDE (2.0f * M_PI_F)

enum { STILL, VORTICES, SHEAR, TAYLOR_GREEN };
enum { STIR, VORTEX };

static inline int2 mode(void) { return (int2)(wavenumber(COLUMN, WIDTH), wavenumber(ROW, HEIGHT)); }

// The two-thirds rule: products of these modes never alias back onto them.
static inline bool is_kept(int2 k) { return 3 * abs(k.x) < WIDTH && 3 * abs(k.y) < HEIGHT; }

kernel void seed_field(int scene, global float2 *field) {
    SKIP_SPARE_ITEMS;
    float2 place = (float2)(COLUMN, ROW) * (SIDE / WIDTH);
    float value = 0.0f;
    if (scene == VORTICES) {
        value = (noise_at(CELL, 1) - 0.5f) * sqrt(12.0f);
    } else if (scene == SHEAR) {
        float thickness = fmax(0.03f, 14.0f / WIDTH);
        float sway = 0.02f * sin(4.0f * place.x) + 0.008f * cos(place.x + 1.0f) + 0.006f * sin(3.0f * place.x + place.y);
        float2 layers = cosh(fmin(fabs(place.y + sway - (float2)(0.3f, 0.7f) * SIDE) / thickness, 20.0f));
        value = (1.0f / (layers.x * layers.x) - 1.0f / (layers.y * layers.y)) / thickness;
    } else if (scene == TAYLOR_GREEN) {
        value = 2.0f * sin(place.x) * sin(place.y);
    }
    field[CELL] = (float2)(value, 0.0f);
}

// Turns white noise into eddies of about `cycles` across the square, moving at about 1.
kernel void shape_noise(float cycles, global float2 *spectrum) {
    SKIP_SPARE_ITEMS;
    float width = cycles / 3.0f, offset = (length(convert_float2(mode())) - cycles) / width;
    float modes = 2.0f * M_PI_F * cycles * width * sqrt(M_PI_F);
    spectrum[CELL] *= CELL == 0 ? 0.0f : exp(-0.5f * offset * offset) * cycles * WIDTH * rsqrt(modes);
}

typedef struct { float dt, viscosity, drag; } Damping;

// The factor for half a step, less 1, as the factor itself is too close to 1 for a float.
kernel void build_decays(Damping damping, global float *decays) {
    SKIP_SPARE_ITEMS;
    float2 k = convert_float2(mode());
    decays[CELL] = expm1(-0.5f * damping.dt * (damping.viscosity * dot(k, k) + damping.drag));
}

// Two real fields share each inverse transform: u + i v, and w_x + i w_y.
static inline void pack_derivatives(float2 w, global float2 *velocity, global float2 *gradient) {
    float2 k = convert_float2(mode());
    w = is_kept(mode()) ? w : 0.0f;
    velocity[CELL] = cmul(w, k) / fmax(dot(k, k), 1.0f);
    gradient[CELL] = cmul(w, (float2)(-k.y, k.x));
}

kernel void begin(global const float2 *restrict state, global float2 *restrict velocity, global float2 *restrict gradient) {
    SKIP_SPARE_ITEMS;
    pack_derivatives(state[CELL], velocity, gradient);
}

kernel void advect(global float2 *restrict velocity, global const float2 *restrict gradient) {
    SKIP_SPARE_ITEMS;
    float2 u = velocity[CELL], slope = gradient[CELL];
    velocity[CELL] = (float2)(-(u.x * slope.x + u.y * slope.y), 0.0f);
}

// Stirring repeats after this time, so that the clock can wrap and stay precise.
#define STIR_PERIOD 64.0f

typedef struct { int number; float dt, clock, forcing, forced_cycles; } Stage;

// A ring of modes, each turning at its own rate. A mode and its mirror turn oppositely, so f is real.
static inline float2 stirring(Stage stage, int2 k) {
    float size_squared = k.x * k.x + k.y * k.y, inner = stage.forced_cycles - 1.0f, outer = stage.forced_cycles + 1.0f;
    if (stage.forcing == 0.0f || size_squared <= inner * inner || size_squared > outer * outer) return 0.0f;
    int side = k.y > 0 || (k.y == 0 && k.x > 0) ? 1 : -1;
    uint name = side * (k.y * 4096 + k.x);
    float turns = noise_at(name, 2) + round(40.0f * (noise_at(name, 3) - 0.5f)) * stage.clock / STIR_PERIOD;
    float amplitude = stage.forcing * WIDTH * HEIGHT * rsqrt(4.0f * M_PI_F * stage.forced_cycles);
    return amplitude * cis(side * 2.0f * M_PI_F * turns);
}

// Takes one stage's rate from `velocity`, and leaves the next stage's derivatives in its place.
kernel void finish_stage(Stage stage, global float2 *restrict state, global float2 *restrict carried,
                         global float2 *restrict change, global const float *restrict decays,
                         global float2 *restrict velocity, global float2 *restrict gradient) {
    SKIP_SPARE_ITEMS;
    bool kept = is_kept(mode());
    float2 next = 0.0f;
    if (kept || stage.number == 3) {
        float2 w = state[CELL];
        // Advection has no mean, so rounding must not give it one.
        float2 step = kept && CELL > 0 ? stage.dt * (velocity[CELL] + stirring(stage, mode())) : 0.0f;
        float loss = decays[CELL], half_decay = 1.0f + loss;
        if (stage.number == 0) {
            change[CELL] = half_decay * half_decay * step / 6.0f;
            next = half_decay * (w + 0.5f * step);
        } else if (stage.number < 3) {
            change[CELL] += half_decay * step / 3.0f;
            next = stage.number == 1 ? half_decay * w + 0.5f * step : half_decay * (half_decay * w + step);
        } else {
            // A slow decay is less than a float's last digit, so what rounding drops is carried to the next step.
            float2 total = (kept ? change[CELL] : 0.0f) + step / 6.0f + w * loss * (2.0f + loss) + carried[CELL];
            next = w + total;
            // Modes that only decay would end as slow subnormal numbers.
            next = fabs(next) < 1e-25f ? 0.0f : next;
            carried[CELL] = fabs(next) > 0.0f ? total - (next - w) : 0.0f;
            state[CELL] = next;
        }
    }
    pack_derivatives(next, velocity, gradient);
}

// Stirring pushes the fluid along the drag, which leaves a pair of vortices.
kernel void draw(Stroke stroke, global float2 *field) {
    SKIP_SPARE_ITEMS;
    float2 to = (float2)(stroke.to_x, stroke.to_y), offset = cell_centre() - to;
    offset = (offset - round(offset)) / stroke.radius;
    float2 push = clamp((to - (float2)(stroke.from_x, stroke.from_y)) / stroke.radius, -1.0f, 1.0f);
    float r2 = dot(offset, offset);
    float shape = stroke.tool == STIR ? 2.0f * (push.x * offset.y - push.y * offset.x) : stroke.tool == VORTEX ? 4.0f : -4.0f;
    field[CELL] = (float2)(field[CELL].x + shape * exp(-r2) / (stroke.radius * SIDE), 0.0f);
}

// The kinetic energy of the modes whose wavenumber rounds to each of `shells`.
kernel void shell_energies(int count, global const float2 *state, global const int *shells, global float *energies) {
    if (COLUMN >= count) return;
    int shell = shells[COLUMN], inner = shell * (shell - 1), outer = shell * (shell + 1);
    float sum = 0.0f;
    for (int y = -shell; y <= shell; y++) {
        for (int x = (int)sqrt(fmax((float)(inner - y * y), 0.0f)); x * x + y * y <= outer; x++) {
            if (x * x + y * y <= inner) continue;
            // The field is real, so the left half of the spectrum mirrors the right.
            float2 w = state[(y + HEIGHT) % HEIGHT * WIDTH + x] / ((float)WIDTH * HEIGHT);
            sum += (x > 0 ? 1.0f : 0.5f) * cnorm(w) / (x * x + y * y);
        }
    }
    energies[COLUMN] = sum;
}

kernel void colour(float gain, global const float2 *field, global uint *pixels) {
    SKIP_SPARE_ITEMS;
    float value = gain * field[CELL].x;
    float beside = gain * field[(ROW + 1) % HEIGHT * WIDTH + (COLUMN + 1) % WIDTH].x;
    // A little relief brings out the filaments between the vortices.
    float slope = (fabs(beside) - fabs(value)) * (WIDTH / 90.0f);
    pixels[CELL] = pixel(signed_colour(value) * (1.0f + 0.22f * slope * rsqrt(1.0f + slope * slope)));
}
