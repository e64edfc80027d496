//! Turns an expression into a [`Formula`], if all of it is everyday C.

use std::rc::Rc;

use wavebreak_api::grid::Element;
use wavebreak_api::{Purpose, Space};
use wavebreak_symbols::TypeKind;

use super::formula::{Formula, Operation, widened};
use super::gather::Gather;
use super::plan::{in_frame, with_places};
use crate::expr::context::Context;
use crate::expr::evaluate::Evaluator;
use crate::expr::gpu::WorkItemVariable;
use crate::expr::grid::CellType;
use crate::expr::scope::Symbol;
use crate::expr::tree::{BinaryOperator, CastKind, Expression, UnaryOperator};
use crate::value::{Type, Value, types};
use crate::{Recorder, StackFrame};

/// Beyond this the work of finding types would outweigh the gain.
const MOST_NODES: usize = 64;

pub struct Compiler<'a, 'b> {
    /// Its machine is the recorder.
    wave: &'a mut Context<'b>,
    recorder: &'a Recorder<'b>,
    frames: &'a [Rc<StackFrame>],
    nodes: usize,
}

/// Something in memory that all lanes can reach, at an address of each one's own.
struct Object {
    ty: Type,
    space: Space,
    address: Formula,
}

pub fn compile<'b>(
    expression: &Expression,
    wave: &mut Context<'b>,
    recorder: &Recorder<'b>,
    frames: &[Rc<StackFrame>],
) -> Option<Formula> {
    let mut compiler = Compiler { wave, recorder, frames, nodes: 0 };
    match compiler.with_evaluator(|evaluator| Some(evaluator.target.is_fortran))? {
        true => compiler.variable(expression),
        false => compiler.number(expression),
    }
}

impl Compiler<'_, '_> {
    fn with_evaluator<T>(&mut self, work: impl FnOnce(&mut Evaluator) -> Option<T>) -> Option<T> {
        in_frame(self.wave, self.frames.first()?, Purpose::Observe, work)
    }

    fn type_of(&mut self, expression: &Expression) -> Option<Type> {
        self.with_evaluator(|evaluator| evaluator.type_of(expression).ok())
    }

    fn element_of(&mut self, expression: &Expression) -> Option<Element> {
        element(&self.type_of(expression)?)
    }

    /// Where a variable, or a part of one, is in each lane.
    fn places(&mut self, expression: &Expression) -> Option<Vec<Value>> {
        let place = |frame: &Rc<StackFrame>| {
            in_frame(self.wave, frame, Purpose::Observe, |evaluator| {
                let located = Some(with_places(expression, evaluator)).filter(is_place)?;
                self.recorder.take();
                // A pointer that is followed on the way may lead elsewhere in the next wave.
                evaluator.operand(&located).ok().filter(|_| self.recorder.take().is_empty())
            })
        };
        self.frames.iter().map(place).collect()
    }

    fn variable(&mut self, expression: &Expression) -> Option<Formula> {
        let gather = Gather::of(&self.places(expression)?)?;
        Some(Formula { element: gather.element, operation: Operation::Variable(gather) })
    }

    /// For an operator, which treats pointers and halves in ways of their own.
    fn operand(&mut self, expression: &Expression) -> Option<Formula> {
        self.number(expression).filter(|formula| !matches!(formula.element, Element::Pointer | Element::F16))
    }

    fn operand_as(&mut self, element: Element, expression: &Expression) -> Option<Formula> {
        self.operand(expression).map(|formula| converted(element, formula))
    }

    fn number(&mut self, expression: &Expression) -> Option<Formula> {
        self.nodes = Some(self.nodes + 1).filter(|&nodes| nodes <= MOST_NODES)?;
        if let Some(variable) =
            self.variable(expression).filter(|_| !matches!(expression, Expression::Constant(_)))
        {
            return Some(variable);
        }
        let element = self.element_of(expression).filter(|&element| element != Element::F16)?;

        let operation = match expression {
            Expression::Constant(_) => self.constant(expression, element)?,
            Expression::Member(whole, name)
                if let Expression::Symbol(Symbol::WorkItem(variable)) = &**whole =>
            {
                let axis = ["x", "y", "z"].iter().position(|axis| axis == name)?;
                match variable {
                    WorkItemVariable::ThreadIndex => Operation::ThreadIndex(axis),
                    WorkItemVariable::BlockIndex => Operation::BlockIndex(axis),
                    _ => self.constant(expression, element)?,
                }
            }
            Expression::Cast(CastKind::Static, _, operand) if element != Element::Pointer => {
                return self.operand_as(element, operand);
            }
            Expression::Unary(operator @ (UnaryOperator::Negate | UnaryOperator::Complement), operand) => {
                Operation::Unary(*operator, self.operand_as(element, operand)?.into())
            }
            Expression::Unary(UnaryOperator::Not, _)
            | Expression::And(..)
            | Expression::Or(..)
            | Expression::Conditional { .. } => Operation::Choose(self.choice(expression, element)?.into()),
            Expression::Binary(operator, left, right) => self.binary(*operator, left, right, element)?,
            _ => {
                self.object(expression).map(|object| Operation::Load(object.space, object.address.into()))?
            }
        };
        Some(Formula { element, operation })
    }

