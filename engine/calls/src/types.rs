//! The C types of parameters and results.

use std::sync::LazyLock;

use crate::table::{Table, items};

static TYPES: LazyLock<Table> = LazyLock::new(|| Table::new(include_str!("../tables/types.txt")));

const POINTER_SIZE: u64 = 8;

/// A type by its spelling, such as `const GLfloat *`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CType(pub &'static str);

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Integer {
        size: u64,
        is_signed: bool,
    },
    Float {
        size: u64,
    },
    Pointer(CType),
    Array(CType, u64),
    /// No structure that is passed whole has padding.
    Record(Vec<(&'static str, CType)>),
    /// `void`, or what is only ever pointed to.
    Opaque,
}

impl CType {
    /// Without a `const` of its own.
    pub fn bare(self) -> CType {
        let spelling = self.0.trim_end_matches("const").trim_end();
        CType(if spelling.ends_with('*') { spelling } else { spelling.trim_start_matches("const ") })
    }

    /// What it is another name for, or else itself.
    pub fn underlying(self) -> CType {
        TYPES.row(self.bare().0).map_or(self.bare(), |(_, definition)| CType(definition))
    }

    pub fn shape(self) -> Shape {
        let spelling = self.underlying().0;
        if let Some(members) = spelling.strip_prefix('{') {
            let members = items(members.trim_end_matches('}')).filter_map(|member| member.split_once(':'));
            return Shape::Record(members.map(|(ty, name)| (name, CType(ty))).collect());
        }
        if let Some(target) = spelling.strip_suffix('*') {
            return Shape::Pointer(CType(target.trim_end()));
        }
        if let Some((element, count)) = spelling.trim_end_matches(']').split_once('[') {
            return Shape::Array(CType(element), count.parse().unwrap_or(0));
        }
        let integer = |size| Shape::Integer { size, is_signed: !spelling.starts_with("unsigned") };
        match spelling.trim_start_matches("unsigned ").trim_start_matches("signed ") {
            "char" | "bool" => integer(1),
            "short" => integer(2),
            "int" => integer(4),
            "long" | "long long" => integer(8),
            "float" => Shape::Float { size: 4 },
            "double" => Shape::Float { size: 8 },
            _ => Shape::Opaque,
        }
    }

    /// In bytes; 0 if it is not known.
    pub fn size(self) -> u64 {
        match self.shape() {
            Shape::Integer { size, .. } | Shape::Float { size } => size,
            Shape::Pointer(_) => POINTER_SIZE,
            Shape::Array(element, count) => element.size() * count,
            Shape::Record(members) => members.iter().map(|(_, ty)| ty.size()).sum(),
            Shape::Opaque => 0,
        }
    }

    /// The value in a register's `word`, whose upper bits may hold anything. A signed one is extended.
    pub fn value_in(self, word: u64) -> u64 {
        match self.shape() {
            Shape::Integer { size, is_signed: true } => {
                ((word << (64 - 8 * size)) as i64 >> (64 - 8 * size)) as u64
            }
            Shape::Integer { size, .. } | Shape::Float { size } => word & u64::MAX >> (64 - 8 * size),
            _ => word,
        }
    }
}
