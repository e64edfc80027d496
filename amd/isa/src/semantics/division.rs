//! The three steps that, around a Newton iteration, make a correctly rounded division.

use super::number::{power_of_two, scale};
use super::{Float, Type};

/// The power of two by which extreme operands are brought into range.
#[inline(always)]
fn step<T: Float>() -> i32 {
    if T::TYPE == Type::Double { 128 } else { 64 }
}

/// Scales `value`, which is one of the other two, so that the iteration meets no denormal. The flag tells
/// that only one of them gets scaled, and so the quotient must be scaled back.
#[inline(always)]
pub fn prescale<T: Float>(value: T, denominator: T, numerator: T) -> (T, bool) {
    let up = value * T::narrow(power_of_two(step::<T>()));
    let down = value * T::narrow(power_of_two(-step::<T>()));
    let if_it_is = |operand: T, scaled: T| if value == operand { scaled } else { value };

    let smallest_normal = T::decode(T::SMALLEST_NORMAL).widen();
    let tiny_reciprocal = denominator.widen().abs() * smallest_normal > 1.0;
    let tiny_quotient = (numerator.widen() / denominator.widen()).abs() < smallest_normal;
    let huge_quotient = numerator.biased_exponent() - denominator.biased_exponent() >= (T::BIAS + 1) * 3 / 4;

    if numerator.magnitude() == 0 || denominator.magnitude() == 0 {
        (T::narrow(f64::NAN), false)
    } else if huge_quotient {
        (if_it_is(denominator, up), true)
    } else if denominator.is_denormal() {
        (up, false)
    } else if tiny_reciprocal && tiny_quotient {
        (if_it_is(denominator, down), true)
    } else if tiny_reciprocal {
        (down, false)
    } else if tiny_quotient {
        (if_it_is(numerator, up), true)
    } else if numerator.biased_exponent() <= T::FRACTION_BITS as i32 + 1 {
        (up, false)
    } else {
        (value, false)
    }
}

/// The last step of the iteration, which also undoes [`prescale`], all with one rounding.
#[inline(always)]
pub fn fused_and_rescaled<T: Float>(a: T, b: T, estimate: T, scaled: bool) -> T {
    let quotient = a.fused(b, estimate);
    if scaled { rescale(quotient, a.fused(b, estimate - quotient)) } else { quotient }
}

/// `error` is what rounding took from `quotient`.
#[cold]
fn rescale<T: Float>(quotient: T, error: T) -> T {
    if quotient.biased_exponent() >= T::BIAS {
        return scale(quotient, step::<T>());
    }
    let result = scale(quotient, -step::<T>());
    // A denormal result is rounded again. Where that looks like a tie, the first error decides.
    let lost = quotient - scale(result, step::<T>());
    let is_tie = lost.magnitude() == scale(T::decode(1), step::<T>() - 1).magnitude();
    if is_tie && error.magnitude() != 0 && error.is_negative() == lost.is_negative() {
        scale(quotient + lost, -step::<T>())
    } else {
        result
    }
}

/// Gives the quotient its sign, and settles the cases that the iteration cannot.
#[inline(always)]
pub fn fix_up<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    let underflows =
        numerator.biased_exponent() - denominator.biased_exponent() < -(T::BIAS + T::FRACTION_BITS as i32);
    let iterated = denominator.is_ordinary() & numerator.is_ordinary() & !quotient.is_not_a_number();
    if iterated & !underflows {
        T::decode(quotient.magnitude() | (denominator.encode() ^ numerator.encode()) & T::SIGN)
    } else {
        T::narrow(numerator.widen() / denominator.widen())
    }
}
