// Calls HIP in known numbers, from two threads, and then wrongly. The argument says how often.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

__global__ void fill(int *cells) { cells[threadIdx.x] = 1; }

static void ask(int times) {
    for (int device; times--;)
        (void)hipGetDevice(&device);
}

int main(int count, char **words) {
    int rounds = count > 1 ? atoi(words[1]) : 1;
    int *cells, first;
    (void)hipMalloc(&cells, 256); // @allocate
    fill<<<dim3(1, 2), 64>>>(cells);
    (void)hipMemcpy(&first, cells, sizeof first, hipMemcpyDeviceToHost);
    std::thread other(ask, 2 * rounds);
    ask(3 * rounds);
    other.join();

    printf("device %d\n", hipSetDevice(99));
    printf("free %d\n", hipFree(&first));
    printf("last %d\n", hipGetLastError());
    return 0;
}
