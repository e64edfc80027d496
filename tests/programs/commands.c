// What the command line is tried on. The first argument chooses a mode.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct point { int x, y; };

struct point corner = {3, 4};
struct point *cursor = &corner;
int primes[6] = {2, 3, 5, 7, 11, 13};
volatile int spins;
static pthread_barrier_t started;

int square(int n) {
    int result = n * n; // @square
    return result;
}

int sum_of_squares(int count) {
    int total = 0; // @total
    for (int i = 1; i <= count; i++) {
        total += square(i); // @add
    }
    return total; // @return
}

static void *wait_forever(void *name) {
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&started);
    for (;;) pause();
}

static void start_threads(void) {
    pthread_t thread;
    pthread_barrier_init(&started, NULL, 3);
    pthread_create(&thread, NULL, wait_forever, "worker");
    pthread_create(&thread, NULL, wait_forever, "\033[2Jsly");
    pthread_barrier_wait(&started);
} // @threads

static void describe_start(char **arguments) {
    char directory[4096];
    while (*arguments) printf("[%s]", *arguments++);
    printf(" GREETING=%s in %s\n", getenv("GREETING"), getcwd(directory, sizeof directory));
}

static void greet(void) {
    char name[32];
    printf("name? ");
    fflush(stdout);
    if (scanf("%31s", name) == 1) printf("hello, %s\n", name);
}

static void spin(void) {
    printf("spinning as %d\n", getpid());
    fflush(stdout);
    for (;;) spins++;
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : ""; // @main
    if (!strcmp(mode, "threads")) start_threads();
    if (!strcmp(mode, "describe")) describe_start(argv + 2);
    if (!strcmp(mode, "greet")) greet();
    if (!strcmp(mode, "spin")) spin();
    if (!strcmp(mode, "signal")) raise(SIGUSR1);
    if (!strcmp(mode, "fail")) return 10;
    printf("sum=%d\n", sum_of_squares(4)); // @print
    return 0;
}
