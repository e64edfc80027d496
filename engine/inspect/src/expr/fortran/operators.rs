//! Fortran's operators and elemental functions: on scalars, and element by element on arrays.

use std::cmp::Ordering;

use anyhow::{Result, anyhow, bail, ensure};
use wavebreak_symbols::location::Unavailable;

use super::Intrinsic;
use crate::expr::arithmetic::{self, Outcome};
use crate::expr::evaluate::Evaluator;
use crate::expr::tree::{BinaryOperator, Comparison, Expression, UnaryOperator};
use crate::value::float::Real;
use crate::value::types::{self, Scalar};
use crate::value::{NOT_ASSOCIATED, Number, Shape, Value, fortran};

/// The most that one operation on whole arrays works through.
pub(super) const MOST_ELEMENTS: u64 = 1 << 22;
/// In bytes.
const LARGEST_RESULT: usize = 64 << 20;

/// An array that has been read, since that is far quicker at once than element by element.
pub(super) struct Elements {
    pub shape: Shape,
    pub count: u64,
    copy: Value,
}

impl Elements {
    pub fn nth(&self, position: u64) -> Value {
        self.shape.nth(&self.copy, position)
    }

    pub fn all(&self) -> impl Iterator<Item = Value> {
        (0..self.count).map(|position| self.nth(position))
    }

    fn counts(&self) -> Vec<u64> {
        self.shape.axes.iter().filter_map(|axis| axis.count).collect()
    }
}

