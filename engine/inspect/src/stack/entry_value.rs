//! The value that a register had when a function was entered, from what its caller says it passed.

use anyhow::Result;
use wavebreak_api::CodeAddress;
use wavebreak_symbols::location::{Frame as _, Inputs, Location, Unavailable};
use wavebreak_symbols::{CallSite, Function};

use super::StackFrame;
use super::site::Evaluation;

pub(super) fn passed_in(callee: Evaluation, register: u64) -> Result<Location> {
    let unknown = Unavailable::OptimizedOut;
    let frame = callee.frame()?;
    let caller = frame.physical_caller(callee.site.machine, callee.site.modules).ok_or(unknown.clone())?;
    let (module, function) = caller.module().zip(caller.function()).ok_or(unknown.clone())?;
    let in_caller = callee.in_frame(&caller, module);
    let call = function.call_sites().iter().find(|call| module.to_run_time(call.return_address) == caller.pc);
    let call = call.filter(|call| leads_straight_to(call, in_caller, frame)).ok_or(unknown.clone())?;
    let argument = call.arguments.iter().find(|argument| argument.location.register() == Some(register));
    let value = in_caller.evaluate(&argument.ok_or(unknown)?.value, Inputs::default())?;
    Ok(value.address().map_or(value, |number| Location::implicit(&number.offset.to_le_bytes())))
}

/// After a tail call, the caller's arguments are those of another call.
fn leads_straight_to(call: &CallSite, in_caller: Evaluation, callee: &StackFrame) -> bool {
    let Some(function) = callee.function() else { return false };
    let is_target = match (&call.callee, &call.target) {
        (Some(name), _) => is_named(function, name),
        (None, Some(target)) => {
            let target = in_caller.evaluate(target, Inputs::default()).ok();
            let address = target.and_then(|target| match target.address() {
                Some(address) => Some(address.offset),
                None => target.read_unsigned(in_caller.contents(), 8).ok(),
            });
            address.map(CodeAddress) == Some(callee.activation.code.entry)
        }
        (None, None) => false,
    };
    is_target && !may_tail_call_itself(callee)
}

fn is_named(function: &Function, name: &str) -> bool {
    function.linkage_name.as_ref().unwrap_or(&function.name) == name
}

/// Follows tail calls by name. One through a pointer could lead anywhere.
fn may_tail_call_itself(frame: &StackFrame) -> bool {
    const MOST_FOLLOWED: usize = 32;
    let (Some(start), Some(loaded)) = (frame.function(), frame.module()) else { return true };
    let mut reached = vec![start.clone()];
    for index in 0..MOST_FOLLOWED {
        let Some(function) = reached.get(index).cloned() else { return false };
        for call in function.call_sites().iter().filter(|call| call.is_tail_call) {
            let Some(name) = call.callee.as_ref().filter(|name| !is_named(start, name)) else { return true };
            let next =
                loaded.module.symbol_named(name).and_then(|symbol| loaded.module.function_at(symbol.address));
            reached.extend(next.filter(|next| reached.iter().all(|known| known.entry != next.entry)));
        }
    }
    true
}
