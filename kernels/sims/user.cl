// What a user's kernel is given. This layout must stay compatible: see docs/kernels.md.

typedef struct {
    int width, height;
    uint step;
    float time;
    float mouse_x, mouse_y, mouse_dx, mouse_dy;
    int mouse_button;
    WAVEFALL_PARAMETERS
#if WAVEFALL_SIGNAL
    int fft_size, bins;
    float rate, first_hz, bin_hz;
#endif
} Sim;

// The index of a cell. The grid wraps at its edges.
static inline int cell_at(Sim sim, int x, int y) {
    if (x < 0 || x >= sim.width) x = (x % sim.width + sim.width) % sim.width;
    if (y < 0 || y >= sim.height) y = (y % sim.height + sim.height) % sim.height;
    return y * sim.width + x;
}

#if WAVEFALL_SIGNAL
// The highest level from one frequency to another, so that no tone falls between two columns of a picture. The spectrum
// is taken as straight between its bins, and as -300 dBFS beyond its ends.
static inline float peak_between(Sim sim, global const float *spectrum, float low_hz, float high_hz) {
    float2 ends = ((float2)(low_hz, high_hz) - sim.first_hz) / sim.bin_hz;
    if (!(ends.y >= -0.5f && ends.x <= sim.bins - 0.5f)) return -300.0f;
    ends = fmin(fmax(ends, 0.0f), sim.bins - 1.0f);
    int first = min((int)ends.x, sim.bins - 2), last = min((int)ends.y, sim.bins - 2);
    float peak = fmax(mix(spectrum[first], spectrum[first + 1], ends.x - first), mix(spectrum[last], spectrum[last + 1], ends.y - last));
    for (int bin = first + 1; bin <= last; bin++) peak = fmax(peak, spectrum[bin]);
    return peak;
}
#endif
