// A program and, with -DENTRY=NAME, its libraries, which all define some of the same names.
#ifdef ENTRY
int counter = 10, table[2] = {1, 2}, untouched = 3;
__thread int mine = 20;
__thread int quick __attribute__((tls_model("initial-exec"))) = 30;

int ENTRY(int step) {
    counter += step, table[1] += step, mine += step, quick += step;
    return counter; // @added
}
#else
#include <dlfcn.h>
#include <stdio.h>

extern int table[2], untouched;
int linked(int step);
int counter = 1000;
__thread int mine = 2000, quick = 3000;

int main(int argc, char **argv) {
    int (*opened)(int) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND), "opened");
    untouched = 4;
    linked(1);
    opened(100);
    printf("%d %d %d %d\n", counter, table[1], mine, quick);
}
#endif
