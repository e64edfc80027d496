// Kernels that record their own variables, which the host then prints as `ITEM NAME VALUE`.
// No two variables share a name and none changes, so a debugger must always show these values.
#include <hip/hip_runtime.h>

#include <cstdio>

#define CALLED __device__ __attribute__((noinline))

// An instruction that the optimiser leaves after the stores before it.
#define STOP_HERE asm volatile("s_nop 0" ::: "memory")

constexpr int ITEMS = 70;

#define EXPRESSIONS(X)                                                                              \
    X(count) X(scale) X(settings.base) X(settings.step) X(item) X(wide) X(ratio) X(odd) X(uniform)  \
    X(pair.first) X(pair.second) X(cells[1]) X(*cell) X(tile[item]) X(table[2]) X(limits[1])        \
    X(result) X(seed) X(byte) X(halfword) X(kept) X(nested) X(copy.first) X(copy.second)            \
    X(large.words[5]) X(referred) X(*pointed) X(precise) X(factor) X(product) X(term) X(offset)     \
    X(given.count) X(made.count)

#define NAME(expression) #expression,
constexpr const char *NAMES[] = {EXPRESSIONS(NAME)};
constexpr int SLOTS = sizeof NAMES / sizeof *NAMES;

constexpr bool same(const char *left, const char *right) {
    return *left == *right && (*left == 0 || same(left + 1, right + 1));
}

constexpr int slot_of(const char *name, int slot = 0) {
    return same(NAMES[slot], name) ? slot : slot_of(name, slot + 1);
}

__device__ double records[ITEMS][SLOTS];

#define RECORD(expression)                               \
    {                                                    \
        enum { SLOT = slot_of(#expression) };            \
        records[__builtin_amdgcn_workitem_id_x()][SLOT] = (expression); \
    }

struct Pair {
    int first;
    float second;
};

struct Large {
    int words[24];
};

struct Settings {
    short base;
    long step;
};

// Not trivial to copy, so it is passed and returned through a pointer to the caller's stack.
struct Counted {
    int count, spare;
    __device__ Counted(int initial) : count(initial), spare(0) {}
    __device__ Counted(const Counted &other) : count(other.count), spare(1) {}
};

__device__ int table[4] = {11, 22, 33, 44};
__constant__ int limits[2] = {500, 600};

__device__ __forceinline__ int triple(int factor) {
    int product = factor * 3;
    STOP_HERE;  // @inlined
    RECORD(factor) RECORD(product)
    return product;
}

CALLED Counted doubled(Counted given) {
    Counted made(given.count * 2);
    STOP_HERE;  // @doubled
    RECORD(given.count) RECORD(made.count)
    return made;
}

CALLED int innermost(Pair copy, Large large, const int &referred, const int *pointed) {
    asm volatile("v_mov_b32 v40, -1\nv_mov_b32 v41, -1\nv_mov_b32 v42, -1" ::: "v40", "v41", "v42");
    double precise = copy.second * 0.25 + referred;
    STOP_HERE;  // @innermost
    RECORD(copy.first) RECORD(copy.second) RECORD(large.words[5])
    RECORD(referred) RECORD(*pointed) RECORD(precise)
    return triple(copy.first) + large.words[copy.first % 24];
}

CALLED int middle(int seed, signed char byte, unsigned short halfword, Pair handed, const int *passed) {
    int kept = seed * seed - 100;
    Large filled;
    for (int &word : filled.words) word = seed + 9;
    int nested = innermost(handed, filled, *passed, passed + 1);
    STOP_HERE;  // @middle
    RECORD(seed) RECORD(byte) RECORD(halfword) RECORD(kept) RECORD(nested)
    return kept + nested;
}

__global__ void record(int count, float scale, Settings settings) {
    __shared__ int tile[ITEMS];
    int item = __builtin_amdgcn_workitem_id_x();
    tile[item] = item * 7;
    __syncthreads();
    long wide = (item + 1L) * settings.step;
    float ratio = item * scale;
    bool odd = item % 2 == 1;
    int uniform = count * 2;
    Pair pair = {item + settings.base, ratio + 1};
    int cells[3] = {item, -item, item * 5};
    int *cell = &cells[1];
    int offset = item + 1000;
    auto shift = [offset](int term) {
        STOP_HERE;  // @lambda
        RECORD(term) RECORD(offset)
        return term + offset;
    };
    int result = shift(doubled(Counted(item + 3)).count);
    if (odd) {
        middle(item + 3, -item, item + 40000, pair, cells);
    } else {
        middle(item + 4, item, item + 50000, pair, cell);
    }
    STOP_HERE;  // @kernel
    RECORD(count) RECORD(scale) RECORD(settings.base) RECORD(settings.step)
    RECORD(item) RECORD(wide) RECORD(ratio) RECORD(odd) RECORD(uniform) RECORD(result)
    RECORD(pair.first) RECORD(pair.second) RECORD(cells[1]) RECORD(*cell)
    RECORD(tile[item]) RECORD(table[2]) RECORD(limits[1])
}

int main() {
    static double copied[ITEMS][SLOTS];
    record<<<1, ITEMS>>>(ITEMS, 0.5f, Settings{-7, 5000000000});
    if (hipMemcpyFromSymbol(copied, HIP_SYMBOL(records), sizeof copied)) return 1;
    for (int item = 0; item < ITEMS; item++) {
        for (int slot = 0; slot < SLOTS; slot++) std::printf("%d %s %.17g\n", item, NAMES[slot], copied[item][slot]);
    }
}
