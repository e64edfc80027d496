// Planted bugs, chosen by the first argument. The tests find each without reading this file.
#include <hip/hip_runtime.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int GROUP = 128;
constexpr int ITEMS = 4 * GROUP;

// Faults.

__global__ void scale(const float* x, float* y, const int* rows, int step) {
    int i = blockIdx.x * GROUP + threadIdx.x;
    long row = rows[i] + (step == 137 && i == 300 ? -(1L << 36) : 0);
    y[i] = 2 * x[row];  // @bad_read
}

__global__ void fill(int* out, long stride) {
    int i = blockIdx.x * GROUP + threadIdx.x;
    out[i < 2 * GROUP ? i : i + stride] = i;  // @bad_write
}

struct Arrays {
    long count;
    float *from, *to;
};

// By the time that this stops, the address and the loop's counter have both been overwritten.
__global__ void sweep(Arrays arrays, long stray) {
    for (long i = blockIdx.x * GROUP + threadIdx.x; i < arrays.count; i += gridDim.x * GROUP) {
        arrays.to[i] += 3 * arrays.from[i == 3001 ? i + stray : i];
    }
}

// This stops beyond the end of the branch that it faults in.
__global__ void corner(const float* a, float* b, int width, const int* row) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= width) return;
    if (x == 17 && y == 9) b[*row * 1024L] = 1;
    b[y * width + x] = a[y * width + x] + 1;
}

// Without optimisation, the branch round the store leads from a load whose registers are used again.
__global__ void scatter(int* out, const int* places, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[places[i]] = i;
}

__global__ void tally(int* counts) { atomicAdd(counts + threadIdx.x, 1); }

struct Link {
    long weight;
    const Link* next;
};

__global__ void follow(const Link* first, int* out) { *out = first->next->next != nullptr; }

// Hangs. Each kernel tells the host when it has come to where it stays.

__device__ __noinline__ void grid_barrier(unsigned* counter, unsigned groups) {
    if (threadIdx.x == 0) {
        atomicAdd(counter, 1);
        while (*(volatile unsigned*)counter < groups) {}  // @spin
    }
    __syncthreads();  // @grid_wait
}

__global__ void relax(unsigned* counter, unsigned groups, volatile int* begun) {
    *begun = 1;
    grid_barrier(counter, groups);  // @relax
}

__global__ void hand_over(volatile int* begun) {
    __shared__ volatile int ready;
    ready = 0;
    __syncthreads();
    *begun = 1;
    if (threadIdx.x < 64) {
        __syncthreads();  // @lone_barrier
        ready = 1;
    } else {
        while (!ready) {}  // @await_ready
    }
}

__global__ void poll_together(volatile int* flag, volatile int* begun) {
    __shared__ int done;
    *begun = 1;
    int turns = 0;
    do {
        __syncthreads();
        if (threadIdx.x == 0) done = *flag;
        turns++;
        __syncthreads();
    } while (!done);
    flag[1] = turns;
}

__global__ void straggle(volatile int* flag, volatile int* begun, unsigned first) {
    if (blockIdx.x < first || blockIdx.x > 1) return;
    *begun = 1;
    while (!*flag) {}
}

__global__ void grind(volatile int* cancel, long turns, volatile int* begun) {
    *begun = 1;
    float x = threadIdx.x;
    for (long turn = 0; turn < turns && !*cancel; turn++) x = x * 0.5f + 1;
    cancel[1] = x;
}

// NaNs.

__global__ void normalise(const float* a, const float* b, float* out) {
    int i = blockIdx.x * GROUP + threadIdx.x;
    out[i] = a[i] / b[i];  // @divide
}

__global__ void subtract(const double* a, double* out) {
    int i = blockIdx.x * GROUP + threadIdx.x;
    double difference = a[i] - a[i + 1];  // @subtract
    out[i] = difference + a[i] * a[i + 1];
}

__global__ void take_root(float* values) {
    float square = values[threadIdx.x] - 3;
    values[threadIdx.x] = sqrtf(square);
}

