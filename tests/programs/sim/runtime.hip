// Uses the parts of the HIP runtime that its arguments name, and prints what came of each.
#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hiprtc.h>
#include <hsa/hsa.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cassert>
#include <future>
#include <map>
#include <numeric>
#include <string>
#include <vector>
#include "check.h"

__global__ void multiply_add(int *values, int factor, int addend) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = values[i] * factor + addend;
}

__global__ void wait_for(int *flag) {
    while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM)) __builtin_amdgcn_s_sleep(1);
}

// The second stream must wait for the first, which waits for the host, while a third goes ahead.
void streams() {
    int *value = shared_with_gpu<int>(2), *flag = shared_with_gpu<int>(1);
    hipStream_t first, second, third;
    hipEvent_t start, end;
    for (hipStream_t *stream : {&first, &second, &third}) CHECK(hipStreamCreateWithFlags(stream, hipStreamNonBlocking));
    for (hipEvent_t *event : {&start, &end}) CHECK(hipEventCreate(event));
    CHECK(hipEventRecord(start, first));
    wait_for<<<1, 1, 0, first>>>(flag);
    multiply_add<<<1, 1, 0, first>>>(value, 1, 2);
    CHECK(hipEventRecord(end, first));
    CHECK(hipStreamWaitEvent(second, end));
    multiply_add<<<1, 1, 0, second>>>(value, 10, 0);
    multiply_add<<<1, 1, 0, third>>>(value + 1, 1, 7);
    CHECK(hipStreamSynchronize(third));
    printf("streams: %d and %d, %s;", value[0], value[1], hipGetErrorName(hipEventQuery(end)));
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    CHECK(hipStreamSynchronize(second));
    float milliseconds;
    CHECK(hipEventElapsedTime(&milliseconds, start, end));
    printf(" then %d, time %s\n", value[0], milliseconds > 0 ? "passed" : "stood still");
    for (hipStream_t stream : {first, second, third}) CHECK(hipStreamDestroy(stream));
}

void graph() {
    int *on_device, *result = shared_with_gpu<int>(1);
    hipStream_t stream;
    hipGraph_t graph;
    hipGraphExec_t executable;
    CHECK(hipMalloc(&on_device, sizeof(int)));
    CHECK(hipStreamCreate(&stream));
    CHECK(hipMemsetAsync(on_device, 0, sizeof(int), stream));
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    multiply_add<<<1, 1, 0, stream>>>(on_device, 1, 1);
    multiply_add<<<1, 1, 0, stream>>>(on_device, 10, 0);
    CHECK(hipMemcpyAsync(result, on_device, sizeof(int), hipMemcpyDeviceToHost, stream));
    CHECK(hipStreamEndCapture(stream, &graph));
    CHECK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    for (int i = 0; i < 3; i++) CHECK(hipGraphLaunch(executable, stream));
    CHECK(hipStreamSynchronize(stream));
    printf("graph: %d\n", *result);
    CHECK(hipGraphExecDestroy(executable));
    CHECK(hipStreamDestroy(stream));
}

// Counts the values that a kernel fails to turn from i into 2i + 1.
int wrong_after_kernel(int *on_host, int *on_device, int count) {
    std::iota(on_host, on_host + count, 0);
    multiply_add<<<count / 256, 256>>>(on_device, 2, 1);
    CHECK(hipDeviceSynchronize());
    int wrong = 0;
    for (int i = 0; i < count; i++) wrong += on_host[i] != 2 * i + 1;
    return wrong;
}

void memory() {
    const int count = 4096;
    int *managed, *pinned = shared_with_gpu<int>(count), *registered;
    std::vector<int> ordinary(count);
    CHECK(hipMallocManaged(&managed, count * sizeof(int)));
    CHECK(hipHostRegister(ordinary.data(), count * sizeof(int), hipHostRegisterMapped));
    CHECK(hipHostGetDevicePointer((void **)&registered, ordinary.data(), 0));
    printf("memory: wrong in managed %d, pinned %d, registered %d\n", wrong_after_kernel(managed, managed, count),
           wrong_after_kernel(pinned, pinned, count), wrong_after_kernel(ordinary.data(), registered, count));
    CHECK(hipHostUnregister(ordinary.data()));
}

