// Shows that Mesa 26.1's zink on lavapipe misplaces the layers of a shared array, 3-D or cube texture. It uses none of Wavefall,
// and no kernel. OpenGL fills each texel with its index, and clEnqueueReadImage reads them back.
//
//   cc tests/drivers/layers.c -o target/layers -lEGL -lGL -l:libOpenCL.so.1
//   scripts/on-driver zink target/layers
//
// It exits 1 if a texel is wrong, and 2 if it cannot share.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_gl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <stdio.h>
#include <stdlib.h>

enum { LAYERS = 6, LONGEST_SIDE = 68 };

static cl_context context;
static cl_command_queue queue;

static void require(int is_done, const char *step) {
    if (!is_done) {
        fprintf(stderr, "%s failed\n", step);
        exit(2);
    }
}

static void open_contexts(void) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    require(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API), "eglInitialize");
    EGLContext gl = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
    require(gl && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, gl), "eglMakeCurrent");

    cl_platform_id platform;
    cl_device_id device;
    require(!clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    require(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform,
                                          CL_GL_CONTEXT_KHR,   (cl_context_properties)gl,
                                          CL_EGL_DISPLAY_KHR,  (cl_context_properties)display, 0};
    context = clCreateContext(properties, 1, &device, NULL, NULL, NULL);
    require(context != NULL, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, NULL);
    require(queue != NULL, "clCreateCommandQueue");
    printf("%s, %s\n", glGetString(GL_RENDERER), glGetString(GL_VERSION));
}

static void read_through_opencl(GLenum target, GLuint texture, size_t side, size_t layers, GLuint *texels) {
    cl_mem image = clCreateFromGLTexture(context, CL_MEM_READ_ONLY, target, 0, texture, NULL);
    require(image != NULL, "clCreateFromGLTexture");
    size_t origin[3] = {0}, region[3] = {side, side, layers};
    glFinish();
    require(!clEnqueueAcquireGLObjects(queue, 1, &image, 0, NULL, NULL), "clEnqueueAcquireGLObjects");
    require(!clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, texels, 0, NULL, NULL), "clEnqueueReadImage");
    require(!clEnqueueReleaseGLObjects(queue, 1, &image, 0, NULL, NULL) && !clFinish(queue), "clEnqueueReleaseGLObjects");
    clReleaseMemObject(image);
}

// Returns whether every texel is right.
static int try_texture(const char *name, GLenum target, int side) {
    static GLuint written[LAYERS * LONGEST_SIDE * LONGEST_SIDE], read[LAYERS * LONGEST_SIDE * LONGEST_SIDE];
    int area = side * side;
    for (int index = 0; index < LAYERS * area; index++) written[index] = index, read[index] = -1;

    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(target, texture);
    glTexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    if (target == GL_TEXTURE_CUBE_MAP) {
        GLenum first = GL_TEXTURE_CUBE_MAP_POSITIVE_X;
        for (int face = 0; face < LAYERS; face++)
            glTexImage2D(first + face, 0, GL_R32UI, side, side, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, written + face * area);
        for (int face = 0; face < LAYERS; face++) read_through_opencl(first + face, texture, side, 1, read + face * area);
    } else {
        glTexImage3D(target, 0, GL_R32UI, side, side, LAYERS, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, written);
        read_through_opencl(target, texture, side, LAYERS, read);
    }
    glDeleteTextures(1, &texture);
    require(glGetError() == GL_NO_ERROR, "OpenGL");

    int wrong = 0;
    printf("%-5s %d x %d: wrong texels by layer:", name, side, side);
    for (int layer = 0; layer < LAYERS; layer++) {
        int count = 0;
        for (int index = layer * area; index < (layer + 1) * area; index++) count += read[index] != written[index];
        printf(" %d", count);
        wrong += count;
    }
    // Where the second layer really starts tells the two sides' layer pitches apart.
    for (int index = area + 1; index < LAYERS * area; index++)
        if (read[index] == written[area]) printf("; layer 1 starts %d row(s) late", (index - area) / side);
    printf("\n");
    return wrong == 0;
}

int main(void) {
    open_contexts();
    int is_right = 1;
    for (int side = 64; side <= LONGEST_SIDE; side++) {
        is_right &= try_texture("array", GL_TEXTURE_2D_ARRAY, side);
        is_right &= try_texture("3-D", GL_TEXTURE_3D, side);
        is_right &= try_texture("cube", GL_TEXTURE_CUBE_MAP, side);
    }
    return !is_right;
}
