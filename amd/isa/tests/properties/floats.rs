//! Floating-point instructions against the `half` crate and the host's own operations.

use std::num::FpCategory;

use half::f16;
use proptest::prelude::*;

use crate::bench::{awkward, vector, vector_with_flag};

/// Makes every NaN the same.
fn comparable(value: f64) -> Option<u64> {
    (!value.is_nan()).then_some(value.to_bits())
}

fn half(bits: u64) -> f64 {
    f16::from_bits(bits as u16).to_f64()
}

fn single(bits: u64) -> f64 {
    f32::from_bits(bits as u32).into()
}

/// The sequence that LLVM emits for `numerator / denominator`.
fn divide(numerator: u64, denominator: u64, width: u32) -> u64 {
    let with_flag =
        |stem: &str, sources: &[u64], flag| vector_with_flag(&format!("v_{stem}_f{width}"), sources, flag);
    let run = |stem: &str, sources: &[u64]| with_flag(stem, sources, false).0;
    let one = if width == 32 { 1f32.to_bits().into() } else { 1f64.to_bits() };
    let scaled = run("div_scale", &[denominator, denominator, numerator]);
    let (top, flag) = with_flag("div_scale", &[numerator, denominator, numerator], false);
    let negated = scaled ^ 1 << (width - 1);
    let refine = |reciprocal| run("fma", &[run("fma", &[negated, reciprocal, one]), reciprocal, reciprocal]);
    let remainder = |quotient| run("fma", &[negated, quotient, top]);

    let mut reciprocal = refine(run("rcp", &[scaled]));
    if width == 64 {
        reciprocal = refine(reciprocal);
    }
    let mut quotient = run("mul", &[top, reciprocal]);
    if width == 32 {
        quotient = run("fma", &[remainder(quotient), reciprocal, quotient]);
    }
    let quotient = with_flag("div_fmas", &[remainder(quotient), reciprocal, quotient], flag).0;
    run("div_fixup", &[quotient, denominator, numerator])
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(4000))]

    #[test]
    fn halves_convert(narrow in awkward(16), low_bits in awkward(13), wide in awkward(32)) {
        prop_assert_eq!(comparable(single(vector("v_cvt_f32_f16", &[narrow]))), comparable(half(narrow)));
        // The second lies between two halves.
        for bits in [wide, u64::from((half(narrow) as f32).to_bits()) | low_bits] {
            let expected = f16::from_f32(single(bits) as f32).to_f64();
            prop_assert_eq!(comparable(half(vector("v_cvt_f16_f32", &[bits]))), comparable(expected));
        }
    }

    #[test]
    fn halves_add_and_multiply(a in awkward(16), b in awkward(16)) {
        let [x, y] = [a, b].map(|bits| f16::from_bits(bits as u16));
        for (name, expected) in [("v_add_f16", x + y), ("v_subrev_f16", y - x), ("v_mul_f16", x * y)] {
            prop_assert_eq!(comparable(half(vector(name, &[a, b]))), comparable(expected.to_f64()), "{}", name);
        }
    }

    #[test]
    fn single_division_is_correctly_rounded(a in awkward(32), b in awkward(32)) {
        let expected = f32::from_bits(a as u32) / f32::from_bits(b as u32);
        prop_assert_eq!(comparable(single(divide(a, b, 32))), comparable(expected.into()));
    }

    #[test]
    fn double_division_is_correctly_rounded(a in awkward(64), b in awkward(64)) {
        let expected = f64::from_bits(a) / f64::from_bits(b);
        prop_assert_eq!(comparable(f64::from_bits(divide(a, b, 64))), comparable(expected));
    }

    #[test]
    fn scaling_undoes_splitting(bits in awkward(64)) {
        let (mantissa, exponent) = (vector("v_frexp_mant_f64", &[bits]), vector("v_frexp_exp_i32_f64", &[bits]));
        let value = f64::from_bits(bits);
        prop_assert!(value == 0.0 || !value.is_finite() || (0.5..1.0).contains(&f64::from_bits(mantissa).abs()));
        prop_assert_eq!(comparable(f64::from_bits(vector("v_ldexp_f64", &[mantissa, exponent]))), comparable(value));
    }

    #[test]
    fn a_number_is_in_one_class(bits in awkward(32), asked in 0..10u32) {
        let value = f32::from_bits(bits as u32);
        let [negative, positive] = match value.classify() {
            FpCategory::Nan => [(bits >> 22 & 1) as u32; 2],
            FpCategory::Infinite => [2, 9],
            FpCategory::Normal => [3, 8],
            FpCategory::Subnormal => [4, 7],
            FpCategory::Zero => [5, 6],
        };
        let class = if value.is_sign_negative() { negative } else { positive };
        prop_assert_eq!(vector_with_flag("v_cmp_class_f32", &[bits, 1 << asked], false).1, asked == class);
    }
}
