// One of each kind of name and type that debug information has to describe.
#include <stddef.h>
#include <stdio.h>

namespace shapes {
enum Colour { red, green = 5, blue = -2 };
enum class Size : unsigned char { small = 1, large = 200 };

struct Base {
    virtual int sides() const { return 0; }
    int id = 7;
};
struct Left : virtual Base {
    int left = 1;
};
struct Right : virtual Base {
    int right = 2;
};
class Diamond : public Left, Right {
  public:
    static const int corners = 4;
    static int made;
    Diamond() { made++; }
    __attribute__((noinline)) int sides() const override {
        return corners + right;
    }
    bool operator<(const Diamond &other) const { return left < other.left; }
};
int Diamond::made = 0;

template <typename T, int N> struct Row {
    typedef T value_type;
    T cells[N];
    __attribute__((noinline)) T at(int index) const {
        return cells[index];
    }
};
} // namespace shapes

namespace {
int hidden = 3;
}

struct Flags {
    unsigned low : 3;
    int middle : 7;
    unsigned long long high : 40;
    union {
        int whole;
        char bytes[4];
    };
};

typedef float Quad __attribute__((vector_size(16)));

Flags flags;
Quad quad;
short grid[2][3];
const char *const *names;
int (*handlers[2])(int, ...);
int shapes::Left::*field = &shapes::Left::left;
int (shapes::Base::*method)() const = &shapes::Base::sides;
shapes::Colour colour = shapes::blue;
shapes::Size size = shapes::Size::large;
thread_local int per_thread = 9;
volatile int sink;

__attribute__((noinline)) int twice(int value) {
    return 2 * value; // @twice
}

__attribute__((noinline)) double twice(double value) {
    return 2 * value;
}

__attribute__((always_inline)) static inline int clamp(int value, int &limit) {
    sink = value; // @clamp
    return value > limit ? limit : value;
}

__attribute__((noinline)) int total(int count) {
    int sum = 0;
    // @comment
    for (int i = 0; i < count; i++) { // @loop
        int step = clamp(i, hidden); // @inner
        sum += step;
    }
    return clamp(sum, count);
}

int main(int argc, char **) {
    shapes::Diamond diamond;
    shapes::Row<int, 2> whole = {{1, 2}};
    shapes::Row<double, 3> real = {{1, 2, 3}};
    int sum = twice(argc) + twice(0.5 * argc) + total(argc + 4);
    sum += whole.at(argc) + real.at(argc) + diamond.sides() + (diamond < diamond) + hidden++;
    fprintf(stdout, "%d\n", sum + per_thread);
    return 0;
}
