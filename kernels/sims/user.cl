// What a user's kernel is given. This layout must stay compatible: see docs/kernels.md.

typedef struct {
    int width, height;
    uint step;
    float time;
    float mouse_x, mouse_y, mouse_dx, mouse_dy;
    int mouse_button;
    WAVEFALL_PARAMETERS
} Sim;

// The index of a cell. The grid wraps at its edges.
static inline int cell_at(Sim sim, int x, int y) {
    if (x < 0 || x >= sim.width) x = (x % sim.width + sim.width) % sim.width;
    if (y < 0 || y >= sim.height) y = (y % sim.height + sim.height) % sim.height;
    return y * sim.width + x;
}
