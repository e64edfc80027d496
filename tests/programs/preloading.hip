// Two launches of more work-groups than a small GPU holds, each of one wave.
#include <hip/hip_runtime.h>
#include <cstdio>

constexpr int GROUPS = 600, GROUP_SIZE = 64;

__global__ void fill(int *out, int step) {
    int item = blockIdx.x * GROUP_SIZE + threadIdx.x;
    out[item] += item * step; // @store
}

int main() {
    int *out, wrong = 0;
    if (hipHostMalloc(&out, GROUPS * GROUP_SIZE * sizeof *out)) return 2;
    for (int item = 0; item < GROUPS * GROUP_SIZE; item++) out[item] = 0;
    for (int step = 1; step <= 2; step++) fill<<<GROUPS, GROUP_SIZE>>>(out, step);
    if (hipDeviceSynchronize()) return 2;
    for (int item = 0; item < GROUPS * GROUP_SIZE; item++) wrong += out[item] != 3 * item;
    printf("wrong %d\n", wrong);
}
