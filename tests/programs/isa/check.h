// What the self-checking programs share: buffers, awkward inputs, and the comparison with the host.
#pragma once
#include <hip/hip_runtime.h>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define BOTH __host__ __device__

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = unsigned long long;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = long long;
using f16 = _Float16;

inline int checks, failures;

inline void must(hipError_t status) {
    if (status != hipSuccess) {
        printf("HIP failed: %s\n", hipGetErrorString(status));
        exit(2);
    }
}

inline void report(const char *name, bool passed) {
    checks++;
    failures += !passed;
    if (!passed) printf("wrong: %s\n", name);
}

inline int summary() {
    printf("%d checks, %d wrong\n", checks, failures);
    return failures != 0;
}

template <class To, class From> BOTH To as(From from) { return __builtin_bit_cast(To, from); }

template <class T> u64 bits_of(T value) {
    u64 bits = 0;
    memcpy(&bits, &value, sizeof value < sizeof bits ? sizeof value : sizeof bits);
    return bits;
}

template <class T> struct Buffer {
    T *data;
    size_t size;

    Buffer(const std::vector<T> &values) : size(values.size()) {
        must(hipMalloc(&data, size * sizeof(T)));
        must(hipMemcpy(data, values.data(), size * sizeof(T), hipMemcpyHostToDevice));
    }
    explicit Buffer(size_t size) : Buffer(std::vector<T>(size)) {}
    Buffer(const Buffer &) = delete;
    ~Buffer() { must(hipFree(data)); }

    std::vector<T> read() const {
        std::vector<T> values(size);
        must(hipGetLastError());
        must(hipMemcpy(values.data(), data, size * sizeof(T), hipMemcpyDeviceToHost));
        return values;
    }
};

BOTH inline u64 scramble(u64 seed) {
    seed = (seed + 1) * 0x9e3779b97f4a7c15;
    seed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9;
    return seed ^ seed >> 27;
}

// Random bits, often with long runs of zeros or ones: as floats, these include every special value.
template <class T> T awkward(u64 seed) {
    const int width = 8 * sizeof(T);
    u64 bits = scramble(seed), choice = scramble(bits);
    u64 run = ~0ull >> (63 - (choice >> 8) % width), sign = (choice >> 20 & 1) << (width - 1);
    const u64 shapes[] = {bits, bits, bits & run, (bits & run) ^ sign, bits | ~run, run ^ sign, ~run ^ sign, sign};
    T value;
    memcpy(&value, &shapes[choice % 8], sizeof value);
    return value;
}

template <class T> std::vector<T> awkward_values(size_t count, u64 seed) {
    std::vector<T> values(count);
    for (size_t i = 0; i < count; i++) values[i] = awkward<T>(seed * count + i);
    return values;
}

// Equal bit for bit, except that any NaN is as good as another.
template <class T> bool same(T a, T b) { return memcmp(&a, &b, sizeof a) == 0 || (a != a && b != b); }

template <class T> void expect_equal(const char *name, const std::vector<T> &got, const std::vector<T> &expected) {
    size_t i = 0;
    while (i < got.size() && i < expected.size() && same(got[i], expected[i])) i++;
    report(name, i == got.size() && i == expected.size());
    if (i < got.size() && i < expected.size())
        printf("  element %zu is %#llx, not %#llx\n", i, bits_of(got[i]), bits_of(expected[i]));
}

template <class T, class R, class F> __global__ void apply(F function, const T *inputs, R *results, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) results[i] = function(inputs[3 * i], inputs[3 * i + 1], inputs[3 * i + 2]);
}

// `function` of each three inputs, computed on the device.
template <class R, class T, class F> std::vector<R> on_device(F function, const std::vector<T> &inputs) {
    int count = inputs.size() / 3;
    Buffer<T> arguments(inputs);
    Buffer<R> results(count);
    apply<<<(count + 127) / 128, 128>>>(function, arguments.data, results.data, count);
    return results.read();
}

// Not a multiple of the wave size, so that the last wave is partly active.
const int SAMPLES = 1000;

template <class T, class Device, class Host> void compare(const char *name, Device device, Host host) {
    using R = decltype(host(T(), T(), T()));
    auto inputs = awkward_values<T>(3 * SAMPLES, checks);
    auto results = on_device<R>(device, inputs);
    for (int i = 0; i < SAMPLES; i++) {
        T a = inputs[3 * i], b = inputs[3 * i + 1], c = inputs[3 * i + 2];
        R expected = host(a, b, c);
        if (same(results[i], expected)) continue;
        report(name, false);
        printf("  of %#llx, %#llx, %#llx is %#llx, not %#llx\n", bits_of(a), bits_of(b), bits_of(c),
               bits_of(results[i]), bits_of(expected));
        return;
    }
    report(name, true);
}

// An expression of a, b and c for the device, and one for the host that must give the same.
#define AGREE(T, device, ...) \
    compare<T>(#T ": " #device, [] __device__(T a, T b, T c) { return device; }, [](T a, T b, T c) { return __VA_ARGS__; })
// The same expression on both.
#define SAME(T, ...) AGREE(T, (__VA_ARGS__), __VA_ARGS__)
