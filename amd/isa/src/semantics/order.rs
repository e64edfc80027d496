//! Minima, maxima and medians.

use super::operation::{LaneOperation, Nature, bitwise};
use super::{Float, Half, Value};

pub trait Ordered: Value {
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
    fn is_unordered(self) -> bool;
}

macro_rules! ordered {
    (integers $($integer:ty)*; floats $($float:ty)*) => {
        $(impl Ordered for $integer {
            #[inline(always)]
            fn least(self, other: Self) -> Self {
                self.min(other)
            }

            #[inline(always)]
            fn greatest(self, other: Self) -> Self {
                self.max(other)
            }

            #[inline(always)]
            fn is_unordered(self) -> bool {
                false
            }
        })*
        $(impl Ordered for $float {
            #[inline(always)]
            fn least(self, other: Self) -> Self {
                choose(self, other, precedes(self, other))
            }

            #[inline(always)]
            fn greatest(self, other: Self) -> Self {
                choose(self, other, precedes(other, self))
            }

            #[inline(always)]
            fn is_unordered(self) -> bool {
                self.is_not_a_number()
            }
        })*
    };
}

ordered!(integers i16 u16 i32 u32; floats Half f32 f64);

/// Like `<`, with negative zero before positive zero.
#[inline(always)]
fn precedes<T: Float>(a: T, b: T) -> bool {
    (a < b) | (a == b) & a.is_negative()
}

/// IEEE 754-2008: a signalling NaN wins, and a quiet one loses.
#[inline(always)]
fn choose<T: Float>(a: T, b: T, prefers_first: bool) -> T {
    if a.is_signalling() {
        a.quieted()
    } else if b.is_signalling() {
        b.quieted()
    } else if prefers_first | b.is_not_a_number() {
        a
    } else {
        b
    }
}

pub fn lookup(name: &str) -> Option<LaneOperation> {
    match name.rsplit_once('_')? {
        (stem, "i16") => selection::<i16>(stem),
        (stem, "u16") => selection::<u16>(stem),
        (stem, "i32") => selection::<i32>(stem),
        (stem, "u32") => selection::<u32>(stem),
        (stem, "f16") => selection::<Half>(stem),
        (stem, "f32") => selection::<f32>(stem),
        (stem, "f64") => selection::<f64>(stem),
        _ => None,
    }
}

fn selection<T: Ordered>(stem: &str) -> Option<LaneOperation> {
    let operation = match stem {
        "min" => bitwise(T::least),
        "max" => bitwise(T::greatest),
        _ if const { matches!(T::TYPE, super::Type::Double) } => return None,
        "min3" => bitwise(|a: T, b: T, c: T| a.least(b).least(c)),
        "max3" => bitwise(|a: T, b: T, c: T| a.greatest(b).greatest(c)),
        "minmax" => bitwise(|a: T, b: T, c: T| a.least(b).greatest(c)),
        "maxmin" => bitwise(|a: T, b: T, c: T| a.greatest(b).least(c)),
        "med3" => bitwise(median::<T>),
        _ => return None,
    };
    Some(if T::TYPE.is_float() { LaneOperation { nature: Nature::Exact, ..operation } } else { operation })
}

#[inline(always)]
fn median<T: Ordered>(a: T, b: T, c: T) -> T {
    if a.is_unordered() | b.is_unordered() | c.is_unordered() {
        a.least(b).least(c)
    } else {
        a.least(b).greatest(a.greatest(b).least(c))
    }
}
