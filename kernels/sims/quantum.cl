// Schrodinger's equation, i psi_t = -laplacian(psi) / 2 + V psi, on a periodic square of side 2 pi.

#define SIDE (2.0f * M_PI_F)
#define BORDER 0.08f

enum { NONE, DOUBLE_SLIT, BARRIER, HARMONIC };

static inline float2 position(void) { return (float2)(COLUMN, ROW) * (SIDE / WIDTH); }

typedef struct { int shape; float dt, momentum, height, omega, absorption; } Potential;

// The sizes must match those in src/sims/quantum/theory.rs.
static inline float potential_at(Potential potential, float drawn) {
    float2 from_middle = position() - M_PI_F;
    float wavelength = SIDE / potential.momentum, energy = 0.5f * potential.momentum * potential.momentum;
    float blur = 2.0f * SIDE / WIDTH, wall = 0.0f, well = 0.0f;
    if (potential.shape == DOUBLE_SLIT) {
        float slits = coverage(fabs(fabs(from_middle.y) - 1.7f * wavelength) - 0.4f * wavelength, blur);
        wall = coverage(fabs(from_middle.x + 0.7f) - 0.35f * wavelength, blur) * (1.0f - slits);
    } else if (potential.shape == BARRIER) {
        wall = coverage(fabs(from_middle.x) - 0.18f * wavelength, blur);
    } else if (potential.shape == HARMONIC) {
        well = 0.5f * potential.omega * potential.omega * dot(from_middle, from_middle);
    }
    return well + energy * fmax(potential.height * wall, 6.0f * drawn);
}

// What half a step in the potential multiplies by.
kernel void build_kicks(Potential potential, global const float *drawn, global float2 *kicks, global float *shade) {
    SKIP_SPARE_ITEMS;
    float value = potential_at(potential, drawn[CELL]), depth = into_border(cell_centre(), BORDER);
    kicks[CELL] = cexp(-0.5f * potential.dt * (float2)(potential.absorption * depth * depth, value));
    float energies = value / (0.5f * potential.momentum * potential.momentum);
    shade[CELL] = potential.shape == HARMONIC && drawn[CELL] == 0.0f ? 0.035f * energies : fmin(0.55f * energies, 0.7f);
}

// Two half steps meet between whole steps, and are then done together.
kernel void kick(int twice, global float2 *restrict psi, global const float2 *restrict kicks) {
    SKIP_SPARE_ITEMS;
    float2 factor = kicks[CELL];
    psi[CELL] = cmul(psi[CELL], twice ? cmul(factor, factor) : factor);
}

// A whole step of free flight, on the spectrum. It is the product of one factor for each axis.
kernel void drift(global float2 *restrict spectrum, global const float2 *restrict factors) {
    SKIP_SPARE_ITEMS;
    spectrum[CELL] = cmul(spectrum[CELL], cmul(factors[COLUMN], factors[ROW]));
}

typedef struct { int column; float dt; } Line;

// Adds a step's probability current through a column to each row's sum. The slope is a central difference of order
// 2 TAPS, which holds down to three cells a wavelength.
#define TAPS 12
kernel void count_flow(Line line, global const float2 *psi, global float *flows) {
    if (COLUMN >= HEIGHT) return;
    global const float2 *row = psi + COLUMN * WIDTH;
    float2 slope = 0.0f;
    float weight = -1.0f;
    for (int tap = 1; tap <= TAPS; tap++) {
        weight *= (float)(tap - TAPS - 1) / (TAPS + tap);
        slope += weight / tap * (row[(line.column + tap) % WIDTH] - row[(line.column + TAPS * WIDTH - tap) % WIDTH]);
    }
    flows[COLUMN] += line.dt * (WIDTH / SIDE) * cmul(cconj(row[line.column]), slope).y;
}

typedef struct { float x, y, momentum_x, momentum_y, width_x, width_y, amplitude; } Packet;

kernel void add_packet(Packet packet, global float2 *psi) {
    SKIP_SPARE_ITEMS;
    float2 offset = position() - (float2)(packet.x, packet.y);
    offset -= SIDE * round(offset / SIDE);
    float2 spread = offset / (float2)(packet.width_x, packet.width_y);
    float phase = dot(offset, (float2)(packet.momentum_x, packet.momentum_y));
    psi[CELL] += packet.amplitude * cexp((float2)(-0.25f * dot(spread, spread), phase));
}

kernel void draw(Stroke stroke, global float *drawn) {
    SKIP_SPARE_ITEMS;
    float ink = coverage(distance_to_stroke(stroke, cell_centre()) - stroke.radius, 2.0f / WIDTH);
    drawn[CELL] = stroke.tool == ERASE ? fmin(drawn[CELL], 1.0f - ink) : fmax(drawn[CELL], ink);
}

kernel void colour(float gain, global const float2 *psi, global const float *shade, global uint *pixels) {
    SKIP_SPARE_ITEMS;
    pixels[CELL] = pixel(phase_colour(gain * psi[CELL]) + shade[CELL] * (float3)(0.8f, 0.88f, 1.0f));
}
