//! Arrays: their elements, and those that an expression makes.

use anyhow::{Result, bail, ensure};
use wavebreak_symbols::Array;

use super::{Home, Shape, Target, Value};

impl Target<'_> {
    /// As in C, an index beyond an array in memory is allowed. Fortran's elements count from 0 in column order.
    pub fn element(&self, value: &Value, array: &Array, index: i128) -> Result<Value> {
        if let Some(shape) = Shape::scattered(&value.ty) {
            ensure!(
                index >= 0 && shape.count().is_none_or(|count| index < count.into()),
                "no such vector element"
            );
            return Ok(shape.nth(value, index as u64));
        }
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
}
