// A code object for waves.hip to load while it runs.
#include <hip/hip_runtime.h>

__device__ __noinline__ int answer() {
    return 42; // @answer
}

extern "C" __global__ void put(int *out) {
    *out = answer();
}
