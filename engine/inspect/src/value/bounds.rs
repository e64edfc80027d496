//! Looks up what a type leaves to run time: bounds, lengths, and the data that a descriptor stands for.
//!
//! Every value that names a variable or a member has passed through here, so its type holds only constants.

use anyhow::{Result, ensure};
use wavebreak_api::Address;
use wavebreak_symbols::location::{Inputs, Location, Unavailable};
use wavebreak_symbols::{
    Array, Bound, Compiler, Dimension, Expression, Extent, Member, Pointer, Type, TypeKind,
};

use super::types::{self, DEEPEST_TYPE};
use super::{Contents, Target, Value, fortran};
use crate::Site;

/// Fortran allows no more.
const HIGHEST_RANK: i64 = 15;
/// `elem_len` in the standard's `CFI_cdesc_t`, which flang's descriptors are.
const ELEMENT_SIZE_IN_DESCRIPTOR: u64 = 8;

pub const NOT_ALLOCATED: &str = "not allocated";
pub const NOT_ASSOCIATED: &str = "not associated";
pub const NOT_PRESENT: &str = "not present";

fn inner(ty: &Type) -> Option<&Type> {
    match ty.stripped().kind() {
        TypeKind::Pointer(pointer) => Some(&pointer.target),
        TypeKind::Array(array) => Some(&array.element),
        _ => None,
    }
}

fn is_known_only_at_run_time(ty: &Type) -> bool {
    let varies = |bound: &Bound| !matches!(bound, Bound::Constant(_));
    let has_variable_bound = |dimension: &Dimension| {
        matches!(&dimension.extent, Extent::Count(end) | Extent::Upper(end) if varies(end))
            || varies(&dimension.lower)
            || dimension.byte_stride.as_ref().is_some_and(varies)
    };
    match ty.stripped().kind() {
        TypeKind::Array(array) => {
            array.data_location.is_some() || array.dimensions.iter().any(has_variable_bound)
        }
        TypeKind::String { length } => length.as_ref().is_some_and(varies) || ty.data_location().is_some(),
        _ => false,
    }
}

fn lacks_length(ty: &Type) -> bool {
    matches!(ty.stripped().kind(), TypeKind::String { length: None })
}

fn needs_settling(ty: &Type) -> bool {
    std::iter::successors(Some(ty), |ty| inner(ty)).take(DEEPEST_TYPE).any(is_known_only_at_run_time)
}

impl Target<'_> {
    /// `value` with the bounds that it has now. A descriptor gives way to its data.
    pub(super) fn settled(&self, value: Value, site: Site) -> Value {
        if !needs_settling(&value.ty) {
            return value;
        }
        let lookup = Lookup { target: Target { types_only: false, ..*self }, site, object: value.location() };
        match lookup.data(&value.ty).and_then(|data| Ok((lookup.fixed(&value.ty, 0)?, data))) {
            Ok((ty, Some(data))) => Value::at(ty, data),
            Ok((ty, None)) => value.retyped(ty),
            Err(error) => Value { contents: Contents::At(Unavailable::from_error(error).into()), ..value },
        }
    }

    pub fn field(&self, object: &Value, member: &Member) -> Value {
        let field = object.field(member);
        if let Some(length) = self.length_beside(object, member) {
            return field.retyped(fortran::string(length).pointer_to(None));
        }
        if !needs_settling(&field.ty) {
            return field;
        }
        let own = self.frame.and_then(|frame| self.modules.at(frame.lookup_pc()));
        match own.or(self.modules.program()) {
            Some(module) => self.settled(field, self.site(module)),
            None => field,
        }
    }

    /// gfortran keeps the length of an allocatable string component in another component.
    fn length_beside(&self, object: &Value, member: &Member) -> Option<u64> {
        types::as_pointer(&member.ty).filter(|pointer| lacks_length(&pointer.target))?;
        let name = Some(format!("_{}_length", member.name.as_ref()?));
        let length = types::as_struct(&object.ty)?.members.iter().find(|other| other.name == name)?;
        u64::try_from(self.integer(&object.field(length)).ok()?).ok()
    }
}

struct Lookup<'a> {
    target: Target<'a>,
    site: Site<'a>,
    /// The descriptor, if there is one.
    object: Location,
}

