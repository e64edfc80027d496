//! Fortran's intrinsic operations, which run in the debugger and so work on a GPU and in a condition too.

use anyhow::{Error, Result, anyhow, ensure};
use wavebreak_symbols::location::Unavailable;

use super::operators::{shape_and_count, shape_of};
use crate::expr::evaluate::Evaluator;
use crate::expr::tree::{BinaryOperator, Expression};
use crate::value::{Axis, NOT_ALLOCATED, NOT_ASSOCIATED, NOT_PRESENT, Shape, Value, fortran, types};

macro_rules! intrinsics {
    ($($name:literal $function:ident),* $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Intrinsic {
            /// The operand itself, or its target if it is a scalar pointer or allocatable.
            Data,
            /// `[a, b]`.
            Constructor,
            Binary(BinaryOperator),
            Power,
            Negate,
            Not,
            And,
            Or,
            Equivalent,
            NotEquivalent,
            Concatenate,
            $($function,)*
        }

        const FUNCTIONS: &[(&str, Intrinsic)] = &[$(($name, Intrinsic::$function),)*];
    };
}

intrinsics! {
    "size" Size, "lbound" Lbound, "ubound" Ubound, "shape" Shape, "rank" Rank,
    "allocated" Allocated, "associated" Associated, "present" Present,
    "kind" Kind, "sizeof" Sizeof, "loc" Loc, "len" Len, "len_trim" LenTrim, "trim" Trim,
    "abs" Abs, "mod" Mod, "modulo" Modulo, "min" Min, "max" Max, "sqrt" Sqrt, "isnan" IsNan,
    "floor" Floor, "ceiling" Ceiling, "nint" Nint, "int" Int, "real" Real, "dble" Dble, "cmplx" Cmplx, "aimag" Aimag,
    "sum" Sum, "minval" Minval, "maxval" Maxval, "any" Any, "all" All, "count" Count,
}

impl Intrinsic {
    pub(super) fn named(name: &str) -> Option<Intrinsic> {
        FUNCTIONS.iter().find(|(spelling, _)| *spelling == name).map(|(_, function)| *function)
    }

    pub(super) fn wrong_arguments(self) -> Error {
        let name = FUNCTIONS.iter().find(|(_, function)| *function == self).map(|(name, _)| *name);
        anyhow!("Wrong number or type of arguments to {}.", name.unwrap_or("the operator"))
    }
}

