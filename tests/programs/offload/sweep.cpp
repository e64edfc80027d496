// An offloaded region in a method of a template.
#include <cstdio>
#include <vector>

namespace heat {

template <typename Real> Real twice(Real x) {
    Real doubled = 2 * x; // @twice
    return doubled;
}

template <typename Real> struct Rod {
    int n;

    void sweep(const Real *u, Real *v) const {
        Real scale = 0.5; // @before
#pragma omp target teams distribute parallel for num_teams(2) map(to: u[0:n]) map(from: v[0:n]) // @omp
        for (int i = 0; i < n; i++) { // @loop
            Real mean = scale * u[i]; // @first
            v[i] = twice(mean) + 1; // @second
        }
        std::printf("v[10] = %g\n", v[10]); // @after
    }
};

}

int main() {
    const heat::Rod<double> rod{128};
    std::vector<double> u(rod.n), v(rod.n);
    for (int i = 0; i < rod.n; i++) u[i] = 100 + i;
    rod.sweep(u.data(), v.data());
}
