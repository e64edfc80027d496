//! The three floating-point formats behind one trait.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Sub};

use super::Value;

pub trait Float: Value + PartialOrd + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    const FRACTION_BITS: u32;
    const EXPONENT_BITS: u32;
    const BIAS: i32 = (1 << (Self::EXPONENT_BITS - 1)) - 1;
    const SIGN: u64 = 1 << (Self::EXPONENT_BITS + Self::FRACTION_BITS);
    const SMALLEST_NORMAL: u64 = 1 << Self::FRACTION_BITS;
    const INFINITE: u64 = Self::SIGN - Self::SMALLEST_NORMAL;
    const QUIET: u64 = 1 << (Self::FRACTION_BITS - 1);

    fn widen(self) -> f64;
    /// Rounds as the host is set to.
    fn narrow(value: f64) -> Self;
    fn fused(self, factor: Self, addend: Self) -> Self;

    #[inline(always)]
    fn magnitude(self) -> u64 {
        self.encode() & (Self::SIGN - 1)
    }

    #[inline(always)]
    fn is_negative(self) -> bool {
        self.encode() & Self::SIGN != 0
    }

    #[inline(always)]
    fn is_not_a_number(self) -> bool {
        self.magnitude() > Self::INFINITE
    }

    #[inline(always)]
    fn is_signalling(self) -> bool {
        self.is_not_a_number() & (self.encode() & Self::QUIET == 0)
    }

    #[inline(always)]
    fn quieted(self) -> Self {
        Self::decode(self.encode() | Self::QUIET)
    }

    #[inline(always)]
    fn is_denormal(self) -> bool {
        (1..Self::SMALLEST_NORMAL).contains(&self.magnitude())
    }

    /// Neither zero, infinite nor NaN.
    #[inline(always)]
    fn is_ordinary(self) -> bool {
        (1..Self::INFINITE).contains(&self.magnitude())
    }

    #[inline(always)]
    fn flushed(self) -> Self {
        if self.magnitude() < Self::SMALLEST_NORMAL { Self::decode(self.encode() & Self::SIGN) } else { self }
    }

    #[inline(always)]
    fn biased_exponent(self) -> i32 {
        (self.magnitude() >> Self::FRACTION_BITS) as i32
    }
}

impl Float for f32 {
    const FRACTION_BITS: u32 = 23;
    const EXPONENT_BITS: u32 = 8;

    #[inline(always)]
    fn widen(self) -> f64 {
        self as f64
    }

    #[inline(always)]
    fn narrow(value: f64) -> f32 {
        value as f32
    }

    #[inline(always)]
    fn fused(self, factor: f32, addend: f32) -> f32 {
        self.mul_add(factor, addend)
    }
}

impl Float for f64 {
    const FRACTION_BITS: u32 = 52;
    const EXPONENT_BITS: u32 = 11;

    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }

    #[inline(always)]
    fn narrow(value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn fused(self, factor: f64, addend: f64) -> f64 {
        self.mul_add(factor, addend)
    }
}

/// An IEEE half. Arithmetic goes through `f64`, which is wide enough that rounding twice does no harm.
/// The `half` crate would round to nearest, whatever MODE says.
#[derive(Clone, Copy, Debug)]
pub struct Half(pub u16);

impl Half {
    const FRACTION_GAP: u32 = f64::FRACTION_BITS - Half::FRACTION_BITS;
    const BIAS_GAP: i32 = f64::BIAS - Half::BIAS;
    /// The distance between denormals.
    const QUANTUM: f64 = power_of_two(1 - Half::BIAS - Half::FRACTION_BITS as i32);
}

impl Float for Half {
    const FRACTION_BITS: u32 = 10;
    const EXPONENT_BITS: u32 = 5;

