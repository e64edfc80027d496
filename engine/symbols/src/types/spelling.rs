//! Spells a type as a C or C++ declaration.

use std::fmt;

use super::{PointerKind, Qualifier, Signature, StructKeyword, Type, TypeKind};
use crate::Language;

/// How many types one spelling may mention, which ends a type that contains itself.
const BUDGET: usize = 256;

impl Type {
    /// The declaration of `name` with this type, such as `int (*name)[4]`.
    pub fn declare(&self, name: &str) -> String {
        Speller { budget: BUDGET }.declare(self, name.to_owned())
    }

    /// A function type's parameters as C++ writes them.
    pub(crate) fn parameter_list(&self) -> String {
        let TypeKind::Function(signature) = self.kind() else { return String::new() };
        Some(Speller { budget: BUDGET }.parameters(signature))
            .filter(|list| list != "void")
            .unwrap_or_default()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.declare(""))
    }
}

impl StructKeyword {
    pub fn spelling(self) -> &'static str {
        match self {
            StructKeyword::Struct => "struct",
            StructKeyword::Class => "class",
            StructKeyword::Union => "union",
        }
    }
}

struct Speller {
    budget: usize,
}

impl Speller {
    fn declare(&mut self, ty: &Type, declarator: String) -> String {
        let Some(budget) = self.budget.checked_sub(1) else { return "...".to_owned() };
        self.budget = budget;
        match ty.kind() {
            TypeKind::Struct(_) | TypeKind::Enum(_) => spaced(&tagged_name(ty), &declarator),
            _ if let Some(name) = ty.name() => spaced(name, &declarator),
            TypeKind::Pointer(pointer) => {
                let sign = match pointer.kind {
                    PointerKind::Pointer => "*",
                    PointerKind::Reference => "&",
                    PointerKind::RvalueReference => "&&",
                };
                self.pointer(&pointer.target, format!("{sign}{declarator}"))
            }
            TypeKind::MemberPointer { class, target } => {
                self.pointer(target, format!("{}::*{declarator}", class.name().unwrap_or("?")))
            }
            TypeKind::Qualified { qualifier, target } if is_bare_pointer(target) => {
                self.declare(target, format!(" {}", spaced(keyword(*qualifier), &declarator)))
            }
            TypeKind::Qualified { qualifier, target } => {
                spaced(keyword(*qualifier), &self.declare(target, declarator))
            }
            TypeKind::Array(array) => {
                let count = array.count().map(|count| count.to_string()).unwrap_or_default();
                self.declare(&array.element, format!("{declarator}[{count}]"))
            }
            TypeKind::Function(signature) => {
                let parameters = self.parameters(signature);
                self.declare(&signature.returns, format!("{declarator}({parameters})"))
            }
            TypeKind::String { .. } => {
                let length = ty.size().map(|length| length.to_string()).unwrap_or_default();
                format!("char {declarator}[{length}]")
            }
            _ => spaced("?", &declarator),
        }
    }

    fn pointer(&mut self, target: &Type, declarator: String) -> String {
        let binds_tighter =
            target.name().is_none() && matches!(target.kind(), TypeKind::Array(_) | TypeKind::Function(_));
        self.declare(target, if binds_tighter { format!("({declarator})") } else { declarator })
    }

    fn parameters(&mut self, signature: &Signature) -> String {
        let declared = signature.parameters.iter().skip(signature.has_this.into());
        let mut parameters: Vec<_> = declared.map(|ty| self.declare(ty, String::new())).collect();
        if signature.is_prototyped && signature.is_variadic {
            parameters.push("...".to_owned());
        } else if signature.is_prototyped && parameters.is_empty() {
            parameters.push("void".to_owned());
        }
        parameters.join(", ")
    }
}

/// GCC's names for the integer types, as everyone else writes them.
pub(super) fn customary(name: String) -> String {
    match name.as_str() {
        "short int" => "short",
        "short unsigned int" => "unsigned short",
        "long int" => "long",
        "long unsigned int" => "unsigned long",
        "long long int" => "long long",
        "long long unsigned int" => "unsigned long long",
        "__int128 unsigned" => "unsigned __int128",
        _ => return name,
    }
    .to_owned()
}

fn is_bare_pointer(ty: &Type) -> bool {
    ty.name().is_none() && matches!(ty.kind(), TypeKind::Pointer(_) | TypeKind::MemberPointer { .. })
}

/// C needs the keyword before the name.
fn tagged_name(ty: &Type) -> String {
    let keyword = match ty.kind() {
        TypeKind::Struct(structure) => structure.keyword.spelling(),
        _ => "enum",
    };
    match ty.name() {
        Some(name) if !matches!(ty.language(), Some(Language::C | Language::OpenCl)) => name.to_owned(),
        name => spaced(keyword, name.unwrap_or("{...}")),
    }
}

fn keyword(qualifier: Qualifier) -> &'static str {
    match qualifier {
        Qualifier::Const => "const",
        Qualifier::Volatile => "volatile",
        Qualifier::Restrict => "restrict",
        Qualifier::Atomic => "_Atomic",
    }
}

fn spaced(left: &str, right: &str) -> String {
    if right.is_empty() { left.to_owned() } else { format!("{left} {right}") }
}
