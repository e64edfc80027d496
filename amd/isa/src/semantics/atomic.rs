//! What atomic operations make of the value in memory.

use super::number::{brain_pair, to_brain};
use super::order::Ordered;
use super::{Half, Value};

/// From the old value and up to two operands, all zero-extended, to the new value.
pub type AtomicUpdate = fn(u64, u64, u64) -> u64;

pub struct Atomic {
    pub update: AtomicUpdate,
    pub dwords: usize,
    pub operands: usize,
}

/// The atomic operation called `stem` on values of type `ty`, such as `("min", "i32")`.
pub fn lookup(stem: &str, ty: &str) -> Option<Atomic> {
    let update: AtomicUpdate = match (stem, ty) {
        ("add", "f32") => |old, a, _| typed(old, a, |old: f32, a| old + a),
        ("add", "f64") => |old, a, _| typed(old, a, |old: f64, a| old + a),
        ("min", "f32") => |old, a, _| typed(old, a, f32::least),
        ("max", "f32") => |old, a, _| typed(old, a, f32::greatest),
        ("min", "f64") => |old, a, _| typed(old, a, f64::least),
        ("max", "f64") => |old, a, _| typed(old, a, f64::greatest),
        ("pk_add", "f16") => |old, a, _| typed(old, a, |old: [Half; 2], a| [old[0] + a[0], old[1] + a[1]]),
        ("pk_add", "bf16") => |old, a, _| add_brain_pairs(old as u32, a as u32),
        (_, "f32" | "f64") => return None,
        ("min", "i32") => |old, a, _| typed(old, a, i32::min),
        ("max", "i32") => |old, a, _| typed(old, a, i32::max),
        ("min", "i64") => |old, a, _| typed(old, a, i64::min),
        ("max", "i64") => |old, a, _| typed(old, a, i64::max),
        ("min", _) => |old, a, _| old.min(a),
        ("max", _) => |old, a, _| old.max(a),
        ("add", _) => |old, a, _| old.wrapping_add(a),
        ("sub", _) => |old, a, _| old.wrapping_sub(a),
        ("rsub", _) => |old, a, _| a.wrapping_sub(old),
        ("csub", _) => |old, a, _| old.saturating_sub(a),
        ("inc", _) => |old, limit, _| if old >= limit { 0 } else { old + 1 },
        ("dec", _) => |old, limit, _| if old == 0 || old > limit { limit } else { old - 1 },
        ("and", _) => |old, a, _| old & a,
        ("or", _) => |old, a, _| old | a,
        ("xor", _) => |old, a, _| old ^ a,
        ("mskor", _) => |old, mask, bits| old & !mask | bits,
        ("swap" | "wrxchg" | "storexchg", _) => |_, new, _| new,
        ("cmpswap" | "cmpstore", _) => |old, new, expected| if old == expected { new } else { old },
        ("cmpst", _) => |old, expected, new| if old == expected { new } else { old },
        _ => return None,
    };
    Some(Atomic {
        update,
        dwords: if ty.ends_with("64") { 2 } else { 1 },
        operands: if stem == "mskor" || stem.starts_with("cmp") { 2 } else { 1 },
    })
}

fn typed<T: Value>(old: u64, operand: u64, update: impl Fn(T, T) -> T) -> u64 {
    update(T::decode(old), T::decode(operand)).encode()
}

fn add_brain_pairs(a: u32, b: u32) -> u64 {
    let sum = |half: usize| to_brain(brain_pair(a)[half] + brain_pair(b)[half]) as u64;
    sum(0) | sum(1) << 16
}