impl Evaluator<'_> {
    /// An operand, or the target of one that is a scalar pointer or allocatable.
    pub(super) fn data(&mut self, expression: &Expression) -> Result<Value> {
        let value = self.operand(expression)?;
        let value = self.target.without_class(value);
        if !fortran::is_indirect(&value.ty) {
            return Ok(value);
        }
        ensure!(
            self.target.types_only || !self.target.is_null(&value)?,
            Unavailable::because(NOT_ASSOCIATED)
        );
        self.target.dereference(&value)
    }

    /// `None` for a scalar.
    pub(super) fn elements(&self, value: &Value) -> Result<Option<Elements>> {
        if types::as_fortran_array(&value.ty).is_none() {
            return Ok(None);
        }
        let (shape, count) = shape_and_count(value)?;
        ensure!(count <= MOST_ELEMENTS, "An operation takes up to {MOST_ELEMENTS} elements; name a section.");
        let copy = Value::of_bytes(shape.packed().to_type(), &self.target.bytes(value)?);
        Ok(Some(Elements { shape: shape.packed(), count, copy }))
    }

    /// Applies `operation` to each element of the arrays among the operands; a scalar goes with them all.
    pub(super) fn elemental(&mut self, operation: Intrinsic, operands: &[Value]) -> Result<Value> {
        let arrays: Vec<_> = operands.iter().map(|operand| self.elements(operand)).collect::<Result<_>>()?;
        let Some(first) = arrays.iter().flatten().next() else { return self.on_scalars(operation, operands) };
        let conform = arrays.iter().flatten().all(|array| array.counts() == first.counts());
        ensure!(conform, "The arrays differ in shape.");
        let (mut element, mut bytes) = (first.shape.element.clone(), Vec::new());
        for position in 0..first.count {
            let at_position = |(array, scalar): (&Option<Elements>, &Value)| {
                array.as_ref().map_or_else(|| scalar.clone(), |array| array.nth(position))
            };
            let scalars: Vec<_> = arrays.iter().zip(operands).map(at_position).collect();
            let result = self.on_scalars(operation, &scalars)?;
            // Only an integer that outgrows its kind changes the type on the way.
            ensure!(position == 0 || result.ty.size() == element.size(), "The results differ in kind.");
            bytes.extend(self.target.bytes(&result)?);
            ensure!(bytes.len() <= LARGEST_RESULT, "The result is too large; name a section.");
            element = result.ty;
        }
        Ok(Value::of_bytes(Shape::new(element, first.counts()).to_type(), &bytes))
    }

    pub(super) fn on_scalars(&mut self, operation: Intrinsic, operands: &[Value]) -> Result<Value> {
        let target = self.target;
        let truth = |value| target.is_true(value);
        Ok(match (operation, operands) {
            (Intrinsic::Binary(operator), [left, right]) => self.arithmetic(operator, left, right)?,
            (Intrinsic::Power, [base, exponent]) => self.power(base, exponent)?,
            (Intrinsic::Negate, [value]) => {
                retyped(arithmetic::unary(&target, UnaryOperator::Negate, value)?)
            }
            (Intrinsic::Not, [value]) => Value::logical(!truth(value)?),
            (Intrinsic::And, [left, right]) => Value::logical(truth(left)? && truth(right)?),
            (Intrinsic::Or, [left, right]) => Value::logical(truth(left)? || truth(right)?),
            (Intrinsic::Equivalent, [left, right]) => Value::logical(truth(left)? == truth(right)?),
            (Intrinsic::NotEquivalent, [left, right]) => Value::logical(truth(left)? != truth(right)?),
            (Intrinsic::Concatenate, [left, right]) => {
                Value::fortran_string(&[self.characters(left)?, self.characters(right)?].concat())
            }
            (Intrinsic::Mod | Intrinsic::Modulo, [left, right]) => self.remainder(operation, left, right)?,
            (Intrinsic::Min | Intrinsic::Max, [first, rest @ ..]) if !rest.is_empty() => {
                rest.iter().try_fold(first.clone(), |best, next| self.extreme(operation, best, next))?
            }
            (Intrinsic::Cmplx, [real, imaginary]) => {
                let kind = self.real_kind(&[real, imaginary]);
                let parts = [target.complex(real)?[0], target.complex(imaginary)?[0]];
                retyped(target.complex_value(&fortran::real(kind), parts)?)
            }
            (_, [value]) => self.of_one_number(operation, value)?,
            _ => return Err(operation.wrong_arguments()),
        })
    }

    fn of_one_number(&mut self, operation: Intrinsic, value: &Value) -> Result<Value> {
        let parts = self.target.complex(value)?;
        let ([real, imaginary], kind) = (parts.map(Real::to_f64), self.real_kind(&[value]));
        let of_kind = |number| Value::of_real(fortran::real(kind), Real::Narrow(number));
        let is_rounded =
            matches!(operation, Intrinsic::Floor | Intrinsic::Ceiling | Intrinsic::Nint | Intrinsic::Int);
        ensure!(!is_rounded || real.abs() <= i64::MAX as f64, "No integer can hold {real:e}.");
        Ok(match (operation, self.target.number(value)?) {
            (Intrinsic::Abs, Some(Number::Integer { value: number, .. })) => {
                Value::of_bits(value.ty.clone(), number.unsigned_abs())
            }
            (Intrinsic::Abs, Some(_)) => {
                Value::of_real(value.ty.clone(), if real < 0.0 { -parts[0] } else { parts[0] })
            }
            (Intrinsic::Abs, None) => of_kind(real.hypot(imaginary)),
            (Intrinsic::Sqrt, Some(_)) => of_kind(real.sqrt()),
            (Intrinsic::IsNan, _) => Value::logical(real.is_nan()),
            (Intrinsic::Floor, _) => Value::fortran_integer(real.floor() as i128),
            (Intrinsic::Ceiling, _) => Value::fortran_integer(real.ceil() as i128),
            (Intrinsic::Nint, _) => Value::fortran_integer(real.round() as i128),
            (Intrinsic::Int, number) => {
                Value::fortran_integer(number.map_or(real as i128, Number::to_integer))
            }
            (Intrinsic::Real, Some(_)) => Value::of_real(fortran::real(fortran::DEFAULT_KIND), parts[0]),
            (Intrinsic::Real, None) => Value::of_real(fortran::real(kind), parts[0]),
            (Intrinsic::Dble, _) => Value::of_real(fortran::real(8), parts[0]),
            (Intrinsic::Aimag, None) => Value::of_real(fortran::real(kind), parts[1]),
            (Intrinsic::Cmplx, _) => retyped(self.target.complex_value(&fortran::real(kind), parts)?),
            _ => return Err(operation.wrong_arguments()),
        })
    }

    /// The widest kind of real among the values, or the default.
    fn real_kind(&self, values: &[&Value]) -> u64 {
        let kind = |value: &&Value| match Scalar::of(&value.ty) {
            Some(Scalar::Float(_)) => value.ty.size(),
            _ => types::complex_part(&value.ty)?.size(),
        };
        values.iter().filter_map(kind).max().unwrap_or(fortran::DEFAULT_KIND)
    }

    pub(super) fn arithmetic(
        &mut self,
        operator: BinaryOperator,
        left: &Value,
        right: &Value,
    ) -> Result<Value> {
        if let BinaryOperator::Compare(comparison) = operator
            && (fortran::is_string(&left.ty) || fortran::is_string(&right.ty))
        {
            return Ok(Value::logical(comparison.holds(Some(self.compare_strings(left, right)?))));
        }
        let is_array = |value: &Value| types::as_fortran_array(&value.ty).is_some();
        ensure!(!is_array(left) && !is_array(right), "An array of arrays has no arithmetic.");
        Ok(match arithmetic::binary(&self.target, operator, left, right)? {
            Outcome::Truth(truth) => Value::logical(truth),
            Outcome::Value(value) => retyped(value),
        })
    }

    /// The shorter is filled up with blanks.
    fn compare_strings(&self, left: &Value, right: &Value) -> Result<Ordering> {
        let (mut left, mut right) = (self.characters(left)?, self.characters(right)?);
        let length = left.len().max(right.len());
        left.resize(length, b' ');
        right.resize(length, b' ');
        Ok(left.cmp(&right))
    }

    pub(super) fn characters(&self, value: &Value) -> Result<Vec<u8>> {
        ensure!(
            Scalar::of(&value.ty).is_none_or(|scalar| scalar == Scalar::Pointer),
            "A string is needed here."
        );
        self.target.text(value)
    }

    /// The lesser for `min`, and the greater for `max`.
    pub(super) fn extreme(&mut self, operation: Intrinsic, best: Value, next: &Value) -> Result<Value> {
        let comparison = if operation == Intrinsic::Min { Comparison::Less } else { Comparison::Greater };
        let is_better = self.arithmetic(BinaryOperator::Compare(comparison), next, &best)?;
        let is_nan = matches!(self.target.number(&best)?, Some(Number::Real(real)) if real.to_f64().is_nan());
        Ok(if is_nan || self.target.is_true(&is_better)? { next.clone() } else { best })
    }

    fn power(&mut self, base: &Value, exponent: &Value) -> Result<Value> {
        match (self.target.number(base)?, self.target.number(exponent)?) {
            (_, Some(Number::Integer { value: count, .. })) => {
                let one = self.target.cast(&Value::int(1), &base.ty)?;
                let (mut result, mut square, mut bits) = (one.clone(), base.clone(), count.unsigned_abs());
                while bits > 0 {
                    if bits & 1 == 1 {
                        result = self.arithmetic(BinaryOperator::Multiply, &result, &square)?;
                    }
                    (square, bits) =
                        (self.arithmetic(BinaryOperator::Multiply, &square, &square)?, bits >> 1);
                }
                if count < 0 { self.arithmetic(BinaryOperator::Divide, &one, &result) } else { Ok(result) }
            }
            (Some(first), Some(second)) => {
                let result = first.to_real().to_f64().powf(second.to_real().to_f64());
                Ok(Value::of_real(
                    fortran::real(self.real_kind(&[base, exponent]).min(8)),
                    Real::Narrow(result),
                ))
            }
            _ => bail!("** takes numbers, and a complex one only to a whole power."),
        }
    }

    /// `mod` has the sign of its first argument, and `modulo` that of its second.
    fn remainder(&mut self, operation: Intrinsic, left: &Value, right: &Value) -> Result<Value> {
        let number = |value| self.target.number(value)?.ok_or_else(|| operation.wrong_arguments());
        let (first, second) = (number(left)?, number(right)?);
        let divisor = second.to_real().to_f64();
        let rest = match (first, second) {
            (Number::Integer { .. }, Number::Integer { .. }) => {
                self.arithmetic(BinaryOperator::Remainder, left, right)?
            }
            _ => {
                let kind = self.real_kind(&[left, right]).min(8);
                Value::of_real(fortran::real(kind), Real::Narrow(first.to_real().to_f64() % divisor))
            }
        };
        let has_other_sign = self.target.complex(&rest)?[0].to_f64() * divisor < 0.0;
        if operation == Intrinsic::Modulo && has_other_sign {
            self.arithmetic(BinaryOperator::Add, &rest, right)
        } else {
            Ok(rest)
        }
    }
}

pub(super) fn shape_and_count(array: &Value) -> Result<(Shape, u64)> {
    let shape = shape_of(array)?;
    let count = shape.count().ok_or_else(|| anyhow!("The array's last bound is not known."))?;
    Ok((shape, count))
}

pub(super) fn shape_of(array: &Value) -> Result<Shape> {
    ensure!(types::as_array(&array.ty).is_some(), "An array is needed here.");
    Ok(Shape::of(&array.ty).ok_or_else(|| array.missing().unwrap_or(Unavailable::OptimizedOut))?)
}

/// The result of C's arithmetic, with the name that Fortran has for its type.
fn retyped(value: Value) -> Value {
    let size = value.ty.size().unwrap_or(0);
    match Scalar::of(&value.ty) {
        Some(Scalar::Integer { signed: true }) => value.retyped(fortran::integer(size)),
        Some(Scalar::Float(_)) if matches!(size, 4 | 8) => value.retyped(fortran::real(size)),
        None if matches!(size, 8 | 16) && types::complex_part(&value.ty).is_some() => {
            value.retyped(fortran::complex(size / 2))
        }
        _ => value,
    }
}
