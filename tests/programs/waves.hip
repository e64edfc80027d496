// Kernels that fault, trap, and come and go in every way. The argument chooses which are launched.
#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>
#include <sys/wait.h>
#include <unistd.h>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>
#include "sim/check.h"

#ifdef __GFX11__
#define LOAD "global_load_b32"
#else
#define LOAD "global_load_dword"
#endif
#define LABEL(name) #name ":\n"

__device__ void add(int a, int b, int *sum) {
    *sum = a + b; // @add
}

__global__ void sum(int a, int b, int *out) {
    add(a, b, out); // @call
    for (int turn = 0; turn < 3; turn++) // @loop
        out[1] = turn; // @turn
    out[2] = a; // @done
}

void on_the_host() {} // @host

__global__ void scale(int *out) {
    out[0] *= 2; // @scale
}

__global__ void overloaded(int) { asm("s_trap 3"); }
__global__ void overloaded(float) { asm("s_trap 3"); }
template <class T> __global__ void templated(T) { asm("s_trap 3"); }
namespace outer::inner { __global__ void in_namespace() { asm("s_trap 3"); } }
namespace { __global__ void anonymous() { asm("s_trap 3"); } }
extern "C" __global__ void plain_c() { asm("s_trap 3"); }
__global__ void a_kernel_with_a_very_long_name() { asm("s_trap 3"); }

// Has every instruction that reads or writes the pc. The result counts the detours that came back.
__global__ void moves_pc(int *out) {
    int returns;
    asm volatile("s_mov_b32 s24, 0\n"
                 LABEL(at_getpc) "s_getpc_b64 s[20:21]\n"
                 "s_add_u32 s20, s20, at_detour - at_getpc - 4\n s_addc_u32 s21, s21, 0\n"
                 "s_swappc_b64 s[22:23], s[20:21]\n"
                 "s_call_b64 s[22:23], at_detour\n"
                 LABEL(at_branch) "s_branch at_join\n"
                 LABEL(at_detour) "s_add_u32 s24, s24, 1\n"
                 "s_setpc_b64 s[22:23]\n"
                 LABEL(at_join) "v_mov_b32 %0, s24"
                 : "=v"(returns)::"s20", "s21", "s22", "s23", "s24", "scc");
    *out = returns;
}

__global__ void ends() { asm volatile("s_nop 0\n s_nop 0\n" LABEL(at_end) "s_endpgm"); }

__global__ void bad_load(int *address) {
    asm volatile(LABEL(at_load) LOAD " v10, %0, off\n" LABEL(after_load) ".rept 16\n s_nop 0\n .endr\n s_waitcnt 0"
                 ::"v"(address) : "v10");
}

__global__ void bad_branch() { asm volatile("s_mov_b64 s[20:21], 0x100\n s_setpc_b64 s[20:21]" ::: "s20", "s21"); }
__global__ void illegal() { asm volatile(LABEL(at_illegal) ".long 0xbfff0000"); }
__global__ void aborts() { asm volatile("s_nop 0\n" LABEL(at_abort) "s_trap 2"); }

__global__ void debug_trap(int *out) {
    __builtin_debugtrap(); // @debugtrap
    *out = 1;
}

__global__ void verbose_trap() {
    __builtin_verbose_trap("bounds", "index out of range"); // @verbose
}

// The operands raise the exception with this number, which only a debugger enables.
__global__ void arithmetic(int exception, int *out) {
    const float operands[][2] = {{0, INFINITY}, {1e-40f, 1e30f}, {0, 0}, {1e30f, 1e30f}, {1e-30f, 1e-30f}, {.1f, .3f}, {0, 0}};
    float a = operands[exception][0], b = operands[exception][1]; // @operands
    if (exception == 2) asm volatile(LABEL(at_divide) "v_rcp_f32 %0, %0" : "+v"(a));
    else if (exception == 6) asm volatile(LABEL(at_integer_divide) "v_rcp_iflag_f32 %0, %0" : "+v"(a));
    else asm volatile(LABEL(at_multiply) "v_mul_f32 %0, %0, %1" : "+v"(a) : "v"(b));
    *out = 1;
}

__global__ void across_grid(int *out) {
    out[1 + blockIdx.x] = 1 + blockIdx.x;
    cooperative_groups::this_grid().sync();
    atomicAdd(out, out[1 + (blockIdx.x + 1) % gridDim.x]); // @synced
}

__global__ void across_gpus(int *out) {
    cooperative_groups::this_multi_grid().sync();
    atomicAdd_system(out, 1); // @joined
}

__global__ void until_released(volatile int *released) {
    while (!*released)
        __builtin_amdgcn_s_sleep(1); // @spin
}

hipStream_t new_stream() {
    hipStream_t stream;
    CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    return stream;
}

