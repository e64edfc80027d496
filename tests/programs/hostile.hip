// A kernel that faults. Its name is replaced in the built program, as in hostile.c.
#include <hip/hip_runtime.h>

extern "C" __global__ void crash_EVIL_________________(int *out, int *nowhere) {
    int own = threadIdx.x;
    out[own] = own; // @store
    *nowhere = own;
}

int main() {
    int *out;
    if (hipMalloc(&out, 128 * sizeof *out)) return 2;
    crash_EVIL_________________<<<2, 64>>>(out, (int *)8);
    return hipDeviceSynchronize();
}
