// A ripple whose centre divides 0 by 0.
#include <hip/hip_runtime.h>

constexpr int WIDTH = 120, HEIGHT = 88;

__global__ void ripple(float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float radius = hypotf(x - 70, y - 36) / 3;
    float height = sinf(radius) / sqrtf(radius);
    out[y * WIDTH + x] = height;
}

int main() {
    float *out;
    if (hipMalloc(&out, WIDTH * HEIGHT * sizeof(float))) return 2;
    ripple<<<dim3(WIDTH / 8, HEIGHT / 8), dim3(8, 8)>>>(out);
    return hipDeviceSynchronize();
}
