//! What a name means by Fortran's rules: the procedure's own, then what it uses, then its host's.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use anyhow::{Result, ensure};
use wavebreak_symbols::{Compiler, LoadedModule, ScopingUnit, Variable};

use crate::expr::scope::{Scope, Symbol};
use crate::expr::tree::Expression;

#[derive(Debug)]
pub enum Ambiguous {
    /// Flang does not record which names a procedure uses, and no compiler which are private.
    Modules(Vec<String>),
    /// Flang does not record where a construct ends. These are the lines of the declarations.
    Constructs(Vec<String>),
}

impl fmt::Display for Ambiguous {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "The debug information does not say which is meant here")?;
        match self {
            Ambiguous::Modules(names) => write!(formatter, "; write {}.", names.join(" or ")),
            Ambiguous::Constructs(lines) => {
                write!(formatter, ", that of line {}; \"info locals\" shows each.", lines.join(" or "))
            }
        }
    }
}

impl std::error::Error for Ambiguous {}

/// `name` is in lower case, as compilers record it.
pub fn declared(scope: &Scope, name: &str) -> Result<Option<Expression>> {
    let (Some(module), Some(blocks)) = (scope.module(), scope.blocks()) else { return Ok(None) };
    if scope.compiler() != Some(Compiler::Gcc) {
        check_declared_once(scope, blocks.last().map_or(&[], |body| body.variables()), name)?;
    }
    // Inside a function its name is its result.
    if let Some(local) = scope.local(name).or_else(|| scope.local(&format!("__result_{name}"))) {
        return Ok(Some(local));
    }
    let own: Vec<_> = blocks.iter().map(|block| block.scoping_unit()).collect();
    let hosts = own.last().map(ScopingUnit::hosts).unwrap_or_default();
    for (index, unit) in own.iter().chain(&hosts).enumerate() {
        let of_host = (index >= own.len()).then(|| host_variable(module, unit, name)).flatten();
        if let Some(found) = of_host.map_or_else(|| used(scope, unit, name), |found| Ok(Some(found)))? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// Flang lists the variables of every `block` and `associate` as the procedure's own.
fn check_declared_once(scope: &Scope, variables: &[Variable], name: &str) -> Result<()> {
    let candidates = variables.iter().filter(|it| it.name == name && !scope.is_declared_later(it));
    let lines: BTreeSet<_> = candidates.filter_map(|it| Some(it.declaration.as_ref()?.line)).collect();
    ensure!(lines.len() < 2, Ambiguous::Constructs(lines.iter().map(ToString::to_string).collect()));
    Ok(())
}

fn used(scope: &Scope, unit: &ScopingUnit, name: &str) -> Result<Option<Expression>> {
    let is_by_gcc = scope.compiler() == Some(Compiler::Gcc);
    // A miss in the whole process has every library indexed.
    let is_known = |full: &&String| match scope.module() {
        Some(own) if is_by_gcc => own.module.find_global(full, None).is_some(),
        _ => scope.global(std::slice::from_ref(full)).is_some(),
    };
    if let Some(stated) = unit.stated_names(name).iter().find(is_known) {
        return Ok(scope.global(std::slice::from_ref(stated)));
    }
    let names = unit.full_names(name);
    let known: BTreeSet<_> = names.iter().filter(is_known).cloned().collect();
    ensure!(known.len() < 2, Ambiguous::Modules(known.into_iter().collect()));
    Ok(scope.global(&names))
}

fn host_variable(loaded: &LoadedModule, host: &ScopingUnit, name: &str) -> Option<Expression> {
    let mut variable = host.variable(name)?;
    let function = host.entry().and_then(|entry| loaded.module.function_at(entry));
    Some(Expression::Symbol(match function {
        _ if variable.is_static() || variable.constant.is_some() => {
            Symbol::Variable(loaded.clone(), Arc::new(variable))
        }
        Some(function) => Symbol::InFrameOf(loaded.clone(), function, name.to_owned()),
        None => {
            // Its place is relative to a frame that is not this one.
            variable.location = Default::default();
            Symbol::Variable(loaded.clone(), Arc::new(variable))
        }
    }))
}
