//! Parts of a Fortran object: elements, sections, substrings and components.

use anyhow::{Result, anyhow, bail, ensure};
use wavebreak_symbols::location::Unavailable;

use crate::expr::evaluate::Evaluator;
use crate::expr::tree::Expression;
use crate::value::types::{self, DEEPEST_TYPE};
use crate::value::{Axis, Shape, Value, fortran};

#[derive(Clone)]
pub enum Subscript {
    Index(Expression),
    /// `first:last:step`.
    Range {
        first: Option<Expression>,
        last: Option<Expression>,
        step: Option<Expression>,
    },
}

impl Subscript {
    pub fn operands(&self) -> Vec<&Expression> {
        match self {
            Subscript::Index(index) => vec![index],
            Subscript::Range { first, last, step } => [first, last, step].into_iter().flatten().collect(),
        }
    }
}

impl Evaluator<'_> {
    /// `object(subscripts)`.
    pub fn section(&mut self, object: &Expression, subscripts: &[Subscript]) -> Result<Value> {
        let mut object = self.operand(object)?;
        if types::as_pointer(&object.ty).is_some() {
            object = self.target.dereference(&object)?;
        }
        object = self.target.without_class(object);
        if fortran::is_string(&object.ty) {
            return self.substring(&object, subscripts);
        }
        let Some(array) = types::as_array(&object.ty) else {
            bail!(
                "Only an array or a string has subscripts, and this is of type `{}'.",
                fortran::spelling(&object.ty)
            )
        };
        let Some(shape) = Shape::of(&object.ty) else {
            return match object.missing() {
                Some(reason @ Unavailable::Because(_)) if !self.target.types_only => {
                    bail!("no such vector element (vector {reason})")
                }
                reason => {
                    Ok(Value::unavailable(array.element.clone(), reason.unwrap_or(Unavailable::OptimizedOut)))
                }
            };
        };
        ensure!(subscripts.len() == shape.axes.len(), "Wrong number of subscripts");
        let (mut offset, mut axes) = (0u64, Vec::new());
        for (subscript, axis) in subscripts.iter().zip(shape.axes) {
            let (first, kept) = self.select(subscript, axis)?;
            offset = offset.wrapping_add(axis.offset(first));
            axes.extend(kept);
        }
        let ty =
            if axes.is_empty() { shape.element } else { Shape { element: shape.element, axes }.to_type() };
        Ok(object.part(ty, offset))
    }

    /// The first index that a subscript selects, and for a range the axis that it leaves.
    fn select(&mut self, subscript: &Subscript, axis: Axis) -> Result<(i64, Option<Axis>)> {
        let check = |index: i64| {
            let upper = axis.upper().map_or("*".into(), |upper| upper.to_string());
            ensure!(
                axis.contains(index),
                "no such vector element: {index} is outside {}:{upper}",
                axis.lower
            );
            Ok(index)
        };
        let (first, last, step) = match subscript {
            Subscript::Index(_) if self.target.types_only => return Ok((axis.lower, None)),
            Subscript::Index(index) => return Ok((check(self.index_value(index)?)?, None)),
            Subscript::Range { first, last, step } => (first, last, step),
        };
        let mut given =
            |part: &Option<Expression>| part.as_ref().map(|part| self.index_value(part)).transpose();
        let (first, step) = (given(first)?.unwrap_or(axis.lower), given(step)?.unwrap_or(1));
        let last = (given(last)?.or(axis.upper()))
            .ok_or_else(|| anyhow!("The array's last bound is not known; give the end of the range."))?;
        ensure!(step != 0, "stride must not be 0");
        let count = ((i128::from(last) - i128::from(first) + i128::from(step)) / i128::from(step)).max(0);
        if count > 0 {
            check(first)?;
            check((i128::from(first) + (count - 1) * i128::from(step)) as i64)?;
        }
        Ok((
            first,
            Some(Axis { lower: 1, count: Some(count as u64), stride: axis.stride.wrapping_mul(step) }),
        ))
    }

    /// A bound is a part of the result's type, so it is read even when only types matter.
    pub(super) fn index_value(&mut self, expression: &Expression) -> Result<i64> {
        self.really(|this| {
            let value = this.data(expression)?;
            i64::try_from(this.subscript(&value)?).map_err(|_| anyhow!("The subscript is too large."))
        })
    }

    fn substring(&mut self, string: &Value, subscripts: &[Subscript]) -> Result<Value> {
        let [subscript @ (Subscript::Index(_) | Subscript::Range { step: None, .. })] = subscripts else {
            bail!("A substring is written (FIRST:LAST).")
        };
        if string.ty.size().is_none() && string.missing().is_some() {
            return Ok(string.clone());
        }
        let axis = Axis { lower: 1, count: string.ty.size(), stride: 1 };
        let (first, kept) = self.select(subscript, axis)?;
        Ok(string.part(fortran::string(kept.and_then(|kept| kept.count).unwrap_or(1)), axis.offset(first)))
    }

    /// `object%name`. That of an array is the array of its elements' components.
    pub fn component(&mut self, object: &Expression, name: &str) -> Result<Value> {
        let object = self.operand(object)?;
        let object =
            if name == "_data" || name == "_vptr" { object } else { self.target.without_class(object) };
        let Some(array) = types::as_array(&object.ty) else { return self.scalar_component(object, name) };
        let Some(shape) = Shape::of(&object.ty) else {
            return Err(object.missing().unwrap_or(Unavailable::OptimizedOut).into());
        };
        let first = self.scalar_component(object.part(array.element.clone(), 0), name)?;
        let distance =
            first.address().zip(object.address()).map(|(part, whole)| part.offset.wrapping_sub(whole.offset));
        let lies_within = distance.is_none_or(|distance| Some(distance) < array.element.size());
        ensure!(
            types::as_array(&first.ty).is_none() && lies_within,
            "{name} is an array or lies behind a pointer; choose one element before the %."
        );
        let axes = shape.axes.iter().map(|axis| Axis { lower: 1, ..*axis }).collect();
        Ok(first.retyped(Shape { element: first.ty.clone(), axes }.to_type()))
    }

    fn scalar_component(&mut self, object: Value, written: &str) -> Result<Value> {
        let name = written.to_lowercase();
        if let (Some(part), "re" | "im") = (types::complex_part(&object.ty), name.as_str()) {
            let size = self.target.size_of(&part)?;
            return Ok(object.part(fortran::real(size), if name == "im" { size } else { 0 }));
        }
        let mut object = self.object(object)?;
        for _ in 0..DEEPEST_TYPE {
            for spelling in [&name, written] {
                if let Some(component) = self.target.member(&object, spelling)? {
                    return Ok(component);
                }
            }
            let ty = self.target.modules.resolve(&object.ty);
            let Some(inherited) = fortran::inherited_part(&ty) else { break };
            let part = self.target.field(&object, inherited);
            ensure!(types::as_array(&part.ty).is_none(), "This is an array; write %_data(INDEX)%{name}.");
            object = self.object(part)?;
        }
        bail!("There is no member named {written}.")
    }
}
