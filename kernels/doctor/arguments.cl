// A kernel whose arguments fill the device's limit. EACH(F) is defined as F(0) F(1) and so on.

#define DECLARE(n) , ulong argument##n
#define KEEP(n) kept[n] = argument##n;

typedef struct { ulong words[REST]; } Rest;

kernel void keep_arguments(global ulong *kept EACH(DECLARE), Rest rest) {
    EACH(KEEP)
    kept[SCALARS] = rest.words[0];
    kept[SCALARS + 1] = rest.words[REST - 1];
}
