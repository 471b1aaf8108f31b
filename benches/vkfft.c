// VkFFT's OpenCL back end, as a few functions that transforms.py can call. Each returns 0 or an error.

#define VKFFT_BACKEND 3
#define CL_TARGET_OPENCL_VERSION 120
#include <vkFFT.h>

#define MOST_CALLS 64

#define TRY(call)                      \
    do {                               \
        int failure = (call);          \
        if (failure) return failure;   \
    } while (0)

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_mem inputs[MOST_CALLS], outputs[MOST_CALLS];
static char *host_samples;
static uint64_t bytes, call_count;
static VkFFTApplication application;

int vkfft_version(void) { return VkFFTGetVersion(); }

static int find_device(const char *wanted) {
    cl_platform_id platforms[16];
    cl_uint platform_count = 0;
    TRY(clGetPlatformIDs(16, platforms, &platform_count));
    for (cl_uint p = 0; p < platform_count && p < 16; p++) {
        cl_device_id devices[16];
        cl_uint count = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 16, devices, &count)) continue;
        for (cl_uint d = 0; d < count && d < 16; d++) {
            char name[256];
            TRY(clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL));
            platform = platforms[p];
            device = devices[d];
            if (strstr(name, wanted)) return 0;
        }
    }
    return CL_DEVICE_NOT_FOUND;
}

int vkfft_open(const char *device_name, char *samples) {
    cl_int status;
    host_samples = samples;
    TRY(find_device(device_name));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    TRY(status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    return status;
}

// A run is `calls` calls of `count` transforms each. With `tables` the twiddles are looked up, not computed.
int vkfft_plan(uint64_t width, uint64_t height, uint64_t count, uint64_t calls, uint64_t tables) {
    if (calls > MOST_CALLS) return CL_INVALID_VALUE;
    bytes = width * height * count * sizeof(cl_float2);
    for (call_count = 0; call_count < calls; call_count++) {
        cl_int status;
        inputs[call_count] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, host_samples + call_count * bytes, &status);
        TRY(status);
        outputs[call_count] = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
        TRY(status);
    }
    VkFFTConfiguration configuration = {
        .FFTdim = height > 1 ? 2 : 1,
        .size = {width, height, 1},
        .numberBatches = count,
        .platform = &platform,
        .device = &device,
        .context = &context,
        .isInputFormatted = 1,
        .inputBuffer = inputs,
        .inputBufferSize = &bytes,
        .buffer = outputs,
        .bufferSize = &bytes,
        .makeForwardPlanOnly = 1,
        .useLUT = tables,
    };
    memset(&application, 0, sizeof application);
    return initializeVkFFT(&application, configuration);
}

int vkfft_run(void) {
    for (uint64_t call = 0; call < call_count; call++) {
        VkFFTLaunchParams launch = {.commandQueue = &queue, .inputBuffer = inputs + call, .buffer = outputs + call};
        TRY(VkFFTAppend(&application, -1, &launch));
    }
    return clFinish(queue);
}

int vkfft_read_last(void *to, uint64_t count) {
    return clEnqueueReadBuffer(queue, outputs[call_count - 1], CL_TRUE, bytes - count, count, to, 0, NULL, NULL);
}

void vkfft_forget_plan(void) {
    deleteVkFFT(&application);
    while (call_count > 0) {
        call_count--;
        clReleaseMemObject(inputs[call_count]);
        clReleaseMemObject(outputs[call_count]);
    }
}
