//! The vector unit's integer arithmetic and logic.

use super::operation::{LaneOperation, bitwise};
use super::value::LowerLanes;

pub fn lookup(name: &str) -> Option<LaneOperation> {
    [logic, shifts, bit_fields, sums, products, sixteen_bit, dots].iter().find_map(|lookup| lookup(name))
}

fn logic(name: &str) -> Option<LaneOperation> {
    Some(match name {
        "mov_b32" => bitwise(|a: u32| a),
        "mov_b64" => bitwise(|a: u64| a),
        "cndmask_b32" => bitwise(|a: u32, b: u32, second: bool| if second { b } else { a }),
        "not_b32" => bitwise(|a: u32| !a),
        "and_b32" => bitwise(|a: u32, b: u32| a & b),
        "or_b32" => bitwise(|a: u32, b: u32| a | b),
        "xor_b32" => bitwise(|a: u32, b: u32| a ^ b),
        "xnor_b32" => bitwise(|a: u32, b: u32| !(a ^ b)),
        "or3_b32" => bitwise(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => bitwise(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or_b32" => bitwise(|a: u32, b: u32, c: u32| a & b | c),
        "bfi_b32" => bitwise(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        _ => return None,
    })
}

fn shifts(name: &str) -> Option<LaneOperation> {
    Some(match name {
        "lshlrev_b32" => bitwise(|by: u32, a: u32| a.wrapping_shl(by)),
        "lshrrev_b32" => bitwise(|by: u32, a: u32| a.wrapping_shr(by)),
        "ashrrev_i32" => bitwise(|by: u32, a: i32| a.wrapping_shr(by)),
        "lshlrev_b64" => bitwise(|by: u32, a: u64| a.wrapping_shl(by)),
        "lshrrev_b64" => bitwise(|by: u32, a: u64| a.wrapping_shr(by)),
        "ashrrev_i64" => bitwise(|by: u32, a: i64| a.wrapping_shr(by)),
        "lshl_or_b32" => bitwise(|a: u32, by: u32, c: u32| a.wrapping_shl(by) | c),
        "lshl_add_u32" => bitwise(|a: u32, by: u32, c: u32| a.wrapping_shl(by).wrapping_add(c)),
        "lshl_add_u64" => bitwise(|a: u64, by: u32, c: u64| (a << (by & 7)).wrapping_add(c)),
        "add_lshl_u32" => bitwise(|a: u32, b: u32, by: u32| a.wrapping_add(b).wrapping_shl(by)),
        "alignbit_b32" => bitwise(|high: u32, low: u32, by: u16| (pair(high, low) >> (by & 31)) as u32),
        "alignbyte_b32" => bitwise(|high: u32, low: u32, by: u16| (pair(high, low) >> (8 * (by & 3))) as u32),
        _ => return None,
    })
}

fn bit_fields(name: &str) -> Option<LaneOperation> {
    Some(match name {
        "bfe_u32" => bitwise(|a: u32, shift: u32, bits: u32| a.wrapping_shr(shift) & low_bits(bits)),
        "bfe_i32" => bitwise(|a: i32, shift: u32, bits: u32| {
            let spare = bits.wrapping_neg();
            if bits.is_multiple_of(32) {
                0
            } else {
                a.wrapping_shr(shift).wrapping_shl(spare).wrapping_shr(spare)
            }
        }),
        "bfm_b32" => bitwise(|bits: u32, shift: u32| low_bits(bits).wrapping_shl(shift)),
        "bfrev_b32" => bitwise(u32::reverse_bits),
        "bcnt_u32_b32" => bitwise(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        "ffbh_u32" | "clz_i32_u32" => bitwise(|a: u32| position(a.leading_zeros(), 32)),
        "ffbl_b32" | "ctz_i32_b32" => bitwise(|a: u32| position(a.trailing_zeros(), 32)),
        "ffbh_i32" | "cls_i32" => bitwise(leading_sign_bits),
        "mbcnt_lo_u32_b32" => bitwise(|mask: u32, b: u32, lower: LowerLanes| {
            (mask & lower.0 as u32).count_ones().wrapping_add(b)
        }),
        "mbcnt_hi_u32_b32" => bitwise(|mask: u32, b: u32, lower: LowerLanes| {
            (mask & (lower.0 >> 32) as u32).count_ones().wrapping_add(b)
        }),
        "perm_b32" => bitwise(|high: u32, low: u32, selectors: u32| {
            u32::from_le_bytes(selectors.to_le_bytes().map(|selector| select_byte(pair(high, low), selector)))
        }),
        _ => return None,
    })
}

fn sums(name: &str) -> Option<LaneOperation> {
    Some(match name {
        "add_u32" | "add_nc_u32" | "add_i32" | "add_nc_i32" => bitwise(u32::wrapping_add),
        "sub_u32" | "sub_nc_u32" | "sub_i32" | "sub_nc_i32" => bitwise(u32::wrapping_sub),
        "subrev_u32" | "subrev_nc_u32" => bitwise(|a: u32, b: u32| b.wrapping_sub(a)),
        "add_co_u32" => bitwise(|a: u32, b: u32| (a.wrapping_add(b), a > !b)),
        "sub_co_u32" => bitwise(|a: u32, b: u32| subtract(a, b, false)),
        "subrev_co_u32" => bitwise(|a: u32, b: u32| subtract(b, a, false)),
        "addc_co_u32" | "add_co_ci_u32" => bitwise(|a: u32, b: u32, carry: bool| {
            (a.wrapping_add(b).wrapping_add(carry as u32), (a > !b) | (a == !b) & carry)
        }),
        "subb_co_u32" | "sub_co_ci_u32" => bitwise(subtract),
        "subbrev_co_u32" | "subrev_co_ci_u32" => {
            bitwise(|a: u32, b: u32, borrow: bool| subtract(b, a, borrow))
        }
        "add3_u32" => bitwise(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "xad_u32" => bitwise(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "sad_u32" => bitwise(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c)),
        "sad_u16" => bitwise(|a: u32, b: u32, c: u32| distance::<16>(a, b).wrapping_add(c)),
        "sad_u8" => bitwise(|a: u32, b: u32, c: u32| distance::<8>(a, b).wrapping_add(c)),
        "sad_hi_u8" => bitwise(|a: u32, b: u32, c: u32| (distance::<8>(a, b) << 16).wrapping_add(c)),
        _ => return None,
    })
}

fn products(name: &str) -> Option<LaneOperation> {
    Some(match name {
        "mul_lo_u32" => bitwise(u32::wrapping_mul),
        "mul_hi_u32" => bitwise(|a: u32, b: u32| ((a as u64 * b as u64) >> 32) as u32),
        "mul_hi_i32" => bitwise(|a: i32, b: i32| ((a as i64 * b as i64) >> 32) as i32),
        "mul_u32_u24" => bitwise(|a: u32, b: u32| unsigned_24(a, b) as u32),
        "mul_i32_i24" => bitwise(|a: i32, b: i32| signed_24(a, b) as i32),
        "mul_hi_u32_u24" => bitwise(|a: u32, b: u32| (unsigned_24(a, b) >> 32) as u32),
        "mul_hi_i32_i24" => bitwise(|a: i32, b: i32| (signed_24(a, b) >> 32) as i32),
        "mad_u32_u24" => bitwise(|a: u32, b: u32, c: u32| (unsigned_24(a, b) as u32).wrapping_add(c)),
        "mad_i32_i24" => bitwise(|a: i32, b: i32, c: i32| (signed_24(a, b) as i32).wrapping_add(c)),
        "mad_u32_u16" => bitwise(|a: u16, b: u16, c: u32| (a as u32 * b as u32).wrapping_add(c)),
        "mad_i32_i16" => bitwise(|a: i16, b: i16, c: i32| (a as i32 * b as i32).wrapping_add(c)),
        "mad_u64_u32" => bitwise(|a: u32, b: u32, c: u64| {
            let sum = (a as u64 * b as u64).wrapping_add(c);
            (sum, sum < c)
        }),
        // The flag is bit 64 of the exact sum.
        "mad_i64_i32" => bitwise(|a: i32, b: i32, c: i64| {
            let product = a as i64 * b as i64;
            let sum = product.wrapping_add(c);
            (sum, (product & c | (product ^ c) & sum) < 0)
        }),
        _ => return None,
    })
}

fn sixteen_bit(name: &str) -> Option<LaneOperation> {
    Some(match name {
        "mov_b16" => bitwise(|a: u16| a),
        "cndmask_b16" => bitwise(|a: u16, b: u16, second: bool| if second { b } else { a }),
        "not_b16" => bitwise(|a: u16| !a),
        "and_b16" => bitwise(|a: u16, b: u16| a & b),
        "or_b16" => bitwise(|a: u16, b: u16| a | b),
        "xor_b16" => bitwise(|a: u16, b: u16| a ^ b),
        "lshlrev_b16" => bitwise(|by: u16, a: u16| a << (by & 15)),
        "lshrrev_b16" => bitwise(|by: u16, a: u16| a >> (by & 15)),
        "ashrrev_i16" => bitwise(|by: u16, a: i16| a >> (by & 15)),
        "add_u16" | "add_nc_u16" | "add_i16" | "add_nc_i16" => bitwise(u16::wrapping_add),
        "sub_u16" | "sub_nc_u16" | "sub_i16" | "sub_nc_i16" => bitwise(u16::wrapping_sub),
        "subrev_u16" => bitwise(|a: u16, b: u16| b.wrapping_sub(a)),
        "mul_lo_u16" => bitwise(u16::wrapping_mul),
        "mad_u16" | "mad_i16" | "mad_legacy_u16" | "mad_legacy_i16" => {
            bitwise(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c))
        }
        _ => return None,
    })
}

fn dots(name: &str) -> Option<LaneOperation> {
    let (bits, signed) = dot_elements(name)?;
    Some(mixed_sign_dot(bits, [signed; 2], false))
}

/// The width of a dot product's elements, and whether they are signed.
fn dot_elements(name: &str) -> Option<(u32, bool)> {
    Some(match name {
        "dot2_i32_i16" | "dot2c_i32_i16" => (16, true),
        "dot2_u32_u16" => (16, false),
        "dot4_i32_i8" | "dot4c_i32_i8" => (8, true),
        "dot4_u32_u8" => (8, false),
        "dot8_i32_i4" | "dot8c_i32_i4" => (4, true),
        "dot8_u32_u4" => (4, false),
        _ => return None,
    })
}

/// A dot product of elements of `bits` each, plus a third source, which is signed if either other is.
pub fn mixed_sign_dot(bits: u32, signed: [bool; 2], saturates: bool) -> LaneOperation {
    let element = move |packed: u32, index: u32, signed: bool| {
        let top = packed >> (index * bits) << (32 - bits);
        if signed { (top as i32 >> (32 - bits)) as i64 } else { (top >> (32 - bits)) as i64 }
    };
    bitwise(move |a: u32, b: u32, c: u32| {
        let dot: i64 = (0..32 / bits).map(|i| element(a, i, signed[0]) * element(b, i, signed[1])).sum();
        match (saturates, signed) {
            (false, _) => (dot as u32).wrapping_add(c),
            (true, [false, false]) => (dot + c as i64).min(u32::MAX.into()) as u32,
            (true, _) => (dot + c as i32 as i64).clamp(i32::MIN.into(), i32::MAX.into()) as u32,
        }
    })
}

/// What an integer operation does when its clamp bit is set.
pub fn saturating(name: &str) -> Option<LaneOperation> {
    Some(match name {
        "add_u32" | "add_nc_u32" => bitwise(u32::saturating_add),
        "sub_u32" | "sub_nc_u32" => bitwise(u32::saturating_sub),
        "subrev_u32" | "subrev_nc_u32" => bitwise(|a: u32, b: u32| b.saturating_sub(a)),
        "add_co_u32" => bitwise(|a: u32, b: u32| (a.saturating_add(b), a > !b)),
        "sub_co_u32" => bitwise(|a: u32, b: u32| (a.saturating_sub(b), a < b)),
        "add_i32" | "add_nc_i32" => bitwise(i32::saturating_add),
        "sub_i32" | "sub_nc_i32" => bitwise(i32::saturating_sub),
        "add_u16" | "add_nc_u16" => bitwise(u16::saturating_add),
        "sub_u16" | "sub_nc_u16" => bitwise(u16::saturating_sub),
        "subrev_u16" => bitwise(|a: u16, b: u16| b.saturating_sub(a)),
        "add_i16" | "add_nc_i16" => bitwise(i16::saturating_add),
        "sub_i16" | "sub_nc_i16" => bitwise(i16::saturating_sub),
        "mad_u16" | "mad_legacy_u16" => {
            bitwise(|a: u16, b: u16, c: u16| a.saturating_mul(b).saturating_add(c))
        }
        "mad_i16" | "mad_legacy_i16" => bitwise(|a: i16, b: i16, c: i16| {
            (a as i32 * b as i32 + c as i32).clamp(i16::MIN.into(), i16::MAX.into()) as i16
        }),
        "mad_u32_u24" => {
            bitwise(|a: u32, b: u32, c: u32| (unsigned_24(a, b) + c as u64).min(u32::MAX.into()) as u32)
        }
        "mad_i32_i24" => bitwise(|a: i32, b: i32, c: i32| {
            (signed_24(a, b) + c as i64).clamp(i32::MIN.into(), i32::MAX.into()) as i32
        }),
        _ => dot_elements(name).map(|(bits, signed)| mixed_sign_dot(bits, [signed; 2], true))?,
    })
}

/// The result of a search for a bit: all ones if it ran off the end.
#[inline(always)]
pub fn position(count: u32, width: u32) -> u32 {
    if count < width { count } else { u32::MAX }
}

#[inline(always)]
pub fn leading_sign_bits(a: i32) -> u32 {
    position((a ^ a >> 31).leading_zeros(), 32)
}

#[inline(always)]
fn pair(high: u32, low: u32) -> u64 {
    (high as u64) << 32 | low as u64
}

#[inline(always)]
fn low_bits(count: u32) -> u32 {
    !u32::MAX.wrapping_shl(count)
}

#[inline(always)]
fn subtract(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    (a.wrapping_sub(b).wrapping_sub(borrow as u32), (a < b) | (a == b) & borrow)
}

#[inline(always)]
fn unsigned_24(a: u32, b: u32) -> u64 {
    (a & 0xff_ffff) as u64 * (b & 0xff_ffff) as u64
}

#[inline(always)]
fn signed_24(a: i32, b: i32) -> i64 {
    (a << 8 >> 8) as i64 * (b << 8 >> 8) as i64
}

/// The sum of the absolute differences of the elements.
#[inline(always)]
fn distance<const BITS: u32>(a: u32, b: u32) -> u32 {
    let element = |packed: u32, index: u32| packed >> (index * BITS) & low_bits(BITS);
    (0..32 / BITS).map(|index| element(a, index).abs_diff(element(b, index))).sum()
}

#[inline(always)]
fn select_byte(bytes: u64, selector: u8) -> u8 {
    match selector {
        0..8 => (bytes >> (8 * selector)) as u8,
        // The sign of a 16-bit element.
        8..12 => ((bytes >> (16 * (selector - 8))) as i16 >> 15) as u8,
        12 => 0,
        _ => 0xff,
    }
}
