// Makes OpenCL's and OpenGL's objects in their less usual ways. The argument chooses the API.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <stdio.h>
#include <string.h>

static int opencl(void) {
    cl_platform_id platform;
    cl_device_id devices[2];
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 2, devices, NULL))
        return puts("no GPU");
    cl_context first = clCreateContext(NULL, 1, devices, NULL, NULL, NULL);
    cl_context both = clCreateContext(NULL, 2, devices, NULL, NULL, NULL);
    cl_queue_properties profiling[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue queue = clCreateCommandQueueWithProperties(both, devices[1], profiling, NULL);

    const char *texts[] = {"kernel void one(void) {}\nkernel void two(void) {}\nCUT OFF", "kernel void broken("};
    size_t length = strlen(texts[0]) - strlen("CUT OFF");
    cl_program good = clCreateProgramWithSource(first, 1, &texts[0], &length, NULL);
    cl_program bad = clCreateProgramWithSource(first, 1, &texts[1], NULL, NULL);
    clBuildProgram(good, 0, NULL, "-DSIZE=4", NULL, NULL);
    clBuildProgram(bad, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernels[8];
    clCreateKernelsInProgram(good, 8, kernels, NULL);
    cl_kernel two = clCreateKernel(good, "two", NULL);
    clReleaseProgram(good);

    short numbers[256];
    for (int index = 0; index < 256; index++) numbers[index] = index;
    cl_mem whole = clCreateBuffer(first, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){256, 16}, NULL);
    cl_mem unplaced = clCreateBuffer(both, 0, 64, NULL, NULL), placed = clCreateBuffer(both, 0, 8, NULL, NULL);
    clEnqueueWriteBuffer(queue, placed, CL_TRUE, 0, 8, numbers + 5, 0, NULL, NULL);
    clCreateBuffer(first, 0, 0, NULL, NULL);
    clSVMAlloc(first, CL_MEM_READ_WRITE, 128, 0);
    clRetainMemObject(unplaced);
    clReleaseMemObject(unplaced);

    clReleaseMemObject(unplaced); // @made
    clReleaseMemObject(whole);
    clReleaseMemObject(part);
    clReleaseKernel(kernels[0]);
    clReleaseKernel(kernels[1]);
    clReleaseKernel(two);
    return 0; // @released
}

static int opengl(void) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API)) return puts("no OpenGL");
    EGLContext first = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
    EGLContext second = eglCreateContext(display, EGL_NO_CONFIG_KHR, first, NULL);
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, second);
    eglDestroyContext(display, second);
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, first); // @second_current
    return 0; // @first_current
}

int main(int count, char **arguments) {
    return strcmp(arguments[1], "opengl") ? opencl() : opengl();
}
