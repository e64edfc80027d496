//! Integer instructions against arithmetic that cannot overflow, and against one bit at a time.

use proptest::prelude::*;

use crate::bench::{awkward, scalar, vector, vector_with_flag};

fn signed(value: u64, width: u32) -> i128 {
    let value = i128::from(value) % (1 << width);
    if value < 1 << (width - 1) { value } else { value - (1 << width) }
}

fn wrapped(value: i128, width: u32) -> u64 {
    value.rem_euclid(1 << width) as u64
}

/// The low dword, and whether that is not the whole of it.
fn with_carry(value: i128) -> (u64, bool) {
    (wrapped(value, 32), !(0..1 << 32).contains(&value))
}

fn bit(value: u64, index: u64) -> bool {
    value >> index & 1 != 0
}

fn from_bits(width: u64, bit: impl Fn(u64) -> bool) -> u64 {
    (0..width).filter(|&index| bit(index)).map(|index| 1 << index).sum()
}

proptest! {
    #[test]
    fn carries_and_borrows(a in awkward(32), b in awkward(32), flag: bool) {
        let (x, y, carry) = (i128::from(a), i128::from(b), i128::from(flag));
        for (name, exact) in [
            ("v_add_co_u32", x + y),
            ("v_sub_co_u32", x - y),
            ("v_subrev_co_u32", y - x),
            ("v_addc_co_u32", x + y + carry),
            ("v_subb_co_u32", x - y - carry),
            ("v_subbrev_co_u32", y - x - carry),
        ] {
            prop_assert_eq!(vector_with_flag(name, &[a, b], flag), with_carry(exact), "{}", name);
        }
        for (name, exact) in [("s_addc_u32", x + y + carry), ("s_subb_u32", x - y - carry), ("s_lshl3_add_u32", 8 * x + y)] {
            prop_assert_eq!(scalar(name, [a, b], flag), with_carry(exact), "{}", name);
        }
        let difference = signed(a, 32) - signed(b, 32);
        let overflows = i32::try_from(difference).is_err();
        prop_assert_eq!(scalar("s_sub_i32", [a, b], flag), (wrapped(difference, 32), overflows));
    }

    #[test]
    fn products(a in awkward(32), b in awkward(32), c in awkward(64)) {
        let [x, y, z] = [a, b, c].map(i128::from);
        for (name, exact) in [
            ("v_mul_hi_u32", (x * y) >> 32),
            ("v_mul_hi_i32", (signed(a, 32) * signed(b, 32)) >> 32),
            ("v_mul_hi_i32_i24", (signed(a, 24) * signed(b, 24)) >> 32),
            ("v_mad_i32_i24", signed(a, 24) * signed(b, 24) + z),
            ("v_mad_u32_u24", x % (1 << 24) * (y % (1 << 24)) + z),
            ("v_mad_i32_i16", signed(a, 16) * signed(b, 16) + z),
        ] {
            prop_assert_eq!(vector(name, &[a, b, c]), wrapped(exact, 32), "{}", name);
        }
        for (name, exact) in [("v_mad_u64_u32", x * y + z), ("v_mad_i64_i32", signed(a, 32) * signed(b, 32) + signed(c, 64))] {
            prop_assert_eq!(vector_with_flag(name, &[a, b, c], false), (wrapped(exact, 64), exact >> 64 & 1 != 0));
        }
    }

    #[test]
    fn bit_fields(a in awkward(32), b in awkward(32), shift in 0..64u64, count in 0..64u64) {
        let (from, length) = (shift % 32, count % 32);
        let extended = |index: u64| bit(a, index.min(31));
        let unsigned = from_bits(length, |index| bit(a, from + index));
        let sign_extended = from_bits(32, |index| length > 0 && extended(from + index.min(length - 1)));
        prop_assert_eq!(vector("v_bfe_u32", &[a, shift, count]), unsigned);
        prop_assert_eq!(vector("v_bfe_i32", &[a, shift, count]), sign_extended);
        prop_assert_eq!(scalar("s_bfe_u32", [a, shift | length << 16], false), (unsigned, unsigned != 0));
        prop_assert_eq!(scalar("s_bfe_i32", [a, shift | length << 16], false).0, sign_extended);
        prop_assert_eq!(vector("v_bfm_b32", &[count, shift]), from_bits(32, |index| (from..from + length).contains(&index)));
        prop_assert_eq!(vector("v_alignbit_b32", &[a, b, shift]), from_bits(32, |index| bit(a << 32 | b, from + index)));

        let first = |wanted: &dyn Fn(u64) -> bool| (0..32).find(|&index| wanted(index)).unwrap_or(u32::MAX.into());
        prop_assert_eq!(vector("v_ffbl_b32", &[a]), first(&|index| bit(a, index)));
        prop_assert_eq!(vector("v_ffbh_u32", &[a]), first(&|index| bit(a, 31 - index)));
        prop_assert_eq!(vector("v_ffbh_i32", &[a]), first(&|index| bit(a, 31 - index) != bit(a, 31)));
    }

    #[test]
    fn ordering(a in awkward(64), b in awkward(64), c in awkward(32)) {
        for width in [16, 32, 64] {
            let (x, y) = (signed(a, width), signed(b, width));
            for (relation, holds) in [("lt", x < y), ("le", x <= y), ("eq", x == y), ("ne", x != y), ("ge", x >= y)] {
                prop_assert_eq!(vector_with_flag(&format!("v_cmp_{relation}_i{width}"), &[a, b], false).1, holds);
            }
        }
        let mut sorted = [a, b, c].map(|value| signed(value, 32));
        sorted.sort();
        for (name, value) in ["v_min3_i32", "v_med3_i32", "v_max3_i32"].into_iter().zip(sorted) {
            prop_assert_eq!(vector(name, &[a, b, c]), wrapped(value, 32));
        }
    }
}
