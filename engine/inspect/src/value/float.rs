//! Floating-point formats, from FP4 to binary128: their bits, their arithmetic and their digits.

use std::cmp::Ordering;

use half::{bf16, f16};
use rustc_apfloat::ieee::{Double, Quad, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert};

use super::low_bits;

/// More than any format needs to tell its numbers apart.
const MOST_DIGITS: usize = 40;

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

/// A format of at most eight bits, as the OCP microscaling and AMD's FNUZ types are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TinyFormat {
    exponent_bits: u8,
    mantissa_bits: u8,
    bias: u8,
    specials: Specials,
}

/// Which bit patterns are not ordinary numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    None,
    Ieee,
    AllOnesIsNan,
    NegativeZeroIsNan,
    /// A bare exponent: no sign and no zero, and all ones is NaN.
    Scale,
}

impl TinyFormat {
    pub const E4M3: TinyFormat = TinyFormat::new(4, 3, 7, Specials::AllOnesIsNan);
    pub const E5M2: TinyFormat = TinyFormat::new(5, 2, 15, Specials::Ieee);
    pub const E4M3_FNUZ: TinyFormat = TinyFormat::new(4, 3, 8, Specials::NegativeZeroIsNan);
    pub const E5M2_FNUZ: TinyFormat = TinyFormat::new(5, 2, 16, Specials::NegativeZeroIsNan);
    pub const E2M3: TinyFormat = TinyFormat::new(2, 3, 1, Specials::None);
    pub const E3M2: TinyFormat = TinyFormat::new(3, 2, 3, Specials::None);
    pub const E2M1: TinyFormat = TinyFormat::new(2, 1, 1, Specials::None);
    pub const E8M0: TinyFormat = TinyFormat::new(8, 0, 127, Specials::Scale);

    const fn new(exponent_bits: u8, mantissa_bits: u8, bias: u8, specials: Specials) -> TinyFormat {
        TinyFormat { exponent_bits, mantissa_bits, bias, specials }
    }

    pub fn bits(self) -> u32 {
        u32::from(self.exponent_bits + self.mantissa_bits) + u32::from(self.specials != Specials::Scale)
    }

    fn decode(self, code: u32) -> f64 {
        let magnitude_bits = self.exponent_bits + self.mantissa_bits;
        let all_ones = (1 << magnitude_bits) - 1;
        let (negative, magnitude) = (code >> magnitude_bits & 1 == 1, code & all_ones);
        let exponent = (magnitude >> self.mantissa_bits) as i32;
        let steps = 1 << self.mantissa_bits;
        let fraction = f64::from(magnitude % steps) / f64::from(steps);
        let is_top_exponent = exponent == (1 << self.exponent_bits) - 1;
        let scale = |exponent: i32| 2f64.powi(exponent - i32::from(self.bias));
        let value = match self.specials {
            Specials::Ieee if is_top_exponent && fraction == 0.0 => f64::INFINITY,
            Specials::Ieee if is_top_exponent => f64::NAN,
            Specials::AllOnesIsNan | Specials::Scale if magnitude == all_ones => f64::NAN,
            Specials::NegativeZeroIsNan if negative && magnitude == 0 => return f64::NAN,
            Specials::Scale => scale(exponent),
            _ if exponent == 0 => fraction * scale(1),
            _ => (1.0 + fraction) * scale(exponent),
        };
        if negative { -value } else { value }
    }

    /// The nearest code, ties to even. What is too large saturates, as HIP's conversions do.
    fn encode(self, value: f64) -> u32 {
        let codes = || (0..1u32 << self.bits()).map(|code| (code, self.decode(code)));
        let is_same = |other: f64| other.to_bits() == value.to_bits() || other.is_nan() && value.is_nan();
        if let Some((code, _)) = codes().find(|&(_, candidate)| is_same(candidate)) {
            return code;
        }
        let finite = || codes().filter(|(_, candidate)| candidate.is_finite());
        let largest = finite().map(|(_, candidate)| candidate).fold(0.0, f64::max);
        let value = value.clamp(-largest, largest);
        let rank = |&(code, candidate): &(u32, f64)| {
            let wrong_sign = candidate.is_sign_negative() != value.is_sign_negative();
            ((candidate - value).abs().to_bits(), code & 1, wrong_sign)
        };
        finite().min_by_key(rank).map_or(0, |(code, _)| code)
    }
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

    /// The sign, the first `count` significant digits, and the power of ten of the first.
    pub fn decimal(self, count: usize) -> Decimal {
        let count = count.max(1);
        match self {
            Real::Narrow(value) => Decimal::parse(&format!("{value:.*e}", count - 1)),
            // The library's last digit may be off, so ask for more and round them here.
            Real::Wide(value) => {
                Decimal::parse(&format!("{value:#0$.1$}", 0, count + MOST_DIGITS)).rounded(count)
            }
        }
    }

    /// C's `%.{precision}f`, of a finite number.
    pub fn fixed(self, precision: usize) -> String {
        let whole_digits = |count| self.decimal(count).exponent + 1;
        match (self, usize::try_from(whole_digits(MOST_DIGITS) + precision as i32)) {
            // Rounding may carry into one more digit.
            (Real::Wide(_), Ok(count @ 1..)) => {
                let carried = (whole_digits(count) - whole_digits(MOST_DIGITS)) as usize;
                let Decimal { negative, digits, exponent } = self.decimal(count);
                Decimal { negative, digits: digits + &"0".repeat(carried), exponent }.positional()
            }
            _ => format!("{:.precision$}", self.to_f64()),
        }
    }

