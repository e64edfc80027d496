//! A type with its members written out, as gdb's `ptype` shows it.

use std::fmt::Write;

use wavebreak_symbols::{
    Access, Array, Enum, Member, Method, ModuleMap, Pointer, Qualifier, Signature, StaticMember, Struct,
    StructKeyword, Type, TypeKind,
};

use super::class::{Declared, declared_members, is_vtable_pointer};
use super::types::{self, DEEPEST_TYPE};

const INDENT: usize = 4;
const OFFSET_HEADING: &str = "/* offset      |    size */  ";
/// The comments before each member are this wide.
const OFFSET_COLUMN: usize = OFFSET_HEADING.len() - 2;
/// With offsets, members of members are written out until there are this many lines.
const MOST_EXPANDED_MEMBERS: usize = 10_000;

/// `type = ...`, with no typedef left at the top.
pub fn definition(modules: &ModuleMap, ty: &Type) -> String {
    format!("type = {}", Writer { modules, with_offsets: false, budget: 0 }.declare(ty, "", Place::default()))
}

/// As [`definition`], with each member's offset and size and the holes between them.
pub fn layout(modules: &ModuleMap, ty: &Type) -> String {
    let text = Writer { modules, with_offsets: true, budget: MOST_EXPANDED_MEMBERS }.declare(
        ty,
        "",
        Place::default(),
    );
    format!("{}type = {text}", if text.contains('\n') { OFFSET_HEADING } else { "" })
}

struct Writer<'a> {
    modules: &'a ModuleMap,
    with_offsets: bool,
    budget: usize,
}

/// Where a member stands in the outermost type.
#[derive(Clone, Copy, Default)]
struct Place {
    depth: usize,
    bit_offset: u64,
}

/// The type with what it is made from, behind all pointers, arrays and functions, replaced.
fn rebuilt(ty: &Type, through_typedefs: bool, steps: usize, replace: &mut dyn FnMut(&Type) -> Type) -> Type {
    let mut inner = |ty| rebuilt(ty, through_typedefs, steps + 1, replace);
    let kind = match ty.kind() {
        _ if steps > DEEPEST_TYPE => return ty.clone(),
        TypeKind::Typedef(target) if through_typedefs => return inner(target),
        _ if ty.name().is_some() => return replace(ty),
        TypeKind::Pointer(pointer) => {
            TypeKind::Pointer(Pointer { target: inner(&pointer.target), ..pointer.clone() })
        }
        TypeKind::Array(array) => TypeKind::Array(Array { element: inner(&array.element), ..array.clone() }),
        TypeKind::Qualified { qualifier, target } => {
            TypeKind::Qualified { qualifier: *qualifier, target: inner(target) }
        }
        TypeKind::Function(signature) => {
            TypeKind::Function(Signature { returns: inner(&signature.returns), ..signature.clone() })
        }
        _ => return replace(ty),
    };
    Type::unnamed(kind)
}

fn access_word(access: Access) -> &'static str {
    match access {
        Access::Public => "public",
        Access::Protected => "protected",
        Access::Private => "private",
    }
}

