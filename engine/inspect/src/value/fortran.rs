//! Fortran's types: those that expressions make, how gdb spells them, and assignment between them.

use anyhow::{Result, bail, ensure};
use wavebreak_symbols::{
    Array, BaseKind, Bound, Dimension, Extent, FileAddress, Language, LoadedModule, LocationList, Member,
    ModuleMap, Type, TypeKind, Variable,
};

use super::types::{self, DEEPEST_TYPE};
use super::{Shape, Target, Value};

pub const DEFAULT_KIND: u64 = 4;
pub const UNKNOWN_LENGTH: &str = "The string's length is not in the debug information.";
pub(super) const NOT_ENTERED: &str = "not set yet: its block or associate construct begins here";
const INDENT: &str = "    ";

pub fn integer(kind: u64) -> Type {
    Type::base(&format!("integer*{kind}"), BaseKind::Signed, kind)
}

pub fn real(kind: u64) -> Type {
    Type::base(&format!("real*{kind}"), BaseKind::Float, kind)
}

pub fn complex(kind: u64) -> Type {
    Type::base(&format!("complex*{kind}"), BaseKind::Complex, 2 * kind)
}

pub fn logical(kind: u64) -> Type {
    Type::base(&format!("logical*{kind}"), BaseKind::Boolean, kind)
}

pub fn string(length: u64) -> Type {
    Type::new(None, Some(length), TypeKind::String { length: Some(Bound::Constant(length as i64)) })
}

pub fn is_string(ty: &Type) -> bool {
    matches!(ty.stripped().kind(), TypeKind::String { .. })
}

/// A scalar pointer or allocatable, which in an expression stands for its target.
pub fn is_indirect(ty: &Type) -> bool {
    let is_fortran = |ty: &Type| ty.language() == Some(Language::Fortran);
    types::as_pointer(ty).is_some_and(|pointer| {
        types::points_to_data(pointer) && (is_fortran(ty) || is_string(&pointer.target))
    })
}

/// The component through which a type has those of another: its parent's, or a polymorphic object's data.
pub fn inherited_part(ty: &Type) -> Option<&Member> {
    let first = types::as_struct(ty)?.members.first()?;
    let name = first.name.as_deref()?;
    (name == "_data" || first.ty.stripped().name().map(types::short_name) == Some(name)).then_some(first)
}

impl Value {
    pub fn logical(truth: bool) -> Value {
        Value::of_bits(logical(DEFAULT_KIND), truth.into())
    }

    /// Of the default kind, if it fits.
    pub fn fortran_integer(number: i128) -> Value {
        let kind = if i32::try_from(number).is_ok() { DEFAULT_KIND } else { 8 };
        Value::of_bits(integer(kind), number as u128)
    }

    pub fn fortran_string(text: &[u8]) -> Value {
        Value::of_bytes(string(text.len() as u64), text)
    }
}

impl Target<'_> {
    /// gfortran gives the code that sets up an `associate` the line of a statement inside, so that
    /// a stop at that line finds the names as an earlier pass left them.
    pub(super) fn is_construct_unentered(&self, loaded: &LoadedModule, variable: &Variable) -> bool {
        let at_first_instruction = || {
            let frame = self.frame?;
            frame.function().filter(|function| function.language == Language::Fortran)?;
            let (declared, scopes) = (variable.declaration.as_ref()?, frame.scopes());
            let mut of_constructs = scopes.split_last()?.1.iter().flat_map(|scope| scope.variables());
            of_constructs.find(|own| own.name == variable.name && own.declaration == variable.declaration)?;
            let line_at = |pc| loaded.module.source_at(FileAddress(pc)).filter(|at| at.file == declared.file);
            let pc = loaded.to_file(frame.lookup_pc()).0;
            Some(line_at(pc.checked_sub(1)?)?.line < declared.line && declared.line < line_at(pc)?.line)
        };
        let has_slot = matches!(variable.location, LocationList::Everywhere(_)) && !variable.is_static();
        has_slot && !variable.is_parameter && at_first_instruction() == Some(true)
    }

    /// The elements of a polymorphic array, which gfortran wraps in a type of its own. Anything else as it is.
    pub fn without_class(&self, value: Value) -> Value {
        let data = inherited_part(&value.ty)
            .filter(|first| first.name.as_deref() == Some("_data") && types::as_array(&first.ty).is_some());
        data.map(|data| self.field(&value, data)).unwrap_or(value)
    }

    /// Cut to the length of `ty`, or filled up with blanks.
    pub(super) fn assigned_string(&self, value: &Value, ty: &Type) -> Result<Value> {
        let is_text = is_string(&value.ty)
            || types::as_array(&value.ty).is_some_and(|array| types::encoding(&array.element).is_some());
        ensure!(is_text, "Only a string can be assigned to a string.");
        let mut text = self.text(value)?;
        text.resize(self.copied_size(ty)?, b' ');
        Ok(Value::of_bytes(ty.clone(), &text))
    }

    /// A scalar in every element.
    pub(super) fn broadcast(&self, value: &Value, ty: &Type) -> Result<Value> {
        let Some((shape, count)) = Shape::of(ty).and_then(|shape| Some((shape.packed(), shape.count()?)))
        else {
            bail!("The size of the array is not known.")
        };
        self.copied_size(ty)?;
        let element = self.assigned_bytes(value, &shape.element)?;
        Ok(Value::of_bytes(shape.to_type(), &element.repeat(count as usize)))
    }
}

