// Instructions for a breakpoint to be passed at: one beside its data, one that faults, one in assembly.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

enum { THREADS = 4, TURNS = 2000 };
long total;

void count(void);
int load(int *address);
__asm__(".text\n .globl count, load\n"
        ".type count, @function\n count: lock incq total(%rip)\n ret\n .size count, .-count\n"
        ".type load, @function\n load: movl (%rdi), %eax\n ret\n .size load, .-load\n");

static void tick(int number) { (void)number; }

static void *work(void *unused) {
    for (int turn = 0; turn < TURNS; turn++)
        count();
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (int index = 0; index < THREADS; index++)
        pthread_create(&threads[index], NULL, work, NULL);
    for (int index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return load(NULL);
}
