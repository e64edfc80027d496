//! The scalar unit's arithmetic.

use super::compare::Relation;
use super::integer::{leading_sign_bits, position};
use super::operation::{ScalarOperation, uniform};
use super::value::Value;

/// The scalar operation of this name, given without its `s_`.
pub fn scalar(name: &str) -> Option<ScalarOperation> {
    let by_width = || match name.rsplit_once('_')? {
        (stem, "b32") => logic::<u32>(stem),
        (stem, "b64") => logic::<u64>(stem),
        _ => None,
    };
    arithmetic(name).or_else(|| bit_fields(name)).or_else(|| comparison(name)).or_else(by_width)
}

fn arithmetic(name: &str) -> Option<ScalarOperation> {
    let shift_and_add = |shift: u32| {
        uniform(move |a: u32, b: u32| {
            let sum = ((a as u64) << shift) + b as u64;
            (sum as u32, sum > u32::MAX as u64)
        })
    };
    Some(match name {
        "add_u32" => uniform(u32::overflowing_add),
        "sub_u32" => uniform(u32::overflowing_sub),
        "add_i32" => uniform(i32::overflowing_add),
        "sub_i32" => uniform(i32::overflowing_sub),
        "addc_u32" => uniform(u32::carrying_add),
        "subb_u32" => uniform(u32::borrowing_sub),
        "mul_i32" => uniform(u32::wrapping_mul),
        "mul_hi_u32" => uniform(|a: u32, b: u32| ((a as u64 * b as u64) >> 32) as u32),
        "mul_hi_i32" => uniform(|a: i32, b: i32| ((a as i64 * b as i64) >> 32) as i32),
        "min_i32" => uniform(|a: i32, b: i32| (a.min(b), a < b)),
        "min_u32" => uniform(|a: u32, b: u32| (a.min(b), a < b)),
        "max_i32" => uniform(|a: i32, b: i32| (a.max(b), a > b)),
        "max_u32" => uniform(|a: u32, b: u32| (a.max(b), a > b)),
        "abs_i32" => uniform(|a: i32| tested(a.wrapping_abs())),
        "absdiff_i32" => uniform(|a: i32, b: i32| tested(a.wrapping_sub(b).wrapping_abs())),
        "lshl1_add_u32" => shift_and_add(1),
        "lshl2_add_u32" => shift_and_add(2),
        "lshl3_add_u32" => shift_and_add(3),
        "lshl4_add_u32" => shift_and_add(4),
        "ashr_i32" => uniform(|a: i32, b: u32| tested(a.wrapping_shr(b))),
        "ashr_i64" => uniform(|a: i64, b: u32| tested(a.wrapping_shr(b))),
        _ => return None,
    })
}

fn bit_fields(name: &str) -> Option<ScalarOperation> {
    Some(match name {
        "sext_i32_i8" => uniform(|a: u32| a as i8 as i32),
        "sext_i32_i16" => uniform(|a: u32| a as i16 as i32),
        "bfe_u32" => uniform(|a: u32, field: u32| tested(extract(a.into(), field, 32, false) as u32)),
        "bfe_i32" => uniform(|a: i32, field: u32| tested(extract(a.into(), field, 32, true) as u32)),
        "bfe_u64" => uniform(|a: u64, field: u32| tested(extract(a.into(), field, 64, false))),
        "bfe_i64" => uniform(|a: i64, field: u32| tested(extract(a.into(), field, 64, true))),
        "flbit_i32_b32" | "clz_i32_u32" => uniform(|a: u32| position(a.leading_zeros(), 32)),
        "flbit_i32_b64" | "clz_i32_u64" => uniform(|a: u64| position(a.leading_zeros(), 64)),
        "flbit_i32" | "cls_i32" => uniform(leading_sign_bits),
        "flbit_i32_i64" | "cls_i32_i64" => uniform(|a: i64| position((a ^ a >> 63).leading_zeros(), 64)),
        "pack_ll_b32_b16" => uniform(|a: u32, b: u32| a & 0xffff | b << 16),
        "pack_lh_b32_b16" => uniform(|a: u32, b: u32| a & 0xffff | b & 0xffff_0000),
        "pack_hl_b32_b16" => uniform(|a: u32, b: u32| a >> 16 | b << 16),
        "pack_hh_b32_b16" => uniform(|a: u32, b: u32| a >> 16 | b & 0xffff_0000),
        "bitreplicate_b64_b32" => {
            uniform(|a: u32| (0..32).map(|bit| ((a as u64 >> bit & 1) * 3) << (2 * bit)).sum::<u64>())
        }
        _ => return None,
    })
}