// The runtime pins large buffers where they are, and stages small ones.
void copies() {
    printf("copies:");
    for (size_t size : {1, 100'003, 2 << 20}) {
        std::vector<unsigned char> source(size), copy(size);
        for (size_t i = 0; i < size; i++) source[i] = 1 + i % 251;
        void *on_device;
        CHECK(hipMalloc(&on_device, size));
        CHECK(hipMemcpy(on_device, source.data(), size, hipMemcpyHostToDevice));
        CHECK(hipMemcpy(copy.data(), on_device, size, hipMemcpyDeviceToHost));
        CHECK(hipFree(on_device));
        printf(" %s", source == copy ? "same" : "different");
    }
    puts("");
}

__global__ void greet(int *answer) {
    if (blockIdx.x == 1 && threadIdx.x == 70) printf("printf: %s %d %.2f\n", "lane", threadIdx.x, 1.5);
    assert(*answer == 42);
}

void greet_with(int value) {
    int *answer = shared_with_gpu<int>(1);
    *answer = value;
    greet<<<2, value == 42 ? 128 : 1>>>(answer);
    CHECK(hipDeviceSynchronize());
}

// The two modules come to lie at the same address, so nothing of the first may be remembered.
void modules() {
    const char *source = R"(extern "C" __global__ void put(int *out) { *out = VALUE; })";
    int *out = shared_with_gpu<int>(1);
    printf("modules:");
    for (const char *option : {"-DVALUE=11", "-DVALUE=22"}) {
        hiprtcProgram program;
        size_t size;
        CHECK(hiprtcCreateProgram(&program, source, "put.hip", 0, nullptr, nullptr));
        CHECK(hiprtcCompileProgram(program, 1, &option));
        CHECK(hiprtcGetCodeSize(program, &size));
        std::vector<char> code(size);
        CHECK(hiprtcGetCode(program, code.data()));
        hipModule_t module;
        hipFunction_t put;
        void *arguments[] = {&out};
        CHECK(hipModuleLoadData(&module, code.data()));
        CHECK(hipModuleGetFunction(&put, module, "put"));
        CHECK(hipModuleLaunchKernel(put, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
        CHECK(hipDeviceSynchronize());
        CHECK(hipModuleUnload(module));
        printf(" %d", *out);
    }
    puts("");
}

// Each work-item's number goes through its private memory and its neighbour's LDS.
template <int words> __global__ void number_work_items(int *out) {
    __shared__ int exchange[1024];
    int size = blockDim.x * blockDim.y * blockDim.z;
    int item = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    int first = size * (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z));
    volatile int own[words];
    own[words - 1 - item % 4] = first + item;
    __syncthreads();
    exchange[item] = own[words - 1 - item % 4];
    __syncthreads();
    out[first + size - 1 - item] += exchange[size - 1 - item];
}

template <int words> int misnumbered(dim3 groups, dim3 size) {
    int count = groups.x * groups.y * groups.z * size.x * size.y * size.z, wrong = 0;
    int *out = shared_with_gpu<int>(count);
    number_work_items<words><<<groups, size>>>(out);
    CHECK(hipDeviceSynchronize());
    for (int i = 0; i < count; i++) wrong += out[i] != i;
    return wrong;
}

void grids() {
    printf("grids: wrong in long %d", misnumbered<4>(100, 1024));
    printf(", in three dimensions %d", misnumbered<4>({5, 7, 3}, {9, 5, 3}));
    // So much scratch is lent for one dispatch only.
    for (int i = 0; i < 2; i++) printf(", with much scratch %d", misnumbered<8000>(80, 256));
    puts("");
}

// Every work-group reads what all the others wrote before the barrier.
__global__ void sum_across_grid(int *values, int *sums) {
    for (int round = 1; round <= 2; round++) {
        values[blockIdx.x] = round * (blockIdx.x + 1);
        cooperative_groups::this_grid().sync();
        for (int i = 0; threadIdx.x == 0 && i < gridDim.x; i++) sums[blockIdx.x] += values[i];
        cooperative_groups::this_grid().sync();
    }
}

void cooperative() {
    int *values = shared_with_gpu<int>(4), *sums = shared_with_gpu<int>(4);
    void *arguments[] = {&values, &sums};
    CHECK(hipLaunchCooperativeKernel(sum_across_grid, dim3(4), dim3(128), arguments, 0, nullptr));
    CHECK(hipDeviceSynchronize());
    printf("cooperative: %d %d %d %d\n", sums[0], sums[1], sums[2], sums[3]);
}

// A value goes from GPU to GPU, and each appends its number.
void gpus() {
    int count, *previous = nullptr, result;
    CHECK(hipGetDeviceCount(&count));
    for (int gpu = 0; gpu < count; gpu++) {
        int *own;
        CHECK(hipSetDevice(gpu));
        CHECK(hipMalloc(&own, sizeof(int)));
        CHECK(previous ? hipMemcpyPeer(own, gpu, previous, gpu - 1, sizeof(int)) : hipMemset(own, 0, sizeof(int)));
        multiply_add<<<1, 1>>>(own, 10, gpu + 1);
        CHECK(hipDeviceSynchronize());
        previous = own;
    }
    CHECK(hipSetDevice(0));
    if (count > 1) CHECK(hipDeviceEnablePeerAccess(count - 1, 0));
    multiply_add<<<1, 1>>>(previous, -1, 0);
    CHECK(hipDeviceSynchronize());
    CHECK(hipMemcpy(&result, previous, sizeof(int), hipMemcpyDeviceToHost));
    printf("gpus: %d\n", result);
}

__global__ void sign_in(int *list) {
    if (threadIdx.x == 0) list[1 + atomicAdd(list, 1)] = blockIdx.x;
}

void order() {
    const int groups = 16;
    int *list = shared_with_gpu<int>(1 + groups);
    sign_in<<<groups, 1>>>(list);
    CHECK(hipDeviceSynchronize());
    for (int i = 1; i <= groups; i++) printf("%d ", list[i]);
    puts("");
}

void replace_by_graph() {
    execl("/proc/self/exe", "runtime", "graph", nullptr);
    _exit(1);
}

// Two children use the GPU while a kernel of the parent is running.
void children() {
    int *flag = shared_with_gpu<int>(1), status, failed = 0;
    wait_for<<<1, 1>>>(flag);
    for (int i = 0; i < 2; i++)
        if (fork() == 0) replace_by_graph();
    while (wait(&status) > 0) failed += status != 0;
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    CHECK(hipDeviceSynchronize());
    printf("children: %d failed\n", failed);
}

void exec_during_kernel() {
    wait_for<<<1, 1>>>(shared_with_gpu<int>(1));
    replace_by_graph();
}

void fault() {
    multiply_add<<<1, 1>>>((int *)0x12000, 1, 1);
    CHECK(hipDeviceSynchronize());
}

// Submits what HIP never would, and returns the error that the queue reports.
std::string refusal_of(hsa_kernel_dispatch_packet_t packet) {
    hsa_agent_t gpu;
    hsa_queue_t *queue;
    std::promise<hsa_status_t> error;
    auto keep_last = [](hsa_agent_t agent, void *last) { return *(hsa_agent_t *)last = agent, HSA_STATUS_SUCCESS; };
    auto report = [](hsa_status_t status, hsa_queue_t *, void *promise) { ((decltype(&error))promise)->set_value(status); };
    CHECK(hsa_iterate_agents(keep_last, &gpu));
    CHECK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, report, &error, 0, 0, &queue));
    *(hsa_kernel_dispatch_packet_t *)queue->base_address = packet;
    hsa_signal_store_screlease(queue->doorbell_signal, hsa_queue_add_write_index_screlease(queue, 1));
    const char *text;
    CHECK(hsa_status_string(error.get_future().get(), &text));
    return std::string(text).substr(0, std::string(text).find(':'));
}