    #[inline]
    fn widen(self) -> f64 {
        let shifted = self.magnitude() << Self::FRACTION_GAP;
        let magnitude = if self.magnitude() < Self::SMALLEST_NORMAL {
            (self.magnitude() as i32 as f64 * Self::QUANTUM).to_bits()
        } else if self.magnitude() < Self::INFINITE {
            shifted + ((Self::BIAS_GAP as u64) << f64::FRACTION_BITS)
        } else {
            shifted | <f64 as Float>::INFINITE
        };
        f64::from_bits(magnitude | if self.is_negative() { f64::SIGN } else { 0 })
    }

    #[inline]
    fn narrow(value: f64) -> Half {
        // Adding a number so large that only a half's digits survive leaves the rounding to the host.
        let exponent = (value.biased_exponent() - f64::BIAS).clamp(1 - Self::BIAS, Self::BIAS + 1);
        let large = power_of_two(exponent + Self::FRACTION_GAP as i32).copysign(value);
        let rounded = (value + large) - large;
        // Scaled like this, it overflows exactly where a half does.
        let scaled = rounded * power_of_two(Self::BIAS_GAP);
        let magnitude = if rounded.magnitude() < power_of_two(1 - Self::BIAS).to_bits() {
            (rounded.abs() / Self::QUANTUM) as u64
        } else {
            let rebias = (2 * Self::BIAS_GAP as u64) << Self::FRACTION_BITS;
            (scaled.magnitude() >> Self::FRACTION_GAP).wrapping_sub(rebias)
        };
        Half::decode(magnitude | if value.is_sign_negative() { Self::SIGN } else { 0 })
    }

    #[inline(always)]
    fn fused(self, factor: Half, addend: Half) -> Half {
        Half::narrow(self.widen() * factor.widen() + addend.widen())
    }
}

impl PartialEq for Half {
    #[inline(always)]
    fn eq(&self, other: &Half) -> bool {
        self.widen() == other.widen()
    }
}

impl PartialOrd for Half {
    #[inline(always)]
    fn partial_cmp(&self, other: &Half) -> Option<Ordering> {
        self.widen().partial_cmp(&other.widen())
    }
}

macro_rules! half_operator {
    ($operator:ident $method:ident) => {
        impl $operator for Half {
            type Output = Half;

            #[inline(always)]
            fn $method(self, other: Half) -> Half {
                Half::narrow(self.widen().$method(other.widen()))
            }
        }
    };
}

half_operator!(Add add);
half_operator!(Sub sub);
half_operator!(Mul mul);

/// For exponents of normal doubles.
#[inline(always)]
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + f64::BIAS) as u64) << f64::FRACTION_BITS)
}

/// A mantissa in 0.5..1 and an exponent, as C's `frexp` gives.
#[inline]
pub fn decompose(value: f64) -> (f64, i32) {
    const LIFT: i32 = 64;
    if !value.is_ordinary() {
        return (value, 0);
    }
    let lift = if value.is_denormal() { LIFT } else { 0 };
    let normal = value * power_of_two(lift);
    let mantissa = normal.to_bits() & !<f64 as Float>::INFINITE | 0.5f64.to_bits();
    (f64::from_bits(mantissa), normal.biased_exponent() - (f64::BIAS - 1) - lift)
}

/// `value` times two to the power of `exponent`, rounded once.
#[inline]
pub fn scale<T: Float>(value: T, exponent: i32) -> T {
    let beyond_range = T::BIAS + T::FRACTION_BITS as i32 + 2;
    let (mantissa, own) = decompose(value.widen());
    let total = own.saturating_add(exponent).clamp(-beyond_range, beyond_range);
    T::narrow(mantissa * power_of_two(total / 2) * power_of_two(total - total / 2))
}

/// The two brain floats in a dword.
#[inline(always)]
pub fn brain_pair(bits: u32) -> [f32; 2] {
    [f32::from_bits(bits << 16), f32::from_bits(bits & 0xffff_0000)]
}

/// Rounds to the nearest brain float, ties to even.
#[inline(always)]
pub fn to_brain(value: f32) -> u16 {
    let bits = value.to_bits();
    let rounded = if value.is_nan() { value.quieted().to_bits() } else { bits + 0x7fff + (bits >> 16 & 1) };
    (rounded >> 16) as u16
}
