//! What a type means to arithmetic.

use wavebreak_symbols::{BaseKind, Pointer, PointerKind, Type, TypeKind};

use super::BUILTIN;
use crate::value::float::{FloatFormat, TinyFormat};

/// What kind of number a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// Characters, booleans and enumerations too.
    Integer {
        signed: bool,
    },
    Float(FloatFormat),
    Pointer,
}

impl Scalar {
    pub fn of(declared: &Type) -> Option<Scalar> {
        let ty = declared.stripped();
        Some(match ty.kind() {
            TypeKind::Base(BaseKind::Complex) => return None,
            TypeKind::Base(BaseKind::Float) => Scalar::Float(float_format(ty.name()?, ty.size()?)?),
            TypeKind::Base(kind) => {
                Scalar::Integer { signed: matches!(kind, BaseKind::Signed | BaseKind::SignedChar) }
            }
            TypeKind::Enum(enumeration) => Scalar::Integer { signed: enumeration.is_signed },
            TypeKind::Pointer(Pointer { kind: PointerKind::Pointer, .. }) => Scalar::Pointer,
            TypeKind::MemberPointer { .. } => Scalar::Integer { signed: true },
            TypeKind::Struct(_) => Scalar::Float(wrapped_float(ty)?),
            _ => return None,
        })
    }
}

fn float_format(name: &str, size: u64) -> Option<FloatFormat> {
    Some(match size {
        1 => FloatFormat::Tiny(tiny_format(name)?),
        2 if name.contains("bf") => FloatFormat::Brain,
        2 => FloatFormat::Half,
        4 => FloatFormat::Single,
        8 => FloatFormat::Double,
        16 if is_quad(name) => FloatFormat::Quad,
        10 | 16 => FloatFormat::X87,
        _ => return None,
    })
}

/// Of a type whose numbers take 16 bytes, as x87's do too.
fn is_quad(name: &str) -> bool {
    ["128", "kind=16", "*16"].iter().any(|mark| name.contains(mark)) || matches!(name, "real" | "complex")
}

/// HIP's small floats are structs around their bits.
fn wrapped_float(ty: &Type) -> Option<FloatFormat> {
    match (ty.size()?, ty.name()?) {
        (2, "__half" | "__half_raw" | "c10::Half") => Some(FloatFormat::Half),
        (2, "__hip_bfloat16" | "__hip_bfloat16_raw" | "hip_bfloat16" | "c10::BFloat16") => {
            Some(FloatFormat::Brain)
        }
        (1, name) => tiny_format(name).map(FloatFormat::Tiny),
        _ => None,
    }
}

/// Such as `__hip_fp8_e4m3`, with or without its prefix.
pub(super) fn tiny_format(name: &str) -> Option<TinyFormat> {
    Some(match name.strip_prefix("__hip_").unwrap_or(name) {
        "fp8_e4m3" => TinyFormat::E4M3,
        "fp8_e5m2" => TinyFormat::E5M2,
        "fp8_e4m3_fnuz" => TinyFormat::E4M3_FNUZ,
        "fp8_e5m2_fnuz" => TinyFormat::E5M2_FNUZ,
        "fp8_e8m0" => TinyFormat::E8M0,
        "fp6_e2m3" => TinyFormat::E2M3,
        "fp6_e3m2" => TinyFormat::E3M2,
        "fp4_e2m1" => TinyFormat::E2M1,
        _ => return None,
    })
}

/// The type of each half of a complex number.
pub fn complex_part(ty: &Type) -> Option<Type> {
    let ty = ty.stripped();
    let TypeKind::Base(BaseKind::Complex) = ty.kind() else { return None };
    Some(match ty.size()? {
        4 => BUILTIN.half.clone(),
        8 => BUILTIN.float.clone(),
        16 => BUILTIN.double.clone(),
        _ if is_quad(ty.name()?) => BUILTIN.quad.clone(),
        _ => BUILTIN.long_double.clone(),
    })
}

pub fn complex_of(part: &Type) -> Type {
    Type::base(&format!("complex {part}"), BaseKind::Complex, 2 * part.size().unwrap_or(0))
}
