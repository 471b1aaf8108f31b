// What is kept of every single spectrum: levels for PERSISTENCE, and with KEEP_POWERS the powers.
// FFT_SIZE samples make BINS bins.

#define REAL_INPUT (COMPONENTS == 1)
#define BINS (REAL_INPUT ? FFT_SIZE / 2 + 1 : FFT_SIZE)

// One frame's lines.
typedef struct {
    global uchar *levels;
    global float *powers;
    float level_scale, level_offset;
} Record;

INLINE Record record_of(Batch batch, uint frame, global uchar *levels, global float *powers) {
    Record line = {levels + frame * PITCH, powers + frame * PITCH, batch.level_scale, batch.level_offset};
    return line;
}

// A power as one of the persistence histogram's 256 levels.
INLINE void store_level(Record line, size_t bin, real power) {
#if LANES > 1
    // The exponent, and a cubic in the mantissa that is good to 0.004 dB.
    WIDE(int) bits = WIDE(as_int)(power);
    real m = WIDE(as_float)((bits & 0x7fffff) | 0x3f800000) - 1.0f;
    real whole = WIDE(convert_float)((bits >> 23) - 127) * line.level_scale + line.level_offset;
    real level = whole + m * line.level_scale * (1.42086f + m * (-0.57725f + m * 0.15639f));
    level = smaller(larger(level, (real)0.0f), (real)255.0f);
    *(global WIDE(uchar) *)(line.levels + bin) = WIDE(convert_uchar)(WIDE(convert_int)(level));
#else
    line.levels[bin] = convert_uchar_sat(native_log2(power) * line.level_scale + line.level_offset);
#endif
}

INLINE void record(Record line, size_t bin, real power) {
    if (PERSISTENCE) store_level(line, bin, power);
    if (KEEP_POWERS) store_aligned(power, line.powers + bin);
}
