// Swaps in a private array of structs, as at the end of a transform of 16 points. Mesa 25.0 miscompiles them.

#if LANES == 1
typedef float Member;
#else
typedef float8 Member;
#endif

typedef struct { Member re, im; } Pair;

static inline void swap(Pair *a, Pair *b) {
    Pair held = *a;
    *a = *b;
    *b = held;
}

// Each work-item transposes a table of 4 x 4.
kernel void swap_structs(global const Member *input, global Member *output) {
    size_t first = get_global_id(0) * 32;
    Pair table[16];
    for (int i = 0; i < 16; i++) {
        Pair pair = {input[first + 2 * i], input[first + 2 * i + 1]};
        table[i] = pair;
    }
    swap(table + 1, table + 4);
    swap(table + 2, table + 8);
    swap(table + 3, table + 12);
    swap(table + 6, table + 9);
    swap(table + 7, table + 13);
    swap(table + 11, table + 14);
    for (int i = 0; i < 16; i++) {
        output[first + 2 * i] = table[i].re;
        output[first + 2 * i + 1] = table[i].im;
    }
}
