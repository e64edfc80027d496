// Loops, branches, recursion, templates and virtual calls, to be stepped through at every optimisation.
#define KEPT __attribute__((noinline))

volatile int sink;

template <typename T> static inline void exchange(T &one, T &other) {
    T kept = one; // @kept
    one = other;
    other = kept;
}

KEPT void sort(int *items, int count) {
    for (int end = count - 1; end > 0; end--) // @end
        for (int i = 0; i < end; i++) // @i
            if (items[i] > items[i + 1])
                exchange(items[i], items[i + 1]);
    sink = items[0];
}

struct Shape {
    virtual int area(int scale) const = 0;
};

struct Square : Shape {
    int side = 3;
    int area(int scale) const override {
        sink = scale;
        return side * side * scale;
    }
};

KEPT int gather(const Shape &shape, int times) {
    int total = 0; // @total
    for (int turn = 0; turn < times; turn++) { // @turn
        switch (turn % 3) {
        case 0:
            total += shape.area(turn);
            break;
        case 1:
            sink = total;
            break;
        default:
            total -= turn;
        }
    }
    return total;
}

KEPT int depth(int left) {
    if (left == 0)
        return sink;
    int below = depth(left - 1); // @below
    sink = below;
    return below + 1;
}

int main(int count, char **) {
    int items[] = {9, 7, 8, 3, 5, 1, 6, 2};
    sort(items, 7 + count);
    Square square;
    sink = gather(square, 8 + count);
    sink = depth(4 + count);
    sink = 0;
    return sink;
}
