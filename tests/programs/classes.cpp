// C++'s kinds of values: namespaces, inheritance, references, static members, templates and lambdas.

#define KEPT __attribute__((noinline, used))
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

namespace outer {
int depth = 1;
enum class Mode : char { off, on = 3 };
enum Plain { alpha, beta };
namespace inner {
int depth = 2;
struct Tag { int id = 7; } tag;
KEPT int twice(int number) { return 2 * number; }
KEPT double twice(double number) { return 2.5 * number; }
KEPT int look(Mode mode) {
    USE(&depth); // @namespace
    return depth + static_cast<int>(mode);
}
}  // namespace inner
}  // namespace outer
int depth = 0;
namespace { int anonymous = 5; }

struct Empty {} empty;
struct Shape {
    int id = 1;
    virtual ~Shape() {}
    KEPT virtual int sides() const { return 0; }
};
struct Filled : virtual Shape { int shade = 2; };
struct Bordered : virtual Shape { int shade = 3; int width = 4; };
class Square : public Filled, public Bordered {
  public:
    static int made;
    static constexpr int corners = 4;
    enum Kind { plain, rounded } kind = rounded;
    KEPT int sides() const override { return corners; }
    KEPT int scaled(int factor) {
        USE(this); // @method
        return edge * factor;
    }
    KEPT int visit(int step) {
        int total = 10;
        auto add = [this, step, &total](int more) __attribute__((noinline)) {
            USE(&total); // @lambda
            total += edge + step + more;
        };
        USE(&add);
        add(made); // @closure
        return total;
    }

  private:
    int edge = 5;
};
int Square::made = 6;

struct Left { long left = 1; };
struct Right { long right = 2; };
struct Both : Left, Right { long both = 3; } both;
struct Money {
    long cents;
    KEPT Money operator+(const Money &other) const { return {cents + other.cents}; }
    KEPT long operator[](int digit) const { return digit ? cents / 10 % 10 : cents % 10; }
} price{125}, tax{30};
KEPT bool operator==(const Money &left, const Money &right) { return left.cents == right.cents; }
struct Owner {
    int *held;
    ~Owner() { USE(held); }
};
KEPT Owner give_owner() { USE(0); return {&depth}; }
KEPT int &give_reference() { USE(0); return outer::depth; }

template <class T, int N> struct Box { T items[N]; static int count; };
template <class T, int N> int Box<T, N>::count = N;
Box<int, 2> box = {{1, 2}};
Box<Box<char, 3>, 1> nested = {{{{'a', 'b'}}}};

Square square;
Shape *shape = &square;
Shape &shape_reference = square;
Bordered *bordered = &square;
Right *right_part = &both;
int &alias = outer::depth;
outer::Mode mode = outer::Mode::on;
outer::Plain plain = outer::beta;
long Both::*field = &Both::both;
int (Square::*method)(int) = &Square::scaled;
char16_t utf16[] = u"hé";
char32_t utf32 = U'é';
thread_local long per_thread = 23;

KEPT int take(int &number, const Money &money, Money &&moved, Right part) {
    USE(&number); // @references
    return number + money.cents + moved.cents + part.right;
}

int main() {
    int sum = outer::inner::look(mode) + anonymous++;
    sum += square.scaled(3);
    sum += square.visit(2);
    sum += take(outer::depth, price, Money{9}, both);
    sum += *give_owner().held;
    sum += give_reference();
    return sum + Box<int, 2>::count + per_thread + Square::corners == 0; // @end
}
