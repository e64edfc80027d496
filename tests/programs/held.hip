// Four waves that run until a debugger lets them go. Prints where the words that hold them are.
#include <hip/hip_runtime.h>
#include <cstdio>

struct Words {
    int released, rounds, started;
};

__global__ void held(Words *words) {
    atomicAdd_system(&words->started, 1);
    while (!*(volatile int *)&words->released) atomicAdd_system(&words->rounds, 1);
}

int main() {
    Words *words;
    if (hipHostMalloc(&words, sizeof *words)) return 2;
    *words = {};
    int wave_size;
    if (hipDeviceGetAttribute(&wave_size, hipDeviceAttributeWarpSize, 0)) return 2;
    held<<<2, 2 * wave_size>>>(words);
    while (*(volatile int *)&words->started < 4 * wave_size) (void)hipStreamQuery(0);
    printf("%zu\n", (size_t)words);
    fflush(stdout);
    return hipDeviceSynchronize();
}
