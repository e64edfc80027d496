//! The values on the evaluator's stack, and the operations that only compute.

use anyhow::{Result, anyhow};
use gimli::{LittleEndian, Value, ValueType};

use super::Unavailable;
use super::operation::{Bytes, Standard};

/// Addresses have 64 bits on the host and on every AMD GPU.
const ADDRESS_MASK: u64 = u64::MAX;

type Unary = fn(Value, u64) -> gimli::Result<Value>;
type Binary = fn(Value, Value, u64) -> gimli::Result<Value>;

pub(super) fn unary(operation: &Standard) -> Option<Unary> {
    Some(match operation {
        Standard::Abs => Value::abs,
        Standard::Neg => Value::neg,
        Standard::Not => Value::not,
        _ => return None,
    })
}

pub(super) fn binary(operation: &Standard) -> Option<Binary> {
    Some(match operation {
        Standard::And => Value::and,
        Standard::Div => Value::div,
        Standard::Minus => Value::sub,
        Standard::Mod => Value::rem,
        Standard::Mul => Value::mul,
        Standard::Or => Value::or,
        Standard::Plus => Value::add,
        Standard::Shl => Value::shl,
        Standard::Shr => shift_right,
        Standard::Shra => shift_right_with_sign,
        Standard::Xor => Value::xor,
        Standard::Eq => Value::eq,
        Standard::Ge => Value::ge,
        Standard::Gt => Value::gt,
        Standard::Le => Value::le,
        Standard::Lt => Value::lt,
        Standard::Ne => Value::ne,
        _ => return None,
    })
}

pub(super) fn apply_unary(operation: Unary, value: Value) -> Result<Value> {
    operation(value, ADDRESS_MASK).map_err(failure)
}

/// LLVM mixes typed values with plain constants, which the standard does not allow.
pub(super) fn apply_binary(operation: Binary, left: Value, right: Value) -> Result<Value> {
    let (left, right) = match (left, right) {
        (Value::Generic(_), _) => (convert(left, right.value_type())?, right),
        (_, Value::Generic(_)) => (left, convert(right, left.value_type())?),
        _ => (left, right),
    };
    operation(left, right, ADDRESS_MASK).map_err(failure)
}

pub(super) fn convert(value: Value, ty: ValueType) -> Result<Value> {
    let number = match value {
        Value::I8(_) | Value::I16(_) | Value::I32(_) | Value::I64(_) => integer(value)? as i64 as f64,
        _ => return value.convert(ty, ADDRESS_MASK).map_err(failure),
    };
    // gimli takes a signed integer for an unsigned one on its way to floating point.
    match ty {
        ValueType::F32 => Ok(Value::F32(number as f32)),
        ValueType::F64 => Ok(Value::F64(number)),
        _ => value.convert(ty, ADDRESS_MASK).map_err(failure),
    }
}

pub(super) fn reinterpret(value: Value, ty: ValueType) -> Result<Value> {
    value.reinterpret(ty, ADDRESS_MASK).map_err(failure)
}

pub(super) fn integer(value: Value) -> Result<u64> {
    value.to_u64(ADDRESS_MASK).map_err(failure)
}

pub(super) fn size_of(ty: ValueType) -> usize {
    ty.bit_size(ADDRESS_MASK) as usize / 8
}

pub(super) fn from_bits(ty: ValueType, bits: u64) -> Result<Value> {
    match ty {
        ValueType::Generic => Ok(Value::Generic(bits)),
        _ => Value::parse(ty, Bytes::new(&bits.to_le_bytes(), LittleEndian)).map_err(failure),
    }
}

pub(super) fn to_bits(value: Value) -> Result<u64> {
    match value {
        Value::F32(number) => Ok(number.to_bits().into()),
        Value::F64(number) => Ok(number.to_bits()),
        _ => integer(value),
    }
}

/// The operation says which shift it is, whatever the sign of the type; gimli insists that they agree.
fn shift_right(value: Value, amount: Value, mask: u64) -> gimli::Result<Value> {
    let unused = 64 - value.value_type().bit_size(mask);
    let bits = Value::Generic(value.to_u64(mask)? << unused >> unused);
    bits.shr(amount, mask)?.convert(value.value_type(), mask)
}

fn shift_right_with_sign(value: Value, amount: Value, mask: u64) -> gimli::Result<Value> {
    let unused = 64 - value.value_type().bit_size(mask);
    let bits = Value::Generic(((value.to_u64(mask)? << unused) as i64 >> unused) as u64);
    bits.shra(amount, mask)?.convert(value.value_type(), mask)
}

fn failure(error: gimli::Error) -> anyhow::Error {
    match error {
        gimli::Error::DivisionByZero => Unavailable::because("division by zero").into(),
        _ => anyhow!("A DWARF expression cannot be computed: {error}"),
    }
}
