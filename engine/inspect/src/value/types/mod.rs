//! What kind a type is, behind its typedefs and qualifiers.

mod builtin;
mod names;
mod scalar;

use wavebreak_symbols::{Array, BaseKind, Pointer, PointerKind, Signature, Struct, Type, TypeKind};

pub use self::builtin::*;
pub use self::names::*;
pub use self::scalar::*;
use super::text::Encoding;

/// No real type has more typedefs, or more levels of members, than this.
pub const DEEPEST_TYPE: usize = 64;

/// The type and what each of its typedefs and qualifiers stands for.
pub fn aliases(ty: &Type) -> impl Iterator<Item = &Type> {
    std::iter::successors(Some(ty), |ty| match ty.kind() {
        TypeKind::Qualified { target, .. } | TypeKind::Typedef(target) => Some(target),
        _ => None,
    })
    .take(DEEPEST_TYPE)
}

/// How values of a character type are text.
pub fn encoding(ty: &Type) -> Option<Encoding> {
    let by_name = |alias: &Type| match (alias.name()?, ty.size()?) {
        ("wchar_t", 4) => Some(Encoding::WIDE),
        ("char16_t", 2) => Some(Encoding::UTF16),
        ("char32_t", 4) => Some(Encoding::UTF32),
        _ => None,
    };
    match ty.stripped().kind() {
        TypeKind::Base(BaseKind::SignedChar | BaseKind::UnsignedChar | BaseKind::Unicode)
            if ty.size() == Some(1) =>
        {
            Some(Encoding::NARROW)
        }
        TypeKind::Base(_) => aliases(ty).find_map(by_name),
        _ => None,
    }
}

/// A pointer, as opposed to a reference.
pub fn as_pointer(ty: &Type) -> Option<&Pointer> {
    match ty.stripped().kind() {
        TypeKind::Pointer(pointer) if pointer.kind == PointerKind::Pointer => Some(pointer),
        _ => None,
    }
}

pub fn as_reference(ty: &Type) -> Option<&Pointer> {
    match ty.stripped().kind() {
        TypeKind::Pointer(pointer) if pointer.kind != PointerKind::Pointer => Some(pointer),
        _ => None,
    }
}

pub fn as_array(ty: &Type) -> Option<&Array> {
    match ty.stripped().kind() {
        TypeKind::Array(array) => Some(array),
        _ => None,
    }
}

pub fn as_vector(ty: &Type) -> Option<&Array> {
    as_array(ty).filter(|array| array.is_vector)
}

/// An array with bounds of its own, in column order.
pub fn as_fortran_array(ty: &Type) -> Option<&Array> {
    as_array(ty).filter(|array| array.is_column_major)
}

pub fn as_struct(ty: &Type) -> Option<&Struct> {
    match ty.stripped().kind() {
        TypeKind::Struct(description) => Some(description),
        _ => None,
    }
}

pub fn as_function(ty: &Type) -> Option<&Signature> {
    match ty.stripped().kind() {
        TypeKind::Function(signature) => Some(signature),
        _ => None,
    }
}

/// What a reference refers to; any other type as it is.
pub fn without_reference(ty: &Type) -> &Type {
    as_reference(ty).map_or(ty, |reference| &reference.target)
}

/// An array's element; any other type as it is.
pub fn without_array(ty: &Type) -> &Type {
    as_array(ty).map_or(ty, |array| &array.element)
}

pub fn points_to_data(pointer: &Pointer) -> bool {
    !is_void(&pointer.target) && as_function(&pointer.target).is_none()
}

pub fn is_void(ty: &Type) -> bool {
    matches!(ty.stripped().kind(), TypeKind::Void)
}

pub fn is_bool(ty: &Type) -> bool {
    matches!(ty.stripped().kind(), TypeKind::Base(BaseKind::Boolean))
}

/// Each unit has its own copy of a type, so names are compared.
pub fn is_same(left: &Type, right: &Type) -> bool {
    let (left, right) = (left.stripped(), right.stripped());
    left.is_identical_to(right) || left.size() == right.size() && left.to_string() == right.to_string()
}
