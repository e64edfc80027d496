// Small things for a gdb user's everyday commands. With an argument, a second thread executes it anew.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#ifndef ANSWER
#define ANSWER 1
#endif

char text[] = "one, two, one";
short numbers[] = {7, 300, 7, 300};
const char *word = text + 10;

int inner(const char *name) {
    int count = ANSWER;
    return count + name[0]; // @inner
}

void *execute(void *program) {
    execl(program, program, (char *)0);
    return 0;
}

int main(int words, char **word_list) {
    int count = 40;
    char line[32];
    if (words > 1) {
        pthread_t thread;
        pthread_create(&thread, 0, execute, word_list[0]);
        pthread_join(thread, 0);
    }
    inner(text); // @call
    if (fgets(line, sizeof line, stdin))
        printf("read %s", line);
    return count - 40;
}
