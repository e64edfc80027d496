// A launcher, and the workers that it starts in each of the ways that there are.
#define _GNU_SOURCE
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t nudges;

static void count_nudge(int number) { nudges += number == SIGUSR1; }

static int work(int worker) {
    int result = worker * 10; // @work
    return result;            // @worked
}

static int be_worker(int worker) {
    signal(SIGUSR1, count_nudge);
    raise(SIGUSR1);
    if (worker == 9)
        *(volatile int *)0 = worker; // @crash
    if (worker == 8)
        pause();
    printf("worker %d gives %d after %d nudge\n", worker, work(worker), nudges);
    return worker;
}

static int status_of(pid_t child) {
    int status;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int main(int argc, char **argv) {
    if (argc == 2)
        return be_worker(atoi(argv[1]));

    pid_t sleeper, child;
    posix_spawn(&sleeper, argv[0], NULL, NULL, (char *[]){argv[0], "8", NULL}, environ);
    if ((child = fork()) == 0)
        return be_worker(1);
    int sum = status_of(child);
    if ((child = vfork()) == 0)
        _exit(execl(argv[0], argv[0], "2", NULL));
    sum += status_of(child);
    if ((child = vfork()) == 0)
        _exit(4);
    sum += status_of(child);
    kill(sleeper, SIGTERM);
    printf("sum %d, sleeper %d\n", sum, status_of(sleeper));
    return sum;
}
