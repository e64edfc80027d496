// Fills registers with values that differ between waves and lanes, and hold no addresses, for compare-waves.
#include <hip/hip_runtime.h>
#include "check.h"

#define EIGHT(bank, tens) bank #tens "0", bank #tens "1", bank #tens "2", bank #tens "3", \
                          bank #tens "4", bank #tens "5", bank #tens "6", bank #tens "7"

__global__ void fill() {
    unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
    if (item % 7 == blockIdx.x) return;
    asm volatile(".irp n, 20, 21, 22, 23, 24, 25, 26, 27\n"
                 "  v_mul_lo_u32 v\\n, %0, \\n\n"
                 "  s_mul_i32 s\\n, %1, -\\n\n"
                 ".endr\n"
                 "s_mov_b32 m0, s20\n"
                 "v_cmp_gt_u32 v20, v21\n" ::"v"(item * 0x9e3779b9),
                 "s"(__builtin_amdgcn_readfirstlane(item))
                 : EIGHT("v", 2), EIGHT("s", 2), "vcc");
    asm volatile("s_nop 0"); // @filled
}

int main() {
    fill<<<3, 128>>>();
    CHECK(hipDeviceSynchronize());
}
