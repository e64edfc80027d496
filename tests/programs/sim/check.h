// What the simulator's HIP programs share.
#pragma once
#include <hip/hip_runtime.h>
#include <cstdio>
#include <cstdlib>

// Ends the program if a call of HIP or hiprtc fails.
#define CHECK(call) \
    if (int status = (call)) { \
        printf("%s failed with %d\n", #call, status); \
        exit(1); \
    }

// Zeroed memory that both the host and the GPU can use.
template <typename T> T *shared_with_gpu(size_t count) {
    T *memory;
    CHECK(hipHostMalloc(&memory, count * sizeof(T), hipHostMallocCoherent));
    for (size_t i = 0; i < count; i++) memory[i] = T();
    return memory;
}
