//! Sines of turns, and the digits of 2/π that the maths library needs to reduce large angles.

use std::f64::consts::TAU;

use super::Float;
use super::number::scale;

pub fn sine(turns: f64) -> f64 {
    // Reducing to a quarter turn is exact, so that half turns give exactly zero.
    let near = if turns.abs() <= 0.5 { turns } else { turns - turns.round() };
    let reflected = if near.abs() > 0.25 { 0.5f64.copysign(near) - near } else { near };
    (reflected * TAU).sin()
}

pub fn cosine(turns: f64) -> f64 {
    sine(0.25 - (turns - turns.round()).abs())
}

/// The binary fraction of 2/π, most significant word first.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab,
];

/// 53 bits of 2/π. Segment 0 starts at the first bit that matters when multiplying by `angle`.
pub fn segment_of_two_over_pi(angle: f64, segment: u32) -> f64 {
    const BITS: i32 = 53;
    /// From this exponent on, the leading bits only add whole turns.
    const SKIPS_FROM: i32 = 1077;
    /// From this exponent on, the result is lifted clear of the denormals.
    const LIFTED_FROM: i32 = 1968;
    const LIFT: i32 = 128;

    let exponent = angle.biased_exponent();
    let skipped = (segment % 32) as i32 * BITS + (exponent - SKIPS_FROM).max(0);
    let word = |index: i32| TWO_OVER_PI.get(index as usize).copied().unwrap_or(0) as u128;
    let window = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64);
    let lift = if exponent >= LIFTED_FROM { LIFT } else { 0 };
    scale((window >> (128 - BITS)) as u64 as f64, lift - BITS - skipped)
}
