// Usage: report STEPS TURNS. Each step allocates, launches a kernel that loops TURNS times, waits and frees.
#include <hip/hip_runtime.h>
#include <cstdlib>

constexpr int ITEMS = 256;

__global__ void churn(unsigned *values, int turns) {
    unsigned value = threadIdx.x;
    for (int turn = 0; turn < turns; turn++) value = value * value + turn;
    values[threadIdx.x] = value;
}

int main(int, char **words) {
    for (int step = atoi(words[1]); step > 0; step--) {
        unsigned *values;
        if (hipMalloc(&values, ITEMS * sizeof *values)) return 1;
        churn<<<1, ITEMS>>>(values, atoi(words[2]));
        if (hipDeviceSynchronize() || hipFree(values)) return 1;
    }
}
