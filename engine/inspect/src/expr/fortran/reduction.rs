//! The intrinsic functions that make one value of a whole array, and the constructor that makes an array.

use anyhow::{Result, anyhow, ensure};

use super::Intrinsic;
use super::operators::{Elements, MOST_ELEMENTS};
use crate::expr::evaluate::Evaluator;
use crate::expr::tree::BinaryOperator;
use crate::value::types::Scalar;
use crate::value::{Shape, Value, fortran};

impl Evaluator<'_> {
    pub(super) fn reduction(&mut self, operation: Intrinsic, array: &Value) -> Result<Value> {
        let elements = self.elements(array)?.ok_or_else(|| operation.wrong_arguments())?;
        match operation {
            Intrinsic::Any => Ok(Value::logical(self.count_true(&elements)? > 0)),
            Intrinsic::All => Ok(Value::logical(self.count_true(&elements)? == elements.count)),
            Intrinsic::Count => Ok(Value::fortran_integer(self.count_true(&elements)?.into())),
            Intrinsic::Sum => {
                let zero = self.target.cast(&Value::int(0), &elements.shape.element)?;
                elements.all().try_fold(zero, |sum, next| self.arithmetic(BinaryOperator::Add, &sum, &next))
            }
            _ => {
                let wanted = if operation == Intrinsic::Minval { Intrinsic::Min } else { Intrinsic::Max };
                ensure!(elements.count > 0, "The array is empty.");
                elements.all().try_fold(elements.nth(0), |best, next| self.extreme(wanted, best, &next))
            }
        }
    }

    fn count_true(&self, mask: &Elements) -> Result<u64> {
        mask.all().map(|element| self.target.is_true(&element).map(u64::from)).sum()
    }

    /// `[a, b, c]`, in the type of the first. An array among them gives all its elements.
    pub(super) fn constructed(&self, items: &[Value]) -> Result<Value> {
        let mut scalars = Vec::new();
        for item in items {
            match self.elements(item)? {
                Some(elements) => scalars.extend(elements.all()),
                None => scalars.push(item.clone()),
            }
            ensure!(
                scalars.len() as u64 <= MOST_ELEMENTS,
                "An array can be made of up to {MOST_ELEMENTS} elements."
            );
        }
        let element = &scalars.first().ok_or_else(|| anyhow!("An array needs at least one element."))?.ty;
        let alike = |scalar: &Value| {
            ensure!(
                Scalar::of(&scalar.ty) == Scalar::of(element),
                "The elements of an array must all be of one type."
            );
            let is_cut = fortran::is_string(element) && scalar.ty.size() != element.size();
            ensure!(!is_cut, "The strings of an array must all be of one length.");
            self.target.assigned(scalar, element)
        };
        let converted: Vec<_> = scalars.iter().map(alike).collect::<Result<_>>()?;
        let ty = Shape::new(element.clone(), [converted.len() as u64]).to_type();
        Ok(self.target.array_from(&converted)?.retyped(ty))
    }
}
