// Floating-point operations whose results IEEE 754 fixes, against the host's.
#pragma once
#include "integers.h"
#include <cfenv>

using bf16 = __bf16;

// Any NaN is as good as another.
template <class T> BOTH u64 hashed(T value) { return value != value ? 1 : as<u64>(double(value)); }

template <class... T> BOTH u64 all_floats(T... values) { return all(hashed(values)...); }

// Converting a value that does not fit is undefined.
template <class To, class From> BOTH To converted(From value) {
    using Limits = std::numeric_limits<To>;
    return double(value) > double(Limits::min()) && double(value) < double(Limits::max()) ? To(value) : 0;
}

template <class T> BOTH u64 arithmetic(T a, T b, T c) {
    T sum = a + b, difference = -a - c, product = a * __builtin_elementwise_abs(b), twice = a * T(2);
    return all(all_floats(sum, difference, product, twice, a < b ? -a : c), a == b, a <= c, !(a > b), a != c);
}

template <class T> BOTH u64 roundings(T a) {
    return all_floats(__builtin_elementwise_floor(a), __builtin_elementwise_ceil(a), __builtin_elementwise_trunc(a),
                      __builtin_elementwise_roundeven(a), __builtin_elementwise_round(a));
}

template <class T> BOTH u64 conversions(T a) {
    return all(all_floats(float(a), double(a), f16(float(a))), converted<i16>(a), converted<i32>(a), converted<u32>(a),
               converted<i64>(a), converted<u64>(a), __builtin_isnan(a), __builtin_isinf(a), __builtin_isnormal(a));
}

// C leaves the order of the two zeros open, and adding zero hides it.
template <class T> BOTH u64 extremes(T a, T b, T c) {
    auto quiet = [](T value) { return value == value ? value : T(NAN); };
    T low = __builtin_elementwise_min(quiet(a), quiet(b)), high = __builtin_elementwise_max(quiet(a), quiet(b));
    return all_floats(low + 0.0, high + 0.0, __builtin_elementwise_min(low, quiet(c)) + 0.0);
}

template <class T, class Bits> BOTH u64 pairs(Bits x, Bits y, Bits z) {
    auto a = as<Vector<T, 2>>(x), b = as<Vector<T, 2>>(y), c = as<Vector<T, 2>>(z);
    Vector<T, 2> sum = a + b.yx, product = -a * c.xx, scaled = b * T(4), shifted = c - Vector<T, 2>{1, 3};
    return all_floats(sum.x, sum.y, product.x, product.y, scaled.x, scaled.y, shifted.x, shifted.y);
}

template <class T> BOTH u64 split(T a, int by) {
    int exponent;
    T mantissa = std::frexp(a, &exponent);
    return all(all_floats(mantissa, std::ldexp(a, by % 2300)), __builtin_isfinite(a) ? exponent : 0);
}

// The compiler must not move arithmetic across a change of mode.
template <class T> BOTH T pinned(T value) {
    volatile T copy = value;
    return copy;
}

template <class T> BOTH u64 pinned_arithmetic(T a, T b, T c) {
    return all_floats(pinned(pinned(a) + b), pinned(pinned(a) * b), pinned(std::fma(pinned(a), b, c)), pinned(float(pinned(c))));
}

// MODE's rounding bits, for all formats.
enum { NEAREST = 0, UP = 5, DOWN = 10, TOWARD_ZERO = 15 };

// In assembly, since on gfx9 the compiler undoes a change that it knows of before each double operation.
template <int ROUNDING, class T> __device__ u64 directed(T a, T b, T c) {
    asm volatile("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), %0" ::"n"(ROUNDING) : "memory");
    u64 result = pinned_arithmetic(a, b, c);
    asm volatile("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), %0" ::"n"(NEAREST) : "memory");
    return result;
}

template <class T> u64 directed_on_host(int direction, T a, T b, T c) {
    fesetround(direction);
    u64 result = pinned_arithmetic(a, b, c);
    fesetround(FE_TONEAREST);
    return result;
}

__device__ float product_flushing_denormals(float a, float b) {
    const int single_denormal_mode = 1 | 4 << 6 | 1 << 11;
    __builtin_amdgcn_s_setreg(single_denormal_mode, 0);
    float product = pinned(pinned(a) * b);
    __builtin_amdgcn_s_setreg(single_denormal_mode, 3);
    return product;
}

float flushed(float value) { return std::fpclassify(value) == FP_SUBNORMAL ? copysignf(0, value) : value; }

template <class T> void check_format(const char *name) {
    auto function = [] BOTH(T a, T b, T c) { return all(arithmetic(a, b, c), roundings(a), conversions(b), extremes(a, b, c)); };
    compare<T>(name, function, function);
}

void check_floats() {
    check_format<f16>("f16");
    check_format<float>("float");
    check_format<double>("double");
    SAME(bf16, arithmetic(a, b, c));
    SAME(f16, f16(a / b));
    SAME(float, a / b);
    SAME(double, a / b);
    SAME(float, __builtin_sqrtf(a));
    SAME(double, __builtin_sqrt(a));
    AGREE(f16, __builtin_fmaf16(a, b, -c), f16(double(a) * b - c));
    SAME(f16, fmaf(a, b, c));
    SAME(float, fmaf(a, -b, c));
    SAME(double, fma(a, b, -c));
    SAME(float, split(a, as<i32>(b)));
    SAME(double, split(a, as<i64>(b)));
    SAME(float, all_floats(bf16(a), fmodf(a, b)));
    AGREE(float, __builtin_amdgcn_fmed3f(a * b, 0, 1) + 0.0f, a * b > 0 ? std::min(a * b, 1.0f) : 0.0f);
    SAME(u64, all_floats(float(a), float(i64(a)), double(b), double(i64(b)), float(u32(c)), float(i32(c)), double(u32(c)),
                         f16(i16(a)), f16(u16(b)), float(u8(c >> 8))));
    SAME(u32, pairs<f16>(a, b, c));
    SAME(u64, pairs<float>(a, b, c));
    AGREE(float, directed<TOWARD_ZERO>(a, b, c), directed_on_host(FE_TOWARDZERO, a, b, c));
    AGREE(float, directed<UP>(a, b, c), directed_on_host(FE_UPWARD, a, b, c));
    AGREE(double, directed<DOWN>(a, b, c), directed_on_host(FE_DOWNWARD, a, b, c));
    AGREE(float, product_flushing_denormals(a, b), flushed(flushed(a) * flushed(b)));
}
