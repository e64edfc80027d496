// OpenCL kernels that are given as a string. The argument chooses one.
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 128, GROUP = 64 };

static const char *source[] = {
    "int twice(int value) {\n"
    "    return 2 * value;\n"
    "}\n"
    "\n"
    "kernel void reverse(global int *numbers, local int *spare, int bonus) {\n"
    "    local int tile[64], last;\n"
    "    int item = get_global_id(0), place = get_local_id(0);\n"
    "    tile[place] = numbers[item];\n"
    "    spare[place] = twice(item); last = 77;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    numbers[item] = tile[63 - place] + spare[place] + bonus;\n"
    "}\n",
    "inline int same(int value) { return value; }\n"
    "constant int weights[] = {3, 5, 7};\n"
    "kernel void vectors(global int *numbers) {\n"
    "    float4 colour = (float4)(0.5f, 1.5f, 2.5f, 3.5f);\n"
    "    int3 corner = (int3)(7, 8, 9);\n"
    "    uchar16 bytes = (uchar16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);\n"
    "    private int *own = (private int *)&corner;\n"
    "    constant int *weight = weights + 1;\n"
    "    numbers[0] = colour.x + colour.w + *own + bytes.sf + same(*weight);\n"
    "}\n"
    "\n"
    "kernel void plane(global int *numbers) {\n"
    "    size_t x = get_global_id(0), y = get_global_id(1);\n"
    "    if (x == 117 && y == 203)\n"
    "        numbers[0] = get_local_size(0) + 100 * get_num_groups(0) + 10000 * get_global_linear_id();\n"
    "}\n"
    "\n"
    "kernel void overrun(global int *numbers) {\n"
    "    numbers[get_global_id(0) + (1 << 28)] = 1;\n"
    "}\n",
};

int main(int count, char **arguments) {
    const char *name = arguments[1];
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL))
        return puts("no GPU");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 2, source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "-cl-std=CL2.0", NULL, NULL)) return puts("cannot build"); // @build

    int numbers[COUNT], bonus = 1000;
    for (int index = 0; index < COUNT; index++) numbers[index] = index;
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL); // @buffer
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    if (!strcmp(name, "vectors")) {
        clEnqueueTask(queue, kernel, 0, NULL, NULL); // @task
    } else if (!strcmp(name, "plane")) {
        size_t offset[] = {100, 200}, grid[] = {20, 6}, group[] = {8, 4};
        clEnqueueNDRangeKernel(queue, kernel, 2, offset, grid, group, 0, NULL, NULL);
    } else {
        size_t grid = COUNT, group = GROUP;
        clSetKernelArg(kernel, 1, GROUP * sizeof(int), NULL);
        clSetKernelArg(kernel, 2, sizeof bonus, &bonus);
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &grid, &group, 0, NULL, NULL); // @enqueue
    }
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL);
    printf("%d %d\n", numbers[0], numbers[COUNT - 1]); // @print

    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue); // @release
    return clReleaseContext(context);
}
