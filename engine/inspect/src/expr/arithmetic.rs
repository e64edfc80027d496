//! C's operators on numbers, pointers and vectors.

use anyhow::{Result, anyhow, bail, ensure};

use super::tree::{BinaryOperator, Comparison, UnaryOperator};
use crate::value::float::Real;
use crate::value::types::{self, BUILTIN, Scalar};
use crate::value::{Container, NOT_A_NUMBER, Number, Target, Type, Value, low_bits};

/// More than any SIMD vector has.
const MOST_VECTOR_ELEMENTS: u64 = 1024;

/// A comparison's outcome, whose type is the language's business, or any other value.
pub enum Outcome {
    Truth(bool),
    Value(Value),
}

pub fn binary(target: &Target, operator: BinaryOperator, left: &Value, right: &Value) -> Result<Outcome> {
    match (Scalar::of(&left.ty), Scalar::of(&right.ty)) {
        (Some(Scalar::Pointer), Some(_)) | (Some(_), Some(Scalar::Pointer)) => {
            pointers(target, operator, left, right)
        }
        (Some(first), Some(second)) => {
            let (first, second) =
                (Operand::read(target, left, first)?, Operand::read(target, right, second)?);
            match (first.number, second.number) {
                (Number::Integer { .. }, Number::Integer { .. }) => integers(target, operator, first, second),
                _ => reals(operator, first, second),
            }
        }
        _ => aggregates(target, operator, left, right),
    }
}

/// `+`, `-` or `~`.
pub fn unary(target: &Target, operator: UnaryOperator, value: &Value) -> Result<Value> {
    if let Some(elements) = vector_elements(target, value)? {
        let results: Result<Vec<_>> = elements
            .iter()
            .map(|element| target.cast(&unary(target, operator, element)?, &element.ty))
            .collect();
        return Ok(target.array_from(&results?)?.retyped(value.ty.clone()));
    }
    if let Some(part) = types::complex_part(&value.ty) {
        let [real, imaginary] = target.complex(value)?;
        let real = if operator == UnaryOperator::Negate { -real } else { real };
        return target.complex_value(
            &part,
            [real, if operator == UnaryOperator::Plus { imaginary } else { -imaginary }],
        );
    }
    let scalar = Scalar::of(&value.ty)
        .filter(|scalar| *scalar != Scalar::Pointer)
        .ok_or_else(|| anyhow!(NOT_A_NUMBER))?;
    let operand = Operand::read(target, value, scalar)?;
    Ok(match (operand.number, operator) {
        (Number::Real(_), UnaryOperator::Complement) => {
            bail!("Argument to complement operation not an integer, boolean.")
        }
        (Number::Real(real), UnaryOperator::Negate) => Value::of_real(value.ty.clone(), -real),
        (Number::Real(real), _) => Value::of_real(value.ty.clone(), real),
        (Number::Integer { value, .. }, _) => {
            let result = match operator {
                UnaryOperator::Negate => value.wrapping_neg(),
                UnaryOperator::Complement => !value,
                _ => value,
            };
            Value::of_bits(BUILTIN.integer(operand.size, operand.signed).clone(), result as u128)
        }
    })
}

/// A number after C's promotions.
#[derive(Clone, Copy)]
struct Operand<'a> {
    number: Number,
    ty: &'a Type,
    size: u64,
    signed: bool,
}

