//! The parts of C++'s names for types.

use wavebreak_symbols::{Enum, Method, Type};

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
