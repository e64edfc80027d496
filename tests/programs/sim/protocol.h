// What client.cpp asks of debuggee.hip, through a socket that is the debuggee's standard input.
#pragma once
#include <cstdint>

enum class Kernel { steps, accesses, store, illegal, abort, other_trap, arithmetic, count, crowd };

// The debuggee launches the kernel, and when that has ended answers with one byte.
struct Request {
    Kernel kernel;
    uint64_t argument;
};

// The debuggee first sends the address of this, on pages that the GPU can use.
struct Shared {
    alignas(4096) int watched;
    alignas(4096) int released;
    int launches;
    int laps;
    int wrong;
    int results[4];
};

// In `steps` and `crowd`, v10 starts as the work-item's number, and two variables hold these plus that number.
const int in_private = 0x100000, in_lds = 0x200000;
const int crowd_waves_per_group = 4;
