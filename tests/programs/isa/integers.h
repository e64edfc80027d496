// Integer arithmetic of every width, against the host's.
#pragma once
#include "check.h"
#include <algorithm>
#include <limits>

template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));

template <class T> BOTH u64 mix(u64 hash, T value) { return hash * 0x100000001b3 + u64(value); }

template <class... T> BOTH u64 all(T... values) {
    u64 hash = 0;
    ((hash = mix(hash, values)), ...);
    return hash;
}

template <class T> BOTH u64 basics(T a, T b, T c) {
    const int shift = b & (8 * sizeof(T) - 1);
    const T divisor = b == 0 || b == T(-1) ? 7 : b, low = std::min(a, b), high = std::max(a, b);
    return all(T(u64(a) + b), T(u64(a) - b), T(u64(a) * b + c), T(a / divisor), T(a % divisor), T(a / 10),
               T(u64(a) << shift), T(a >> shift), T((a & b) | c), T(a ^ ~b), T((a & b) | (~a & c)), a < b, a >= c,
               a == b, low, high, std::min(low, c), std::max(high, c), std::max(low, std::min(high, c)));
}

template <class T> BOTH u64 saturated(T a, T b) {
    T sum, product;
    bool overflows[] = {__builtin_add_overflow(a, b, &sum), __builtin_mul_overflow(a, b, &product)};
    Vector<T, 1> x = a, y = b;
    return all(__builtin_elementwise_add_sat(x, y).x, __builtin_elementwise_sub_sat(x, y).x, overflows[0], overflows[1]);
}

template <class T, int N> BOTH u64 packed(u32 x, u32 y, u32 z) {
    auto a = as<Vector<T, N>>(x), b = as<Vector<T, N>>(y), c = as<Vector<T, N>>(z);
    return all(as<u32>(a + b), as<u32>(a - b.yx), as<u32>(a * b + c), as<u32>(a >> (b & 7)), as<u32>(a << 3),
               as<u32>(__builtin_elementwise_max(a, c.xx)), as<u32>(__builtin_elementwise_min(a.yy, c)),
               as<u32>(__builtin_elementwise_add_sat(a, b)), as<u32>(__builtin_elementwise_sub_sat(a, b)));
}

template <class T, int N> u32 dot(u32 a, u32 b, u32 sum) {
    for (int i = 0; i < N; i++) sum += u32(as<Vector<T, N>>(a)[i]) * as<Vector<T, N>>(b)[i];
    return sum;
}

// The scalar unit computes whatever is the same for a whole wave.
template <class T> __global__ void uniformly(const T *__restrict__ inputs, u64 *__restrict__ results) {
    const T *own = inputs + 3 * blockIdx.x;
    results[blockIdx.x] = all(basics(own[0], own[1], own[2]), saturated(own[0], own[1]), __builtin_popcountll(own[0]),
                              __builtin_clzll(own[1] | 1), __builtin_ctzll(own[2] | 1ull << 63), own[0] >> 5 & 0x3ff);
}

template <class T> void check_width(const char *name) {
    const int groups = 64;
    auto function = [] BOTH(T a, T b, T c) { return all(basics(a, b, c), saturated(a, b)); };
    compare<T>(name, function, function);

    auto inputs = awkward_values<T>(3 * groups, 1);
    Buffer<T> arguments(inputs);
    Buffer<u64> results(groups);
    uniformly<<<groups, 1>>>(arguments.data, results.data);
    std::vector<u64> expected;
    for (const T *own = inputs.data(); expected.size() < groups; own += 3)
        expected.push_back(all(basics(own[0], own[1], own[2]), saturated(own[0], own[1]), __builtin_popcountll(own[0]),
                               __builtin_clzll(own[1] | 1), __builtin_ctzll(own[2] | 1ull << 63), own[0] >> 5 & 0x3ff));
    expect_equal(name, results.read(), expected);
}

void check_integers() {
    check_width<u8>("u8");
    check_width<i8>("i8");
    check_width<u16>("u16");
    check_width<i16>("i16");
    check_width<u32>("u32");
    check_width<i32>("i32");
    check_width<u64>("u64");
    check_width<i64>("i64");
    SAME(u32, packed<u16, 2>(a, b, c));
    SAME(u32, packed<i16, 2>(a, b, c));
    SAME(u32, as<u32>(as<Vector<u8, 4>>(a).wzxy + as<Vector<u8, 4>>(b) * as<Vector<u8, 4>>(c)));
    SAME(u32, as<u32>(as<Vector<i8, 4>>(a) >> 2));
    SAME(u32, all(__builtin_popcount(a), __builtin_bitreverse32(a), __builtin_bswap32(b), __builtin_clrsb(c),
                  __builtin_rotateleft32(a, b), __builtin_clzg(a, 32), __builtin_ffs(b), i32(a << 7) >> 20));
    SAME(u64, all(__builtin_popcountll(a), __builtin_bitreverse64(a), __builtin_clzg(b, 64), __builtin_ctzg(c, 64)));
    SAME(u64, all((unsigned __int128)a * b >> 64, (__int128)i64(a) * i64(b) >> 70, ((__int128)a << (c & 127)) >> 60));
    SAME(i32, all(i64(a) * b + c, (a & 0xffffff) * u64(b & 0xffffff), i64(i32(u32(a) << 8) >> 8) * i16(b) + c));
    AGREE(u32, __byte_perm(a, b, c & 0x7777), [=] {
        u32 result = 0;
        for (int i = 0; i < 4; i++) result |= u8((u64(b) << 32 | a) >> 8 * (c >> 4 * i & 7)) << 8 * i;
        return result;
    }());
    AGREE(u32, __builtin_amdgcn_udot4(a, b, c, false), dot<u8, 4>(a, b, c));
    AGREE(u32, __builtin_amdgcn_sad_u8(a, b, c), [=] {
        u32 sum = c;
        for (int i = 0; i < 32; i += 8) sum += abs(u8(a >> i) - u8(b >> i));
        return sum;
    }());
}
