/* A stand-in OpenCL driver, for what a layer cannot show: how the real loader treats a driver's own table.
 * It lists one GPU and runs nothing.
 *
 * STAND_IN_EXTENSIONS is the device's list of extensions.
 * STAND_IN_LISTING makes clGetDeviceIDs "crash", "hang" or "print".
 * STAND_IN_SHARING says what clGetGLContextInfoKHR does. If it is unset, that entry is null.
 *   "empty" succeeds with an answer of no bytes, "spin" and "sleep" never return,
 *   and "device" names the device, for which clCreateContext then returns null with CL_SUCCESS. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, DEVICE_NOT_FOUND = -1, INVALID_VALUE = -30, TYPE_GPU = 4 };

static void *table[256];
static struct { void **table; } platform = {table}, device = {table};

static int answer(const void *bytes, size_t length, size_t room, void *out, size_t *used) {
    if (out && room < length) return INVALID_VALUE;
    if (out) memcpy(out, bytes, length);
    if (used) *used = length;
    return SUCCESS;
}

#define TEXT(text) answer(text, strlen(text) + 1, room, out, used)
#define WORDS(...) answer((uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}), room, out, used)

static const char *setting(const char *name) { return getenv(name) ? getenv(name) : ""; }

static int shares_as(const char *way) { return !strcmp(setting("STAND_IN_SHARING"), way); }

static int platform_info(void *id, unsigned name, size_t room, void *out, size_t *used) {
    switch (name) {
    case 0x0901: return TEXT("OpenCL 1.2");  /* CL_PLATFORM_VERSION */
    case 0x0904: return TEXT("cl_khr_icd");  /* CL_PLATFORM_EXTENSIONS */
    default: return TEXT("Stand-in");
    }
}

static int device_ids(void *id, uint64_t type, unsigned room, void **ids, unsigned *count) {
    if (!strcmp(setting("STAND_IN_LISTING"), "crash")) abort();
    while (!strcmp(setting("STAND_IN_LISTING"), "hang")) pause();
    if (!strcmp(setting("STAND_IN_LISTING"), "print")) puts("Stand-in, release 1");
    if (!(type & TYPE_GPU)) return DEVICE_NOT_FOUND;
    if (ids) *ids = &device;
    if (count) *count = 1;
    return SUCCESS;
}

static int device_info(void *id, unsigned name, size_t room, void *out, size_t *used) {
    switch (name) {
    case 0x1000: return WORDS(TYPE_GPU, 0);                    /* CL_DEVICE_TYPE */
    case 0x1001: return WORDS(0x0abc);                         /* CL_DEVICE_VENDOR_ID */
    case 0x102b: return TEXT("Stand-in GPU");                  /* CL_DEVICE_NAME */
    case 0x102c: return TEXT("Nobody");                        /* CL_DEVICE_VENDOR */
    case 0x102d: return TEXT("1.0");                           /* CL_DRIVER_VERSION */
    case 0x102f: return TEXT("OpenCL 1.2");                    /* CL_DEVICE_VERSION */
    case 0x1030: return TEXT(setting("STAND_IN_EXTENSIONS"));  /* CL_DEVICE_EXTENSIONS */
    case 0x410f: return WORDS(1, 0xc1, 2, 3);                  /* CL_DEVICE_PCI_BUS_INFO_KHR */
    case 0x4008: return WORDS(0xc2);                           /* CL_DEVICE_PCI_BUS_ID_NV */
    case 0x4009: return WORDS(2 << 3 | 3);                     /* CL_DEVICE_PCI_SLOT_ID_NV */
    case 0x400a: return INVALID_VALUE;                         /* CL_DEVICE_PCI_DOMAIN_ID_NV */
    case 0x4037: return WORDS(1, 0, 0, 0, 0, 0x0302c300);      /* CL_DEVICE_TOPOLOGY_AMD */
    default: return answer(&(uint64_t){1}, room < 8 ? room : 8, room, out, used);
    }
}

static int gl_context_info(const intptr_t *properties, unsigned name, size_t room, void *out, size_t *used) {
    fputs("stand-in: asked about sharing\n", stderr);
    if (shares_as("spin")) for (volatile int forever = 1; forever;) {}
    if (shares_as("sleep")) {
        FILE *file = fopen("sleeper", "w");
        fprintf(file, "%d\n", getpid());
        fclose(file);
        for (;;) pause();
    }
    void *id = &device;
    return answer(&id, shares_as("device") ? sizeof id : 0, room, out, used);
}

static void *create_context(const intptr_t *properties, unsigned count, void **ids, void *notify, void *data,
                            int *status) {
    *status = SUCCESS;
    return NULL;
}

void *clGetExtensionFunctionAddress(const char *name);

static void *find_for_platform(void *id, const char *name) { return clGetExtensionFunctionAddress(name); }

static int platform_ids(unsigned room, void **ids, unsigned *count) {
    table[1] = platform_info;
    table[2] = device_ids;
    table[3] = device_info;
    table[4] = create_context;
    table[74] = getenv("STAND_IN_SHARING") ? gl_context_info : NULL;
    table[107] = find_for_platform;
    if (ids) *ids = &platform;
    if (count) *count = 1;
    return SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return platform_ids;
    return strcmp(name, "clGetPlatformInfo") ? NULL : platform_info;
}
