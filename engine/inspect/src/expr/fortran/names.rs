//! What a name means by Fortran's rules: the procedure's own, then what it uses, then its host's.

use std::sync::Arc;

use wavebreak_symbols::{LoadedModule, ScopingUnit};

use crate::expr::scope::{Scope, Symbol, is_static};
use crate::expr::tree::Expression;

/// `name` is in lower case, as compilers record it.
pub fn declared(scope: &Scope, name: &str) -> Option<Expression> {
    let (module, blocks) = (scope.module()?, scope.blocks()?);
    let own: Vec<_> = blocks.iter().map(|block| block.scoping_unit()).collect();
    let used = |unit: &ScopingUnit| scope.global(&unit.full_names(name));
    let of_host = |host: &ScopingUnit| host_variable(module, host, name).or_else(|| used(host));
    // Inside a function its name is its result.
    let result = || scope.local(&format!("__result_{name}"));
    (scope.local(name))
        .or_else(result)
        .or_else(|| own.iter().find_map(used))
        .or_else(|| own.last()?.hosts().iter().find_map(of_host))
}

fn host_variable(loaded: &LoadedModule, host: &ScopingUnit, name: &str) -> Option<Expression> {
    let mut variable = host.variable(name)?;
    let function = host.entry().and_then(|entry| loaded.module.function_at(entry));
    Some(Expression::Symbol(match function {
        _ if is_static(&variable) || variable.constant.is_some() => {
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