impl Writer<'_> {
    fn declare(&mut self, ty: &Type, name: &str, place: Place) -> String {
        let is_held_directly = matches!(ty.kind(), TypeKind::Struct(_));
        let mut expand = |base: &Type| {
            let is_anonymous = base.name().is_none();
            let is_expanded = match self.with_offsets {
                _ if place.depth == 0 => true,
                true if is_held_directly => place.depth < DEEPEST_TYPE && self.budget > 0,
                _ => is_anonymous && place.depth == 1,
            };
            let resolved = if is_expanded { self.modules.resolve(base) } else { Type::void() };
            let text = match resolved.kind() {
                TypeKind::Struct(description) => self.structure(&resolved, description, place),
                TypeKind::Enum(enumeration) => enumeration_text(&resolved, enumeration),
                _ => return base.clone(),
            };
            Type::new(Some(&text), None, TypeKind::Typedef(resolved))
        };
        rebuilt(ty, place.depth == 0, 0, &mut expand).declare(name)
    }

    fn margin(&self, width: usize) -> String {
        " ".repeat(width + if self.with_offsets { OFFSET_COLUMN } else { 0 })
    }

    fn structure(&mut self, ty: &Type, description: &Struct, place: Place) -> String {
        let margin = self.margin((place.depth + 1) * INDENT);
        let methods: Vec<_> =
            ty.methods().iter().filter(|method| !method.is_artificial && !self.with_offsets).collect();
        let labels_members = has_unusual_access(ty, description);
        let mut body =
            Body { text: heading(ty, description), label_margin: margin[2..].to_owned(), section: None };

        if description.is_declaration {
            _ = writeln!(body.text, "{margin}<incomplete type>");
        } else if description.members.is_empty()
            && description.static_members.is_empty()
            && methods.is_empty()
            && description.bases.is_empty()
        {
            _ = writeln!(body.text, "{margin}<no data fields>");
        }
        let mut end = None;
        for declared in declared_members(description) {
            let (access, line) = match declared {
                Declared::Member(member) if is_vtable_pointer(member) => continue,
                Declared::Member(member) => {
                    (member.access, self.member(member, description.keyword, place, &mut end))
                }
                Declared::Static(StaticMember { variable, access, .. }) => {
                    (*access, format!("{margin}static {};\n", variable.ty.declare(&variable.name)))
                }
            };
            if labels_members {
                body.enter(access);
            }
            body.text += &line;
        }
        if !methods.is_empty() && body.section.is_some() {
            body.text.push('\n');
        }
        for method in grouped_by_name(&methods) {
            body.enter(method.access);
            _ = writeln!(body.text, "{margin}{};", method_text(ty, method));
        }
        if self.with_offsets {
            let size = ty.size().unwrap_or(0);
            let padding = gap(
                end.filter(|_| description.keyword != StructKeyword::Union),
                size.saturating_mul(8),
                "padding",
            );
            _ = writeln!(body.text, "{padding}\n{margin}/* total size (bytes): {size:4} */");
        }
        let closing = if self.with_offsets && place.depth == 0 { 2 } else { place.depth * INDENT };
        format!("{}{}}}", body.text, self.margin(closing))
    }

    /// `end` is where the member before it ended, in bits.
    fn member(
        &mut self,
        member: &Member,
        keyword: StructKeyword,
        outer: Place,
        end: &mut Option<u64>,
    ) -> String {
        self.budget = self.budget.saturating_sub(1);
        let place =
            Place { depth: outer.depth + 1, bit_offset: outer.bit_offset.saturating_add(member.bit_offset) };
        let size = member.ty.size().unwrap_or(0);
        let (offset, bit) = (place.bit_offset / 8, place.bit_offset % 8);
        let hole = gap(*end, member.bit_offset, "hole");
        let comment = match member.bit_size {
            _ if !self.with_offsets => String::new(),
            _ if keyword == StructKeyword::Union => format!("/*                {size:6} */"),
            Some(_) => format!("{hole}/* {offset:6}:{bit:2}   |  {size:6} */"),
            None => format!("{hole}/* {offset:6}      |  {size:6} */"),
        };
        *end = Some(member.bit_offset.saturating_add(member.bit_size.unwrap_or(size.saturating_mul(8))));
        let declaration = self.declare(&member.ty, member.name.as_deref().unwrap_or_default(), place);
        let width = member.bit_size.map(|width| format!(" : {width}")).unwrap_or_default();
        format!("{comment}{:1$}{declaration}{width};\n", "", place.depth * INDENT)
    }
}

struct Body {
    text: String,
    label_margin: String,
    section: Option<Access>,
}

impl Body {
    fn enter(&mut self, access: Access) {
        if self.section.replace(access) != Some(access) {
            _ = writeln!(self.text, "{}{}:", self.label_margin, access_word(access));
        }
    }
}