__global__ void saturate(float* values) {
    asm volatile("v_add_f32_e64 %0, %0, %0 clamp" : "+v"(values[threadIdx.x]));
}

template <typename T> T* zeroed(size_t count) {
    T* memory = nullptr;
    if (hipHostMalloc(&memory, count * sizeof(T)) != hipSuccess) abort();
    for (size_t i = 0; i < count; i++) memory[i] = 0;
    return memory;
}

template <typename T> T* on_device(size_t count) {
    T* memory = nullptr;
    if (hipMalloc(&memory, count * sizeof(T)) != hipSuccess) abort();
    return memory;
}

__attribute__((noinline)) void solve(const float* x, float* y, const int* rows, int step) {
    scale<<<ITEMS / GROUP, GROUP>>>(x, y, rows, step);  // @launch
    asm volatile("");
}

void make_nans() {
    float *a = zeroed<float>(ITEMS), *b = zeroed<float>(ITEMS), *out = zeroed<float>(ITEMS);
    for (int i = 0; i < ITEMS; i++) a[i] = b[i] = 1 + i;
    // These make no NaN of numbers, although the steps of a division do.
    a[5] = 0, b[6] = 0, a[7] = INFINITY, b[8] = INFINITY, a[9] = NAN;
    a[333] = b[333] = 0;
    normalise<<<ITEMS / GROUP, GROUP>>>(a, b, out);
    double *wide = zeroed<double>(ITEMS + 1), *differences = zeroed<double>(ITEMS);
    for (int i = 0; i <= ITEMS; i++) wide[i] = i == 70 || i == 71 ? INFINITY : 1;
    subtract<<<ITEMS / GROUP, GROUP>>>(wide, differences);
    saturate<<<1, 1>>>(a + 9);
    (void)hipDeviceSynchronize();
    printf("%g %g %g %d %g\n", out[5], out[6], out[7], out[333] != out[333], a[9]);
}

int* words;

int main(int, char** arguments) {
    std::string mode = arguments[1];
    volatile int* begun = zeroed<int>(1);
    words = zeroed<int>(ITEMS);
    if (mode == "read") {
        float *x = on_device<float>(1 << 20), *y = zeroed<float>(ITEMS);
        for (int step = 0; step < 200; step++) solve(x, y, words, step);  // @solve
    } else if (mode == "write") {
        fill<<<ITEMS / GROUP, GROUP>>>(on_device<int>(1 << 20), -(1L << 38));
    } else if (mode == "sweep") {
        sweep<<<ITEMS / GROUP, GROUP>>>({8192, on_device<float>(8192), on_device<float>(8192)}, -(1L << 36));
    } else if (mode == "corner") {
        *words = -(1 << 26);
        corner<<<dim3(4, 4), dim3(8, 8)>>>(on_device<float>(900), on_device<float>(900), 30, words);
    } else if (mode == "null") {
        scatter<<<4, 256>>>(nullptr, zeroed<int>(1000), 1000);
    } else if (mode == "host") {
        tally<<<1, 4>>>((int*)calloc(4, sizeof(int)));
    } else if (mode == "link") {
        follow<<<1, 1>>>((Link*)zeroed<long>(2), words);
    } else if (mode == "root") {
        take_root<<<1, 1>>>(zeroed<float>(1));
    } else if (mode == "nan") {
        make_nans();
    } else {
        if (mode == "grid") relax<<<40, 256>>>((unsigned*)words, 40, begun);
        if (mode == "branch") hand_over<<<2, GROUP>>>(begun);
        if (mode == "together") poll_together<<<1, GROUP>>>(words, begun);
        if (mode == "straggler") straggle<<<3, GROUP>>>(words, begun, 1);
        if (mode == "leaders") straggle<<<3, GROUP>>>(words, begun, 0);
        if (mode == "slow") grind<<<2, GROUP>>>(words, 1L << 50, begun);
        for (int i = 0; i < 3; i++) tally<<<1, 4>>>(words);
        while (!*begun) {}
        raise(SIGINT);
    }
    return hipDeviceSynchronize() != hipSuccess;  // @wait
}
