//! Functions that ended by jumping to another. They leave no frame, but the debug information lists
//! every call, so where just one chain of jumps leads from a call to a function, that was the way.

use std::sync::Arc;

use wavebreak_api::CodeAddress;
use wavebreak_symbols::{CallSite, Function, LoadedModule, ModuleMap};

/// How many jumps one search may look at.
const MOST_JUMPS: usize = 64;

/// Where each jump between `call` and `function` would have returned to, the last jump first.
pub(super) fn between(
    call: &CallSite,
    module: &LoadedModule,
    function: &Function,
    modules: &ModuleMap,
) -> Vec<CodeAddress> {
    let only_way = || {
        let name = call.callee.as_ref().filter(|name| !is_named(function, name))?;
        let (module, first) = find(name, module, modules)?;
        let [way] = <[_; 1]>::try_from(ways(module, &first, function, modules)?).ok()?;
        way.into_iter().collect::<Option<Vec<_>>>()
    };
    only_way().unwrap_or_default()
}

/// If so, what its caller passed need not be what it has.
pub(super) fn may_reenter(function: &Function, module: &LoadedModule, modules: &ModuleMap) -> bool {
    ways(module, function, function, modules).is_none_or(|ways| !ways.is_empty())
}

pub(super) fn is_named(function: &Function, name: &str) -> bool {
    function.linkage_name.as_ref().unwrap_or(&function.name) == name
}

/// Clang does not say where a jump would have returned to.
type Way = Vec<Option<CodeAddress>>;

/// `None` if they cannot all be known.
fn ways(module: &LoadedModule, start: &Function, goal: &Function, modules: &ModuleMap) -> Option<Vec<Way>> {
    Search { modules, goal, jumps: 0, entered: Vec::new() }.from(module, start)
}

struct Search<'a> {
    modules: &'a ModuleMap,
    goal: &'a Function,
    jumps: usize,
    entered: Vec<CodeAddress>,
}

impl Search<'_> {
    fn from(&mut self, module: &LoadedModule, function: &Function) -> Option<Vec<Way>> {
        let mut found = Vec::new();
        self.entered.push(module.to_run_time(function.entry));
        for jump in function.call_sites().iter().filter(|call| call.is_tail_call) {
            self.jumps += 1;
            let name = jump.callee.as_ref().filter(|_| self.jumps <= MOST_JUMPS)?;
            let onward = match find(name, module, self.modules) {
                _ if is_named(self.goal, name) => vec![Way::new()],
                Some((module, next)) if !self.entered.contains(&module.to_run_time(next.entry)) => {
                    self.from(module, &next)?
                }
                _ => Vec::new(),
            };
            let address = jump.return_address.map(|address| module.to_run_time(address));
            found.extend(onward.into_iter().map(|way| [way, vec![address]].concat()));
        }
        self.entered.pop();
        Some(found)
    }
}

fn find<'a>(
    name: &str,
    own: &'a LoadedModule,
    modules: &'a ModuleMap,
) -> Option<(&'a LoadedModule, Arc<Function>)> {
    let defining = |loaded: &'a LoadedModule| Some((loaded, loaded.module.symbol_named(name)?));
    let (loaded, symbol) = defining(own).or_else(|| modules.iter().find_map(defining))?;
    Some((loaded, loaded.module.function_at(symbol.address)?))
}
