// Three kernels, each with a bug of another kind. The program's argument chooses one.
#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

// A fault. Looks a value up for each index; an index of -1 stands for "none", and should give 0.
__global__ void gather(const float *table, const int *indices, float *found) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned index = indices[i];
    found[i] = index >= 0 ? table[index] : 0;
}

// A hang. Each work-group does its part of a round, and then waits for all the others.
__device__ void wait_for_all_groups(volatile unsigned *arrived) {
    if (threadIdx.x == 0) {
        atomicAdd((unsigned *)arrived, 1);
        while (*arrived < gridDim.x) {}
    }
    __syncthreads();
}

__global__ void relax(float *field, unsigned *arrived) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    field[i] = i;
    wait_for_all_groups(arrived);
    field[i] /= 2;
}

// Wrong numbers. Draws sin(r) / r around the middle of an image.
constexpr int WIDTH = 32, HEIGHT = 16;

__global__ void ripple(float *image) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    float across = x - WIDTH / 2, down = y - HEIGHT / 2;
    float radius = sqrtf(across * across + down * down);
    float wave = sinf(radius);
    float height = wave / radius;
    image[y * WIDTH + x] = height;
}

static void check(hipError_t status) {
    if (status == hipSuccess) return;
    fprintf(stderr, "%s\n", hipGetErrorString(status));
    exit(2);
}

// Memory that both the host and the GPU can use.
template <typename T> static T *shared(int count) {
    T *memory;
    check(hipHostMalloc(&memory, count * sizeof(T)));
    for (int i = 0; i < count; i++) memory[i] = 0;
    return memory;
}

static int fault() {
    const int count = 512;
    float *table, *found = shared<float>(count);
    check(hipMalloc(&table, count * sizeof(float)));
    int *indices = shared<int>(count);
    for (int i = 0; i < count; i++) indices[i] = i == 300 ? -1 : count - 1 - i;
    gather<<<count / 128, 128>>>(table, indices, found);
    check(hipDeviceSynchronize());
    return 0;
}

static int hang() {
    const int groups = 4096, group_size = 256;
    unsigned *arrived = shared<unsigned>(1);
    relax<<<groups, group_size>>>(shared<float>(groups * group_size), arrived);
    check(hipGetLastError());
    while (*(volatile unsigned *)arrived == 0) {}
    puts("The kernel is running.");
    check(hipDeviceSynchronize());
    return 0;
}

static int numbers() {
    float *image = shared<float>(WIDTH * HEIGHT), expected[HEIGHT][WIDTH], sum = 0;
    ripple<<<dim3(WIDTH / 8, HEIGHT / 8), dim3(8, 8)>>>(image);
    check(hipDeviceSynchronize());
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            float radius = hypotf(x - WIDTH / 2, y - HEIGHT / 2);
            expected[y][x] = radius == 0 ? 1 : sinf(radius) / radius;
            sum += fabsf(image[y * WIDTH + x] - expected[y][x]);
        }
    }
    printf("The total error is %.3f.\n", sum);
    return !(sum < 0.001);
}

// Type `run` to see what goes wrong.
int main(int count, char **arguments) {
    std::string bug = count == 2 ? arguments[1] : "";
    if (bug == "fault") return fault();
    if (bug == "hang") return hang();
    if (bug == "numbers") return numbers();
    fputs("usage: bugs fault|hang|numbers\n", stderr);
    return 2;
}
