//! The types that need no debug information, and what any type means to arithmetic and printing.

use std::sync::LazyLock;

use wavebreak_symbols::{
    Access, Array, BaseKind, Enum, Member, Method, Pointer, PointerKind, Signature, Struct, StructKeyword,
    Type, TypeKind,
};

use super::float::{FloatFormat, TinyFormat};
use super::text::Encoding;

/// No real type has more typedefs, or more levels of members, than this.
pub const DEEPEST_TYPE: usize = 64;

macro_rules! builtin_types {
    ($($field:ident $name:literal $kind:ident $size:literal;)*) => {
        pub struct Builtin {
            $(pub $field: Type,)*
        }

        pub static BUILTIN: LazyLock<Builtin> = LazyLock::new(|| Builtin {
            $($field: Type::base($name, BaseKind::$kind, $size),)*
        });

        impl Builtin {
            pub fn named(&self, name: &str) -> Option<&Type> {
                match name {
                    $($name => Some(&self.$field),)*
                    _ => None,
                }
            }
        }
    };
}

builtin_types! {
    bool "bool" Boolean 1;
    char "char" SignedChar 1;
    signed_char "signed char" SignedChar 1;
    unsigned_char "unsigned char" UnsignedChar 1;
    wide_char "wchar_t" Signed 4;
    char16 "char16_t" Unicode 2;
    char32 "char32_t" Unicode 4;
    short "short" Signed 2;
    unsigned_short "unsigned short" Unsigned 2;
    int "int" Signed 4;
    unsigned "unsigned int" Unsigned 4;
    long "long" Signed 8;
    unsigned_long "unsigned long" Unsigned 8;
    long_long "long long" Signed 8;
    unsigned_long_long "unsigned long long" Unsigned 8;
    int128 "__int128" Signed 16;
    unsigned_int128 "unsigned __int128" Unsigned 16;
    half "_Float16" Float 2;
    brain "__bf16" Float 2;
    float "float" Float 4;
    double "double" Float 8;
    long_double "long double" Float 16;
    quad "__float128" Float 16;
}

impl Builtin {
    /// The type that integer arithmetic of this size is done in.
    pub fn integer(&self, size: u64, signed: bool) -> &Type {
        match (size, signed) {
            (..=4, true) => &self.int,
            (..=4, false) => &self.unsigned,
            (..=8, true) => &self.long,
            (..=8, false) => &self.unsigned_long,
            (_, true) => &self.int128,
            (_, false) => &self.unsigned_int128,
        }
    }
}

/// `int32_t` and its like, which print as numbers even when they are one byte wide.
pub fn sized_integer(size: u64, signed: bool) -> Type {
    let (prefix, kind) = if signed { ("", BaseKind::Signed) } else { ("u", BaseKind::Unsigned) };
    Type::base(&format!("{prefix}int{}_t", size * 8), kind, size)
}

/// A type that is known by its name even where the program does not use it.
pub fn well_known(name: &str) -> Option<Type> {
    let typedef = |target: &Type| Type::new(Some(name), None, TypeKind::Typedef(target.clone()));
    let sized = |rest: &str, signed| {
        let bits: u64 = rest.strip_prefix("int")?.strip_suffix("_t")?.parse().ok()?;
        matches!(bits, 8 | 16 | 32 | 64 | 128).then(|| sized_integer(bits / 8, signed))
    };
    match name {
        "size_t" | "uintptr_t" => Some(typedef(&BUILTIN.unsigned_long)),
        "ssize_t" | "ptrdiff_t" | "intptr_t" => Some(typedef(&BUILTIN.long)),
        "half" | "__half" | "f16" => Some(typedef(&BUILTIN.half)),
        "bfloat16" | "bf16" => Some(typedef(&BUILTIN.brain)),
        _ if tiny_format(name).is_some() => Some(Type::base(name, BaseKind::Float, 1)),
        _ => (BUILTIN.named(name).cloned())
            .or_else(|| sized(name, true))
            .or_else(|| sized(name.strip_prefix('u')?, false)),
    }
}

