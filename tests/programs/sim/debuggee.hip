// Launches the kernels that client.cpp asks for. They are partly assembly, so that it needs no debug information.
#include <hip/hip_runtime.h>
#include <sys/prctl.h>
#include <unistd.h>
#include "check.h"
#include "protocol.h"

// Sets s20 to `start`, makes an access, and then counts in s20 the instructions that follow it.
#define COUNT_AFTER(start, access) \
    "s_mov_b32 s20, " #start "\n" access "\n.rept 8\n s_add_u32 s20, s20, 1\n.endr\n s_waitcnt vmcnt(0)\n"

// Stops at a debug trap with the variables' addresses in v11 and v12, and then doubles v10 three times.
template <bool report> __global__ void steps(Shared *shared) {
    int item = blockIdx.x * blockDim.x + threadIdx.x, value = item;
    __shared__ volatile int lds[256];
    volatile int own[4];
    auto *private_word = &own[item % 4], *lds_word = &lds[threadIdx.x];
    *private_word = in_private + item;
    *lds_word = in_lds + item;
    asm volatile("s_waitcnt 0\n s_trap 3\n s_nop 0\n .rept 3\n v_lshlrev_b32 v10, 1, v10\n .endr"
                 : "+{v10}"(value)
                 : "{v11}"((int)(uint64_t)private_word), "{v12}"((int)(uint64_t)lds_word)
                 : "memory");
    __syncthreads();
    int found[] = {value, *private_word, *lds_word};
    if (report && item == 5)
        for (int i = 0; i < 3; i++) shared->results[i] = found[i];
    else if (found[0] != 8 * item || found[1] != in_private + item || found[2] != in_lds + item)
        atomicAdd(&shared->wrong, 1);
}

__global__ void accesses(int *address) {
    asm volatile(COUNT_AFTER(100, "global_load_dword v10, %0, off")
                 COUNT_AFTER(200, "global_store_dword %0, v10, off")
                 COUNT_AFTER(300, "global_atomic_add %0, v10, off") ::"v"(address)
                 : "s20", "v10", "scc", "memory");
}

__global__ void store(int *address) {
    asm volatile(COUNT_AFTER(0, "global_store_dword %0, v0, off") ::"v"(address) : "s20", "scc", "memory");
}

__global__ void illegal() { asm volatile(".long 0xbfff0000"); }
__global__ void abort_wave() { asm volatile("s_trap 2"); }
__global__ void other_trap() { asm volatile("s_trap 7"); }

// Enables the exception with this number in MODE, and causes it.
__global__ void arithmetic(int exception) {
    const float operands[][2] = {{0, INFINITY}, {1e-40f, 1e30f}, {0, 0}, {1e30f, 1e30f}, {1e-30f, 1e-30f}, {0.1f, 0.3f}, {0, 0}};
    float a = operands[exception][0], b = operands[exception][1];
    asm volatile("s_setreg_b32 hwreg(HW_REG_MODE, 12, 7), %1\n s_nop 2" : "+v"(a) : "s"(1 << exception), "v"(b));
    if (exception == 2) asm volatile("v_rcp_f32 %0, %0" : "+v"(a));
    else if (exception == 6) asm volatile("v_rcp_iflag_f32 %0, %0" : "+v"(a));
    else asm volatile("v_mul_f32 %0, %0, %1" : "+v"(a) : "v"(b));
}

__global__ void count(Shared *shared) {
    do {
        if (threadIdx.x == 0) atomicAdd_system(&shared->laps, 1);
        __builtin_amdgcn_s_sleep(1);
    } while (!__hip_atomic_load(&shared->released, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM));
}

void launch(Request request, Shared *shared, int lanes) {
    switch (request.kernel) {
    case Kernel::steps: return steps<true><<<2, 2 * lanes>>>(shared);
    case Kernel::crowd: return steps<false><<<request.argument, crowd_waves_per_group * lanes>>>(shared);
    case Kernel::accesses: return accesses<<<1, 1>>>(&shared->watched);
    case Kernel::store: return store<<<1, 1>>>((int *)request.argument);
    case Kernel::illegal: return illegal<<<1, 1>>>();
    case Kernel::abort: return abort_wave<<<1, 1>>>();
    case Kernel::other_trap: return other_trap<<<1, 1>>>();
    case Kernel::arithmetic: return arithmetic<<<1, 1>>>(request.argument);
    case Kernel::count: return count<<<2, 2 * lanes>>>(shared);
    }
}

int main() {
    // One of the debuggers is a sibling.
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    // A byte each way tells that the runtime has not yet started, and that it may.
    char byte = 0;
    if (write(0, &byte, 1) != 1 || read(0, &byte, 1) != 1) return 1;

    int lanes;
    CHECK(hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0));
    Shared *shared = shared_with_gpu<Shared>(1);
    if (write(0, &shared, sizeof shared) < 0) return 1;
    for (Request request; read(0, &request, sizeof request) == sizeof request;) {
        launch(request, shared, lanes);
        shared->launches++;
        CHECK(hipDeviceSynchronize());
        if (write(0, &byte, 1) != 1) return 1;
    }
}