impl Evaluator<'_> {
    pub fn intrinsic(&mut self, operation: Intrinsic, arguments: &[Expression]) -> Result<Value> {
        use Intrinsic::*;
        match (operation, arguments) {
            (Allocated | Associated | Present, [object]) => {
                let object = self.operand(object)?;
                self.has_data(&self.target.without_class(object)).map(Value::logical)
            }
            (Sizeof, [Expression::Type(ty)]) => Ok(Value::fortran_integer(self.target.size_of(ty)?.into())),
            (Associated, [pointer, target]) => self.is_associated_with(pointer, target).map(Value::logical),
            (Size | Lbound | Ubound, [array, dimension]) => {
                let (array, dimension) = (self.data(array)?, self.index_value(dimension)?);
                let axes = shape_of(&array)?.axes;
                let axis =
                    usize::try_from(dimension).ok().and_then(|number| axes.get(number.checked_sub(1)?));
                let axis = axis.ok_or_else(|| anyhow!("The dimension must be from 1 to {}.", axes.len()))?;
                of_axis(operation, *axis).map(Value::fortran_integer)
            }
            // As compiled code mostly does, so that `allocated(u) .and. u(1) > 0` can be asked.
            (And | Or, [left, right]) => {
                let left = self.data(left)?;
                if types::as_array(&left.ty).is_none() && self.target.is_true(&left)? == (operation == Or) {
                    return Ok(Value::logical(operation == Or));
                }
                let right = self.data(right)?;
                self.elemental(operation, &[left, right])
            }
            _ => {
                let values: Vec<_> =
                    arguments.iter().map(|argument| self.data(argument)).collect::<Result<_>>()?;
                self.of_values(operation, &values)
            }
        }
    }

    fn of_values(&mut self, operation: Intrinsic, values: &[Value]) -> Result<Value> {
        use Intrinsic::*;
        let element = |value: &Value| types::without_array(&value.ty).clone();
        let number = match (operation, values) {
            (Data, [value]) => return Ok(value.clone()),
            (Constructor, _) => return self.constructed(values),
            (Sum | Minval | Maxval | Any | All | Count, [array]) => return self.reduction(operation, array),
            (Lbound | Ubound | Shape, [array]) => return of_each_axis(operation, array),
            (Trim, [string]) => return Ok(Value::fortran_string(&self.trimmed(string)?)),
            (LenTrim, [string]) => self.trimmed(string)?.len() as u64,
            (Size, [array]) => shape_and_count(array)?.1,
            (Rank, [value]) => types::as_array(&value.ty).map_or(0, |array| array.dimensions.len() as u64),
            (Len, [string]) if fortran::is_string(&element(string)) => {
                let unknown = || string.missing().map_or(anyhow!(fortran::UNKNOWN_LENGTH), Error::from);
                element(string).size().ok_or_else(unknown)?
            }
            (Kind, [value]) if fortran::is_string(&element(value)) => 1,
            (Kind, [value]) => {
                self.target.size_of(&types::complex_part(&element(value)).unwrap_or(element(value)))?
            }
            (Sizeof, [value]) => self.target.size_of(&value.ty)?,
            (Loc, [value]) => {
                return Ok(Value::of_bits(fortran::integer(8), self.target.bits(&value.address_of()?)?));
            }
            _ => return self.elemental(operation, values),
        };
        Ok(Value::fortran_integer(number.into()))
    }

    fn trimmed(&self, string: &Value) -> Result<Vec<u8>> {
        let mut text = self.characters(string)?;
        text.truncate(text.iter().rposition(|byte| *byte != b' ').map_or(0, |last| last + 1));
        Ok(text)
    }

    /// Whether an allocatable, a pointer or an optional argument has anything behind it.
    fn has_data(&mut self, object: &Value) -> Result<bool> {
        let is_lacking = |reason: &Unavailable| {
            [NOT_ALLOCATED, NOT_ASSOCIATED, NOT_PRESENT]
                .into_iter()
                .any(|it| *reason == Unavailable::because(it))
        };
        let ty = self.target.modules.resolve(&object.ty);
        let polymorphic_data =
            fortran::inherited_part(&ty).filter(|part| part.name.as_deref() == Some("_data"));
        match (object.missing(), polymorphic_data) {
            (Some(reason), _) if is_lacking(&reason) => Ok(false),
            (Some(reason), _) => Err(reason.into()),
            (None, Some(data)) => self.has_data(&self.target.field(object, data)),
            (None, None) if types::as_pointer(&ty).is_some() => Ok(!self.target.is_null(object)?),
            (None, None) => Ok(true),
        }
    }

    fn is_associated_with(&mut self, pointer: &Expression, target: &Expression) -> Result<bool> {
        let (first, second) = (self.operand(pointer)?, self.operand(target)?);
        if !self.has_data(&first)? || !self.has_data(&second)? {
            return Ok(false);
        }
        let layout = |value: &Value| {
            let axes = Shape::of(&value.ty).map_or_else(Vec::new, |shape| shape.axes);
            (value.address(), axes.iter().map(|axis| (axis.count, axis.stride)).collect::<Vec<_>>())
        };
        Ok(layout(&self.data(pointer)?) == layout(&self.data(target)?))
    }
}

/// An empty dimension runs from 1 to 0, whatever its descriptor says.
fn of_axis(operation: Intrinsic, axis: Axis) -> Result<i128> {
    let lower = if axis.count == Some(0) { 1 } else { i128::from(axis.lower) };
    ensure!(operation == Intrinsic::Lbound || axis.count.is_some(), "The array's last bound is not known.");
    let count = i128::from(axis.count.unwrap_or(0));
    Ok(match operation {
        Intrinsic::Lbound => lower,
        Intrinsic::Ubound => lower + count - 1,
        _ => count,
    })
}

fn of_each_axis(operation: Intrinsic, array: &Value) -> Result<Value> {
    let axes = shape_of(array)?.axes;
    let numbers: Vec<_> = axes.into_iter().map(|axis| of_axis(operation, axis)).collect::<Result<_>>()?;
    let kind = numbers.iter().map(|number| Value::fortran_integer(*number).width() / 8).max();
    let kind = kind.unwrap_or(fortran::DEFAULT_KIND);
    let bytes = numbers.iter().flat_map(|number| number.to_le_bytes().into_iter().take(kind as usize));
    let ty = Shape::new(fortran::integer(kind), [numbers.len() as u64]).to_type();
    Ok(Value::of_bytes(ty, &bytes.collect::<Vec<_>>()))
}