/// As `whatis` shows it.
pub fn spelling(ty: &Type) -> String {
    declare(ty, "", 0)
}

/// As `ptype` shows it, with the components of a derived type. `member_type` gives each its present bounds.
pub fn definition(modules: &ModuleMap, ty: &Type, member_type: impl Fn(&Member) -> Type) -> String {
    let derived = modules.resolve(match ty.stripped().kind() {
        TypeKind::Array(array) => &array.element,
        TypeKind::Pointer(pointer) => &pointer.target,
        _ => ty,
    });
    let Some(description) = types::as_struct(&derived) else { return spelling(ty) };
    let line = |member: &Member| {
        format!("{INDENT}{}\n", declare(&member_type(member), member.name.as_deref().unwrap_or_default(), 0))
    };
    let (name, lines) = (spelling(&derived), description.members.iter().map(line).collect::<String>());
    spelling(ty).replacen(&name, &format!("{name}\n{lines}End {name}"), 1)
}

fn declare(ty: &Type, name: &str, depth: usize) -> String {
    let named = |base: String| if name.is_empty() { base } else { format!("{base} :: {name}") };
    let inner = |ty: &Type, name: &str| declare(ty, name, depth + 1);
    let ty = ty.stripped();
    match ty.kind() {
        _ if depth > DEEPEST_TYPE => "...".into(),
        TypeKind::Pointer(pointer) if types::as_reference(ty).is_some() => {
            format!("REF TO -> ( {} )", inner(&pointer.target, name))
        }
        TypeKind::Pointer(pointer) => format!("PTR TO -> ( {} )", inner(&pointer.target, name)),
        TypeKind::Array(array) => {
            let attribute = if array.allocated.is_some() { ", allocatable" } else { "" };
            let gap = if name.is_empty() { " " } else { "" };
            format!("{}{gap}({})", named(inner(&array.element, "") + attribute), bounds(ty, array))
        }
        TypeKind::String { .. } => {
            named(ty.size().map_or("character*(*)".into(), |length| format!("character*{length}")))
        }
        TypeKind::Struct(_) => named(format!("Type {}", types::short_name(ty.name().unwrap_or_default()))),
        TypeKind::Function(signature) if ty.name().is_none() => {
            // A type that takes itself must not multiply the work at each level.
            let parameter = |ty| declare(ty, "", depth + DEEPEST_TYPE / 4);
            let parameters: Vec<_> = signature.parameters.iter().map(parameter).collect();
            named(format!("{} ({})", parameter(&signature.returns), parameters.join(", ")))
        }
        _ => named(ty.to_string()),
    }
}

fn bounds(ty: &Type, array: &Array) -> String {
    let one = |dimension: &Dimension| match (&dimension.lower, dimension.count(), &dimension.extent) {
        (Bound::Constant(1), Some(count), _) => count.to_string(),
        (Bound::Constant(lower), Some(count), _) => {
            format!("{lower}:{}", i128::from(*lower) + i128::from(count) - 1)
        }
        (Bound::Constant(1), _, Extent::Unknown) => "*".into(),
        (Bound::Constant(lower), _, Extent::Unknown) => format!("{lower}:*"),
        _ => ":".into(),
    };
    match ty.rank() {
        Some(_) => "..".into(),
        None => array.dimensions.iter().map(one).collect::<Vec<_>>().join(","),
    }
}
