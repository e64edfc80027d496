//! Arrays: their elements, and bounds that are known only at run time.

use anyhow::{Result, bail, ensure};
use wavebreak_symbols::{Array, Bound, Dimension, Extent, Pointer, Type, TypeKind};

use super::types::DEEPEST_TYPE;
use super::{Home, Target, Value};
use crate::Site;

fn inner(ty: &Type) -> Option<&Type> {
    match ty.stripped().kind() {
        TypeKind::Pointer(pointer) => Some(&pointer.target),
        TypeKind::Array(array) => Some(&array.element),
        _ => None,
    }
}

fn has_run_time_bounds(ty: &Type) -> bool {
    let is_variable =
        |dimension: &Dimension| dimension.count().is_none() && !matches!(dimension.extent, Extent::Unknown);
    matches!(ty.stripped().kind(), TypeKind::Array(array) if array.dimensions.iter().any(is_variable))
}

impl Target<'_> {
    /// As in C, an index beyond an array in memory is allowed.
    pub fn element(&self, value: &Value, array: &Array, index: i128) -> Result<Value> {
        let element =
            value.part(array.element.clone(), (index as u64).wrapping_mul(self.size_of(&array.element)?));
        if array.count().is_some_and(|count| (0..count.into()).contains(&index)) || self.types_only {
            return Ok(element);
        }
        match (element.address(), value.missing()) {
            (Some(address), _) => Ok(Value::in_memory(element.ty, address)),
            (_, Some(reason)) => Ok(Value::unavailable(element.ty, reason)),
            _ => bail!("no such vector element"),
        }
    }

    /// `first@count`.
    pub fn repeated(&self, first: &Value, count: i128) -> Result<Value> {
        let Some(address) = first.address() else { bail!("Only values in memory can be extended with '@'.") };
        let count = if self.types_only { count.max(1) } else { count };
        let fits =
            count.checked_mul(self.size_of(&first.ty)?.max(1).into()).is_some_and(|size| size < 1 << 60);
        ensure!(count > 0 && fits, "Invalid number {count} of repetitions.");
        Ok(Value::in_memory(first.ty.array_of(count as u64), address))
    }

    /// `{a, b, c}`.
    pub fn array_from(&self, elements: &[Value]) -> Result<Value> {
        let Some(first) = elements.first() else { bail!("An array needs at least one element.") };
        let mut bytes = Vec::new();
        for element in elements {
            ensure!(element.ty.size() == first.ty.size(), "array elements must all be the same size");
            bytes.extend(self.bytes(element)?);
        }
        Ok(Value { home: Home::Nowhere, ..Value::of_bytes(first.ty.array_of(elements.len() as u64), &bytes) })
    }

    /// The type of a variable-length array, or of a pointer to one, with the lengths that it has now.
    pub(super) fn with_fixed_bounds(&self, ty: &Type, site: &Site) -> Type {
        let layers = || std::iter::successors(Some(ty), |ty| inner(ty)).take(DEEPEST_TYPE);
        let Some((last, _)) = layers().enumerate().filter(|(_, layer)| has_run_time_bounds(layer)).last()
        else {
            return ty.clone();
        };
        let layers: Vec<_> = layers().take(last + 1).collect();
        let innermost = inner(layers[last]).unwrap_or(ty).clone();
        layers.into_iter().rfold(innermost, |target, layer| {
            let kind = match layer.stripped().kind() {
                TypeKind::Array(array) => {
                    let dimensions =
                        array.dimensions.iter().map(|dimension| self.fixed(dimension, site)).collect();
                    TypeKind::Array(Array { element: target, dimensions, ..array.clone() })
                }
                TypeKind::Pointer(pointer) => TypeKind::Pointer(Pointer { target, ..pointer.clone() }),
                _ => unreachable!("only pointers and arrays have an inner type"),
            };
            Type::new(None, None, kind)
        })
    }

    fn fixed(&self, dimension: &Dimension, site: &Site) -> Dimension {
        let constant = |bound| self.bound(bound, site).map(Bound::Constant);
        let extent = match &dimension.extent {
            Extent::Count(count) => constant(count).map(Extent::Count),
            Extent::Upper(upper) => constant(upper).map(Extent::Upper),
            Extent::Unknown => None,
        };
        Dimension { extent: extent.unwrap_or(Extent::Unknown), ..dimension.clone() }
    }

    fn bound(&self, bound: &Bound, site: &Site) -> Option<i64> {
        match bound {
            Bound::Constant(constant) => Some(*constant),
            Bound::Expression(expression) => Some(site.evaluate(expression, None).address()?.offset as i64),
            Bound::Variable(variable) => {
                let reading = Target { types_only: false, ..*self };
                Some(reading.integer(&Value::at(variable.ty.clone(), site.locate(variable))).ok()? as i64)
            }
        }
    }
}
