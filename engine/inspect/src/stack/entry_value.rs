//! The value that a register had when a function was entered, from what its caller says it passed.

use anyhow::Result;
use wavebreak_api::CodeAddress;
use wavebreak_symbols::CallSite;
use wavebreak_symbols::location::{Frame as _, Inputs, Location, Unavailable};

use super::site::Evaluation;
use super::{StackFrame, tail_call};

pub(super) fn passed_in(callee: Evaluation, register: u64) -> Result<Location> {
    let unknown = || Unavailable::OptimizedOut;
    let frame = callee.frame()?;
    let caller = frame.logical_caller(callee.site.machine, callee.site.modules).ok_or_else(unknown)?;
    let (module, call) = caller.module().zip(caller.activation.code.call.as_ref()).ok_or_else(unknown)?;
    let in_caller = callee.in_frame(&caller, module);
    let argument = call.arguments.iter().find(|argument| argument.location.register() == Some(register));
    let argument = argument.filter(|_| leads_straight_to(call, in_caller, frame)).ok_or_else(unknown)?;
    let value = in_caller.across_call().evaluate(&argument.value, Inputs::default())?;
    Ok(value.address().map_or(value, |number| Location::implicit(&number.offset.to_le_bytes())))
}

/// After a tail call that is not known, the caller's arguments are those of another call.
fn leads_straight_to(call: &CallSite, in_caller: Evaluation, callee: &StackFrame) -> bool {
    let (Some(function), Some(module)) = (callee.function(), callee.module()) else { return false };
    let computed = || {
        let target = in_caller.evaluate(call.target.as_ref()?, Inputs::default()).ok()?;
        let held = || target.read_unsigned(in_caller.contents(), 8).ok();
        target.address().map(|address| address.offset).or_else(held).map(CodeAddress)
    };
    let is_target = match &call.callee {
        Some(name) => tail_call::is_named(function, name),
        None => computed() == Some(callee.activation.code.entry),
    };
    is_target && !tail_call::may_reenter(function, module, in_caller.site.modules)
}
