// What ptrace alone costs: the least that any debugger pays for each stop. Prints the seconds for each.
// Usage: floor trap|step COUNT
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void be_traced(int traps) {
    ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    raise(SIGSTOP);
    for (;;)
        if (traps)
            __asm__ volatile("int3");
}

// One stop, and a look at the registers.
static int stop_once(pid_t child, int traps) {
    struct user_regs_struct registers;
    int status;
    return ptrace(traps ? PTRACE_CONT : PTRACE_SINGLESTEP, child, NULL, NULL) == 0
        && waitpid(child, &status, 0) == child && WSTOPSIG(status) == SIGTRAP
        && ptrace(PTRACE_GETREGS, child, NULL, &registers) == 0;
}

int main(int argc, char **argv) {
    int traps = !strcmp(argv[1], "trap");
    long count = atol(argv[argc - 1]), done = 0;
    pid_t child = fork();
    if (child < 0)
        return 1;
    if (child == 0)
        be_traced(traps);
    waitpid(child, NULL, 0);
    double start = seconds();
    while (done < count && stop_once(child, traps))
        done++;
    printf("%.9f\n", (seconds() - start) / count);
    kill(child, SIGKILL);
    return done < count;
}
