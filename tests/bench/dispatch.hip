// Stops every wave ROUNDS times, for a debugger that is there or that attaches before a line is typed.
// Usage: dispatch GROUPS ROUNDS [wait]
#include <hip/hip_runtime.h>
#include <cstdio>
#include <cstdlib>

constexpr int GROUP = 256;

__global__ void crowd(float *out, int rounds) {
    int i = blockIdx.x * GROUP + threadIdx.x;
    float value = out[i] + i % 1000;
    for (int round = 0; round < rounds; round++) {
        __builtin_debugtrap();
        value += 0.5f;
    }
    out[i] = value; // @store
}

int main(int count, char **arguments) {
    int groups = atoi(arguments[1]), rounds = atoi(arguments[2]);
    float *out;
    if (hipMalloc(&out, sizeof(float) * groups * GROUP)) return 2;
    if (count > 3) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    crowd<<<groups, GROUP>>>(out, rounds);
    return hipDeviceSynchronize();
}
