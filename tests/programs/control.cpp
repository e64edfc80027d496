// Things that happen to a host program: each argument names one of them.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

int total;
int cells[4];
int *cursor = cells;
char large[64];
volatile sig_atomic_t handled;
jmp_buf escape;

int square(int x) {
    int product = x * x; // @product
    return product;
}

double half(double x) { return x / 2; }
int fault(int *where) { return *where; }

int count_to(int limit) {
    int count = 0;
    while (count < limit) // @counting
        count++;
    return count;
}

void change() {
    total = 1; // @first_write
    total = 1;
    total += square(2); // @second_write
    *cursor = 5;
    cursor++;
    *cursor = 6;
    count_to(2);
    printf("total=%d\n", total); // @report
}

void on_signal(int) {
    handled = handled + 1; // @handler
}

void signals() {
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    printf("handled=%d\n", handled);
}

void timer() {
    signal(SIGALRM, on_signal);
    itimerval often = {{0, 200}, {0, 200}};
    setitimer(ITIMER_REAL, &often, nullptr);
    for (int i = 0; i < 300; i++)
        total += square(1); // @ticking
    while (!handled) {}
    printf("total=%d\n", total);
}

void forks(const char *self, bool borrow) {
    pid_t child = borrow ? vfork() : fork(); // @fork
    if (child == 0) {
        square(3); // @in_child
        execl(self, self, "change", nullptr);
        _exit(9);
    }
    int status;
    waitpid(child, &status, 0);
    square(status); // @in_parent
}

void thrower() {
    throw 7;
}

void jumper() {
    longjmp(escape, 1);
}

void escapes() {
    try {
        thrower(); // @throw
    } catch (int number) { // @catch
        total = number;
    }
    if (setjmp(escape) == 0)
        jumper(); // @jump
    total++; // @landed
}

void *worker(void *) {
    for (int i = 0; i < 50; i++)
        __atomic_add_fetch(&total, square(1), __ATOMIC_SEQ_CST);
    return nullptr;
}

void threads() {
    pthread_t ids[8];
    for (int round = 0; round < 3; round++) {
        for (pthread_t &id : ids) pthread_create(&id, nullptr, worker, nullptr);
        for (pthread_t &id : ids) pthread_join(id, nullptr);
    }
    printf("total=%d\n", total); // @joined
}

void libraries() {
    for (int round = 0; round < 2; round++) {
        void *library = dlopen("libresolv.so.2", RTLD_NOW);
        auto get16 = reinterpret_cast<unsigned (*)(const char *)>(dlsym(library, "ns_get16"));
        total += get16("\1\2");
        dlclose(library);
    }
}

void long_line() {
    for (int i = 0; i < 100000000; i++) total++; // @long_line
}

int main(int count, char **words) {
    setbuf(stdout, nullptr);
    auto is = [&](const char *name) { return count > 1 && !strcmp(words[1], name); };
    if (is("change")) change();
    if (is("signals")) signals();
    if (is("timer")) timer();
    if (is("fork") || is("vfork")) forks(words[0], is("vfork"));
    if (is("escapes")) escapes();
    if (is("threads")) threads();
    if (is("libraries")) libraries();
    if (is("long_line")) long_line();
    return 0;
}
