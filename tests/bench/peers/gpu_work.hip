// Usage: gpu_work waves COUNT | launches COUNT | modules COUNT FILE
// Each mode checks its results, and prints "done COUNT" if they are right.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int GROUP = 256, WAVE = 64, ELEMENTS = 1024, ROUNDS = 12;

extern "C" __global__ void crowd(int *out, int rounds) {
    int item = blockIdx.x * GROUP + threadIdx.x;
    int value = out[item] + item; // @once
    while (rounds-- > 0) {
        value += 1; // @first
        value += 2; // @second
    }
    out[item] = value;
}

#ifndef ONLY_KERNEL
static void check(hipError_t error) {
    if (error != hipSuccess) exit(2);
}

static int *zeros(int count) {
    int *memory;
    check(hipMalloc(&memory, count * sizeof(int)));
    check(hipMemset(memory, 0, count * sizeof(int)));
    return memory;
}

static bool is_right(int *out, int count, int launches) {
    std::vector<int> values(count);
    check(hipMemcpy(values.data(), out, count * sizeof(int), hipMemcpyDeviceToHost));
    for (int item = 0; item < count; item++)
        if (values[item] != launches * (item + 3 * ROUNDS)) return false;
    return true;
}

// Shared among the GPUs.
static bool waves(int count) {
    int gpus;
    check(hipGetDeviceCount(&gpus));
    int items = count / gpus * WAVE;
    std::vector<int *> outs;
    for (int gpu = 0; gpu < gpus; gpu++) {
        check(hipSetDevice(gpu));
        outs.push_back(zeros(items));
        // Loads the kernel, and gives the queue its scratch memory.
        crowd<<<items / GROUP, GROUP>>>(outs[gpu], ROUNDS);
        check(hipDeviceSynchronize());
    }
    bool right = true; // @before
    for (int gpu = 0; gpu < gpus; gpu++) {
        check(hipSetDevice(gpu));
        crowd<<<items / GROUP, GROUP>>>(outs[gpu], ROUNDS);
    }
    for (int gpu = 0; gpu < gpus; gpu++) {
        check(hipSetDevice(gpu));
        check(hipDeviceSynchronize());
    }
    right &= hipGetLastError() == hipSuccess; // @after
    for (int *out : outs) right &= is_right(out, items, 2);
    return right;
}

static bool launches(int count) {
    int *out = zeros(ELEMENTS);
    for (int launch = 0; launch < count; launch++) {
        crowd<<<ELEMENTS / GROUP, GROUP>>>(out, ROUNDS);
        check(hipDeviceSynchronize());
    }
    return is_right(out, ELEMENTS, count);
}

// Each load makes a code object of its own, whose kernel runs once.
static bool modules(int count, const char *path) {
    int *out = zeros(ELEMENTS);
    int rounds = ROUNDS;
    void *arguments[] = {&out, &rounds};
    for (int load = 0; load < count; load++) {
        hipModule_t module;
        hipFunction_t kernel;
        check(hipModuleLoad(&module, path));
        check(hipModuleGetFunction(&kernel, module, "crowd"));
        check(hipModuleLaunchKernel(kernel, ELEMENTS / GROUP, 1, 1, GROUP, 1, 1, 0, nullptr, arguments, nullptr));
        check(hipDeviceSynchronize());
    }
    return is_right(out, ELEMENTS, count);
}

int main(int, char **arguments) {
    const char *mode = arguments[1];
    int count = atoi(arguments[2]);
    bool right = !strcmp(mode, "waves")      ? waves(count)
                 : !strcmp(mode, "launches") ? launches(count)
                                             : modules(count, arguments[3]);
    if (right) printf("done %d\n", count);
    return !right;
}
#endif
