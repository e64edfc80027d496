// Builds an OpenCL kernel, and runs it on a grid that its work-groups do not divide.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>

enum { WIDTH = 37, HEIGHT = 11 };

static const char *source = "kernel void number(global int *out) {"
                            "    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] +="
                            "        100 * get_global_id(1) + get_global_id(0);"
                            "}";

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL))
        return puts("no GPU");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "-cl-std=CL2.0", NULL, NULL)) return puts("cannot build");

    static int out[HEIGHT][WIDTH];
    size_t grid[] = {WIDTH, HEIGHT}, group[] = {16, 8};
    // The runtime tries a copy engine for a rectangle, though there is none.
    size_t origin[3] = {0}, region[] = {sizeof out[0], HEIGHT, 1};
    cl_kernel kernel = clCreateKernel(program, "number", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof out, out, NULL);
    if (clSetKernelArg(kernel, 0, sizeof buffer, &buffer) ||
        clEnqueueNDRangeKernel(queue, kernel, 2, NULL, grid, group, 0, NULL, NULL) ||
        clEnqueueReadBufferRect(queue, buffer, CL_TRUE, origin, origin, region, 0, 0, 0, 0, out, 0, NULL, NULL))
        return puts("cannot run");

    int wrong = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) wrong += out[y][x] != 100 * y + x;
    printf("last %d, wrong %d\n", out[HEIGHT - 1][WIDTH - 1], wrong);
    return 0;
}