    /// A logical operator or a `?:`, as a condition and the two branches that it chooses from.
    fn choice(&mut self, expression: &Expression, element: Element) -> Option<[Formula; 3]> {
        let constant = |truth: bool| Formula { element, operation: Operation::Constant(truth.into()) };
        let truth = |formula| converted(element, converted(Element::Bool, formula));
        Some(match expression {
            Expression::Unary(UnaryOperator::Not, operand) => {
                [self.operand(operand)?, constant(false), constant(true)]
            }
            Expression::And(left, right) => {
                [self.operand(left)?, truth(self.operand(right)?), constant(false)]
            }
            Expression::Or(left, right) => [self.operand(left)?, constant(true), truth(self.operand(right)?)],
            Expression::Conditional { condition, then, otherwise } => [
                self.operand(condition)?,
                self.operand_as(element, then)?,
                self.operand_as(element, otherwise)?,
            ],
            _ => return None,
        })
    }

    fn binary(
        &mut self,
        operator: BinaryOperator,
        left: &Expression,
        right: &Expression,
        result: Element,
    ) -> Option<Operation> {
        let (of_left, of_right) = match operator {
            BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight => (result, Element::I64),
            _ => {
                let sum = Expression::Binary(BinaryOperator::Add, left.clone().into(), right.clone().into());
                self.element_of(&sum).map(|common| (common, common))?
            }
        };
        let operands = [self.operand_as(of_left, left)?, self.operand_as(of_right, right)?];
        Some(Operation::Binary(operator, operands.into()))
    }

    /// For what is the same in the whole dispatch.
    fn constant(&mut self, expression: &Expression, element: Element) -> Option<Operation> {
        self.with_evaluator(|evaluator| {
            let value = evaluator.operand(expression).ok()?;
            let bytes = CellType::read(&evaluator.target, &value, element).ok()?;
            Some(Operation::Constant(widened(element, &bytes)))
        })
    }

    fn object(&mut self, expression: &Expression) -> Option<Object> {
        if let Some(places) = self.places(expression) {
            let address = places[0]
                .address()
                .filter(|address| matches!(address.space, Space::Global | Space::Local))?;
            let is_shared = places.iter().all(|place| place.address() == Some(address));
            return is_shared.then(|| Object {
                ty: places[0].ty.clone(),
                space: address.space,
                address: offset(address.offset),
            });
        }
        match expression {
            Expression::Unary(UnaryOperator::Dereference, pointer) => self.first_element(pointer),
            Expression::Index(array, index) => {
                let (first, index) = (self.first_element(array)?, self.operand_as(Element::U64, index)?);
                let distance = combined(BinaryOperator::Multiply, index, offset(first.ty.size()?));
                Some(Object { address: combined(BinaryOperator::Add, first.address, distance), ..first })
            }
            Expression::Member(whole, name) => {
                let is_pointer = types::as_pointer(&self.type_of(whole)?).is_some();
                let whole = if is_pointer { self.first_element(whole) } else { self.object(whole) }?;
                let mut members =
                    types::as_struct(&whole.ty)?.members.iter().filter(|member| member.bit_size.is_none());
                let member = members.find(|member| member.name.as_ref() == Some(name))?;
                let address = combined(BinaryOperator::Add, whole.address, offset(member.bit_offset / 8));
                Some(Object { ty: member.ty.clone(), space: whole.space, address })
            }
            _ => None,
        }
    }

    /// Of an array, or where a pointer points.
    fn first_element(&mut self, expression: &Expression) -> Option<Object> {
        match self.type_of(expression)?.stripped().kind() {
            TypeKind::Array(array) if !array.is_column_major => {
                Some(Object { ty: array.element.clone(), ..self.object(expression)? })
            }
            TypeKind::Pointer(pointer)
                if matches!(pointer.space, None | Some(Space::Global | Space::Generic)) =>
            {
                let address =
                    self.number(expression).filter(|address| address.element == Element::Pointer)?;
                Some(Object { ty: pointer.target.clone(), space: Space::Global, address })
            }
            _ => None,
        }
    }
}

/// Only of a type whose bytes are the element's.
fn element(ty: &Type) -> Option<Element> {
    let cell = CellType::of(ty).ok().filter(|cell| cell.is_native() && types::as_reference(ty).is_none());
    cell.map(|cell| cell.element)
}

fn converted(element: Element, formula: Formula) -> Formula {
    if formula.element == element {
        formula
    } else {
        Formula { element, operation: Operation::Convert(formula.into()) }
    }
}

fn offset(bytes: u64) -> Formula {
    Formula { element: Element::U64, operation: Operation::Constant(bytes) }
}

fn combined(operator: BinaryOperator, left: Formula, right: Formula) -> Formula {
    Formula { element: Element::U64, operation: Operation::Binary(operator, [left, right].into()) }
}

/// Whether it is a located variable, or a part of one.
fn is_place(expression: &Expression) -> bool {
    match expression {
        Expression::Constant(_) => true,
        Expression::Member(whole, _) | Expression::Component(whole, _) => is_place(whole),
        Expression::Index(whole, index) => is_place(whole) && is_place(index),
        _ => false,
    }
}
