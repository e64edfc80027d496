// Offloaded regions, for OpenMP and for OpenACC.
#include <stdio.h>

enum { COUNT = 128 };

#ifdef _OPENACC
#pragma acc routine seq
#else
#pragma omp begin declare target
#endif
static double twice(double x) {
    double doubled = 2 * x; // @twice
    return doubled;
}
#ifndef _OPENACC
#pragma omp end declare target
#endif

static void sweep(int n, double *u, double *v) {
    double scale = 0.5; // @before
#ifdef _OPENACC
#pragma acc parallel loop gang worker num_gangs(2) num_workers(4) copyin(u[0:n]) copyout(v[0:n]) // @acc
#else
#pragma omp target teams distribute parallel for num_teams(2) map(to: u[0:n]) map(from: v[0:n]) // @omp
#endif
    for (int i = 0; i < n; i++) { // @loop
        double mean = scale * u[i]; // @first
        v[i] = twice(mean) + 1; // @second
    }
    printf("v[10] = %g\n", v[10]); // @after
}

// Serial code around a parallel loop, which compilers make several functions of.
static void add_up(int n, double *v) {
    double total = 0;
#ifdef _OPENACC
#pragma acc parallel num_gangs(1) num_workers(4) copy(v[0:n], total) // @acc_block
#else
#pragma omp target map(v[0:n], total) // @omp_block
#endif
    {
        double offset = v[1]; // @serial
#ifdef _OPENACC
#pragma acc loop worker
#else
#pragma omp parallel for num_threads(4)
#endif
        for (int k = 0; k < n; k++) {
            v[k] -= offset; // @nested
        }
        total = v[0] + v[n - 1]; // @joined
    }
    printf("total = %g\n", total);
}

// Clang 21 crashes on this reduction when it optimises.
#if defined _OPENMP && !defined __OPTIMIZE__
// Indices among private copies, and variables that are mapped whole.
static void weigh(int n) {
    double weights[4] = {1, 2, 4, 8}, rows[n], term, sum = 0;
    struct { double factor; } by = {3};
    for (int row = 0; row < n; row++) rows[row] = 10 * row;
#pragma omp target teams distribute parallel for collapse(2) num_teams(1) private(term) reduction(+: sum)
    for (int row = 1; row < n; row++) {
        for (long column = 0; column < n; column += 2) {
            term = by.factor * weights[column] + rows[row];
            sum += term; // @term
        }
    }
    printf("sum = %g\n", sum);
}
#endif

int main(void) {
    static double u[COUNT], v[COUNT];
    for (int i = 0; i < COUNT; i++) u[i] = 100 + i;
    sweep(COUNT, u, v);
    add_up(COUNT, v);
#if defined _OPENMP && !defined __OPTIMIZE__
    weigh(4);
#endif
    return 0;
}
