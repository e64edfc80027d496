// A kernel whose sizes are template parameters, with a lambda in it.
#include <hip/hip_runtime.h>

template <typename T, int TILE> __global__ void fill(T* out) {
    auto row = [](int item) {
        return item / TILE;  // @row
    };
    int item = threadIdx.x;
    out[item] = row(item);  // @fill
}

int main() {
    double* out = nullptr;
    if (hipMalloc(&out, 32 * sizeof *out) != hipSuccess) return 1;
    fill<double, 8><<<1, 32>>>(out);
    return hipDeviceSynchronize() != hipSuccess;
}