/// Only then does gdb label the sections of data members.
fn has_unusual_access(ty: &Type, description: &Struct) -> bool {
    let usual = if description.keyword == StructKeyword::Class { Access::Private } else { Access::Public };
    let of_member = |member: &Member| if is_vtable_pointer(member) { Access::Private } else { member.access };
    (description.members.iter().map(of_member))
        .chain(description.static_members.iter().map(|member| member.access))
        .chain(ty.methods().iter().filter(|method| !method.is_artificial).map(|method| method.access))
        .any(|access| access != usual)
}

/// The lines that point out unused bits between two offsets.
fn gap(from: Option<u64>, to: u64, what: &str) -> String {
    let bits = from.map_or(0, |from| to.saturating_sub(from));
    let line = |(count, unit)| format!("/* {:<21} */\n", format!("XXX {count:2}-{unit} {what}"));
    [(bits % 8, "bit"), (bits / 8, "byte")].into_iter().filter(|(count, _)| *count > 0).map(line).collect()
}

fn heading(ty: &Type, description: &Struct) -> String {
    let mut text = format!("{} ", description.keyword.spelling());
    text.extend(ty.name().map(|name| format!("{name} ")));
    let types = description.template_arguments.iter().filter(|argument| argument.value.is_none());
    let arguments: Vec<_> =
        types.filter_map(|argument| Some(format!("{} = {}", argument.name.as_ref()?, argument.ty))).collect();
    if !arguments.is_empty() {
        _ = write!(text, "[with {}] ", arguments.join(", "));
    }
    for (index, base) in description.bases.iter().enumerate() {
        let (before, virtuality) =
            (if index == 0 { ":" } else { "," }, if base.is_virtual { " virtual" } else { "" });
        text.truncate(text.len() - usize::from(index > 0));
        _ = write!(text, "{before} {}{virtuality} {} ", access_word(base.access), base.ty);
    }
    text + "{\n"
}

fn grouped_by_name<'a>(methods: &[&'a Method]) -> Vec<&'a Method> {
    let mut grouped = methods.to_vec();
    grouped.sort_by_cached_key(|method| methods.iter().position(|first| first.name == method.name));
    grouped
}

fn method_text(class: &Type, method: &Method) -> String {
    let Some(signature) = types::as_function(&method.ty) else { return method.name.clone() };
    let declaration = method.ty.declare(&method.name);
    let is_conversion = method
        .name
        .strip_prefix("operator ")
        .is_some_and(|rest| !rest.starts_with("new") && !rest.starts_with("delete"));
    if types::is_constructor(class, method) || method.name.starts_with('~') || is_conversion {
        let own = &declaration[declaration.find(&format!("{}(", method.name)).unwrap_or(0)..];
        return format!("{own}{}", constness(signature));
    }
    let prefix = match (method.is_virtual, signature.has_this) {
        (true, _) => "virtual ",
        (_, false) => "static ",
        _ => "",
    };
    format!("{prefix}{declaration}{}", constness(signature))
}

fn constness(signature: &Signature) -> &'static str {
    let this = signature.parameters.first().filter(|_| signature.has_this).and_then(types::as_pointer);
    let is_const = |ty: &Type| matches!(ty.kind(), TypeKind::Qualified { qualifier: Qualifier::Const, .. });
    if this.is_some_and(|this| types::aliases(&this.target).any(is_const)) { " const" } else { "" }
}

fn enumeration_text(ty: &Type, enumeration: &Enum) -> String {
    let mut text = String::from(if enumeration.is_scoped { "enum class " } else { "enum " });
    text.extend(ty.name().map(|name| format!("{name} ")));
    if ty.language() == Some(wavebreak_symbols::Language::Cpp) {
        text.extend(
            enumeration.underlying.as_ref().map(|underlying| format!(": {} ", underlying.stripped())),
        );
    }
    let mut expected = 0;
    let entries = enumeration.enumerators.iter().map(|enumerator| {
        let name = types::enumerator_name(ty, enumeration, &enumerator.name);
        match std::mem::replace(&mut expected, enumerator.value.wrapping_add(1)) == enumerator.value {
            true => name,
            false => format!("{name} = {}", enumerator.value),
        }
    });
    format!("{text}{{{}}}", entries.collect::<Vec<_>>().join(", "))
}
