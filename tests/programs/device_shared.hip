// __shared__ variables, each holding values that no other does, and a kernel with many kinds of argument.
#include <hip/hip_runtime.h>

// An instruction that the optimiser leaves after the stores.
#define STOP_HERE asm volatile("s_nop 0" ::: "memory")

struct Span {
    int first, last;
};

__device__ __attribute__((noinline)) int rotate(int value) {
    __shared__ int ring[32];
    ring[threadIdx.x] = value;
    __syncthreads();
    STOP_HERE;  // @rotate
    return ring[(threadIdx.x + 1) % 32];
}

// Declared in another order than the one that they are laid out in.
__global__ void several(int *results, const float scale, Span span, char letter) {
    __shared__ short total;
    __shared__ int second[64], first[64], z[64];
    alignas(64) __shared__ char aligned[512];
    __shared__ double large[128];
    int item = threadIdx.x;
    total = span.last;
    first[item] = 100 + item, second[item] = 200 + item, z[item] = 300 + item;
    aligned[item] = letter + item, large[item] = scale * item;
    __syncthreads();
    int other = 31 - item;
    STOP_HERE;  // @several
    results[item] = total + first[other] + second[other] + z[other] + aligned[other] + large[other];
}

__global__ void with_gap(int *results) {
    __shared__ int odd[33], even[34];
    odd[threadIdx.x] = 400 + threadIdx.x, even[threadIdx.x] = 500 + threadIdx.x;
    __syncthreads();
    STOP_HERE;  // @with_gap
    results[threadIdx.x] = odd[31 - threadIdx.x] + even[31 - threadIdx.x];
}

__global__ void only_in_callee(int *results) {
    results[threadIdx.x] = rotate(600 + threadIdx.x);
}

__global__ void in_both(int *results) {
    __shared__ int own[32];
    own[threadIdx.x] = 700;
    __syncthreads();
    results[threadIdx.x] = rotate(own[31 - threadIdx.x]);
}

int main() {
    int *results;
    if (hipMalloc(&results, 32 * sizeof(int))) return 1;
    several<<<1, 32>>>(results, 0.5f, Span{3, 9}, 'a');
    with_gap<<<1, 32>>>(results);
    only_in_callee<<<1, 32>>>(results);
    in_both<<<1, 32>>>(results);
    return hipDeviceSynchronize();
}
