// y = a * x + y over 256 elements, in two work-groups.
#include <hip/hip_runtime.h>
#include <cstdio>

__host__ __device__ float scale(float a, float x) {
    float product = a * x; // @both
    return product;
}

__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x; // @index
    if (i < n) {
        float scaled = scale(a, x[i]); // @call
        float sum = scaled + y[i]; // @sum
        y[i] = sum; // @store
    }
}

int main() {
    const int n = 256; // @main
    float x[n], y[n];
    for (int i = 0; i < n; i++) {
        x[i] = i;
        y[i] = 1;
    }
    float *dx, *dy;
    if (hipMalloc(&dx, sizeof x) || hipMalloc(&dy, sizeof y)) return 2;
    if (hipMemcpy(dx, x, sizeof x, hipMemcpyHostToDevice)) return 2;
    if (hipMemcpy(dy, y, sizeof y, hipMemcpyHostToDevice)) return 2;
    saxpy<<<2, 128>>>(n, 2, dx, dy); // @launch
    if (hipMemcpy(y, dy, sizeof y, hipMemcpyDeviceToHost)) return 2; // @copy_back
    int wrong = 0;
    for (int i = 0; i < n; i++) wrong += y[i] != scale(2, i) + 1; // @check
    printf("y[0]=%g y[64]=%g y[255]=%g wrong=%d\n", y[0], y[64], y[255], wrong);
    return 0;
}
