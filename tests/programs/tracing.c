// What makes tracing hard, chosen by the first argument.
//   signal   forks, and says whether SIGUSR1 came meanwhile
//   execute  executes itself while other threads call `tick`
//   vfork    has threads vfork at once; their children call `tick`, and so does the first thread
//   raise    signals itself, and says whether the handler had run by the time that this returned
//   spin     calls `tick` for ever
//   wait     has threads wait in calls that the kernel never restarts, while the first calls `tick`
//   missing  makes a system call that no kernel has
//   trap     traps by the long form of the instruction
//   lodge    starts a process in its own memory; both call `tick`, and the second outlives the first
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 40, EXECUTIONS = 12, NO_CALL = 1000 };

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

void *await_event(void *file) {
    struct epoll_event event = {EPOLLIN};
    int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, *(int *)file, &event);
    harmed += epoll_wait(set, &event, 1, -1) != 1;
    return NULL;
}

void *await_byte(void *socket) {
    setsockopt(*(int *)socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){1000}, sizeof(struct timeval));
    harmed += recv(*(int *)socket, &(char){0}, 1, MSG_PEEK) != 1;
    return NULL;
}

void wait_in_threads(void) {
    int ends[2];
    pthread_t first, second;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    pthread_create(&first, NULL, await_event, ends);
    pthread_create(&second, NULL, await_byte, ends);
    for (int round = 0; round < ROUNDS; round++) {
        usleep(100);
        // Ignored, so it would wake nobody without a tracer.
        pthread_kill(first, SIGWINCH);
        tick();
    }
    write(ends[1], "", 1);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

int lodge(void *landlord) {
    tick();
    while (getppid() == (long)landlord) usleep(1000);
    tick();
    return write(1, "outlived\n", 9) < 0;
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
    if (!strcmp(words[1], "raise")) {
        signal(SIGALRM, note);
        raise(SIGALRM);
        harmed = !signalled;
    }
    if (!strcmp(words[1], "spin")) spin(NULL);
    if (!strcmp(words[1], "wait")) wait_in_threads();
    if (!strcmp(words[1], "missing")) syscall(NO_CALL);
    if (!strcmp(words[1], "trap")) asm(".byte 0xcd, 3");
    if (!strcmp(words[1], "lodge")) {
        static char stack[1 << 16];
        clone(lodge, stack + sizeof stack, CLONE_VM | SIGCHLD, (void *)(long)getpid());
        while (ticks == 0) usleep(100);
        tick();
    }
    finish();
}
