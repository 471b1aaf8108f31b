// Moving numbers between the lanes of a CPU's vectors.

#if LANES == 16

// Four perfect unshuffles turn the rows of a 16 x 16 block into its columns.
INLINE void transpose(float16 *rows) {
    UNROLL for (int round = 0; round < 4; round++) {
        float16 next[16];
        UNROLL for (int i = 0; i < 8; i++) {
            next[i] = (float16)(rows[2 * i].even, rows[2 * i + 1].even);
            next[i + 8] = (float16)(rows[2 * i].odd, rows[2 * i + 1].odd);
        }
        UNROLL for (int i = 0; i < 16; i++) rows[i] = next[i];
    }
}

INLINE float16 reversed(float16 x) { return x.sfedcba9876543210; }

#else

// Shuffles within each half of a vector are the cheap ones, so only the first round crosses the middle.
INLINE void transpose(float8 *rows) {
    float8 next[8];
    UNROLL for (int i = 0; i < 4; i++) {
        next[i] = ((float16)(rows[i], rows[i + 4])).s012389ab;
        next[i + 4] = ((float16)(rows[i], rows[i + 4])).s4567cdef;
    }
    UNROLL for (int i = 0; i < 8; i += 2) {
        float16 pair = (float16)(next[i], next[i + 1]);
        next[i] = pair.s028a46ce;
        next[i + 1] = pair.s139b57df;
    }
    UNROLL for (int i = 0; i < 8; i++) {
        if (i & 2) continue;
        float16 pair = (float16)(next[i], next[i + 2]);
        rows[i] = pair.s028a46ce;
        rows[i + 2] = pair.s139b57df;
    }
}

INLINE float8 reversed(float8 x) { return x.s76543210; }

#endif
