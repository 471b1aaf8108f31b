// The whole analysis of a power of two in the CPU's shape, with the lanes inside one transform.
//
// A frame's points are a table of HEIGHT rows of WIDTH. The columns are transformed LANES at a
// time, turned and transposed, and then the rows. Point k of row r is frequency r + k * HEIGHT,
// so the lanes are neighbouring samples on the way in and neighbouring bins on the way out.

#define POINT_COUNT (HEIGHT * WIDTH)

typedef struct {
    global const uchar *samples;
    global const float *window;
    uint start, next_start;
    cplx mean;
} Frame;

// Where a frame's powers go. A run's totals lie in the order in which they are reached, as the
// order of the bins would crowd a few of the cache's sets.
typedef struct {
    global float *totals;
    Record line;
} Results;

// Reading by columns defeats the processor's prefetcher, so each read prefetches some of the next frame.
INLINE void prefetch_points(Frame frame, size_t point) {
#if defined(__x86_64__) || defined(__aarch64__)
    const size_t sample_bytes = STRIDE * STORED_BYTES, point_bytes = 2 / COMPONENTS * sample_bytes;
    size_t address = (size_t)frame.samples + frame.next_start * sample_bytes + point * point_bytes;
    for (size_t byte = 0; byte < LANES * point_bytes; byte += 64) __builtin_prefetch((const void *)(address + byte), 0, 2);
#endif
}

INLINE cplx windowed_points(Frame frame, size_t row, size_t column) {
    prefetch_points(frame, column * HEIGHT + row * LANES);
    size_t point = row * WIDTH + column;
    cplx points = decode_points(frame.samples, frame.start, point);
    if (REMOVE_DC) points = sub(points, frame.mean);
    // A real frame's window has two weights a point.
    global const real *window = (global const real *)(frame.window + (REAL_INPUT ? 2 : 1) * point);
    cplx weights = REAL_INPUT ? unzip(window[0], window[1]) : complex_of(window[0], window[0]);
    return complex_of(points.re * weights.re, points.im * weights.im);
}

INLINE void detect(Results results, size_t place, size_t bin, real power) {
    Partial total = load_partial(results.totals + place, PITCH, 0, 0);
    store_partial(with_power(total, power), results.totals + place, PITCH, 0, 0);
    record(results.line, bin, power);
}

// Leaves each LANES rows side by side, as WIDTH vectors.
INLINE void transform_columns(Frame frame, size_t column, global const float *roots, global const cplx *turns,
                              global cplx *line, global cplx *table) {
#define LOAD(row) windowed_points(frame, row, column)
#define STORE(row, z) line[row] = mul(z, turns[column / LANES * HEIGHT + (row)])
    TRANSFORM_LINE(HEIGHT);
#undef LOAD
#undef STORE
    for (size_t row = 0; row < HEIGHT; row += LANES) {
        UNROLL for (uint part = 0; part < 2; part++) {
            global const real *from = (global const real *)(line + row) + part;
            global real *to = (global real *)(table + row / LANES * WIDTH + column) + part;
            real block[LANES];
            UNROLL for (uint i = 0; i < LANES; i++) block[i] = from[2 * i];
            transpose(block);
            UNROLL for (uint i = 0; i < LANES; i++) to[2 * i] = block[i];
        }
    }
}

// Complex spectra are rotated so that the lowest frequency comes first.
INLINE size_t display_bin(size_t row, size_t k) { return row + (k ^ WIDTH / 2) * HEIGHT; }

// Real input leaves its packed spectrum, as all the real parts and then all the imaginary ones.
#define PLANE (POINT_COUNT + LANES)
INLINE void take_bins(Results results, global float *spectrum, size_t row, size_t k, cplx z) {
    if (REAL_INPUT) {
        store_aligned(z.re, spectrum + row + k * HEIGHT);
        store_aligned(z.im, spectrum + PLANE + row + k * HEIGHT);
    } else {
        detect(results, row * WIDTH + k * LANES, display_bin(row, k), norm(z));
    }
}

INLINE void transform_rows(Results results, size_t row, global const float *roots, global const cplx *table,
                           global cplx *line, global float *spectrum) {
#define LOAD(column) table[row / LANES * WIDTH + (column)]
#define STORE(k, z) take_bins(results, spectrum, row, k, z)
    TRANSFORM_LINE(WIDTH);
}

INLINE void detect_real(Results results, global float *re, global const cplx *turns) {
    global float *im = re + PLANE;
    re[POINT_COUNT] = re[0];
    im[POINT_COUNT] = im[0];
    real weight = 1.0f;
    weight.s0 = 0.5f;
    for (size_t bin = 0; bin < POINT_COUNT; bin += LANES) {
        size_t back = POINT_COUNT - bin - (LANES - 1);
        cplx mirror = complex_of(reversed(load_real(re + back)), reversed(load_real(im + back)));
        cplx z = untangle(complex_of(load_aligned(re + bin), load_aligned(im + bin)), mirror, turns[bin / LANES]);
        detect(results, bin, bin, norm(z) * weight);
        weight = 1.0f;
    }
    detect(results, POINT_COUNT, POINT_COUNT, (real)(0.5f * (re[0] - im[0]) * (re[0] - im[0])));
}

INLINE void store_run(global const float *totals, global float *partials, uint run) {
    for (uint place = 0; place < PITCH; place += LANES) {
        uint bin = REAL_INPUT ? place : display_bin(place / (WIDTH * LANES) * LANES, place / LANES % WIDTH);
        store_partial(load_partial(totals, PITCH, 0, place), partials, PITCH, run, bin);
    }
}

// A work-item takes several runs in a row, and has SCRATCH_VECTORS of `scratch` to itself.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void analyse(Batch batch, global const uchar *restrict samples, global const float *restrict window,
             global const float2 *restrict means, global const float *restrict roots,
             global const cplx *restrict turns, global cplx *restrict scratch, global float *restrict partials,
             global uchar *restrict levels, global float *restrict powers) {
    global cplx *line = scratch + get_group_id(0) * SCRATCH_VECTORS, *table = line + LONGEST_LINE;
    global float *totals = (global float *)(table + POINT_COUNT / LANES), *spectrum = totals + PARTIAL_LINES * PITCH;
    uint first_run = get_group_id(0) * batch.runs_per_item;
    for (uint run = first_run; run < min(first_run + batch.runs_per_item, run_count(batch)); run++) {
        for (uint place = 0; place < PITCH; place += LANES) store_partial(empty_partial(), totals, PITCH, 0, place);
        for (uint number = run_start(batch, run), end = run_start(batch, run + 1); number < end; number++) {
            cplx mean = splat(REMOVE_DC ? means[number] : (float2)0.0f);
            Frame frame = {samples, window, frame_start(batch, number), frame_start(batch, number + 1), mean};
            Results results = {totals, record_of(batch, number, levels, powers)};
            for (size_t column = 0; column < WIDTH; column += LANES) {
                transform_columns(frame, column, roots, turns, line, table);
            }
            for (size_t row = 0; row < HEIGHT; row += LANES) transform_rows(results, row, roots, table, line, spectrum);
            if (REAL_INPUT) detect_real(results, spectrum, turns + POINT_COUNT / LANES);
        }
        store_run(totals, partials, run);
    }
}