pub fn vector_of(element: &Type, count: u64) -> Type {
    match element.array_of(count).kind() {
        TypeKind::Array(array) => Type::unnamed(TypeKind::Array(Array { is_vector: true, ..array.clone() })),
        _ => unreachable!("array_of makes an array"),
    }
}

pub fn function_returning(returns: Type, parameters: Vec<Type>, is_variadic: bool) -> Type {
    let signature = Signature { returns, parameters, has_this: false, is_variadic, is_prototyped: true };
    Type::unnamed(TypeKind::Function(signature))
}

/// A function of whose parameters nothing is known.
pub fn unprototyped(name: Option<&str>, returns: Type) -> Type {
    let signature = Signature {
        returns,
        parameters: Vec::new(),
        has_this: false,
        is_variadic: false,
        is_prototyped: false,
    };
    Type::new(name, None, TypeKind::Function(signature))
}

/// A struct with no padding, or a union.
pub fn record(name: &str, keyword: StructKeyword, fields: impl IntoIterator<Item = (String, Type)>) -> Type {
    let mut size = 0;
    let member = |(name, ty): (String, Type)| {
        let offset = if keyword == StructKeyword::Union { 0 } else { size };
        size = size.max(offset + ty.size().unwrap_or(0));
        let (name, bit_offset) = (Some(name), offset * 8);
        Member { name, ty, bit_offset, bit_size: None, is_artificial: false, access: Access::Public }
    };
    let description = Struct {
        keyword,
        is_declaration: false,
        bases: Vec::new(),
        members: fields.into_iter().map(member).collect(),
        static_members: Vec::new(),
        template_arguments: Vec::new(),
        passed_by_reference: None,
    };
    Type::new(Some(name), Some(size), TypeKind::Struct(description))
}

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
fn tiny_format(name: &str) -> Option<TinyFormat> {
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

/// `std::map` for `std::map<int, int>`; nothing for a type nested in a template.
pub fn template_name(ty: &Type) -> Option<&str> {
    let (template, arguments) = ty.stripped().name()?.split_once('<')?;
    let mut depth = 1;
    let closes = |character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth == 0
    };
    (arguments.find(closes)? + 1 == arguments.len()).then_some(template)
}

/// The last part of a qualified name, without its template arguments.
pub fn short_name(name: &str) -> &str {
    let last = &name[enclosing_scopes(name).first().map_or(0, |scope| scope.len() + 2)..];
    last.split('<').next().unwrap_or(last)
}

/// By its full name, or by its short one.
pub fn is_called(class: &Type, name: &str) -> bool {
    class.name().is_some_and(|full| full == name || short_name(full) == name)
}

pub fn is_constructor(class: &Type, method: &Method) -> bool {
    class.name().is_some_and(|name| short_name(name) == short_name(&method.name))
}

/// `a::b` and `a` for `a::b::c`.
pub fn enclosing_scopes(name: &str) -> Vec<&str> {
    let mut depth = 0;
    let mut scopes = Vec::new();
    for (index, character) in name.char_indices() {
        depth += i32::from(matches!(character, '<' | '(')) - i32::from(matches!(character, '>' | ')'));
        if depth == 0 && name[index..].starts_with("::") {
            scopes.push(&name[..index]);
        }
    }
    scopes.reverse();
    scopes
}

/// With the scope that C++ needs to name it.
pub fn enumerator_name(ty: &Type, enumeration: &Enum, name: &str) -> String {
    let scope = match ty.name() {
        Some(full) if enumeration.is_scoped => Some(full),
        Some(full) => enclosing_scopes(full).first().copied(),
        None => None,
    };
    scope.map_or_else(|| name.to_owned(), |scope| format!("{scope}::{name}"))
}
