// Loads, stores and atomics in every address space, the stack, and calls.
#pragma once
#include "integers.h"

const int GROUP = 256;

struct __attribute__((packed)) Unaligned {
    i8 tiny;
    u32 word;
    i16 small;
    u64 wide;
    Vector<u32, 3> triple;
};

// Not inlined, so that the pointer is a flat one whatever it points to.
BOTH __attribute__((noinline)) u64 through_pointer(Unaligned *record, u32 a, u32 b) {
    *record = {i8(a), b, i16(a >> 16), u64(a) * b, {a, b, a ^ b}};
    asm volatile("" ::: "memory");
    return all(record->tiny, record->word, record->small, record->wide, record->triple.x, record->triple.z);
}

__device__ Unaligned global_records[1024];

// Neighbouring lanes use different address spaces in the same instruction.
__device__ u64 in_any_space(u32 a, u32 b, u32 space) {
    __shared__ Unaligned shared[128];
    Unaligned own[2];
    Unaligned *places[] = {&own[a & 1], &shared[threadIdx.x], &global_records[blockIdx.x * 128 + threadIdx.x]};
    return through_pointer(places[space % 3], a, b);
}

template <class T, int N> BOTH u64 private_array(u32 a, u32 b, u32 c) {
    T values[N];
    for (int i = 0; i < N; i++) values[i] = T(a * u64(i + 1));
    values[b % N] = T(c);
    return all(values[c % N], values[a % N]);
}

BOTH __attribute__((noinline)) u32 recursive(u32 depth, u32 seed) {
    return depth < 2 ? seed : recursive(depth - 1, seed * 3) ^ (recursive(depth - 2, seed + depth) + 1);
}

struct Shape {
    BOTH virtual u32 area(u32 side) const { return side * side; }
};

struct Triangle : Shape {
    BOTH u32 area(u32 side) const override { return side * side / 2; }
};

BOTH __attribute__((noinline)) u32 virtually(const Shape &shape, u32 side) { return shape.area(side); }

BOTH u32 branching(u32 a, u32 b) {
    for (u32 turn = 0; turn < b % 9; turn++) {
        switch (a % 5) {
        case 0: a = a * 7 + 1; break;
        case 1: a ^= b; continue;
        case 2: return a + turn;
        default: a = a / 3 + b;
        }
    }
    return a;
}

template <class T> __global__ void reverse_through_lds(T *values) {
    __shared__ T tile[2][GROUP];
    T *own = values + 2 * GROUP * blockIdx.x;
    for (int row : {0, 1}) tile[row][threadIdx.x] = own[2 * threadIdx.x + row];
    __syncthreads();
    for (int row : {0, 1}) own[2 * threadIdx.x + row] = tile[1 - row][GROUP - 1 - threadIdx.x];
}

template <class T> void check_lds(const char *name) {
    auto bytes = awkward_values<u8>(4 * GROUP * sizeof(T), 5);
    Buffer<u8> buffer(bytes);
    reverse_through_lds<<<2, GROUP>>>(reinterpret_cast<T *>(buffer.data));
    T *values = reinterpret_cast<T *>(bytes.data());
    for (int group : {0, 1}) std::reverse(values + 2 * GROUP * group, values + 2 * GROUP * (group + 1));
    expect_equal(name, buffer.read(), bytes);
}

enum { ADD, MIN, MAX, CAS, SWAP, RETURNED, AND, OR, XOR, CELLS };

template <class T> BOTH T contribution(int i) { return T(i * 37 % 101 - 50); }

template <class T> __device__ void contribute(T *cells, int i) {
    T value = contribution<T>(i);
    atomicAdd(&cells[ADD], value);
    atomicMin(&cells[MIN], value);
    atomicMax(&cells[MAX], value);
    for (T seen = 0, old; (old = atomicCAS(&cells[CAS], seen, seen + value)) != seen;) seen = old;
    atomicAdd(&cells[RETURNED], atomicExch(&cells[SWAP], value));
    if constexpr (std::is_integral_v<T>) {
        atomicAnd(&cells[AND], value | 0x700);
        atomicOr(&cells[OR], value & 0x155);
        atomicXor(&cells[XOR], value);
    }
}

