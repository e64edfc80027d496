// Checks rocPRIM's device algorithms and rocRAND's device generators against the host.
#include "check.h"
#include <algorithm>
#include <numeric>
#include <rocprim/device/device_histogram.hpp>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>
#include <rocprim/device/device_select.hpp>
#include <rocrand/rocrand_kernel.h>

// Several work-groups' worth, so that the algorithms pass results between them.
const size_t COUNT = 20011;

// rocPRIM's calls first tell how much room they need.
template <class Call> void with_storage(Call call) {
    size_t bytes = 0;
    must(call(nullptr, bytes));
    Buffer<u8> storage(bytes);
    must(call(storage.data, bytes));
}

void check_sort(size_t count) {
    auto keys = awkward_values<i32>(count, 1);
    Buffer<i32> in(keys), out(count);
    with_storage([&](void *storage, size_t &bytes) {
        // Sorts in one block, by merging, or by digits, as the count grows.
        using Config = rocprim::radix_sort_config<rocprim::default_config, rocprim::default_config, rocprim::default_config, COUNT / 2>;
        return rocprim::radix_sort_keys<Config>(storage, bytes, in.data, out.data, count);
    });
    std::sort(keys.begin(), keys.end());
    expect_equal("sort", out.read(), keys);
}

template <class T> void check_scan_and_reduce() {
    std::vector<T> values(COUNT);
    for (size_t i = 0; i < COUNT; i++) values[i] = scramble(i) % 500;
    Buffer<T> in(values), sums(COUNT), total(1);
    with_storage([&](void *storage, size_t &bytes) {
        return rocprim::inclusive_scan(storage, bytes, in.data, sums.data, COUNT, rocprim::plus<T>());
    });
    with_storage([&](void *storage, size_t &bytes) {
        return rocprim::reduce(storage, bytes, in.data, total.data, COUNT, rocprim::plus<T>());
    });
    std::partial_sum(values.begin(), values.end(), values.begin());
    expect_equal("scan", sums.read(), values);
    expect_equal("reduce", total.read(), {values.back()});
}

void check_histogram() {
    const int bins = 32, width = 8;
    auto samples = awkward_values<u8>(COUNT, 2);
    Buffer<u8> in(samples);
    Buffer<u32> counts(bins);
    with_storage([&](void *storage, size_t &bytes) {
        return rocprim::histogram_even(storage, bytes, in.data, COUNT, counts.data, bins + 1, 0, bins * width);
    });
    std::vector<u32> expected(bins);
    for (u8 sample : samples) expected[sample / width]++;
    expect_equal("histogram", counts.read(), expected);
}

void check_select() {
    auto values = awkward_values<u32>(COUNT, 3);
    auto wanted = [] BOTH(u32 value) { return value % 3 == 1; };
    Buffer<u32> in(values), out(COUNT), count(1);
    with_storage([&](void *storage, size_t &bytes) {
        return rocprim::select(storage, bytes, in.data, out.data, count.data, COUNT, wanted);
    });
    auto selected = out.read();
    selected.resize(std::min<size_t>(count.read()[0], COUNT));
    values.erase(std::remove_if(values.begin(), values.end(), std::not_fn(wanted)), values.end());
    expect_equal("select", selected, values);
}

// The generators are written for both sides.
template <class State> BOTH u64 draw(u32 seed, u32 subsequence, u32 offset) {
    State state;
    rocrand_init(seed, subsequence % 64, offset % 1024, &state);
    u64 hash = 0;
    for (int i = 0; i < 8; i++) hash = hash * 31 + rocrand(&state);
    return hash ^ as<u32>(rocrand_uniform(&state));
}

int main() {
    for (size_t count : {size_t(200), COUNT / 4, COUNT}) check_sort(count);
    check_scan_and_reduce<float>();
    check_scan_and_reduce<u64>();
    check_histogram();
    check_select();
    SAME(u32, draw<rocrand_state_xorwow>(a, b, c));
    SAME(u32, draw<rocrand_state_philox4x32_10>(a, b, c));
    SAME(u32, draw<rocrand_state_mrg32k3a>(a, b, c));
    SAME(u32, draw<rocrand_state_mrg31k3p>(a, b, c));
    SAME(u32, draw<rocrand_state_threefry4x64_20>(a, b, c));
    return summary();
}
