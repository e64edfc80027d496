// What makes tracing hard, chosen by the first argument.
//   signal   forks, and says whether SIGUSR1 came meanwhile
//   execute  executes itself while other threads call `tick`
//   vfork    has threads vfork at once; their children call `tick`, and so does the first thread
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 40, EXECUTIONS = 12 };

_Atomic int ticks, harmed, signalled;

void tick(void) { ticks++; }

void finish(void) { printf("harmed %d, signalled %d\n", harmed, signalled); }

void record(int signal) { signalled = signal; }

void note(int signalled) { record(signalled); }

void *spin(void *unused) {
    for (;;) tick();
}

void *spawn(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        if (vfork() == 0) {
            usleep(100);
            tick();
            _exit(0);
        }
        int status;
        wait(&status);
        harmed += status != 0;
    }
    return NULL;
}

int main(int count, char **words) {
    pthread_t threads[THREADS];
    if (!strcmp(words[1], "signal")) {
        signal(SIGUSR1, note);
        if (fork() == 0) _exit(0);
    }
    if (!strcmp(words[1], "execute") && count < EXECUTIONS) {
        for (int index = 0; index < THREADS; index++) pthread_create(&threads[index], NULL, spin, NULL);
        while (ticks < 20) sched_yield();
        char *more[EXECUTIONS + 1] = {};
        for (int index = 0; index <= count; index++) more[index] = words[index > 0];
        execv(words[0], more);
    }
    if (!strcmp(words[1], "vfork")) {
        for (int index = 0; index < THREADS; index++) pthread_create(&threads[index], NULL, spawn, NULL);
        for (int round = 0; round < ROUNDS; round++) {
            tick();
            usleep(100);
        }
        for (int index = 0; index < THREADS; index++) pthread_join(threads[index], NULL);
    }
    finish();
}
