// C's kinds of values, as globals, as locals and as results.

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define KEPT __attribute__((noinline, used))
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum colour { red, green = 5, blue };
enum flags { readable = 1, writable = 2, hidden = 8 };
typedef struct point { int x, y; } point;
typedef point *point_pointer;
typedef float quartet __attribute__((vector_size(16)));
struct node { int value; struct node *next; const char *name; };
struct bits { unsigned low : 3; int middle : 7; bool flag : 1; uint64_t wide : 40; enum colour colour : 4; };
struct mixed {
    char tag;
    union { int number; float real; unsigned char bytes[4]; };
    struct { short left; long right; } inner;
    point corners[2];
    int (*callback)(int, const char *);
};
struct tail { int length; char text[]; };
struct opaque;
struct reals { double first; float second; };
struct halves { int number; double real; };
struct large { long words[5]; };

int number = 42;
unsigned big = 4000000000u;
short small = -7;
long long huge = -1234567890123;
unsigned __int128 enormous = (unsigned __int128)1 << 127;
__int128 negative = -5;
char letter = 'a';
signed char tiny = -3;
uint8_t byte = 200;
bool truth = true;
float single = 0.1f;
double real = 2.5;
long double precise = 1.1L;
double specials[] = {0.0, -0.0, 1e100, 1e-5, 123456789012345678.0, __builtin_inf(), __builtin_nan("")};
double complex imaginary = 1.5 - 2.0 * I;
quartet vector = {1, 2.5, 3, 4};
enum colour colour = green, stray = 77;
enum flags flags = readable | hidden, odd_flags = writable | 32;
point origin = {3, 4};
point_pointer corner = &origin;
struct node last = {2, NULL, "last"}, first = {1, &last, "first"};
struct bits bits = {5, -9, true, 0xfedcba9876, blue};
struct tail tail = {2, "hi"};
struct opaque *opaque = (struct opaque *)16;
int primes[] = {2, 3, 5, 7, 11, 13};
int matrix[2][3] = {{1, 2, 3}, {4, 5, 6}};
int runs[40] = {1, 1, 1, [20] = 9};
int ramp[300];
int grid[30][30];
int million[1000000];
char padded[32] = "abc";
char escapes[] = "tab\t quote\" \\ \033[31m \177 \351 é";
char names[3][12] = {"one", "two"};
char page[5000];
const char *greeting = "hello", *nothing = NULL, *wild = (const char *)8;
const char *words[] = {"a", "b", NULL};
wchar_t wide[] = L"wide é";
void *anywhere = &primes[2];
_Thread_local int per_thread = 17;
static int secret = 99;

KEPT int count(int start, const char *text) { return start + (int)strlen(text); }
struct mixed mixed = {'m', {.number = 1078530011}, {1, 2}, {{1, 2}, {3, 4}}, count};

KEPT char give_char(void) { USE(0); return letter; }
KEPT float give_float(void) { USE(0); return single; }
KEPT long double give_long_double(void) { USE(0); return precise; }
KEPT __int128 give_int128(void) { USE(0); return negative; }
KEPT double complex give_complex(void) { USE(0); return imaginary; }
KEPT quartet give_vector(void) { USE(0); return vector; }
KEPT struct bits give_bits(void) { USE(0); return bits; }
KEPT struct reals give_reals(void) { USE(0); return (struct reals){real, single}; }
KEPT struct halves give_halves(void) { USE(0); return (struct halves){number, real}; }
KEPT struct large give_large(void) { USE(0); return (struct large){{1, 2, 3, 4, number}}; }
KEPT const char *give_text(void) { USE(0); return greeting; }

KEPT double add_all(char a, short b, int c, long d, float e, double f, int g, int h, int i, long double j) {
    return a + b + c + d + e + f + g + h + i + j;
}
KEPT double add_parts(point a, struct reals b, struct halves c, struct large d) {
    return a.x + a.y + b.first + b.second + c.number + c.real + d.words[4];
}

KEPT int inspect(int length, point where, const char *label, float scale, int (*rows)[length]) {
    static int calls;
    int squares[length];
    point moved = {where.x + 1, where.y * 2};
    double product = scale * length;
    for (int index = 0; index < length; index++)
        squares[index] = index * index;
    {
        int length = moved.x + ++calls;
        USE(squares);
        USE(label); // @inside
        secret += length;
    }
    return squares[1] + moved.y + rows[1][0] + (int)product;
}

KEPT long walk(int turns, double weight, point start, unsigned char step) {
    const int fixed = 12;
    long total = 0;
    point at = start;
    struct reals mean = {weight, 0};
    int *cursor = &at.x;
    unsigned __int128 power = 1;
    int turn = 0, sign = 1;
    for (; turn < turns; turn++) {
        USE(total); // @first
        *cursor += step * sign;
        at.y -= turn;
        total += count(at.x, greeting); // @second
        mean.second += at.y * weight;
        power *= big;
        USE((long)power); // @third
        sign = -sign;
        total += count(at.y + fixed, greeting); // @fourth
    }
    return total + mean.second + mean.first + (long)(power >> 64);
}

int main(void) {
    for (int index = 0; index < 300; index++) ramp[index] = index;
    for (int index = 0; index < 900; index++) grid[index / 30][index % 30] = index;
    for (int index = 0; index < 1000000; index++) million[index] = index * 7;
    for (int index = 0; index < 4999; index++) page[index] = 'a' + index % 26;
    int result = inspect(primes[1], origin, greeting, single, matrix);
    USE(&result);

    volatile double sum = give_char() + give_float();
    sum += give_long_double();
    sum += give_int128();
    sum += creal(give_complex());
    sum += give_vector()[1];
    sum += give_bits().low;
    struct reals reals = give_reals();
    struct halves halves = give_halves();
    struct large large = give_large();
    USE(give_text());
    sum += add_parts(origin, reals, halves, large);
    sum += walk(number, real, origin, byte);
    return secret + per_thread == 0; // @end
}