template <class T> __global__ void atomics(T *global, T *from_lds) {
    __shared__ T shared[CELLS];
    int i = threadIdx.x;
    if (i < CELLS) shared[i] = from_lds[i];
    __syncthreads();
    contribute(global, blockIdx.x * blockDim.x + i);
    if (blockIdx.x == 0) contribute(shared, i), contribute(shared, blockDim.x + i);
    __syncthreads();
    if (blockIdx.x == 0 && i < CELLS) from_lds[i] = shared[i];
}

template <class T> void check_atomics(const char *name) {
    const int threads = 96;
    std::vector<T> expected(CELLS);
    expected[MIN] = 20, expected[AND] = 0xfff;
    Buffer<T> global(expected), shared(expected);
    atomics<<<2, threads>>>(global.data, shared.data);
    for (int i = 0; i < 2 * threads; i++) {
        T value = contribution<T>(i);
        for (int cell : {ADD, CAS, RETURNED}) expected[cell] += value;
        expected[MIN] = std::min(expected[MIN], value), expected[MAX] = std::max(expected[MAX], value);
        if constexpr (std::is_integral_v<T>)
            expected[AND] &= value | 0x700, expected[OR] |= value & 0x155, expected[XOR] ^= value;
    }
    for (auto cells : {global.read(), shared.read()}) {
        // Whichever value was swapped in last is the only one that was not returned.
        cells[RETURNED] += cells[SWAP], cells[SWAP] = 0;
        expect_equal(name, cells, expected);
    }
}

__global__ void count_around(u32 *counters) {
    atomicInc(&counters[0], 9);
    atomicDec(&counters[1], 9);
}

// With an index that is the same for the whole wave, the array can stay in registers.
__global__ void index_registers(u32 *values, int read, int written) {
    Vector<u32, 32> own;
    for (int i = 0; i < 32; i++) own[i] = values[threadIdx.x] * i;
    own[written] = 5;
    values[threadIdx.x] = own[read] + own[written + 1] + own[read - 4];
}

void check_memory() {
    AGREE(u32, in_any_space(a, b, c), [=] {
        Unaligned record;
        return through_pointer(&record, a, b);
    }());
    SAME(u32, all(private_array<i8, 70>(a, b, c), private_array<i16, 70>(a, b, c), private_array<u64, 5>(a, b, c)));
    must(hipDeviceSetLimit(hipLimitStackSize, 4096));
    SAME(u32, recursive(a % 6, b));
    SAME(u32, virtually(a & 1 ? static_cast<const Shape &>(Triangle()) : static_cast<const Shape &>(Shape()), b));
    SAME(u32, branching(a, b));
    check_lds<u8>("LDS, 1 byte");
    check_lds<u16>("LDS, 2 bytes");
    check_lds<u32>("LDS, 4 bytes");
    check_lds<u64>("LDS, 8 bytes");
    check_lds<uint3>("LDS, 12 bytes");
    check_lds<uint4>("LDS, 16 bytes");
    check_atomics<i32>("atomics, i32");
    check_atomics<u32>("atomics, u32");
    check_atomics<u64>("atomics, u64");
    check_atomics<float>("atomics, float");
    check_atomics<double>("atomics, double");

    Buffer<u32> counters(2), indexed({1, 2, 3});
    count_around<<<1, 73>>>(counters.data);
    expect_equal("atomicInc and atomicDec", counters.read(), {3, 7});
    index_registers<<<1, 3>>>(indexed.data, 11, 7);
    expect_equal("indexed registers", indexed.read(), {24, 43, 62});
}
