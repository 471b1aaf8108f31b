// A kernel with as many arguments as the device allows. EACH(F) is defined as F(0) F(1) and so on.

#define DECLARE(n) , ulong argument##n
#define KEEP(n) kept[n] = argument##n;

kernel void keep_arguments(global ulong *kept EACH(DECLARE)) {
    EACH(KEEP)
}
