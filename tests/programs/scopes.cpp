// Names that come from what is around the code. Each hides a global that means something else.

int N = 1000, limit = 1000, width = 1000, shared = 1000, scale = 1000, calls = 1000, half = 1000, later = 1000;
typedef char T, U, real, Local;

namespace lib {
inline namespace v2 {
int version = 2;
}
namespace deep {
int depth = 9;
}
int shared = 11, opened = 12;
}  // namespace lib

namespace alias = lib::deep;
namespace second_alias = alias;
using lib::deep::depth;

struct Root {
    using real = double;
    enum { width = 8 };
    static int limit;
};
int Root::limit = 77;

struct Middle : Root {};

struct Leaf : Middle {
    static real of_class() {
        using lib::shared;
        real sum = limit + width + shared;
        return sum;  // @static_method
    }
};

enum class Side { left, right };

namespace app {
using namespace lib;
int scale = 3;

template <typename T, int N, Side side, long offset> struct Tile {
    T cells[N];

    template <typename U> U convert(U start) {
        constexpr int half = N / 2;
        static int calls = 5;
        struct Local {
            int halves[2];
        } local{};
        auto add = [&](int index) {
            return start + cells[index] + N + scale + calls + half + later;  // @lambda
        };
        static int later = 6;
        return add(local.halves[0]) + opened + later;  // @method
    }
};

template <int N> inline __attribute__((always_inline)) int times(int value) {
    return value * N;  // @inlined
}

template <int N> int outer(int value) { return times<N + 1>(value); }
}  // namespace app

int main() {
    app::Tile<short, 4, Side::right, -2> tile{};
    T t = 0;
    U u = 0;
    real r = 0;
    Local l = 0;
    tile.convert(Leaf::of_class() + Leaf().width);
    return app::outer<6>(t + u + r + l) + lib::version + second_alias::depth + depth;
}
