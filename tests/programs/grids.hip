// Kernels with planted bugs. Usage: grids blur | cube | drift | huge | sweep GROUPS [ANSWERS]
#include <hip/hip_runtime.h>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int WIDTH = 48, HEIGHT = 16, TILE = 16, ROWS = 4, GROUP = 256, LAUNCHES = 200;

// The right halo of each tile is taken from the tile's own last column.
__global__ void blur(const float *in, float *out) {
    __shared__ float tile[ROWS][TILE + 2];
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * ROWS + threadIdx.y;
    int column = threadIdx.x + 1, row = threadIdx.y, at = y * WIDTH + x;
    tile[row][column] = in[at];
    if (column == 1) tile[row][0] = in[x > 0 ? at - 1 : at];
    if (column == TILE) tile[row][TILE + 1] = in[at];
    __syncthreads();
    float sum = tile[row][column - 1] + tile[row][column] + tile[row][column + 1];
    out[at] = sum; // @blurred
}

__device__ __noinline__ double twice(double value) {
    return 2 * value; // @twice
}

struct Pair {
    short low;
    long long high;
};

// One work-item divides 0 by 0. The first wave of each work-group goes another way than the rest.
__global__ void cube(double *out) {
    int x = blockIdx.x * 8 + threadIdx.x, y = threadIdx.y, z = threadIdx.z;
    int id = (z * 8 + y) * 16 + x;
    Pair pair = {short(-x), (1LL << 60) + id};
    bool odd = x % 2;
    double distance = abs(x - 11) + abs(y - 5) + abs(z - 1);
    double ratio = distance / distance + z;
    if (z == 0) {
        int inner = 7 * x;
        ratio = twice(ratio) + inner - 7 * x - 1; // @first_wave
    }
    if (odd) {
        ratio += 0.0 * pair.low; // @odd
    }
    out[id] = ratio; // @ratio
}

// In one launch, one lane's index is off by a power of two.
__global__ void drift(int *out, int launch) {
    int index = threadIdx.x + (launch == 137 && threadIdx.x == 37 ? 1 << 20 : 0);
    out[threadIdx.x] = index; // @drift
}

__global__ void sweep(float *out) {
    unsigned i = blockIdx.x * GROUP + threadIdx.x;
    float value = (i * 2654435761u >> 20) * 0.37f + out[i];
    out[i] = value; // @swept
}

template <typename T> T *on_device(size_t count) {
    T *memory;
    if (hipMalloc(&memory, count * sizeof(T)) || hipMemset(memory, 0, count * sizeof(T))) exit(2);
    return memory;
}

float image[HEIGHT][WIDTH], expected[HEIGHT][WIDTH];

int run_blur() {
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) image[y][x] = x + 2 * y;
        for (int x = 0; x < WIDTH; x++)
            expected[y][x] = image[y][x ? x - 1 : x] + image[y][x] + image[y][x + 1 < WIDTH ? x + 1 : x];
    }
    float *in = on_device<float>(WIDTH * HEIGHT), *out = on_device<float>(WIDTH * HEIGHT);
    std::vector<short> counts = {3, -1, 4};
    if (hipMemcpy(in, image, sizeof image, hipMemcpyHostToDevice)) return 2;
    blur<<<dim3(WIDTH / TILE, HEIGHT / ROWS), dim3(TILE, ROWS)>>>(in, out);
    int status = hipDeviceSynchronize();
    return status; // @after_blur
}

int run_sweep(int groups, const char *answers) {
    std::vector<float> stored(groups * GROUP);
    float *out = on_device<float>(stored.size());
    sweep<<<groups, GROUP>>>(out);
    if (hipMemcpy(stored.data(), out, stored.size() * sizeof(float), hipMemcpyDeviceToHost)) return 2;
    if (FILE *file = answers ? fopen(answers, "wb") : nullptr) {
        fwrite(stored.data(), sizeof(float), stored.size(), file);
        fclose(file);
    }
    return 0; // @after_sweep
}

float4 *pixels = (float4 *)image;

int main(int count, char **arguments) {
    const char *mode = count > 1 ? arguments[1] : "blur";
    if (!strcmp(mode, "blur")) return run_blur();
    if (!strcmp(mode, "sweep")) return run_sweep(atoi(arguments[2]), arguments[3]);
    if (!strcmp(mode, "cube")) cube<<<2, dim3(8, 8, 2)>>>(on_device<double>(256));
    if (!strcmp(mode, "huge")) drift<<<dim3(1 << 10, 1 << 10), 64>>>(on_device<int>(64), 0);
    if (!strcmp(mode, "drift")) {
        int *out = on_device<int>(64);
        for (int launch = 1; launch <= LAUNCHES; launch++) drift<<<1, 64>>>(out, launch);
    }
    return hipDeviceSynchronize();
}
