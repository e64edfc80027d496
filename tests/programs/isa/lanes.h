// Instructions that move values between the lanes of a wave.
#pragma once
#include "check.h"

// What a lane holds when its source does not exist.
const int OLD = -7;

BOTH int value_of(int lane) { return 1000 + lane; }

template <class F> __global__ void in_one_wave(F function, int *results) {
    results[threadIdx.x] = function(int(threadIdx.x), value_of(threadIdx.x));
}

int lanes_in_a_wave() {
    int size;
    must(hipDeviceGetAttribute(&size, hipDeviceAttributeWarpSize, 0));
    return size;
}

template <class Device, class Host> void across(const char *name, Device device, Host host) {
    const int size = lanes_in_a_wave();
    Buffer<int> results(size);
    in_one_wave<<<1, size>>>(device, results.data);
    std::vector<int> expected;
    for (int lane = 0; lane < size; lane++) expected.push_back(host(lane, size));
    expect_equal(name, results.read(), expected);
}

#define ACROSS(device, ...) \
    across(#device, [] __device__(int lane, int value) -> int { return device; }, [](int lane, int size) -> int { return __VA_ARGS__; })
#define DPP(control, rows, banks, zero_fills) __builtin_amdgcn_update_dpp(OLD, value, control, rows, banks, zero_fills)

// Each family's own instructions must not reach the other's compiler.
#ifdef __GFX9__
#define ON_GFX9(expression) expression
#else
#define ON_GFX9(expression) 0
#endif
#ifdef __GFX11__
#define ON_GFX11(expression) expression
#else
#define ON_GFX11(expression) 0
#endif

void check_lanes() {
    ACROSS(__lane_id(), lane);
    ACROSS(__shfl(value, lane * 5 + 3), value_of((lane * 5 + 3) % size));
    ACROSS(__shfl_up(value, 3), value_of(lane < 3 ? lane : lane - 3));
    ACROSS(__shfl_xor(value, 9), value_of(lane ^ 9));
    ACROSS(__shfl_down(double(value), 2, 16), value_of(lane % 16 < 14 ? lane + 2 : lane));
    ACROSS(__builtin_amdgcn_ds_permute(4 * (lane ^ 21), value), value_of(lane ^ 21));
    ACROSS(lane % 3 == 2 ? __popcll(__ballot(lane > 8)) : 0, lane % 3 == 2 ? (size - 9) / 3 : 0);
    ACROSS(2 * __any(lane == 30) + __all(lane < 30), 2);
    ACROSS(lane > 4 ? __builtin_amdgcn_readfirstlane(value) : 0, lane > 4 ? value_of(5) : 0);
    ACROSS(__builtin_amdgcn_readlane(value, 19), value_of(19));
    ACROSS(__builtin_amdgcn_ds_swizzle(value, 0x1c | 1 << 5 | 16 << 10), value_of((lane & ~3 | 1) ^ 16));
    ACROSS(__builtin_amdgcn_ds_swizzle(value, 0x801b), value_of(lane ^ 3));

    ACROSS(DPP(0xb1, 15, 15, false), value_of(lane ^ 1));
    ACROSS(DPP(0x103, 15, 15, false), lane % 16 < 13 ? value_of(lane + 3) : OLD);
    ACROSS(value + DPP(0x112, 15, 15, true), value_of(lane) + (lane % 16 < 2 ? 0 : value_of(lane - 2)));
    ACROSS(DPP(0x125, 15, 15, false), value_of(lane / 16 * 16 + (lane + 11) % 16));
    ACROSS(DPP(0x140, 5, 6, false), lane / 16 % 2 == 0 && lane % 16 >= 4 && lane % 16 < 12 ? value_of(lane ^ 15) : OLD);
    ACROSS(DPP(0x141, 15, 15, false), value_of(lane ^ 7));
    ACROSS(DPP(0x153, 15, 15, false), value_of(lane / 16 * 16 + 3));
    ACROSS(lane % 4 ? DPP(0x111, 15, 15, false) : 0, lane % 4 == 0 ? 0 : lane % 4 == 1 ? OLD : value_of(lane - 1));
    if (lanes_in_a_wave() == 64) {
        ACROSS(ON_GFX9(DPP(0x138, 15, 15, false)), lane ? value_of(lane - 1) : OLD);
        ACROSS(ON_GFX9(DPP(0x134, 15, 15, false)), value_of((lane + 1) % 64));
        ACROSS(ON_GFX9(DPP(0x142, 10, 15, false)), lane & 16 ? value_of((lane & 32) + 15) : OLD);
        ACROSS(ON_GFX9(DPP(0x143, 12, 15, false)), lane >= 32 ? value_of(31) : OLD);
    } else {
        ACROSS(ON_GFX11(DPP(0x165, 15, 15, false)), value_of(lane ^ 5));
        ACROSS(ON_GFX11(__builtin_amdgcn_mov_dpp8(value, 001234567)), value_of(lane ^ 7));
        ACROSS(ON_GFX11(__builtin_amdgcn_permlane16(OLD, value, 0x89abcdef, 0x01234567, false, false)), value_of(lane ^ 15));
        ACROSS(ON_GFX11(__builtin_amdgcn_permlanex16(OLD, value, 0x76543210, 0xfedcba98, false, false)), value_of(lane ^ 16));
    }
}
