// The device maths library, against the host's in long double.
#pragma once
#include "check.h"
#include <limits>

template <class T> long double error_in_ulps(T got, long double exact) {
    using Limits = std::numeric_limits<T>;
    if (same(got, T(exact))) return 0;
    if (!std::isfinite(got) || !std::isfinite(exact)) return INFINITY;
    int exponent = std::max(ilogbl(exact), Limits::min_exponent - 1);
    return fabsl(got - exact) / ldexpl(1, exponent - (Limits::digits - 1));
}

template <class T, class Device, class Exact> void within(const char *name, double ulps, Device device, Exact exact) {
    // Half of the inputs are of everyday size.
    auto inputs = awkward_values<T>(3 * SAMPLES, checks);
    for (size_t i = 0; i < inputs.size() / 2; i++) inputs[i] = ldexp(i64(scramble(i)), -59 - int(i / 3 % 6));
    // Signalling NaNs are outside the library's contract.
    for (T &input : inputs) input = input == input ? input : NAN;
    auto results = on_device<T>(device, inputs);
    for (int i = 0; i < SAMPLES; i++) {
        T a = inputs[3 * i], b = inputs[3 * i + 1];
        long double error = error_in_ulps(results[i], exact(a, b));
        if (error <= ulps) continue;
        report(name, false);
        printf("  of %a, %a is %a, which is %Lg ulps from %La\n", a, b, results[i], error, exact(a, b));
        return;
    }
    report(name, true);
}

#define WITHIN_FOR(T, ulps, device, exact) \
    within<T>(#T ": " #device, ulps, [] __device__(T a, T b, T) { return device; }, [](long double a, long double b) { return exact; })
#define WITHIN(ulps, device, exact) (WITHIN_FOR(float, ulps, device, exact), WITHIN_FOR(double, ulps, device, exact))

// The bounds are OpenCL's, which the library is written to meet.
void check_maths() {
    WITHIN(4, sin(a), sinl(a));
    WITHIN(4, cos(a), cosl(a));
    WITHIN(5, tan(a), tanl(a));
    WITHIN(4, asin(a), asinl(a));
    WITHIN(4, acos(a), acosl(a));
    WITHIN(6, atan2(a, b), atan2l(a, b));
    WITHIN(4, sinh(a), sinhl(a));
    WITHIN(5, tanh(a), tanhl(a));
    WITHIN(4, asinh(a), asinhl(a));
    WITHIN(3, exp(a), expl(a));
    WITHIN(3, exp2(a), exp2l(a));
    WITHIN(3, expm1(a), expm1l(a));
    WITHIN(3, log(a), logl(a));
    WITHIN(3, log10(a), log10l(a));
    WITHIN(2, log1p(a), log1pl(a));
    WITHIN(16, pow(a, b), powl(a, b));
    WITHIN(2, cbrt(a), cbrtl(a));
    WITHIN(4, hypot(a, b), hypotl(a, b));
    WITHIN(16, erf(a), erfl(a));
    WITHIN(16, erfc(a), erfcl(a));
    WITHIN(16, tgamma(a), tgammal(a));
    WITHIN(0, remainder(a, b), remainderl(a, b));
    WITHIN_FOR(float, 2, rsqrtf(a), 1 / sqrtl(a));
    WITHIN_FOR(double, 2, rsqrt(a), 1 / sqrtl(a));
}
