// Device calls of every shape that gives a function its own kind of prologue.
// The first argument picks the kernel.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>

#define CALLED __device__ __attribute__((noinline))

CALLED int leaf(int value) {
    return value * 3 + 1;  // @leaf
}

CALLED int with_array(int seed) {
    volatile int cells[40];
    cells[seed % 40] = seed;
    return leaf(cells[seed % 40]) + 1;
}

CALLED int realigned(int seed) {
    alignas(128) volatile int cell = seed;
    return leaf(cell) + cell;
}

CALLED int with_alloca(int seed) {
    volatile int *cells = static_cast<int *>(__builtin_alloca(sizeof(int) * (seed % 2 + 1)));
    cells[0] = seed;
    return leaf(cells[0]) + cells[0];
}

// Its caller keeps a return address in the lanes of a register that this must save.
CALLED int overwrites_saved_registers(int seed) {
    asm volatile("v_mov_b32 v40, -1\nv_mov_b32 v41, -1\nv_mov_b32 v42, -1" ::: "v40", "v41", "v42");
    return seed + 2;
}

CALLED int recurse(int depth) {
    if (depth == 0) return leaf(7);  // @bottom
    volatile int kept = depth;
    return recurse(depth - 1) * 2 + kept;  // @recurse
}

__device__ __forceinline__ int inlined(int value) {
    return with_array(value) + 5;  // @inlined
}

CALLED int through_pointer(int (*volatile callee)(int), int seed) {
    return callee(seed) + 1;
}

CALLED int diverge(int item) {
    int sum = inlined(item);  // @diverge
    if (item % 2 == 1) {
        sum += through_pointer(overwrites_saved_registers, item);
    } else {
        sum += realigned(item);
    }
    return sum + with_alloca(item) + recurse(item % 2 + 1);
}

__global__ void every_shape(int *results) {
    int item = threadIdx.x;
    results[item] = diverge(item);  // @every_shape
}

__global__ void deep(int *results) {
    results[threadIdx.x] = recurse(40);  // @deep
}

int main(int count, char **arguments) {
    int *results;
    if (hipDeviceSetLimit(hipLimitStackSize, 8192) || hipMallocManaged(&results, 8 * sizeof(int))) return 1;
    if (count > 1 && std::strcmp(arguments[1], "deep") == 0) {
        deep<<<1, 8>>>(results);
    } else {
        every_shape<<<1, 8>>>(results);
    }
    if (hipDeviceSynchronize()) return 1;
    std::printf("%d %d\n", results[0], results[1]);
}
