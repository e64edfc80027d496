//! Floating-point formats, from FP4 to binary128: their bits and their arithmetic.

mod decimal;
mod tiny;

use std::cmp::Ordering;

use half::{bf16, f16};
use rustc_apfloat::ieee::{Double, Quad, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert};

pub use self::tiny::TinyFormat;
use super::low_bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatFormat {
    Tiny(TinyFormat),
    Half,
    Brain,
    Single,
    Double,
    X87,
    Quad,
}

/// A floating-point number. Only the formats that need it pay for software arithmetic.
#[derive(Clone, Copy, Debug)]
pub enum Real {
    Narrow(f64),
    Wide(Quad),
}

impl Real {
    pub fn parse(digits: &str) -> Option<Real> {
        digits.parse().ok().map(Real::Wide)
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Real::Narrow(value) => value,
            Real::Wide(value) => f64::from_bits(convert::<_, Double>(value).to_bits() as u64),
        }
    }

    pub fn widen(self) -> Quad {
        match self {
            Real::Narrow(value) => convert(Double::from_bits(value.to_bits().into())),
            Real::Wide(value) => value,
        }
    }

    /// Rounds towards zero, and saturates.
    pub fn to_integer(self) -> i128 {
        match self {
            Real::Narrow(value) => value as i128,
            Real::Wide(value) => value.to_i128(128).value,
        }
    }

    pub fn from_integer(value: i128, signed: bool) -> Real {
        match i32::try_from(value) {
            Ok(small) if signed || small >= 0 => Real::Narrow(small.into()),
            _ if signed => Real::Wide(Quad::from_i128(value).value),
            _ => Real::Wide(Quad::from_u128(value as u128).value),
        }
    }

    pub fn compare(self, other: Real) -> Option<Ordering> {
        match (self, other) {
            (Real::Narrow(left), Real::Narrow(right)) => left.partial_cmp(&right),
            _ => self.widen().partial_cmp(&other.widen()),
        }
    }

    pub fn is_zero(self) -> bool {
        self.compare(Real::Narrow(0.0)) == Some(Ordering::Equal)
    }

    pub fn is_finite(self) -> bool {
        match self {
            Real::Narrow(value) => value.is_finite(),
            Real::Wide(value) => value.is_finite(),
        }
    }
}

macro_rules! real_operators {
    ($($operator:ident $method:ident;)*) => {$(
        impl std::ops::$operator for Real {
            type Output = Real;

            fn $method(self, other: Real) -> Real {
                match (self, other) {
                    (Real::Narrow(left), Real::Narrow(right)) => Real::Narrow(left.$method(right)),
                    _ => Real::Wide(self.widen().$method(other.widen()).value),
                }
            }
        }
    )*};
}

real_operators! { Add add; Sub sub; Mul mul; Div div; }

impl std::ops::Neg for Real {
    type Output = Real;

    fn neg(self) -> Real {
        match self {
            Real::Narrow(value) => Real::Narrow(-value),
            Real::Wide(value) => Real::Wide(-value),
        }
    }
}

fn convert<From: FloatConvert<To>, To: rustc_apfloat::Float>(value: From) -> To {
    value.convert(&mut false).value
}

impl FloatFormat {
    pub fn decode(self, bits: u128) -> Real {
        match self {
            FloatFormat::Tiny(format) => Real::Narrow(format.decode(bits as u32)),
            FloatFormat::Half => Real::Narrow(f16::from_bits(bits as u16).into()),
            FloatFormat::Brain => Real::Narrow(bf16::from_bits(bits as u16).into()),
            FloatFormat::Single => Real::Narrow(f32::from_bits(bits as u32).into()),
            FloatFormat::Double => Real::Narrow(f64::from_bits(bits as u64)),
            FloatFormat::X87 => Real::Wide(convert(X87DoubleExtended::from_bits(bits & low_bits(80)))),
            FloatFormat::Quad => Real::Wide(Quad::from_bits(bits)),
        }
    }

    pub fn encode(self, value: Real) -> u128 {
        match self {
            FloatFormat::Tiny(format) => format.encode(value.to_f64()).into(),
            FloatFormat::Half => f16::from_f64(value.to_f64()).to_bits().into(),
            FloatFormat::Brain => bf16::from_f64(value.to_f64()).to_bits().into(),
            FloatFormat::Single => (value.to_f64() as f32).to_bits().into(),
            FloatFormat::Double => value.to_f64().to_bits().into(),
            FloatFormat::X87 => convert::<_, X87DoubleExtended>(value.widen()).to_bits(),
            FloatFormat::Quad => value.widen().to_bits(),
        }
    }

    /// As gdb prints it: with enough digits to tell it from its neighbours, and a NaN with its payload.
    pub fn text(self, bits: u128) -> String {
        let (digits, mantissa_bits, width) = match self {
            FloatFormat::Tiny(_) => return self.decode(bits).general(9),
            FloatFormat::Half => (5, 10, 16),
            FloatFormat::Brain => (4, 7, 16),
            FloatFormat::Single => (9, 23, 32),
            FloatFormat::Double => (17, 52, 64),
            FloatFormat::X87 => (21, 64, 80),
            FloatFormat::Quad => (36, 112, 128),
        };
        let value = self.decode(bits);
        if value.compare(value).is_some() {
            return value.general(digits);
        }
        let sign = if bits >> (width - 1) & 1 == 1 { "-" } else { "" };
        format!("{sign}nan({:#x})", bits & low_bits(mantissa_bits))
    }
}
