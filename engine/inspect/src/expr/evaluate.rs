//! Walks an expression's tree and gives its value.

use anyhow::{Result, anyhow, bail, ensure};
use wavebreak_api::{Address, Focus, Space};
use wavebreak_symbols::{TypeKind, location::Storage};

use super::arithmetic::{self, Outcome};
use super::gpu::wave_variable;
use super::session::Session;
use super::tree::{BinaryOperator, CastKind, Expression, UnaryOperator};
use crate::value::types::{self, Scalar};
use crate::value::{Contents, Home, Shape, Target, Type, Value};

/// A chain such as `a + b + c` is as deep as it is long.
const DEEPEST_TREE: usize = 250;

pub struct Evaluator<'a> {
    pub target: Target<'a>,
    pub session: &'a mut Session,
    pub focus: Option<Focus>,
    /// Whether assignments and calls are allowed.
    pub may_change: bool,
    /// C++'s comparisons give `bool`, and C's `int`.
    pub is_cplusplus: bool,
    pub depth: usize,
}

impl Evaluator<'_> {
    pub fn evaluate(&mut self, expression: &Expression) -> Result<Value> {
        ensure!(self.depth < DEEPEST_TREE, "The expression is nested more than {DEEPEST_TREE} deep.");
        self.depth += 1;
        let value = self.node(expression);
        self.depth -= 1;
        value
    }

    /// Sees through a reference.
    pub fn operand(&mut self, expression: &Expression) -> Result<Value> {
        let value = self.evaluate(expression)?;
        self.target.referent(value)
    }

    pub fn holds(&mut self, expression: &Expression) -> Result<bool> {
        let value = self.operand(expression)?;
        self.target.is_true(&value)
    }

    /// Evaluates nothing for real.
    pub fn type_of(&mut self, expression: &Expression) -> Result<Type> {
        if let Expression::Type(named) = expression {
            return Ok(named.clone());
        }
        let before = std::mem::replace(&mut self.target.types_only, true);
        let value = self.evaluate(expression);
        self.target.types_only = before;
        value.map(|value| value.ty)
    }

    fn node(&mut self, expression: &Expression) -> Result<Value> {
        match expression {
            Expression::Constant(value) => Ok(value.clone()),
            Expression::Symbol(symbol) => self.symbol(symbol),
            Expression::History(number) => self.session.recorded(*number),
            Expression::Recent(back) => self.session.recent(*back),
            Expression::Dollar(name) => self.dollar(name),
            Expression::Type(_) => bail!("Attempt to use a type name as an expression"),
            Expression::Unary(operator, operand) => self.unary(*operator, operand),
            Expression::Binary(operator, left, right) => {
                self.with_operands(left, right, |this, left, right| this.binary(*operator, &left, &right))
            }
            Expression::And(left, right) => self.logical(left, right, false),
            Expression::Or(left, right) => self.logical(left, right, true),
            Expression::Conditional { condition, then, otherwise } => {
                if self.holds(condition)? {
                    self.branch(then, otherwise)
                } else {
                    self.branch(otherwise, then)
                }
            }
            Expression::Sequence(first, second) => self.evaluate(first).and_then(|_| self.evaluate(second)),
            Expression::Assign { operator, target, source } => self.assignment(*operator, target, source),
            Expression::Postfix(operator, operand) => self.postfix(*operator, operand),
            Expression::Member(object, name) => {
                self.operand(object).and_then(|object| self.member(object, name))
            }
            Expression::PointedMember(object, pointer) => {
                self.with_operands(object, pointer, Self::pointed_member)
            }
            Expression::Index(array, index) => self.with_operands(array, index, Self::index),
            Expression::Call(function, arguments) => self.call(function, arguments, None),
            Expression::Cast(kind, ty, operand) => self.cast(*kind, ty, operand),
            Expression::SizeOf(operand) => {
                self.measured(operand).and_then(|ty| self.target.size_of(&ty)).map(Value::size_t)
            }
            Expression::AlignOf(operand) => {
                self.measured(operand).map(|ty| Value::size_t(self.target.alignment_of(&ty)))
            }
            Expression::Repeat(first, count) => self.repeat(first, count),
            Expression::Array(elements) => {
                self.operands(elements).and_then(|elements| self.target.array_from(&elements))
            }
            Expression::At(ty, address) => {
                self.address(address).map(|address| Value::in_memory(ty.clone(), address))
            }
            Expression::InSpace(space, offset) => self.in_space(*space, offset),
            Expression::Section(object, subscripts) => self.section(object, subscripts),
            Expression::Component(object, name) => self.component(object, name),
            Expression::Intrinsic(operation, arguments) => self.intrinsic(*operation, arguments),
        }
    }

    pub fn operands(&mut self, expressions: &[Expression]) -> Result<Vec<Value>> {
        expressions.iter().map(|expression| self.operand(expression)).collect()
    }

    fn with_operands(
        &mut self,
        left: &Expression,
        right: &Expression,
        apply: impl FnOnce(&mut Self, Value, Value) -> Result<Value>,
    ) -> Result<Value> {
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        apply(self, left, right)
    }

    pub fn address(&mut self, expression: &Expression) -> Result<Address> {
        let value = self.operand(expression)?;
        self.target.as_address(&value)
    }

    pub fn truth(&self, truth: bool) -> Value {
        match self.is_cplusplus {
            _ if self.target.is_fortran => Value::logical(truth),
            true => Value::bool(truth),
            false => Value::int(truth.into()),
        }
    }

    /// The `chosen` branch of a `?:`, in the type that it has in common with the `other`.
    fn branch(&mut self, chosen: &Expression, other: &Expression) -> Result<Value> {
        let value = self.evaluate(chosen)?;
        let Ok(other) = self.measured(other) else { return Ok(value) };
        let own = types::without_reference(&value.ty).clone();
        if Scalar::of(&own).is_none() || Scalar::of(&other).is_none() || types::is_same(&own, &other) {
            return Ok(value);
        }
        let zero = |ty: Type| Expression::Constant(Value::of_bits(ty, 0)).into();
        match self.type_of(&Expression::Binary(BinaryOperator::Add, zero(own), zero(other))) {
            Ok(common) => self.target.cast(&self.target.referent(value)?, &common),
            Err(_) => Ok(value),
        }
    }

    /// `&&` and `||`: the right side is skipped when the left is `decisive`.
    fn logical(&mut self, left: &Expression, right: &Expression, decisive: bool) -> Result<Value> {
        let truth = if self.holds(left)? == decisive { decisive } else { self.holds(right)? };
        Ok(self.truth(truth))
    }

    fn dollar(&mut self, name: &str) -> Result<Value> {
        let built_in = match name {
            "_thread" | "_gthread" => {
                Some(Value::int(self.focus.map_or(0, |focus| focus.task.number().0 as i32)))
            }
            "_inferior" => Some(Value::int(self.focus.map_or(1, |focus| focus.process.0 as i32))),
            _ if name.starts_with('_') => wave_variable(&self.target, name),
            _ => self.target.register(name)?,
        };
        Ok(built_in.unwrap_or_else(|| self.session.variable(name)))
    }

    fn unary(&mut self, operator: UnaryOperator, operand: &Expression) -> Result<Value> {
        if operator == UnaryOperator::AddressOf {
            return self.address_of(operand);
        }
        let value = self.operand(operand)?;
        if let Some(result) = self.overloaded(operator.spelling(), std::slice::from_ref(&value))? {
            return Ok(result);
        }
        match (operator, value.ty.stripped().kind()) {
            (UnaryOperator::Not, _) => Ok(self.truth(!self.target.is_true(&value)?)),
            (UnaryOperator::Dereference, TypeKind::MemberPointer { target, .. })
                if self.target.types_only =>
            {
                Ok(value.retyped(target.clone()))
            }
            (UnaryOperator::Dereference, TypeKind::MemberPointer { class, .. }) => {
                bail!("A non-static member of {class} has no value without an object.")
            }
            (UnaryOperator::Dereference, _) => self.target.dereference(&value),
            _ => arithmetic::unary(&self.target, operator, &value),
        }
    }

    fn address_of(&mut self, operand: &Expression) -> Result<Value> {
        let value = match operand {
            Expression::Unary(UnaryOperator::Dereference, pointer)
                if let Expression::Constant(pointer) = &**pointer
                    && matches!(pointer.ty.kind(), TypeKind::MemberPointer { .. }) =>
            {
                return Ok(pointer.clone());
            }
            Expression::Symbol(symbol) => self.place_of(symbol)?,
            _ => self.evaluate(operand)?,
        };
        self.target.referent(value)?.address_of()
    }

    pub fn binary(&mut self, operator: BinaryOperator, left: &Value, right: &Value) -> Result<Value> {
        if types::as_struct(&left.ty).or(types::as_struct(&right.ty)).is_some()
            && let Some(result) = self.overloaded(operator.spelling(), &[left.clone(), right.clone()])?
        {
            return Ok(result);
        }
        Ok(match arithmetic::binary(&self.target, operator, left, right)? {
            Outcome::Truth(truth) => self.truth(truth),
            Outcome::Value(value) => value,
        })
    }

    fn assignment(
        &mut self,
        operator: Option<BinaryOperator>,
        target: &Expression,
        source: &Expression,
    ) -> Result<Value> {
        let is_whole_variable = matches!(target, Expression::Dollar(_));
        let destination = if is_whole_variable { self.evaluate(target)? } else { self.operand(target)? };
        let mut source = self.operand(source)?;
        if let Some(operator) = operator {
            source = self.binary(operator, &destination, &source)?;
        }
        self.store(&destination, source, is_whole_variable)
    }

    fn postfix(&mut self, operator: BinaryOperator, operand: &Expression) -> Result<Value> {
        let destination = self.operand(operand)?;
        let before = self.target.snapshot(&destination)?;
        let after = self.binary(operator, &before, &Value::int(1))?;
        self.store(&destination, after, matches!(operand, Expression::Dollar(_)))?;
        Ok(Value { home: Home::Nowhere, ..before })
    }

    pub fn check_may_change(&self) -> Result<()> {
        ensure!(
            self.may_change,
            "Assignments and calls are not made here, as they could change the program; use `print'."
        );
        Ok(())
    }

    /// A convenience variable as a whole takes the type of what it is given.
    fn store(&mut self, destination: &Value, source: Value, is_whole_variable: bool) -> Result<Value> {
        match &destination.home {
            _ if self.target.types_only => Ok(destination.clone()),
            Home::Nowhere => bail!("Left operand of assignment is not an lvalue."),
            Home::Recorded(_) => bail!("Left operand of assignment is not a modifiable lvalue."),
            Home::Program => {
                self.check_may_change()?;
                if let Some(reason) = destination.missing().filter(|_| destination.ty.size().is_none()) {
                    return Err(reason.into());
                }
                let source = if types::as_pointer(&destination.ty).is_some() {
                    self.in_program(source)?
                } else {
                    source
                };
                self.target.write(destination, &self.target.assigned(&source, &destination.ty)?)?;
                self.session.assigned = destination.address().zip(destination.ty.size());
                Ok(destination.clone())
            }
            Home::Convenience(name) => {
                self.check_may_change()?;
                if is_whole_variable {
                    let is_program_array = types::as_array(&source.ty)
                        .is_some_and(|array| !array.is_vector && !array.is_column_major)
                        && source.address().is_some();
                    let source = if is_program_array { self.target.decayed(source)? } else { source };
                    self.session.set(name, self.target.snapshot(&source)?);
                    return Ok(self.session.variable(name));
                }
                self.store_in_part(name, destination, self.target.assigned(&source, &destination.ty)?)
            }
        }
    }

    fn store_in_part(&mut self, name: &str, part: &Value, source: Value) -> Result<Value> {
        let whole = self.session.variable(name);
        let (mut bytes, given) = (self.target.bytes(&whole)?, self.target.bytes(&source)?);
        let Contents::At(place) = &part.contents else {
            bail!("Left operand of assignment is not an lvalue.")
        };
        ensure!(
            matches!(place.storage, Storage::Implicit(_)),
            "Left operand of assignment is not an lvalue."
        );
        for bit in 0..(part.width() as usize).min(given.len() * 8) {
            let position = place.bit_offset as usize + bit;
            let byte = bytes.get_mut(position / 8).ok_or_else(|| anyhow!("no such vector element"))?;
            *byte = *byte & !(1 << (position % 8)) | (given[bit / 8] >> (bit % 8) & 1) << (position % 8);
        }
        self.session.set(name, Value::of_bytes(whole.ty, &bytes));
        Ok(source)
    }

    fn cast(&mut self, kind: CastKind, ty: &Type, operand: &Expression) -> Result<Value> {
        let value = match operand {
            _ if let Some(vector) = self.vector_literal(ty, operand)? => return Ok(vector),
            Expression::Symbol(symbol) if let Some(value) = self.untyped_as(symbol, ty)? => return Ok(value),
            Expression::Call(function, arguments) => {
                let returned = self.call(function, arguments, Some(ty))?;
                self.target.referent(returned)?
            }
            _ => self.operand(operand)?,
        };
        let value = if types::as_pointer(ty).is_some() { self.in_program(value)? } else { value };
        match kind {
            CastKind::Static => self.target.cast(&value, ty),
            CastKind::Dynamic => self.target.cast_dynamically(&value, ty),
            CastKind::Reinterpret => self.target.reinterpret(&value, ty),
        }
    }

    fn measured(&mut self, operand: &Expression) -> Result<Type> {
        let ty = self.type_of(operand)?;
        Ok(types::without_reference(&ty).clone())
    }

    /// The count is a part of the type, so it is read even when only types matter.
    fn repeat(&mut self, first: &Expression, count: &Expression) -> Result<Value> {
        let first = self.operand(first)?;
        let count = self.really(|this| this.operand(count).and_then(|count| this.target.integer(&count)))?;
        let repeated = self.target.repeated(&first, count)?;
        Ok(match self.target.is_fortran {
            true => repeated.retyped(Shape::new(first.ty, [count.max(1) as u64]).to_type()),
            false => repeated,
        })
    }

    /// Reads the program even when only types matter, though then nothing may be changed.
    pub fn really<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let before = (self.target.types_only, self.may_change);
        (self.target.types_only, self.may_change) = (false, before.1 && !before.0);
        let result = evaluate(self);
        (self.target.types_only, self.may_change) = before;
        result
    }

    fn in_space(&mut self, space: Space, offset: &Expression) -> Result<Value> {
        let offset = self.operand(offset)?;
        ensure!(
            matches!(Scalar::of(&offset.ty), Some(Scalar::Integer { .. })),
            "Non-integral right operand for \"#\" operator."
        );
        ensure!(
            space == Space::Global || self.target.lane.is_some(),
            "Address space {} belongs to a GPU wave; select one first.",
            space.name()
        );
        let pointer = Type::void().pointer_to(Some(space).filter(|space| *space != Space::Global));
        Ok(Value::of_bits(pointer, self.target.integer(&offset)? as u128))
    }
}
