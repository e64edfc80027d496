//! An expression that is watched: its value now, and the memory that the value depends on.

use std::ops::Range;

use anyhow::{Context as _, Result, bail, ensure};
use wavebreak_api::{Address, PrintOptions, Purpose, SourceLine, Space};
use wavebreak_symbols::location::{Storage, Unavailable};

use super::context::Context;
use super::scope::Symbol;
use super::tree::{Expression, UnaryOperator};
use crate::value::types::Scalar;
use crate::value::{Home, Shape, Value};

pub struct Watched {
    pub(super) expression: Expression,
}

/// A watched expression at one moment.
pub struct Sample {
    /// `None` if it cannot be read.
    pub bytes: Option<Vec<u8>>,
    pub text: String,
    /// Global addresses: of the value, and of each pointer and index on the way to it.
    pub ranges: Vec<Range<u64>>,
    /// Why the value has no place, if it has none.
    pub missing: Option<Unavailable>,
}

impl Watched {
    pub fn compile(text: &str, context: &mut Context) -> Result<Watched> {
        context.with_parsed(text, Purpose::Observe, |_, expression| {
            Ok(Watched { expression: expression.clone() })
        })
    }

    /// The memory where the expression's value is now, whatever becomes of the names in it.
    pub fn compile_location(text: &str, context: &mut Context) -> Result<Watched> {
        let value = context.value(text, Purpose::Observe)?;
        let value = context.target().referent(value)?;
        let Some(address) = value.address() else {
            bail!("Attempt to take address of value not located in memory.")
        };
        Ok(Watched { expression: Expression::Constant(Value::in_memory(value.ty, address)) })
    }

    /// Whether it names a variable that ends with its frame.
    pub fn needs_frame(&self, context: &Context) -> bool {
        let is_in_a_frame = |node| matches!(node, &Expression::Symbol(Symbol::InFrameOf(..)));
        !self.locals(context).is_empty() || nodes(&self.expression).into_iter().any(is_in_a_frame)
    }

    /// Where each of the frame's own variables that it names is declared.
    pub fn locals(&self, context: &Context) -> Vec<Option<SourceLine>> {
        let scope = context.scope();
        let declaration = |node: &Expression| {
            let named = match node {
                Expression::Unary(UnaryOperator::AddressOf, operand) => operand,
                _ => node,
            };
            let Expression::Symbol(Symbol::Variable(_, variable)) = named else { return None };
            let is_local = scope
                .locals()
                .any(|local| local.name == variable.name && local.declaration == variable.declaration);
            is_local.then(|| variable.declaration.clone())
        };
        nodes(&self.expression).into_iter().filter_map(declaration).collect()
    }

    /// Whether it means something else in each lane or wave.
    pub fn is_private(&self, context: &mut Context) -> bool {
        let places = self.inputs(context).into_iter().filter_map(|value| value.address());
        let lane = context.target().lane;
        places.into_iter().any(|address| match address.space {
            Space::Global => false,
            Space::Generic => context.machine.convert_address(address, lane, Space::PrivateLane).is_ok(),
            Space::Local | Space::PrivateLane | Space::PrivateWave => true,
        })
    }

    /// Fails if a part of it is somewhere that hardware cannot watch.
    pub fn sample(&self, context: &mut Context) -> Result<Sample> {
        let mut ranges = Vec::new();
        for input in self.inputs(context) {
            ensure!(
                Shape::scattered(&input.ty).is_none(),
                "A section with gaps cannot be watched; name an element."
            );
            for part in input.location().parts(input.width()) {
                match part.location.storage {
                    Storage::Memory(address) => {
                        let first = address.plus(part.location.bit_offset / 8);
                        let size = (part.location.bit_offset % 8 + part.bits).div_ceil(8);
                        ranges.extend((size > 0).then(|| global_range(context, first, size)).transpose()?);
                    }
                    Storage::Register(..) => bail!("Only memory can be watched, and this is in a register."),
                    _ => {}
                }
            }
        }
        let target = context.target();
        let value = context.evaluator(Purpose::Observe, false).operand(&self.expression);
        let bytes = value.as_ref().ok().and_then(|value| target.bytes(value).ok());
        let missing = value.as_ref().ok().and_then(Value::missing);
        let shown = value.ok().filter(|_| bytes.is_some());
        let text = shown.and_then(|value| {
            target.print(&value, &PrintOptions::default(), crate::value::Style::Listed).ok()
        });
        Ok(Sample { bytes, text: text.unwrap_or_else(|| "<unreadable>".into()), ranges, missing })
    }

    /// The whole value, and the scalars that it is worked out from.
    fn inputs(&self, context: &mut Context) -> Vec<Value> {
        let mut evaluator = context.evaluator(Purpose::Observe, false);
        let values = nodes(&self.expression).into_iter().map(|node| evaluator.operand(node).ok()).enumerate();
        let inputs = values
            .filter_map(|(index, value)| value.filter(|value| index == 0 || Scalar::of(&value.ty).is_some()));
        inputs.filter(|value| matches!(value.home, Home::Program)).collect()
    }
}

/// Private memory is interleaved, so its range also covers other lanes' words.
fn global_range(context: &Context, first: Address, size: u64) -> Result<Range<u64>> {
    let global = |address: Address| match address.space {
        Space::Global => Ok(address.offset),
        _ => context
            .machine
            .convert_address(address, context.target().lane, Space::Global)
            .map(|global| global.offset),
    };
    let range = global(first).and_then(|start| Ok(start..global(first.plus(size - 1))?.saturating_add(1)));
    range.ok().with_context(|| format!("{first} cannot be watched, since it has no global address."))
}

/// The expression, then all that is within it.
fn nodes(root: &Expression) -> Vec<&Expression> {
    use Expression::*;
    let mut nodes = vec![root];
    let mut next = 0;
    while let Some(&node) = nodes.get(next) {
        next += 1;
        match node {
            // An address does not depend on what is there.
            Unary(UnaryOperator::AddressOf, operand) if matches!(**operand, Symbol(_)) => {}
            Unary(_, one) | Member(one, _) | Cast(_, _, one) | At(_, one) | InSpace(_, one) => {
                nodes.push(one)
            }
            Binary(_, one, other) | And(one, other) | Or(one, other) | Sequence(one, other) => {
                nodes.extend([&**one, other])
            }
            PointedMember(one, other) | Index(one, other) | Repeat(one, other) => {
                nodes.extend([&**one, other])
            }
            Conditional { condition, then, otherwise } => nodes.extend([&**condition, then, otherwise]),
            Call(_, many) | Array(many) | Intrinsic(_, many) => nodes.extend(many),
            Component(one, _) => nodes.push(one),
            Section(one, subscripts) => {
                nodes.push(one);
                nodes.extend(subscripts.iter().flat_map(super::fortran::Subscript::operands));
            }
            _ => {}
        }
    }
    nodes
}
