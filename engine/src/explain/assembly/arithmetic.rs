//! The integer instructions that addresses are made with, scalar and vector alike.

/// From the sources to the result, and to the carry or condition that goes with it.
pub type Function = fn([u64; 3]) -> (u64, bool);

/// `name` is without its `s_` or `v_`. A carry or a choice comes as the last source, 0 or 1.
pub fn function(name: &str) -> Option<Function> {
    Some(match name {
        "mov_b32" | "mov_b64" => |[a, ..]| nonzero(a),
        "movk_i32" => |[a, ..]| nonzero(a as i16 as u64),
        "cndmask_b32" => |[a, b, choice]| nonzero(if choice == 1 { b } else { a }),
        "cselect_b32" | "cselect_b64" => |[a, b, choice]| nonzero(if choice == 1 { a } else { b }),
        "add_u32" | "add_i32" | "add_nc_u32" | "add_co_u32" | "addc_u32" | "addc_co_u32"
        | "add_co_ci_u32" | "add3_u32" => |[a, b, c]| carrying(low(a) + low(b) + low(c)),
        "sub_u32" | "sub_i32" | "sub_nc_u32" | "sub_co_u32" | "subb_u32" | "subb_co_u32"
        | "sub_co_ci_u32" => |[a, b, borrow]| carrying(low(a).wrapping_sub(low(b) + borrow)),
        "subrev_u32" | "subrev_nc_u32" | "subrev_co_u32" => |[a, b, _]| carrying(low(b).wrapping_sub(low(a))),
        "mul_i32" | "mul_lo_u32" => |[a, b, _]| nonzero(low(a) * low(b)),
        "mul_hi_u32" => |[a, b, _]| nonzero((low(a) * low(b)) >> 32),
        "mul_hi_i32" => |[a, b, _]| nonzero(((signed(a) * signed(b)) >> 32) as u64),
        "mul_u32_u24" | "mad_u32_u24" => {
            |[a, b, c]| nonzero(((a & 0xff_ffff) * (b & 0xff_ffff)).wrapping_add(c))
        }
        "mad_u64_u32" => |[a, b, c]| (low(a) * low(b)).overflowing_add(c),
        "mad_i64_i32" => |[a, b, c]| ((signed(a) * signed(b)) as u64).overflowing_add(c),
        "min_i32" => |[a, b, _]| (signed(a).min(signed(b)) as u64, signed(a) < signed(b)),
        "max_i32" => |[a, b, _]| (signed(a).max(signed(b)) as u64, signed(a) > signed(b)),
        "min_u32" => |[a, b, _]| (low(a).min(low(b)), low(a) < low(b)),
        "max_u32" => |[a, b, _]| (low(a).max(low(b)), low(a) > low(b)),
        _ => return shift(name).or_else(|| logic(name.rsplit_once("_b")?.0.trim_end_matches("_saveexec"))),
    })
}

fn shift(name: &str) -> Option<Function> {
    Some(match name {
        "lshl_b32" | "lshl_or_b32" => |[a, by, c]| nonzero(low(a << (by % 32) | c)),
        "lshl_b64" => |[a, by, _]| nonzero(a << (by % 64)),
        "lshlrev_b32" => |[by, a, _]| nonzero(a << (by % 32)),
        "lshlrev_b64" => |[by, a, _]| nonzero(a << (by % 64)),
        "lshr_b32" => |[a, by, _]| nonzero(low(a) >> (by % 32)),
        "lshrrev_b32" => |[by, a, _]| nonzero(low(a) >> (by % 32)),
        "ashr_i32" => |[a, by, _]| nonzero((signed(a) >> (by % 32)) as u64),
        "ashrrev_i32" => |[by, a, _]| nonzero((signed(a) >> (by % 32)) as u64),
        "ashrrev_i64" => |[by, a, _]| nonzero((a as i64 >> (by % 64)) as u64),
        "lshl_add_u32" | "lshl_add_u64" => |[a, by, c]| nonzero((a << (by % 32)).wrapping_add(c)),
        "add_lshl_u32" => |[a, b, by]| nonzero(a.wrapping_add(b) << (by % 32)),
        "bfe_u32" => |[a, first, count]| nonzero(low(a) >> (first % 32) & ((1 << (count % 32)) - 1)),
        _ => return None,
    })
}

fn logic(name: &str) -> Option<Function> {
    Some(match name {
        "and" => |[a, b, _]| nonzero(a & b),
        "andn2" | "and_not1" => |[a, b, _]| nonzero(a & !b),
        "and_or" => |[a, b, c]| nonzero(a & b | c),
        "or" | "or3" => |[a, b, c]| nonzero(a | b | c),
        "xor" => |[a, b, _]| nonzero(a ^ b),
        _ => return None,
    })
}

/// `name` is such as `cmp_lt_i32`.
pub fn compare(name: &str, a: u64, b: u64) -> Option<bool> {
    let (relation, ty) = name.split_once('_')?.1.split_once('_')?;
    let b = if name.starts_with("cmpk") && ty == "i32" { b as i16 as u64 } else { b };
    let order = match ty {
        "i32" => signed(a).cmp(&signed(b)),
        "u32" => low(a).cmp(&low(b)),
        "i64" => (a as i64).cmp(&(b as i64)),
        "u64" => a.cmp(&b),
        _ => return None,
    };
    Some(match relation {
        "eq" => order.is_eq(),
        "ne" | "lg" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        "ge" => order.is_ge(),
        _ => return None,
    })
}

fn low(value: u64) -> u64 {
    (value as u32).into()
}

fn signed(value: u64) -> i64 {
    (value as i32).into()
}

fn nonzero(value: u64) -> (u64, bool) {
    (value, value != 0)
}

fn carrying(sum: u64) -> (u64, bool) {
    (low(sum), sum >> 32 != 0)
}