impl<'a> Operand<'a> {
    fn read(target: &Target, value: &'a Value, scalar: Scalar) -> Result<Operand<'a>> {
        let width = value.width();
        let number = Number::decode(scalar, target.bits(value)?, width);
        let size =
            value.bit_size.filter(|width| *width >= 32).and_then(|_| value.ty.size()).unwrap_or(width / 8);
        let signed = width < 32 || scalar == Scalar::Integer { signed: true };
        Ok(Operand { number, ty: &value.ty, size: size.max(4), signed })
    }

    /// The type of a floating-point result, and its rank.
    fn real_type(&self) -> (u64, &Type) {
        match self.number {
            Number::Integer { .. } => (0, self.ty),
            Number::Real(_) if self.size == 4 => (4, &BUILTIN.float),
            Number::Real(_) if self.size == 10 => (self.size, &BUILTIN.long_double),
            Number::Real(_) => (self.size, self.ty.stripped()),
        }
    }
}

fn integers(target: &Target, operator: BinaryOperator, left: Operand, right: Operand) -> Result<Outcome> {
    use BinaryOperator::*;
    let (size, signed) = match left.size.cmp(&right.size) {
        _ if matches!(operator, ShiftLeft | ShiftRight) => (left.size, left.signed),
        std::cmp::Ordering::Less => (right.size, right.signed),
        std::cmp::Ordering::Equal => (left.size, left.signed && right.signed),
        std::cmp::Ordering::Greater => (left.size, left.signed),
    };
    let width = size.min(16) as u32 * 8;
    let (first, second) = (left.number.to_integer(), right.number.to_integer());
    let unsigned = |number: i128| number as u128 & low_bits(width);
    let result = match operator {
        Compare(comparison) => {
            let order = if signed { first.cmp(&second) } else { unsigned(first).cmp(&unsigned(second)) };
            return Ok(Outcome::Truth(comparison.holds(Some(order))));
        }
        Add => first.wrapping_add(second),
        Subtract => first.wrapping_sub(second),
        Multiply => first.wrapping_mul(second),
        BitAnd => first & second,
        BitOr => first | second,
        BitXor => first ^ second,
        _ if target.types_only => 0,
        Divide | Remainder if second == 0 => bail!("Division by zero"),
        Divide if signed => first.wrapping_div(second),
        Remainder if signed => first.wrapping_rem(second),
        Divide => (unsigned(first) / unsigned(second)) as i128,
        Remainder => (unsigned(first) % unsigned(second)) as i128,
        ShiftLeft | ShiftRight if !(0..width.into()).contains(&second) => {
            bail!("Cannot shift a {width}-bit value by {second}; cast it to a wider type first.")
        }
        ShiftLeft => first << second,
        ShiftRight if signed => first >> second,
        ShiftRight => (unsigned(first) >> second) as i128,
    };
    Ok(Outcome::Value(Value::of_bits(BUILTIN.integer(size, signed).clone(), result as u128)))
}

fn reals(operator: BinaryOperator, left: Operand, right: Operand) -> Result<Outcome> {
    let (_, ty) = std::cmp::max_by_key(right.real_type(), left.real_type(), |(rank, _)| *rank);
    let Some(Scalar::Float(format)) = Scalar::of(ty) else { bail!(NOT_A_NUMBER) };
    let converted = |operand: Operand| format.decode(format.encode(operand.number.to_real()));
    let (first, second) = (converted(left), converted(right));
    let result = match operator {
        BinaryOperator::Compare(comparison) => {
            return Ok(Outcome::Truth(comparison.holds(first.compare(second))));
        }
        BinaryOperator::Add => first + second,
        BinaryOperator::Subtract => first - second,
        BinaryOperator::Multiply => first * second,
        BinaryOperator::Divide => first / second,
        _ => bail!("Integer-only operation on floating point number."),
    };
    Ok(Outcome::Value(Value::of_real(ty.clone(), result)))
}

fn pointers(target: &Target, operator: BinaryOperator, left: &Value, right: &Value) -> Result<Outcome> {
    let count = |value: &Value| match target.number(value)? {
        Some(Number::Integer { value, .. }) => Ok(value),
        _ => Err(anyhow!(NOT_A_NUMBER)),
    };
    let value = match (operator, types::as_pointer(&left.ty), types::as_pointer(&right.ty)) {
        (BinaryOperator::Compare(comparison), ..) => {
            return compare_pointers(target, comparison, left, right).map(Outcome::Truth);
        }
        (BinaryOperator::Add, Some(pointer), None) => target.advanced(left, pointer, count(right)?)?,
        (BinaryOperator::Add, None, Some(pointer)) => target.advanced(right, pointer, count(left)?)?,
        (BinaryOperator::Subtract, Some(pointer), None) => {
            target.advanced(left, pointer, count(right)?.wrapping_neg())?
        }
        (BinaryOperator::Subtract, Some(first), Some(second)) => {
            let size = target.size_of(&first.target)?;
            ensure!(
                size == target.size_of(&second.target)?,
                "First argument of `-' is a pointer and second argument is neither an integer nor a pointer of the same type."
            );
            let (end, start) = target.comparable(left, right)?;
            let distance = i128::from(end.wrapping_sub(start) as i64) / i128::from(size.max(1));
            Value::of_bits(BUILTIN.long.clone(), distance as u128)
        }
        _ => bail!(NOT_A_NUMBER),
    };
    Ok(Outcome::Value(value))
}

/// As in C, 0 is the null pointer of every address space.
fn compare_pointers(target: &Target, comparison: Comparison, left: &Value, right: &Value) -> Result<bool> {
    let is_pointer = |value: &Value| types::as_pointer(&value.ty).is_some();
    let plain = |value: &Value, other: &Value| match is_pointer(value) {
        true if target.integer(other)? == 0 => target.is_null(value).map(|is_null| u64::from(!is_null)),
        _ => target.integer(value).map(|number| number as u64),
    };
    let (first, second) = match is_pointer(left) && is_pointer(right) {
        true => target.comparable(left, right)?,
        false => (plain(left, right)?, plain(right, left)?),
    };
    Ok(comparison.holds(Some(first.cmp(&second))))
}

fn aggregates(target: &Target, operator: BinaryOperator, left: &Value, right: &Value) -> Result<Outcome> {
    if let BinaryOperator::Compare(comparison) = operator
        && let Some(order) = compare_contents(target, left, right)?
    {
        return Ok(Outcome::Truth(comparison.holds(Some(order))));
    }
    if let Some(result) = vectors(target, operator, left, right)? {
        return Ok(result);
    }
    if let Some(part) =
        [left, right].into_iter().filter_map(|value| types::complex_part(&value.ty)).max_by_key(Type::size)
    {
        return complexes(target, operator, &part, target.complex(left)?, target.complex(right)?);
    }
    let simplified = |value: &Value| match target.container(value)? {
        Some(Container::Pointer { pointer, .. }) => Ok(pointer),
        Some(holder @ Container::Holder { .. }) => holder.held(target),
        _ => target.decayed(value.clone()),
    };
    let (left, right) = (simplified(left)?, simplified(right)?);
    ensure!(Scalar::of(&left.ty).and(Scalar::of(&right.ty)).is_some(), NOT_A_NUMBER);
    binary(target, operator, &left, &right)
}

/// Compares text with text, where C's comparison of addresses could only be false.
fn compare_contents(target: &Target, left: &Value, right: &Value) -> Result<Option<std::cmp::Ordering>> {
    let is_narrow = |ty: &Type| types::encoding(ty).is_some_and(|encoding| encoding.width == 1);
    let has_no_address = |value: &Value| match target.container(value)? {
        Some(container) => Ok::<_, anyhow::Error>(matches!(container, Container::String(_))),
        None => Ok(value.address().is_none()
            && types::as_array(&value.ty).is_some_and(|array| is_narrow(&array.element))),
    };
    if !has_no_address(left)? && !has_no_address(right)? {
        return Ok(None);
    }
    let text = |value: &Value| match Scalar::of(&value.ty) {
        Some(Scalar::Pointer) if target.is_null(value)? => Ok(None),
        _ => target.text(value).map(Some),
    };
    Ok(Some(if target.types_only { std::cmp::Ordering::Equal } else { text(left)?.cmp(&text(right)?) }))
}

fn vector_elements(target: &Target, value: &Value) -> Result<Option<Vec<Value>>> {
    let Some(array) = types::as_vector(&value.ty).filter(|array| Scalar::of(&array.element).is_some()) else {
        return Ok(None);
    };
    let count = array.count().unwrap_or(0).min(MOST_VECTOR_ELEMENTS);
    (0..count).map(|index| target.element(value, array, index.into())).collect::<Result<_>>().map(Some)
}

/// Element by element; a scalar stands for a vector of its copies.
fn vectors(
    target: &Target,
    operator: BinaryOperator,
    left: &Value,
    right: &Value,
) -> Result<Option<Outcome>> {
    let (first, second, ty) = match (vector_elements(target, left)?, vector_elements(target, right)?) {
        (None, None) => return Ok(None),
        (Some(first), Some(second)) => (first, second, &left.ty),
        (Some(first), None) => (first.clone(), vec![right.clone(); first.len()], &left.ty),
        (None, Some(second)) => (vec![left.clone(); second.len()], second, &right.ty),
    };
    ensure!(first.len() == second.len(), "Cannot perform operation on vectors with different types");
    let element = &types::as_array(ty).expect("a vector is an array").element;
    let (mut results, mut truths) = (Vec::new(), Vec::new());
    for (left, right) in first.iter().zip(&second) {
        match binary(target, operator, left, right)? {
            Outcome::Value(value) => results.push(target.cast(&value, element)?),
            Outcome::Truth(truth) => truths.push(truth),
        }
    }
    Ok(Some(match operator {
        BinaryOperator::Compare(Comparison::NotEqual) => Outcome::Truth(truths.contains(&true)),
        BinaryOperator::Compare(_) => Outcome::Truth(!truths.contains(&false)),
        _ => Outcome::Value(target.array_from(&results)?.retyped(ty.clone())),
    }))
}

fn complexes(
    target: &Target,
    operator: BinaryOperator,
    part: &Type,
    [a, b]: [Real; 2],
    [c, d]: [Real; 2],
) -> Result<Outcome> {
    let result = match operator {
        BinaryOperator::Add => [a + c, b + d],
        BinaryOperator::Subtract => [a - c, b - d],
        BinaryOperator::Multiply => [a * c - b * d, a * d + b * c],
        BinaryOperator::Divide => [a * c + b * d, b * c - a * d].map(|product| product / (c * c + d * d)),
        BinaryOperator::Compare(comparison @ (Comparison::Equal | Comparison::NotEqual)) => {
            let equal = Comparison::Equal.holds(a.compare(c)) && Comparison::Equal.holds(b.compare(d));
            return Ok(Outcome::Truth(equal == (comparison == Comparison::Equal)));
        }
        _ => bail!("Invalid binary operation on complex numbers."),
    };
    target.complex_value(part, result).map(Outcome::Value)
}
