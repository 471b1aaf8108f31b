// The whole analysis of a power of two in the CPU's shape, with the lanes inside one transform.
//
// A frame's points are a table of HEIGHT rows of WIDTH. The columns are transformed LANES at a
// time, turned and transposed, and then the rows. Point k of row r is frequency r + k * HEIGHT,
// so the lanes are neighbouring samples on the way in and neighbouring bins on the way out.
// A LONG_FRAME overflows a core's own cache, so it trades arithmetic for traffic with memory.

#define POINT_COUNT (HEIGHT * WIDTH)

#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH(address, nearness) __builtin_prefetch((const void *)(address), 0, nearness)
#else
#define PREFETCH(address, nearness)
#endif

typedef struct {
    global const uchar *samples;
    global const float *window;
    uint start, next_start;
    cplx mean;
} Frame;

// Where a frame's powers go. A run's totals lie in the order in which they are reached, as the
// order of the bins would crowd a few of the cache's sets. Long frames save two passes over them:
// a run's first frame does not read them, and its last writes the partial result instead.
typedef struct {
    global float *totals, *partial;
    bool is_first, is_last;
    Record line;
} Results;

// The table keeps each LANES rows side by side, as WIDTH vectors. BAND_PITCH has a spare one, for the same reason.
INLINE global cplx *table_cell(global cplx *table, size_t row, size_t column) {
    return table + row / LANES * BAND_PITCH + column;
}

// Reading by columns defeats the processor's prefetcher, so each read asks for some later samples.
INLINE void prefetch_points(Frame frame, size_t row, size_t column) {
    const size_t sample_bytes = STRIDE * STORED_BYTES, point_bytes = 2 / COMPONENTS * sample_bytes;
    size_t in_next_frame = frame.next_start * sample_bytes + (column * HEIGHT + row * LANES) * point_bytes;
    size_t further_down = frame.start * sample_bytes + ((row + 4) * WIDTH + column) * point_bytes;
    for (size_t byte = 0; byte < LANES * point_bytes; byte += 64) {
        if (LONG_FRAME) PREFETCH((size_t)frame.samples + further_down + byte, 3);
        else PREFETCH((size_t)frame.samples + in_next_frame + byte, 2);
    }
}

INLINE cplx windowed_points(Frame frame, size_t row, size_t column) {
    prefetch_points(frame, row, column);
    cplx points = decode_points(frame.samples, frame.start, row * WIDTH + column);
    if (REMOVE_DC) points = sub(points, frame.mean);
    // The window is in the order of the columns. A real frame's has two weights a point.
    size_t place = column * HEIGHT + row * LANES;
    global const real *window = (global const real *)(frame.window + (REAL_INPUT ? 2 : 1) * place);
    cplx weights = REAL_INPUT ? unzip(window[0], window[1]) : complex_of(window[0], window[0]);
    return complex_of(points.re * weights.re, points.im * weights.im);
}

// A long frame's bins are far apart, and an ordinary store would first read each line of the cache.
INLINE void store_bins(Partial total, global float *partial) {
#if LONG_FRAME && LANES == 16 && defined(__x86_64__)
    __builtin_nontemporal_store(peak_of(total), (global real *)partial);
    __builtin_nontemporal_store(sum_of(total), (global real *)(partial + SUM * PITCH));
    if (TRACK_MINIMUM) __builtin_nontemporal_store(least_of(total), (global real *)(partial + LEAST * PITCH));
#define FINISH_STORES() __builtin_ia32_sfence()
#else
    store_partial(total, partial, PITCH, 0, 0);
#define FINISH_STORES()
#endif
}

INLINE void detect(Results results, size_t place, size_t bin, real power) {
    global float *totals = results.totals + place;
    Partial total = LONG_FRAME && results.is_first ? empty_partial() : load_partial(totals, PITCH, 0, 0);
    if (LONG_FRAME && results.is_last) store_bins(with_power(total, power), results.partial + bin);
    else store_partial(with_power(total, power), totals, PITCH, 0, 0);
    record(results.line, bin, power);
}