impl Lookup<'_> {
    /// Where the elements or the characters are, if that is not in the object itself.
    fn data(&self, ty: &Type) -> Result<Option<Location>> {
        let Some(expression) = ty.data_location() else { return Ok(None) };
        if let Some(reason) = self.object.unavailable(1) {
            return Err(reason.into());
        }
        let mut when_null = NOT_ALLOCATED;
        if let TypeKind::Array(array) = ty.stripped().kind() {
            for (flag, missing) in [(&array.allocated, NOT_ALLOCATED), (&array.associated, NOT_ASSOCIATED)] {
                let Some(flag) = flag else { continue };
                ensure!(self.bound(flag, None)? != 0, Unavailable::because(missing));
            }
            when_null = NOT_PRESENT;
        }
        let address = self.address(&expression, None)?;
        ensure!(address.offset != 0, Unavailable::because(when_null));
        Ok(Some(Location::memory(address)))
    }

    fn fixed(&self, ty: &Type, depth: usize) -> Result<Type> {
        if depth > DEEPEST_TYPE || !needs_settling(ty) {
            return Ok(ty.clone());
        }
        Ok(match ty.stripped().kind() {
            TypeKind::Array(array) => {
                let element = self.element(array, depth)?;
                let dimensions = self.dimensions(ty, array)?;
                let is_scalar = dimensions.is_empty();
                let kind = TypeKind::Array(Array {
                    element: element.clone(),
                    dimensions,
                    data_location: None,
                    ..array.clone()
                });
                if is_scalar { element } else { Type::unnamed(kind) }
            }
            TypeKind::Pointer(pointer) => {
                let target =
                    self.fixed(&pointer.target, depth + 1).unwrap_or_else(|_| pointer.target.clone());
                Type::unnamed(TypeKind::Pointer(Pointer { target, ..pointer.clone() }))
            }
            TypeKind::String { length: Some(length) } => {
                fortran::string(self.bound(length, None)?.max(0) as u64)
            }
            _ => ty.clone(),
        })
    }

    fn element(&self, array: &Array, depth: usize) -> Result<Type> {
        let is_standard =
            array.data_location.as_ref().is_some_and(|it| it.producer().compiler != Compiler::Gcc);
        if !(is_standard && lacks_length(&array.element)) {
            return self.fixed(&array.element, depth + 1);
        }
        let size = Value::at(fortran::integer(8), self.object.plus(ELEMENT_SIZE_IN_DESCRIPTOR));
        Ok(fortran::string(self.target.integer(&size)?.max(0) as u64))
    }

    fn dimensions(&self, ty: &Type, array: &Array) -> Result<Vec<Dimension>> {
        let (Some(rank), [each]) = (ty.rank(), &array.dimensions[..]) else {
            return array.dimensions.iter().map(|dimension| self.dimension(array, dimension, None)).collect();
        };
        let rank = self.bound(&rank, None)?;
        ensure!((0..=HIGHEST_RANK).contains(&rank), "its descriptor gives a rank of {rank}");
        (0..rank as u64).map(|number| self.dimension(array, each, Some(number))).collect()
    }

    /// `number` says which is meant, where one description serves all.
    fn dimension(&self, array: &Array, dimension: &Dimension, number: Option<u64>) -> Result<Dimension> {
        let constant = |bound| self.bound(bound, number).map(Bound::Constant);
        let extent = match &dimension.extent {
            Extent::Count(count) => constant(count).map(Extent::Count),
            Extent::Upper(upper) => constant(upper).map(Extent::Upper),
            Extent::Unknown => Ok(Extent::Unknown),
        };
        // No element's place depends on where the slowest dimension ends.
        let is_slowest = array.dimensions.last().is_some_and(|last| std::ptr::eq(last, dimension));
        Ok(Dimension {
            lower: constant(&dimension.lower)?,
            extent: if is_slowest { extent.unwrap_or(Extent::Unknown) } else { extent? },
            byte_stride: dimension.byte_stride.as_ref().map(constant).transpose()?,
        })
    }

    fn bound(&self, bound: &Bound, dimension: Option<u64>) -> Result<i64> {
        match bound {
            Bound::Constant(constant) => Ok(*constant),
            Bound::Expression(expression) => Ok(self.address(expression, dimension)?.offset as i64),
            Bound::Variable(variable) => {
                let location = self.site.locate_within(variable, &self.object);
                Ok(self.target.integer(&Value::at(variable.ty.clone(), location))? as i64)
            }
        }
    }

    fn address(&self, expression: &Expression, dimension: Option<u64>) -> Result<Address> {
        let initial = dimension.map(|number| Location::memory(Address::global(number)));
        let inputs = Inputs { object: Some(self.object.clone()), initial, ..Inputs::default() };
        let location = self.site.evaluate_with(expression, inputs);
        Ok(location.address().ok_or_else(|| location.unavailable(1).unwrap_or(Unavailable::OptimizedOut))?)
    }
}
