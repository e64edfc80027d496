// The test puts terminal escapes in the place of each EVIL_________________ in the built file.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>

// As a library, it tells of having been loaded.
#ifdef LIBRARY
__attribute__((constructor)) static void tell(void) { creat("ran", 0600); }
#else
#line 11 "EVIL_________________.c"
struct type_EVIL_________________ {
    enum { value_EVIL_________________ } member_EVIL_________________;
    const char *text;
} global_EVIL_________________ = {0, "EVIL_________________"};

int cells[4096] = {1, 2, 3};

void crash_EVIL_________________(struct type_EVIL_________________ argument_EVIL_________________) {
    const char *text = argument_EVIL_________________.text;
    pthread_setname_np(pthread_self(), "\033]0;X\a\u009b\u202e");
    *(volatile int *)0 = *text;
}

int main(void) { crash_EVIL_________________(global_EVIL_________________); }
#endif
