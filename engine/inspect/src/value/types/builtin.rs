//! The types that need no debug information.

use std::sync::LazyLock;

use wavebreak_symbols::{Access, Array, BaseKind, Member, Signature, Struct, StructKeyword, Type, TypeKind};

use super::scalar::tiny_format;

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
