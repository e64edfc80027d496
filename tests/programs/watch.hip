// Writes to device memory, to a lane's own array and to a host variable.
#include <hip/hip_runtime.h>
#include <cstdio>

int launches;

__device__ void bump(int *slot) {
    *slot += 100;
}

__global__ void fill(int *out, int round) {
    __shared__ int tile[4];
    int own[3] = {0, 0, 0};
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    own[1] = i + 1; // @own
    bump(&own[1]);
    tile[i % 4] = own[2] = 7;
    out[i] = round * 1000 + i;
}

int main() {
    launches = -1;
    int *out, last;
    if (hipMalloc(&out, 128 * sizeof *out) || hipMemset(out, 0, 128 * sizeof *out)) return 2;
    if (hipDeviceSynchronize()) return 2;
    for (int round = 1; round <= 2; round++) { // @allocated
        fill<<<2, 64>>>(out, round);
        if (hipDeviceSynchronize()) return 2;
        launches = round;
    }
    if (hipMemcpy(&last, out + 127, sizeof last, hipMemcpyDeviceToHost)) return 2;
    printf("last=%d\n", last);
}
