//! The vector unit's floating-point arithmetic.
//!
//! Hardware approximates reciprocals, roots, exponentials and sines; these round them correctly.

use super::number::{brain_pair, decompose, scale, to_brain};
use super::operation::{LaneOperation, Nature, bitwise, exact, rounded};
use super::{Float, Half, Type, Value, division, trigonometry};

pub fn lookup(name: &str) -> Option<LaneOperation> {
    particular(name).or_else(|| match name.rsplit_once('_')? {
        (stem, "f16") => any_format::<Half>(stem),
        (stem, "f32") => any_format::<f32>(stem),
        (stem, "f64") => any_format::<f64>(stem),
        _ => None,
    })
}

fn any_format<T: Float>(stem: &str) -> Option<LaneOperation> {
    Some(match stem {
        "add" => rounded(|a: T, b: T| a + b),
        "sub" => rounded(|a: T, b: T| a - b),
        "subrev" => rounded(|a: T, b: T| b - a),
        "mul" => rounded(|a: T, b: T| a * b),
        "fma" | "fma_legacy" | "fmac" | "fmamk" | "fmaak" => rounded(T::fused),
        "ldexp" => rounded(scale::<T>),
        "floor" => exact(|a: T| T::narrow(a.widen().floor())),
        "ceil" => exact(|a: T| T::narrow(a.widen().ceil())),
        "trunc" => exact(|a: T| T::narrow(a.widen().trunc())),
        "rndne" => exact(|a: T| T::narrow(a.widen().round_ties_even())),
        "fract" => exact(fraction::<T>),
        "frexp_mant" => exact(|a: T| T::narrow(decompose(a.widen()).0)),
        "frexp_exp_i32" => exact(|a: T| decompose(a.widen()).1),
        "rcp" => approximation::<T>(f64::recip),
        "sqrt" => approximation::<T>(f64::sqrt),
        "rsq" => approximation::<T>(|a| a.sqrt().recip()),
        "exp" => approximation::<T>(f64::exp2),
        "log" => approximation::<T>(f64::log2),
        "sin" => rounded(|turns: T| T::narrow(trigonometry::sine(turns.widen()))),
        "cos" => rounded(|turns: T| T::narrow(trigonometry::cosine(turns.widen()))),
        "div_fixup" | "div_fixup_legacy" => rounded(division::fix_up::<T>),
        _ => return None,
    })
}

fn particular(name: &str) -> Option<LaneOperation> {
    Some(match name {
        "mad_f32" | "mac_f32" | "madmk_f32" | "madak_f32" => rounded(unfused::<f32>),
        "mad_f16" | "mac_f16" | "madmk_f16" | "madak_f16" | "mad_legacy_f16" => rounded(unfused::<Half>),
        // Zero times anything is zero.
        "mul_legacy_f32" | "mul_dx9_zero_f32" => {
            rounded(|a: f32, b: f32| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })
        }
        "fma_dx9_zero_f32" | "fmac_dx9_zero_f32" => {
            rounded(|a: f32, b: f32, c: f32| if a == 0.0 || b == 0.0 { c } else { a.mul_add(b, c) })
        }
        "ldexp_f16" => rounded(|a: Half, exponent: i16| scale(a, exponent.into())),
        "frexp_exp_i16_f16" => exact(|a: Half| decompose(a.widen()).1 as i16),
        "rcp_iflag_f32" => LaneOperation { nature: Nature::IntegerReciprocal, ..any_format::<f32>("rcp")? },
        "div_scale_f32" => bitwise(division::prescale::<f32>),
        "div_scale_f64" => bitwise(division::prescale::<f64>),
        "div_fmas_f32" => rounded(division::fused_and_rescaled::<f32>),
        "div_fmas_f64" => rounded(division::fused_and_rescaled::<f64>),
        "trig_preop_f64" => bitwise(trigonometry::segment_of_two_over_pi),
        "dot2_f32_f16" | "dot2c_f32_f16" | "dot2acc_f32_f16" => {
            bitwise(|a: [Half; 2], b: [Half; 2], c: f32| dot(a, b, c.widen()) as f32)
        }
        "dot2_f16_f16" => bitwise(|a: [Half; 2], b: [Half; 2], c: Half| Half::narrow(dot(a, b, c.widen()))),
        "dot2_f32_bf16" | "dot2acc_f32_bf16" => {
            bitwise(|a: u32, b: u32, c: f32| dot(brain_pair(a), brain_pair(b), c.widen()) as f32)
        }
        "dot2_bf16_bf16" => bitwise(|a: u32, b: u32, c: u16| {
            to_brain(dot(brain_pair(a), brain_pair(b), brain_pair(c.into())[0].widen()) as f32)
        }),
        _ => return None,
    })
}

/// A single-precision fused multiply-add, each of whose sources and result may be a half instead.
pub fn mixed_fma(half_sources: [bool; 3], half_result: bool) -> LaneOperation {
    let fused = move |a: u32, b: u32, c: u32| {
        let read =
            |bits: u32, half| if half { Half(bits as u16).widen() as f32 } else { f32::from_bits(bits) };
        read(a, half_sources[0]).mul_add(read(b, half_sources[1]), read(c, half_sources[2]))
    };
    if half_result {
        rounded(move |a: u32, b: u32, c: u32| Half::narrow(fused(a, b, c).widen()))
    } else {
        rounded(fused)
    }
}

/// In single precision these never take or give denormals, whatever MODE says.
fn approximation<T: Float>(function: impl Fn(f64) -> f64 + Send + Sync + 'static) -> LaneOperation {
    let flush = |value: T| if T::TYPE == Type::Single { value.flushed() } else { value };
    rounded(move |a: T| flush(T::narrow(function(flush(a).widen()))))
}

/// Rounds twice, and never takes or gives denormals.
#[inline(always)]
fn unfused<T: Float>(a: T, b: T, c: T) -> T {
    ((a.flushed() * b.flushed()).flushed() + c.flushed()).flushed()
}

/// Always below one, even for a tiny negative number.
#[inline(always)]
fn fraction<T: Float>(value: T) -> T {
    let one = T::narrow(1.0);
    let fraction = T::narrow(value.widen() - value.widen().floor());
    if fraction == one { <T as Value>::decode(one.encode() - 1) } else { fraction }
}

#[inline(always)]
fn dot<T: Float>(a: [T; 2], b: [T; 2], addend: f64) -> f64 {
    a[0].widen() * b[0].widen() + a[1].widen() * b[1].widen() + addend
}