void launch_names() {
    overloaded<<<1, 1>>>(1);
    overloaded<<<1, 1>>>(1.f);
    templated<<<1, 1>>>(std::pair<int, int>());
    outer::inner::in_namespace<<<1, 1>>>();
    anonymous<<<1, 1>>>();
    plain_c<<<1, 1>>>();
    a_kernel_with_a_very_long_name<<<1, 1>>>();
}

void launch_on_two_streams(int *out) {
    hipStream_t first = new_stream(), second = new_stream();
    until_released<<<1, 1, 0, first>>>(out + 3);
    sum<<<1, 1, 0, second>>>(1, 2, out);
    CHECK(hipStreamSynchronize(second));
    out[3] = 1;
}

void launch_on_two_gpus(void **arguments) {
    hipLaunchParams launches[2];
    for (int gpu : {0, 1}) {
        CHECK(hipSetDevice(gpu));
        launches[gpu] = {(void *)across_gpus, dim3(1), dim3(1), arguments, 0, new_stream()};
    }
    CHECK(hipLaunchCooperativeKernelMultiDevice(launches, 2, 0));
}

void replay_graph(int *out) {
    hipStream_t stream = new_stream();
    hipGraph_t graph;
    hipGraphExec_t replay;
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    sum<<<1, 1, 0, stream>>>(1, 2, out + 4);
    scale<<<1, 1, 0, stream>>>(out);
    CHECK(hipStreamEndCapture(stream, &graph));
    CHECK(hipGraphInstantiate(&replay, graph, nullptr, nullptr, 0));
    *out = 1;
    for (int round = 0; round < 3; round++) CHECK(hipGraphLaunch(replay, stream));
}

// From a file, or from a buffer that is wiped before the kernel runs.
void use_module(const char *path, bool from_memory, int *out) {
    std::ifstream file(path, std::ios::binary);
    std::vector<char> image(std::istreambuf_iterator<char>(file), {});
    hipModule_t module;
    hipFunction_t put;
    hipStream_t stream = new_stream();
    CHECK(from_memory ? hipModuleLoadData(&module, image.data()) : hipModuleLoad(&module, path)); // @load
    CHECK(hipModuleGetFunction(&put, module, "put"));
    std::fill(image.begin(), image.end(), 0);
    void *arguments[] = {&out};
    CHECK(hipModuleLaunchKernel(put, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
    CHECK(hipStreamSynchronize(stream));
    CHECK(hipModuleUnload(module));
}

void load_while_running(const char *path, int *out) {
    until_released<<<2, 64, 0, new_stream()>>>(out + 3);
    for (int round = 0; round < 5; round++) {
        hipModule_t module;
        hipFunction_t put;
        CHECK(hipModuleLoad(&module, path));
        CHECK(hipModuleGetFunction(&put, module, "put"));
        CHECK(hipModuleUnload(module));
        ++*out;
    }
    out[3] = 1;
}

int main(int, char **arguments) {
    std::string mode = arguments[1];
    if (mode == "fork" && fork()) return wait(nullptr) < 0;
    int *out = shared_with_gpu<int>(8), lanes;
    void *only_out[] = {&out};
    CHECK(hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0));
    setvbuf(stdout, nullptr, _IOLBF, 0);

    if (mode == "sum") sum<<<1, 1>>>(1, 2, out); // @launch
    if (mode == "crowd") sum<<<4, 4 * lanes>>>(1, 2, out);
    if (mode == "twice") for (int a : {1, 5}) sum<<<1, 1>>>(a, 2, out);
    if (mode == "names") launch_names();
    if (mode == "streams") launch_on_two_streams(out);
    if (mode == "graph") replay_graph(out);
    if (mode == "pc") moves_pc<<<1, 1>>>(out);
    if (mode == "ends") ends<<<10, 1>>>(), sum<<<1, 1>>>(1, 2, out);
    if (mode == "load" || mode == "fork") bad_load<<<1, 1>>>((int *)8);
    if (mode == "branch") bad_branch<<<1, 1>>>();
    if (mode == "illegal") illegal<<<1, 1>>>();
    if (mode == "abort") aborts<<<1, 1>>>();
    if (mode == "debugtrap") debug_trap<<<1, 1>>>(out);
    if (mode == "verbose") verbose_trap<<<1, 1>>>();
    if (mode == "arithmetic") for (int exception = 0; exception < 7; exception++) arithmetic<<<1, 1>>>(exception, out);
    if (mode == "cooperative") CHECK(hipLaunchCooperativeKernel(across_grid, dim3(4), dim3(128), only_out, 0, nullptr));
    if (mode == "multi-grid") launch_on_two_gpus(only_out);
    if (mode == "module") use_module(arguments[2], false, out), use_module(arguments[2], true, out);
    if (mode == "reload") load_while_running(arguments[2], out);
    if (mode == "exec") execl(arguments[0], arguments[0], "load", nullptr);
    CHECK(hipDeviceSynchronize()); // @synchronize
    printf("result %d\n", *out);
}