void packets() {
    const uint16_t dispatch = HSA_PACKET_TYPE_KERNEL_DISPATCH;
    CHECK(hsa_init());
    printf("packets: unknown %s\n", refusal_of({77}).c_str());
    printf("packets: no dimensions %s\n", refusal_of({dispatch, 0, 1, 1, 1}).c_str());
    printf("packets: large work-group %s\n", refusal_of({dispatch, 1, 1024, 2, 1}).c_str());
    printf("packets: no code %s\n", refusal_of({dispatch, 1, 1, 1, 1}).c_str());
}

// Holds 8 GiB, of which it has touched one page, until its input ends.
void idle() {
    int *large;
    CHECK(hipMalloc(&large, 8ul << 30));
    multiply_add<<<1, 1>>>(large + (1 << 30), 0, 1);
    CHECK(hipDeviceSynchronize());
    printf("idle: served by %d\n", getppid());
    while (getchar() != EOF) {}
}

int main(int count, char **arguments) {
    const std::map<std::string, void (*)()> parts = {
        {"streams", streams}, {"graph", graph}, {"memory", memory}, {"copies", copies}, {"modules", modules},
        {"grids", grids}, {"cooperative", cooperative}, {"gpus", gpus}, {"children", children},
        {"exec", exec_during_kernel}, {"fault", fault}, {"idle", idle}, {"order", order}, {"packets", packets},
        {"printf", [] { greet_with(42); }}, {"assert", [] { greet_with(41); }},
    };
    setvbuf(stdout, nullptr, _IOLBF, 0);
    for (int i = 1; i < count; i++) parts.at(arguments[i])();
}
