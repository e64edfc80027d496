// Times three kernels against the same algorithms as plain scalar host code. Run it with ./simulator.
#include <hip/hip_runtime.h>
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <unistd.h>
#include <vector>

const int ELEMENTS = 1 << 24, SIDE = 512, TILE = 16, GROUP = 256, REDUCTION_GROUPS = 1024, REPEATS = 7;

__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

void host_saxpy(int n, float a, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
}

__global__ void product(int n, const float *a, const float *b, float *c) {
    __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        tile_a[y][x] = a[row * n + start + x];
        tile_b[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += tile_a[y][k] * tile_b[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

void host_product(int n, const float *a, const float *b, float *c) {
    for (int top = 0; top < n; top += TILE)
        for (int left = 0; left < n; left += TILE)
            for (int start = 0; start < n; start += TILE)
                for (int row = top; row < top + TILE; row++)
                    for (int column = left; column < left + TILE; column++) {
                        float sum = start ? c[row * n + column] : 0;
                        for (int k = start; k < start + TILE; k++) sum += a[row * n + k] * b[k * n + column];
                        c[row * n + column] = sum;
                    }
}

// Each work-item sums a stride of the input, and each work-group then sums those in a tree.
__global__ void reduction(int n, const float *x, float *total) {
    __shared__ float sums[GROUP];
    float sum = 0;
    for (int i = blockIdx.x * GROUP + threadIdx.x; i < n; i += gridDim.x * GROUP) sum += x[i];
    sums[threadIdx.x] = sum;
    for (int half = GROUP / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0) atomicAdd(total, sums[0]);
}

void host_reduction(int n, const float *x, float *total) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    *total += sum;
}

void must(bool succeeded, const char *what) {
    if (succeeded) return;
    fprintf(stderr, "%s failed\n", what);
    exit(1);
}

double milliseconds(clockid_t clock) {
    timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

struct Time {
    double wall = INFINITY, cpu = INFINITY;

    template <class Work> void keep_best(clockid_t cpu_clock, Work work) {
        double wall_start = milliseconds(CLOCK_MONOTONIC), cpu_start = milliseconds(cpu_clock);
        work();
        cpu = std::min(cpu, milliseconds(cpu_clock) - cpu_start);
        wall = std::min(wall, milliseconds(CLOCK_MONOTONIC) - wall_start);
    }
};

// The same numbers on both sides. They are small integers, so sums are exact in any order.
struct Array {
    std::vector<float> host;
    float *device;

    Array(size_t size, int range) : host(size) {
        for (size_t i = 0; i < size; i++) host[i] = int(i % (2 * range + 1)) - range;
        must(hipMalloc(&device, size * sizeof(float)) == hipSuccess, "hipMalloc");
        must(hipMemcpy(device, host.data(), size * sizeof(float), hipMemcpyDefault) == hipSuccess, "hipMemcpy");
    }

    bool agrees() const {
        std::vector<float> copy(host.size());
        return hipMemcpy(copy.data(), device, copy.size() * sizeof(float), hipMemcpyDefault) == hipSuccess && copy == host;
    }
};

template <class Host, class Launch> void measure(const char *name, const Array &result, Host on_host, Launch launch) {
    clockid_t simulator;
    must(clock_getcpuclockid(getppid(), &simulator) == 0, "finding the simulator's clock");
    Time host, device;
    for (int i = 0; i < REPEATS; i++) {
        host.keep_best(CLOCK_THREAD_CPUTIME_ID, on_host);
        device.keep_best(simulator, [&] { launch(), must(hipDeviceSynchronize() == hipSuccess, name); });
    }
    must(result.agrees(), "the comparison with the host");
    printf("%-10s host %6.1f ms   simulator %6.1f ms (%4.1fx), using %6.1f ms of CPU (%4.1fx)\n", name, host.cpu,
           device.wall, device.wall / host.cpu, device.cpu, device.cpu / host.cpu);
}

int main() {
    // A host thread that spins would take a core from the simulator.
    must(hipSetDeviceFlags(hipDeviceScheduleBlockingSync) == hipSuccess, "hipSetDeviceFlags");
    Array x(ELEMENTS, 3), y(ELEMENTS, 5), a(SIDE * SIDE, 3), b(SIDE * SIDE, 5), c(SIDE * SIDE, 0), total(1, 0);
    measure("saxpy", y, [&] { host_saxpy(ELEMENTS, 2.5, x.host.data(), y.host.data()); },
            [&] { saxpy<<<ELEMENTS / GROUP, GROUP>>>(ELEMENTS, 2.5, x.device, y.device); });
    measure("product", c, [&] { host_product(SIDE, a.host.data(), b.host.data(), c.host.data()); },
            [&] { product<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE)>>>(SIDE, a.device, b.device, c.device); });
    measure("reduction", total, [&] { host_reduction(ELEMENTS, x.host.data(), total.host.data()); },
            [&] { reduction<<<REDUCTION_GROUPS, GROUP>>>(ELEMENTS, x.device, total.device); });
}
