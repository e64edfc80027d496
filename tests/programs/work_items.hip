// Kernels in which to follow one work-item. The argument chooses which are launched.
#include <hip/hip_runtime.h>
#include <cassert>
#include <string>
#include "sim/check.h"

__device__ __noinline__ int halve(int value) {
    return value / 2; // @halve
}

__device__ __noinline__ int triple(int value) {
    return 3 * value + 1; // @triple
}

__global__ void branches(volatile int *out) {
    int id = blockIdx.x * blockDim.x + threadIdx.x; // @first
    out[id] = id; // @start
    if (id % 2) // @if
        out[id] = triple(id); // @odd
    else
        out[id] = halve(id); // @even
    for (int turn = 0; turn < id % 3; turn++) // @for
        out[id] += 100; // @turn
    if (blockIdx.x == 0) // @group
        out[id] += 1000; // @only
    if (id == 7) return; // @leave
    out[id] += 10000; // @last
}

__global__ void coordinates(int *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    atomicAdd(out, x + y + z); // @coordinates
}

__global__ void add(int *out, int amount) {
    int id = blockIdx.x * blockDim.x + threadIdx.x; // @add
    if (amount > 10) // @amount
        out[id] += 1000; // @large
    out[id] += amount; // @added
}

__global__ void reverse(volatile int *out) {
    __shared__ int tile[128];
    tile[threadIdx.x] = threadIdx.x; // @fill
    __syncthreads(); // @barrier
    out[blockIdx.x * 128 + threadIdx.x] = tile[127 - threadIdx.x]; // @mirror
    __syncthreads();
    out[blockIdx.x * 128 + threadIdx.x] += 1000; // @after
}

__global__ void talk(int limit) {
    if (threadIdx.x == 3) // @who
        printf("work-item %d speaks\n", (int)threadIdx.x); // @printf
    assert(threadIdx.x < limit); // @assert
}

// The first work-group waits for the second, if there is one.
__global__ void handshake(volatile int *out) {
    out[3] = 1;
    out[0] = 1; // @ready
    while (!(out[1] || (blockIdx.x == 1 && (out[1] = 1))))
        __builtin_amdgcn_s_sleep(1); // @wait
    out[2] = 1; // @met
}

int main(int, char **arguments) {
    std::string mode = arguments[1];
    const int items = 1 << 16;
    int *out = shared_with_gpu<int>(items);
    setvbuf(stdout, nullptr, _IOLBF, 0);

    if (mode == "branches") {
        branches<<<2, 128>>>(out); // @launch
    } else if (mode == "partial") {
        branches<<<1, 69>>>(out);
    } else if (mode == "coordinates") {
        coordinates<<<dim3(3, 2, 2), dim3(8, 4, 2)>>>(out);
    } else if (mode == "turns") {
        add<<<items / 256, 256>>>(out, 1);
    } else if (mode == "launches") {
        add<<<1, 128>>>(out, 1);
        reverse<<<1, 128>>>(out + 128);
        add<<<1, 128>>>(out, 20); // @second
        add<<<1, 128>>>(out, 300);
    } else if (mode == "refused") {
        add<<<1, 5000>>>(out, 1); // @refused
        puts(hipGetErrorName(hipGetLastError()));
    } else if (mode == "reverse") {
        reverse<<<2, 128>>>(out);
    } else if (mode == "printf" || mode == "assert") {
        talk<<<1, 8>>>(mode == "printf" ? 8 : 5);
    } else if (mode == "handshake" || mode == "forever") {
        handshake<<<mode == "forever" ? 1 : 2, 1>>>(out);
    } else if (mode == "queued") {
        handshake<<<1, 1>>>(out);
        add<<<1, 128>>>(out, 20);
    } else if (mode == "gpus") {
        for (int gpu = 0; gpu < 2; gpu++) {
            CHECK(hipSetDevice(gpu));
            handshake<<<1, 16>>>(out + 4 * gpu);
            while (!((volatile int *)out)[4 * gpu]) (void)hipStreamQuery(0);
        }
    }
    CHECK(hipDeviceSynchronize()); // @synchronize
    printf("%d %d %d\n", out[0], out[1], out[items - 1]); // @print
}