    /// C's `%.{precision}g`.
    pub fn general(self, precision: usize) -> String {
        if !self.is_finite() {
            return self.to_f64().to_string().to_lowercase();
        }
        let mut decimal = self.decimal(precision);
        decimal.digits.truncate(decimal.digits.trim_end_matches('0').len().max(1));
        if (-4..precision.max(1) as i32).contains(&decimal.exponent) {
            decimal.positional()
        } else {
            decimal.scientific()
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

/// A finite number as `d.ddd` times a power of ten.
pub struct Decimal {
    negative: bool,
    digits: String,
    exponent: i32,
}

impl Decimal {
    fn parse(scientific: &str) -> Decimal {
        let (mantissa, exponent) = scientific.split_once(['e', 'E']).unwrap_or((scientific, "0"));
        Decimal {
            negative: mantissa.starts_with('-'),
            digits: mantissa.chars().filter(char::is_ascii_digit).collect(),
            exponent: exponent.parse().unwrap_or(0),
        }
    }

    fn rounded(mut self, count: usize) -> Decimal {
        let mut digits = format!("{:0<1$}", self.digits, count + 1).into_bytes();
        // As in C, a tie goes to the even digit.
        let is_tie = digits[count] == b'5' && digits[count + 1..].iter().all(|&digit| digit == b'0');
        let round_up = if is_tie { (digits[count - 1] - b'0') % 2 == 1 } else { digits[count] >= b'5' };
        digits.truncate(count);
        if round_up {
            let kept = digits.iter().rposition(|&digit| digit != b'9');
            digits[kept.map_or(0, |last| last + 1)..].fill(b'0');
            digits[kept.unwrap_or(0)] += 1;
            self.exponent += i32::from(kept.is_none());
        }
        Decimal { digits: digits.into_iter().map(char::from).collect(), ..self }
    }

    pub fn scientific(&self) -> String {
        let (first, rest) = self.digits.split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        format!("{}{first}{point}{rest}e{:+03}", self.sign(), self.exponent)
    }

    pub fn positional(&self) -> String {
        let (sign, digits) = (self.sign(), &self.digits);
        match usize::try_from(self.exponent + 1) {
            Ok(whole) if whole >= digits.len() => format!("{sign}{digits:0<whole$}"),
            Ok(whole @ 1..) => format!("{sign}{}.{}", &digits[..whole], &digits[whole..]),
            _ => format!("{sign}0.{}{digits}", "0".repeat((-1 - self.exponent) as usize)),
        }
    }

    fn sign(&self) -> &'static str {
        if self.negative { "-" } else { "" }
    }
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TINY: [TinyFormat; 8] = [
        TinyFormat::E4M3,
        TinyFormat::E5M2,
        TinyFormat::E4M3_FNUZ,
        TinyFormat::E5M2_FNUZ,
        TinyFormat::E2M3,
        TinyFormat::E3M2,
        TinyFormat::E2M1,
        TinyFormat::E8M0,
    ];

    #[test]
    fn every_tiny_number_encodes_as_itself() {
        for format in TINY {
            for code in (0..1 << format.bits()).filter(|&code| !format.decode(code).is_nan()) {
                assert_eq!(format.encode(format.decode(code)), code, "{format:?}");
            }
        }
    }

    #[test]
    fn fp8_decodes_as_in_llvm() {
        use rustc_apfloat::ieee::{Float8E4M3FN, Float8E5M2};
        for code in 0..=255u8 {
            let llvm =
                [convert(Float8E4M3FN::from_bits(code.into())), convert(Float8E5M2::from_bits(code.into()))];
            for (format, expected) in [TinyFormat::E4M3, TinyFormat::E5M2].into_iter().zip(llvm) {
                assert_eq!(format.decode(code.into()).to_string(), Real::Wide(expected).to_f64().to_string());
            }
        }
    }

    #[test]
    fn a_tiny_number_rounds_to_even_and_saturates() {
        let stored = |value| TinyFormat::E2M1.decode(TinyFormat::E2M1.encode(value));
        assert_eq!([0.25, 0.75, 2.5, 5.0, -1e30].map(stored), [0.0, 1.0, 2.0, 4.0, -6.0]);
    }

    #[test]
    fn a_wide_number_rounds_ties_to_even() {
        let digits = |value| Real::Wide(Real::Narrow(value).widen()).general(2);
        assert_eq!([0.125, 0.375, 0.1251, 99.5].map(digits), ["0.12", "0.38", "0.13", "1e+02"]);
    }

    proptest! {
        #[test]
        fn wide_numbers_have_the_digits_of_narrow_ones(value in proptest::num::f64::NORMAL | proptest::num::f64::ZERO) {
            let (narrow, wide) = (Real::Narrow(value), Real::Wide(Real::Narrow(value).widen()));
            prop_assert_eq!(wide.general(30), narrow.general(30));
        }
    }
}
