// What the debuggers are timed on. Usage: work MODE SIZE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

volatile long sum;
int million[1000000], ten_million[10000000];
static pthread_barrier_t all_started;

void ready(void) {}

void tick(long turn) {
    sum += turn;
}

void turns(long size) {
    for (long turn = 0; turn < size; turn++) {
        sum ^= 3;
        tick(turn);
        sum += 2;
    }
    ready();
}

void one_line(long size) {
    long turn = 0;
    while (turn < size) sum += turn++;
    ready();
}

long descend(long depth) {
    return depth == 0 ? ready(), 0 : descend(depth - 1) + 1;
}

static void *park(void *unused) {
    pthread_barrier_wait(&all_started);
    while (pause())
        continue;
    return unused;
}

static void *run_deep(void *depth) { return (void *)descend((long)depth); }

static pthread_t start(void *(*body)(void *), long argument, size_t stack_size) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    if (pthread_create(&thread, &attributes, body, (void *)argument))
        exit(1);
    return thread;
}

int main(int argc, char **argv) {
    long size = atol(argv[argc - 1]);
    if (!strcmp(argv[1], "turns")) {
        turns(size);
    } else if (!strcmp(argv[1], "one-line")) {
        one_line(size);
    } else if (!strcmp(argv[1], "time-one-line")) {
        clock_t start = clock();
        one_line(size);
        printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    } else if (!strcmp(argv[1], "deep")) {
        pthread_join(start(run_deep, size, 256 << 20), NULL);
    } else if (!strcmp(argv[1], "array")) {
        for (int index = 0; index < size; index++)
            (size > 1000000 ? ten_million : million)[index] = index;
        ready();
    } else {
        pthread_barrier_init(&all_started, NULL, size + 1);
        for (long index = 0; index < size; index++)
            start(park, 0, 64 << 10);
        pthread_barrier_wait(&all_started);
        for (sleep(1);; sum++)
            ready();
    }
}