// A long frame's turns are products: of one for the lane, and one for the first lane's column.
#define TURN_VECTORS (LONG_FRAME ? HEIGHT + POINT_COUNT / LANES / LANES : POINT_COUNT / LANES)
INLINE cplx turned(cplx z, global const cplx *turns, global cplx *table, size_t row, size_t column) {
    size_t place = column / LANES * HEIGHT + row;
    if (!LONG_FRAME) return mul(z, turns[place]);
    size_t soon_written = (size_t)table_cell(table, row, column + row % LANES);
    for (size_t byte = 0; byte < sizeof(cplx); byte += 64) PREFETCH(soon_written + byte, 2);
    return mul(mul(z, turns[row]), splat(((global const float2 *)(turns + HEIGHT))[place]));
}

INLINE void transform_columns(Frame frame, size_t column, global const float *roots, global const cplx *turns,
                              global cplx *line, global cplx *table) {
#define LOAD(row) windowed_points(frame, row, column)
#define STORE(row, z) line[row] = turned(z, turns, table, row, column)
    TRANSFORM_LINE(HEIGHT);
#undef LOAD
#undef STORE
    for (size_t row = 0; row < HEIGHT; row += LANES) {
        UNROLL for (uint part = 0; part < 2; part++) {
            global const real *from = (global const real *)(line + row) + part;
            global real *to = (global real *)table_cell(table, row, column) + part;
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

INLINE void transform_rows(Results results, size_t row, global const float *roots, global cplx *table,
                           global cplx *line, global float *spectrum) {
#define LOAD(column) *table_cell(table, row, column)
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

INLINE void store_run(global const float *totals, global float *partial) {
    for (uint place = 0; place < PITCH; place += LANES) {
        uint bin = REAL_INPUT ? place : display_bin(place / (WIDTH * LANES) * LANES, place / LANES % WIDTH);
        store_partial(load_partial(totals, PITCH, 0, place), partial, PITCH, 0, bin);
    }
}

// A work-item takes several runs in a row, and has SCRATCH_VECTORS of `scratch` to itself.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void analyse(Batch batch, global const uchar *restrict samples, global const float *restrict window,
             global const float2 *restrict means, global const float *restrict roots,
             global const cplx *restrict turns, global cplx *restrict scratch, global float *restrict partials,
             global uchar *restrict levels, global float *restrict powers) {
    global cplx *line = scratch + get_group_id(0) * SCRATCH_VECTORS, *table = line + LONGEST_LINE;
    global float *totals = (global float *)table_cell(table, HEIGHT, 0), *spectrum = totals + PARTIAL_LINES * PITCH;
    uint first_run = get_group_id(0) * batch.runs_per_item;
    for (uint run = first_run; run < min(first_run + batch.runs_per_item, run_count(batch)); run++) {
        uint first = run_start(batch, run), end = run_start(batch, run + 1);
        global float *partial = partials + run * PARTIAL_LINES * PITCH;
        bool is_direct = LONG_FRAME && first < end;
        for (uint place = 0; place < PITCH && !is_direct; place += LANES) {
            store_partial(empty_partial(), totals, PITCH, 0, place);
        }
        for (uint number = first; number < end; number++) {
            cplx mean = splat(REMOVE_DC ? means[number] : (float2)0.0f);
            Frame frame = {samples, window, frame_start(batch, number), frame_start(batch, number + 1), mean};
            Record kept = record_of(batch, number, levels, powers);
            Results results = {totals, partial, number == first, number + 1 == end, kept};
            for (size_t column = 0; column < WIDTH; column += LANES) {
                transform_columns(frame, column, roots, turns, line, table);
            }
            for (size_t row = 0; row < HEIGHT; row += LANES) transform_rows(results, row, roots, table, line, spectrum);
            if (REAL_INPUT) detect_real(results, spectrum, turns + TURN_VECTORS);
        }
        if (!is_direct) store_run(totals, partial);
    }
    FINISH_STORES();
}