fn comparison(name: &str) -> Option<ScalarOperation> {
    let (relation, ty) = name.strip_prefix("cmp_")?.split_once('_')?;
    let relation = Relation::named(relation)?;
    Some(match ty {
        "i32" => uniform(move |a: i32, b: i32| relation.holds(a, b)),
        "u32" => uniform(move |a: u32, b: u32| relation.holds(a, b)),
        "u64" => uniform(move |a: u64, b: u64| relation.holds(a, b)),
        _ => return None,
    })
}

/// The operations that come in both widths.
fn logic<T: Value>(stem: &str) -> Option<ScalarOperation> {
    let width = 32 * T::TYPE.dwords() as u32;
    let bit = move |index: u32| 1u64 << (index % width);
    let result = |bits: u64| tested(T::decode(bits));
    let quads = move |a: T| (0..width / 4).filter(move |quad| a.encode() >> (4 * quad) & 0xf != 0);
    Some(match stem {
        "mov" => uniform(|a: T| a),
        "cselect" => uniform(|a: T, b: T, scc: bool| if scc { a } else { b }),
        "not" => uniform(move |a: T| result(!a.encode())),
        "and" => uniform(move |a: T, b: T| result(a.encode() & b.encode())),
        "or" => uniform(move |a: T, b: T| result(a.encode() | b.encode())),
        "xor" => uniform(move |a: T, b: T| result(a.encode() ^ b.encode())),
        "nand" => uniform(move |a: T, b: T| result(!(a.encode() & b.encode()))),
        "nor" => uniform(move |a: T, b: T| result(!(a.encode() | b.encode()))),
        "xnor" => uniform(move |a: T, b: T| result(!(a.encode() ^ b.encode()))),
        "andn1" | "and_not0" => uniform(move |a: T, b: T| result(!a.encode() & b.encode())),
        "andn2" | "and_not1" => uniform(move |a: T, b: T| result(a.encode() & !b.encode())),
        "orn1" | "or_not0" => uniform(move |a: T, b: T| result(!a.encode() | b.encode())),
        "orn2" | "or_not1" => uniform(move |a: T, b: T| result(a.encode() | !b.encode())),
        "lshl" => uniform(move |a: T, by: u32| result(a.encode() << (by % width))),
        "lshr" => uniform(move |a: T, by: u32| result(a.encode() >> (by % width))),
        "bfm" => uniform(move |bits: u32, shift: u32| T::decode((bit(bits) - 1) << (shift % width))),
        "brev" => uniform(move |a: T| T::decode(a.encode().reverse_bits() >> (64 - width))),
        "bcnt0_i32" => uniform(move |a: T| tested(width - a.encode().count_ones())),
        "bcnt1_i32" => uniform(|a: T| tested(a.encode().count_ones())),
        "ff0_i32" => uniform(move |a: T| position(a.encode().trailing_ones(), width)),
        "ff1_i32" | "ctz_i32" => uniform(move |a: T| position(a.encode().trailing_zeros(), width)),
        "bitset0" => uniform(move |index: u32, old: T| T::decode(old.encode() & !bit(index))),
        "bitset1" => uniform(move |index: u32, old: T| T::decode(old.encode() | bit(index))),
        "bitcmp0" => uniform(move |a: T, index: u32| a.encode() & bit(index) == 0),
        "bitcmp1" => uniform(move |a: T, index: u32| a.encode() & bit(index) != 0),
        "wqm" => uniform(move |a: T| result(quads(a).map(|quad| 0xf << (4 * quad)).sum())),
        "quadmask" => uniform(move |a: T| result(quads(a).map(|quad| 1 << quad).sum())),
        _ => return None,
    })
}

/// Sets SCC if the value is not zero.
#[inline(always)]
fn tested<T: Value>(value: T) -> (T, bool) {
    (value, value.encode() != 0)
}

/// `field` holds the shift in its low half and the number of bits in its high half.
fn extract(value: i128, field: u32, width: u32, signed: bool) -> u64 {
    let bits = (field >> 16 & 0x7f).min(width);
    let Some(top) = (value >> (field % width)).checked_shl(128 - bits) else { return 0 };
    if signed { (top >> (128 - bits)) as u64 } else { (top as u128 >> (128 - bits)) as u64 }
}
