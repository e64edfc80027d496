// Computes one checksum again and again, with threads, signals, exceptions and, if built by hipcc, a kernel.
// It leaves its pid in the file "pid". Once there is a file "go" it ends, with the checksum in "result".
#include <pthread.h>
#include <signal.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <vector>
#ifdef __HIP__
#include <hip/hip_runtime.h>
#else
#define __host__
#define __device__
#endif

constexpr int WORKERS = 3, GROUPS = 2, GROUP_SIZE = 96, ITEMS = GROUPS * GROUP_SIZE;

struct Task {
    int first;
    unsigned sum;
    const char *name;
    Task *next;
};

unsigned cells[ITEMS], total;
int rounds;
thread_local volatile sig_atomic_t nudges;
pthread_mutex_t total_lock = PTHREAD_MUTEX_INITIALIZER;

__host__ __device__ unsigned mix(unsigned left, unsigned right) {
    unsigned value = left * 31 + right; // @mix
    return value ^ value >> 7;
}

unsigned descend(int depth) {
    if (depth == 0) throw depth;
    try {
        return descend(depth - 1); // @descend
    } catch (int) {
        return depth;
    }
}

void *work(void *argument) {
    Task *task = static_cast<Task *>(argument);
    raise(SIGALRM);
    for (int item = task->first; item < 12; item += WORKERS)
        task->sum = mix(task->sum, cells[item]); // @work
    pthread_mutex_lock(&total_lock);
    total += task->sum + descend(3) + nudges; // @add
    pthread_mutex_unlock(&total_lock);
    return nullptr;
}

#ifdef __HIP__
__global__ void blend(unsigned *data) {
    __shared__ unsigned tile[GROUP_SIZE];
    int item = blockIdx.x * GROUP_SIZE + threadIdx.x;
    tile[threadIdx.x] = data[item]; // @load
    __syncthreads();
    unsigned value = tile[GROUP_SIZE - 1 - threadIdx.x]; // @exchange
    for (int turn = 0; turn < item % 3; turn++)
        value = mix(value, turn); // @diverge
    data[item] = value + 0.5f * item;
}

void blend_cells() {
    static unsigned *data;
    if (!data && hipMalloc(&data, sizeof cells)) abort();
    if (hipMemcpy(data, cells, sizeof cells, hipMemcpyHostToDevice)) abort();
    blend<<<GROUPS, GROUP_SIZE>>>(data);
    if (hipMemcpy(cells, data, sizeof cells, hipMemcpyDeviceToHost)) abort();
}
#else
void blend_cells() {}
#endif

unsigned checksum() {
    for (int item = 0; item < ITEMS; item++) cells[item] = item;
    blend_cells();
    total = 0; // @blended
    std::vector<Task> tasks(WORKERS);
    pthread_t threads[WORKERS];
    for (int worker = 0; worker < WORKERS; worker++) {
        tasks[worker] = {worker, 1, "worker", &tasks[0]};
        pthread_create(&threads[worker], nullptr, work, &tasks[worker]);
    }
    for (pthread_t thread : threads) pthread_join(thread, nullptr);
    unsigned sum = total; // @joined
    for (unsigned cell : cells) sum = sum * 31 + cell;
    return sum;
}

void leave(const char *name, unsigned number) {
    FILE *file = fopen(name, "w");
    fprintf(file, "%u\n", number);
    fclose(file);
}

int main() {
    signal(SIGALRM, [](int) { nudges = nudges + 1; });
    unsigned first = checksum(), wrong = 0;
    leave("pid", getpid());
    do {
        usleep(2000);
        wrong += checksum() != first; // @round
        if (++rounds % 64 == 0) printf("round %d\n", rounds);
    } while (access("go", F_OK));
    leave("result", wrong ? 0 : first);
}
