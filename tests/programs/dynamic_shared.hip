// Shared memory whose size the launch gives, after some that the kernel declares.
#include <hip/hip_runtime.h>

__global__ void reverse(double* out) {
    __shared__ char flags[3];
    extern __shared__ double buffer[];
    flags[threadIdx.x % 3] = 1;
    buffer[threadIdx.x] = threadIdx.x + 0.5;
    __syncthreads();
    out[threadIdx.x] = buffer[3 - threadIdx.x] + flags[0];  // @read
}

int main() {
    double* out = nullptr;
    if (hipMalloc(&out, 4 * sizeof *out) != hipSuccess) return 1;
    reverse<<<1, 4, 4 * sizeof *out>>>(out);
    return hipDeviceSynchronize() != hipSuccess;
}
