// Calls OpenCL in known numbers: from two threads, each in a context of its own, and then wrongly.
// The argument says how often.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static cl_device_id device;
static long rounds;

static void *work(void *share) {
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS, 64, NULL, NULL);
    for (int frame = 0; frame < 2; frame++) {
        size_t size;
        for (long round = 0; round < rounds * (long)share; round++)
            clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
        clFinish(queue);
    }
    return context;
}

int main(int count, char **words) {
    rounds = count > 1 ? atol(words[1]) : 1;
    cl_platform_id platform;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL);
    pthread_t workers[2];
    void *context;
    for (long worker = 0; worker < 2; worker++)
        pthread_create(&workers[worker], NULL, work, (void *)(worker + 1));
    for (int worker = 0; worker < 2; worker++)
        pthread_join(workers[worker], &context);

    printf("flush %d\n", clFlush(NULL));
    printf("buffer %p\n", (void *)clCreateBuffer(context, CL_MEM_READ_WRITE, 0, NULL, NULL));
    return 0;
}
