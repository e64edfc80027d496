//! What a name means by Fortran's rules: the procedure's own, then what it uses, then its host's.

use std::fmt;
use std::sync::Arc;

use anyhow::{Result, ensure};
use wavebreak_symbols::{Compiler, LoadedModule, ScopingUnit};

use crate::expr::scope::{Scope, Symbol};
use crate::expr::tree::Expression;

/// Flang records which modules a procedure uses, but not which of their names.
#[derive(Debug)]
pub struct Ambiguous(Vec<String>);

impl fmt::Display for Ambiguous {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "The debug information does not say which is meant here; write {}.",
            self.0.join(" or ")
        )
    }
}

impl std::error::Error for Ambiguous {}

/// `name` is in lower case, as compilers record it.
pub fn declared(scope: &Scope, name: &str) -> Result<Option<Expression>> {
    let (Some(module), Some(blocks)) = (scope.module(), scope.blocks()) else { return Ok(None) };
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

fn used(scope: &Scope, unit: &ScopingUnit, name: &str) -> Result<Option<Expression>> {
    let find = |full: &String| scope.global(std::slice::from_ref(full));
    let names = unit.full_names(name);
    if scope.compiler() == Some(Compiler::Gcc) {
        return Ok(scope.global(&names));
    }
    let mut known: Vec<_> = names.into_iter().filter(|full| find(full).is_some()).collect();
    known.sort();
    known.dedup();
    ensure!(known.len() < 2, Ambiguous(known));
    Ok(known.first().and_then(find))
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
