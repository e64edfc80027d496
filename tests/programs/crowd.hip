// As many work-groups as the argument says, whose odd lanes part from the even ones.
#include <hip/hip_runtime.h>
#include <cstdio>
#include <cstdlib>

__global__ void crowd(float *out) {
    __shared__ int tile[128];
    int i = blockIdx.x * blockDim.x + threadIdx.x; // @index
    float half = 0.5f * i;
    tile[threadIdx.x] = 0x1000 + threadIdx.x;
    if (threadIdx.x >= 64) {
        tile[127] = 0; // @second_wave
    }
    __syncthreads(); // @barrier
    if (i % 2) {
        half += 1000; // @odd
    }
    out[i] = half + tile[0]; // @store
}

int main(int count, char **arguments) {
    int groups = count > 1 ? atoi(arguments[1]) : 2;
    float *out;
    if (hipMalloc(&out, groups * 128 * sizeof(float))) return 2; // @allocate
    crowd<<<groups, 128>>>(out);
    return hipDeviceSynchronize();
}
