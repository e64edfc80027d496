//! The rules that recover a caller's registers at one instruction.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use wavebreak_api::{Address, Space};

use crate::location::{Frame, Location, Unavailable, evaluate_rule, register_size};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum CfaRule {
    #[default]
    Missing,
    Register {
        register: u64,
        offset: i64,
        space: Space,
    },
    Expression(Arc<[u8]>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Rule {
    Undefined,
    SameValue,
    Offset(i64),
    ValueOffset(i64),
    Register(u64),
    Expression(Arc<[u8]>),
    ValueExpression(Arc<[u8]>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub(super) cfa: CfaRule,
    /// Sorted by register.
    pub(super) rules: Vec<(u64, Rule)>,
    pub(super) return_column: u64,
    pub(super) is_signal_frame: bool,
}

impl Row {
    pub(super) fn rule(&self, register: u64) -> Option<&Rule> {
        self.position(register).ok().map(|index| &self.rules[index].1)
    }

    pub(super) fn set(&mut self, register: u64, rule: Option<Rule>) {
        match (self.position(register), rule) {
            (Ok(index), Some(rule)) => self.rules[index].1 = rule,
            (Ok(index), None) => drop(self.rules.remove(index)),
            (Err(index), Some(rule)) => self.rules.insert(index, (register, rule)),
            (Err(_), None) => {}
        }
    }

    fn position(&self, register: u64) -> Result<usize, usize> {
        self.rules.binary_search_by_key(&register, |(register, _)| *register)
    }

    pub(super) fn cfa(&self, frame: &dyn Frame) -> Result<Address> {
        match &self.cfa {
            CfaRule::Missing => None,
            CfaRule::Expression(bytes) => evaluate_rule(bytes, frame, None)?.address(),
            &CfaRule::Register { register, offset, space } => {
                let size = register_size(frame, register);
                let value = frame.register(register).read_unsigned(frame.contents(), size)?;
                // Clang 23 leaves the scaling out where stack registers count the bytes of one lane.
                let base = match frame.wave() {
                    Some(wave) if space == Space::PrivateWave => wave.stack_address(value),
                    _ => Address { space, offset: value },
                };
                Some(base.plus(offset as u64))
            }
        }
        .context("the call frame information gives no frame address")
    }

    /// Where the caller's value of a register is, if the function has moved it.
    pub(super) fn moved(&self, register: u64, cfa: Address, frame: &dyn Frame) -> Option<Result<Location>> {
        let value = |number: u64| Location::implicit(&number.to_le_bytes());
        Some(match self.rule(register)? {
            Rule::SameValue => return None,
            Rule::Undefined => Ok(Unavailable::NotSaved.into()),
            Rule::Offset(offset) => Ok(Location::memory(cfa.plus(*offset as u64))),
            Rule::ValueOffset(offset) => Ok(value(cfa.offset.wrapping_add_signed(*offset))),
            Rule::Register(other) => Ok(frame.register(*other)),
            Rule::Expression(bytes) => evaluate_rule(bytes, frame, Some(cfa)),
            Rule::ValueExpression(bytes) => evaluate_rule(bytes, frame, Some(cfa))
                .map(|result| result.address().map_or(result, |address| value(address.offset))),
        })
    }
}
