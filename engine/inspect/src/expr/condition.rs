//! A breakpoint's condition, parsed and bound once.

use std::cell::RefCell;

use anyhow::Result;
use wavebreak_api::{self as api, CodeAddress, Purpose};
use wavebreak_symbols::ModuleMap;

use super::context::{Context, explain, parse};
use super::scope::Scope;
use super::tree::Expression;
use super::wave::Plans;

pub struct Condition {
    expression: Expression,
    plans: RefCell<Plans>,
}

impl Condition {
    /// Names are those of the innermost inlined call at the address, or else of the calls around it.
    pub fn compile(text: &str, modules: &ModuleMap, at: CodeAddress) -> Result<Condition> {
        let inlined_calls =
            modules.at(at).map_or(0, |loaded| loaded.module.inlined_at(loaded.to_file(at)).len());
        let parse = |inline_level| {
            let scope = Scope::new(modules, Some(at), inline_level);
            parse(text, &scope, scope.is_fortran())
        };
        let expression =
            parse(0).or_else(|error| (1..=inlined_calls).find_map(|level| parse(level).ok()).ok_or(error))?;
        Ok(Condition { expression, plans: Default::default() })
    }

    /// Those of a wave's `lanes` in which it holds.
    pub fn lanes_where(&self, context: &mut Context, lanes: api::LaneMask) -> Result<api::LaneMask> {
        self.plans.borrow_mut().lanes_where(&self.expression, context, lanes).map_err(explain)
    }

    pub fn holds(&self, context: &mut Context) -> Result<bool> {
        context.evaluator(Purpose::Execute, false).holds(&self.expression).map_err(explain)
    }
}
