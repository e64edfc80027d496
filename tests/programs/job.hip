// A job that uses every GPU. It says "ready", goes on until there is a file "go", and then checks its result.
//   rounds   launches one short kernel after another
//   hang     spins in one kernel
//   fault    stores through a null pointer, at once
//   crash    does the same on the host, while the kernel spins
#include <hip/hip_runtime.h>
#include <unistd.h>
#include <cstdio>
#include <string>

constexpr int GROUPS = 2, GROUP_SIZE = 128, ITEMS = GROUPS * GROUP_SIZE;

struct Shared {
    int released, started, totals[ITEMS];
};

int answer = 41;

__global__ void add(Shared *shared) {
    int item = blockIdx.x * GROUP_SIZE + threadIdx.x;
    shared->totals[item] += item; // @add
}

__device__ void await_release(volatile int *released) {
    while (!*released) {} // @spin
}

__global__ void hang(Shared *shared) {
    int item = blockIdx.x * GROUP_SIZE + threadIdx.x;
    atomicAdd_system(&shared->started, 1);
    await_release(&shared->released); // @hang
    shared->totals[item] += item;
}

__global__ void fault(int *values, int *nowhere) {
    int item = blockIdx.x * GROUP_SIZE + threadIdx.x;
    int tripled = 3 * item;
    values[item] = tripled;
    if (item == 133) *nowhere = tripled; // @fault
}

void check(hipError_t error) {
    if (error != hipSuccess) abort();
}

bool may_end() {
    usleep(5000);
    return access("go", F_OK) == 0; // @poll
}

template <typename Work> void on_each_gpu(Work work) {
    int count;
    check(hipGetDeviceCount(&count));
    for (int gpu = 0; gpu < count; gpu++) {
        check(hipSetDevice(gpu));
        work(gpu);
    }
}

int main(int, char **words) {
    std::string mode = words[1];
    setlinebuf(stdout);
    answer++;
    if (mode == "fault") {
        int *values;
        check(hipMalloc(&values, ITEMS * sizeof *values));
        fault<<<GROUPS, GROUP_SIZE>>>(values, nullptr);
        check(hipDeviceSynchronize()); // @await_fault
        pause();
    }

    Shared *shared[8];
    on_each_gpu([&](int gpu) {
        check(hipHostMalloc(&shared[gpu], sizeof(Shared)));
        *shared[gpu] = {};
    });
    int rounds = 0;
    if (mode == "rounds") {
        do {
            on_each_gpu([&](int gpu) { add<<<GROUPS, GROUP_SIZE>>>(shared[gpu]); });
            on_each_gpu([&](int) { check(hipDeviceSynchronize()); });
            if (++rounds == 1) puts("ready");
        } while (!may_end());
    } else {
        on_each_gpu([&](int gpu) {
            hang<<<GROUPS, GROUP_SIZE>>>(shared[gpu]);
            while (*(volatile int *)&shared[gpu]->started < ITEMS) usleep(1000);
        });
        puts("ready");
        if (mode == "crash") *(volatile int *)nullptr = rounds; // @crash
        while (!may_end()) {}
        on_each_gpu([&](int gpu) { shared[gpu]->released = rounds = 1; });
        on_each_gpu([&](int) { check(hipDeviceSynchronize()); });
    }

    int wrong = 0;
    on_each_gpu([&](int gpu) {
        for (int item = 0; item < ITEMS; item++) wrong += shared[gpu]->totals[item] != rounds * item;
    });
    answer = wrong;
    printf("%d wrong\n", wrong); // @result
}
