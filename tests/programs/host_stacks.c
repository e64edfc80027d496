// Stacks that are awkward to unwind. The first argument picks one; most end in `reached`.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CALLED __attribute__((noinline))

volatile int sink;
__thread int own_number = 11;

CALLED void reached(void) {
    sink++;
}

static void handler(int number) {
    reached();
    _Exit(number);
}

CALLED void fault(volatile int *pointer) {
    *pointer = 1;
    sink++;
}

CALLED void fault_with_handler(int flags) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    fault(NULL);
    sink++;
}

CALLED void call_pointer(void (*volatile function)(void)) {
    function();
    sink++;
}

// Neither has call frame information; the last hides its return address.
void with_frame_pointer(void), without_frame_pointer(void), beyond_following(void);
#define FUNCTION(name, body) ".text; .type " #name ", @function; " #name ": " body "; ret; .size " #name ", . - " #name ";"
__asm__(FUNCTION(with_frame_pointer, "push %rbp; mov %rsp, %rbp; sub $48, %rsp; call without_frame_pointer; leave")
        FUNCTION(without_frame_pointer, "push %rbx; push %r12; sub $24, %rsp; xor %ebx, %ebx; call reached; add $24, %rsp; pop %r12; pop %rbx")
        FUNCTION(beyond_following, "lea -8(%rsp), %rsp; lea main(%rip), %rax; mov %rax, (%rsp); call reached; lea 8(%rsp), %rsp"));

CALLED int recurse(int depth) {
    if (depth == 0) reached();
    else sink = recurse(depth - 1);
    return sink + depth;
}

static inline __attribute__((always_inline)) void peek(const int *pointer) {
    reached();
    sink = *pointer;
}

CALLED void forgetful(int passed, double fraction) {
    int local = 17;
    sink = passed + fraction;
    peek(&local);
}

CALLED void second_jump(int value) {
    sink = value;
    forgetful(sink + 1, 2.5);
}

CALLED void first_jump(int value) {
    second_jump(value * 2);
}

static void *thread_main(void *unused) {
    own_number = 22;
    reached();
    return unused;
}

int main(int count, char **arguments) {
    const char *mode = arguments[count - 1];
    pthread_t thread;
    if (!strcmp(mode, "signal")) fault_with_handler(0);
    if (!strcmp(mode, "signal-stack")) fault_with_handler(SA_ONSTACK);
    if (!strcmp(mode, "null")) call_pointer(NULL);
    if (!strcmp(mode, "vdso")) clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)8);
    if (!strcmp(mode, "assembly")) call_pointer(with_frame_pointer);
    if (!strcmp(mode, "hidden")) call_pointer(beyond_following);
    if (!strcmp(mode, "deep")) recurse(100000);
    if (!strcmp(mode, "optimised")) first_jump(count + 18);
    if (!strcmp(mode, "thread") && !pthread_create(&thread, NULL, thread_main, NULL)) pthread_join(thread, NULL);
    return own_number - 11;
}
