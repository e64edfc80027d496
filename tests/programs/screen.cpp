// Whatever makes a full-screen debugger's life hard, one mode for each.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

struct Point {
    int x, y;
};

template <typename...> struct Wrapper_with_a_name_that_goes_on_and_on_and_on {};
template <typename T> using Twice = Wrapper_with_a_name_that_goes_on_and_on_and_on<T, T>;

template <typename T> int verbose(T) {
    return 7; // @verbose
}

int add(int left, int right) {
    int sum = left + right; // @add
    return sum;
}

int descend(int depth) {
    if (depth == 0) return 0; // @bottom
    return 1 + descend(depth - 1);
}

// More than 10 MB, with every escape that could wreck a terminal, and then no end.
void flood() {
    for (long line = 0;; line++) {
        printf("\033[31mflood\033[0m \033]0;title\007\033[?1049l\033[2J\033[1;1H\033[6n\033]52;c;ZXZpbA==\007");
        printf("\n%040ld\n", line);
    }
}

// Three instructions that end where their mapping does.
void run_at_edge() {
    char *pages = (char *)mmap(0, 3 * 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(pages, 4096);
    munmap(pages + 2 * 4096, 4096);
    memset(pages + 4096, 0x90, 4096);
    memcpy(pages + 2 * 4096 - 3, "\xcc\xf8\xc3", 3);
    ((void (*)())(pages + 2 * 4096 - 3))();
}

int main(int count, char **arguments) {
    const char *mode = count > 1 ? arguments[1] : ""; // @main
    Point point = {3, 4};
    char word[16] = "breakers";
    int squares[250];
    for (int i = 0; i < 250; i++) squares[i] = i * i;
    int total = add(point.x, point.y); // @call
    total += 100; /* 波面を砕く */ // @wide
    if (!strcmp(mode, "flood")) flood(); // @modes
    if (!strcmp(mode, "edge")) run_at_edge();
    if (!strcmp(mode, "deep")) descend(200);
    if (!strcmp(mode, "verbose")) verbose(Twice<Twice<Twice<Twice<Twice<Twice<int>>>>>>());
    if (!strcmp(mode, "spin")) {
        puts("spinning");
        while (true) total = 0; // @spin
    }
    if (!strcmp(mode, "ask")) {
        printf("Your name? ");
        fflush(stdout);
        if (scanf("%15s", word) != 1) return 1;
    }
    printf("%s: 波 total=%d y=%d\n", word, total, point.y); // @print
    return squares[0];
}
