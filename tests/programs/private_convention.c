// The optimiser drops what the only callers of these functions do not use.
volatile long seed = 5, seen;

static __attribute__((noinline)) long ignored(long n) {
    seen = n;
    return n * 11;
}

static __attribute__((noinline)) long second(long unused, long n) {
    seen = n;
    return n + 1;
}

static __attribute__((noinline)) long kept(long n) {
    seen = n;
    return n * 13;
}

int main(void) {
    ignored(seed);
    seen = second(seed, seed);
    seen = kept(seed);
    return 0;
}
