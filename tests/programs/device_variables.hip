// Variables that the host's code names and the GPU holds.
#include <hip/hip_runtime.h>

#include <cstdio>

__device__ int counter = 4;
namespace physics {
__constant__ float factors[2] = {0.5f, 1.5f};
}
__managed__ int total = 9;
const int steps[2] = {5, 6};
int of_host;

__global__ void add(int i) {
    counter += steps[i];
    total += counter * physics::factors[i];
    counter++; // @added
}

int main() {
    of_host = steps[of_host]; // @before
    add<<<1, 1>>>(1);
    if (hipDeviceSynchronize() != hipSuccess) return 1;
    add<<<1, 1>>>(0); // @between
    if (hipDeviceSynchronize() != hipSuccess) return 1;
    printf("total %d\n", total);
}
