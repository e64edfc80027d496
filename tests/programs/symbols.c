// Loops, blocks, inlining and run-time bounds in plain C.
#include <stdio.h>

struct point {
    int x, y;
};
typedef struct point point;

static point origin = {1, 2};
struct Flags *unseen;
volatile int sink;

__attribute__((always_inline)) static inline int clamp(int value, int limit) {
    sink = value;
    return value > limit ? limit : value;
}

__attribute__((noinline)) static int twice(int value) {
    return 2 * value;
}

__attribute__((noinline)) int total(int count) {
    int steps[count];
    int sum = 0;
    for (int i = 0; i < count; i++) {
        steps[i] = clamp(i, origin.y);
        if (steps[i] % 2)
            continue;
        sum += twice(steps[i]); // @inner
    }
    while (sum > sink) sum--;
    return clamp(sum, steps[sink % count]);
}

int main(int argc, char **argv) {
    origin.y += argc;
    printf("%s %d\n", argv[0], total(argc + 4));
    return 0;
}
