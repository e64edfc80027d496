//! Floating-point formats of at most eight bits.

/// One of the OCP microscaling formats, or of AMD's FNUZ ones.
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

    fn bits(self) -> u32 {
        u32::from(self.exponent_bits + self.mantissa_bits) + u32::from(self.specials != Specials::Scale)
    }

    pub(super) fn decode(self, code: u32) -> f64 {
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
    pub(super) fn encode(self, value: f64) -> u32 {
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

#[cfg(test)]
mod tests {
    use rustc_apfloat::Float as _;

    use super::*;
    use crate::value::float::{Real, convert};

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
}
