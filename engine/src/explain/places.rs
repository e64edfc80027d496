//! Places in the code by name, as the user would give them.

use anyhow::Result;
use wavebreak_api::{
    CodeAddress, Focus, FrameIndex, Lane, LaneIdentity, NamedPlace, PlacedInstruction, Task,
    without_signature,
};
use wavebreak_inspect::{Machine, StackFrame};
use wavebreak_symbols::ModuleMap;

use super::assembly::Step;
use super::wave_stacks::unwind;
use crate::gpu::region_title;
use crate::host::disassemble::{self, Syntax};
use crate::instruction::Flow;
use crate::process::Process;
use crate::shared::Shared;
use crate::skip::Skips;

pub fn of_frame(frame: &StackFrame) -> NamedPlace {
    let (source, on_gpu) = (frame.source(), frame.lane.is_some());
    let without_lines = frame.module().filter(|_| source.is_none());
    let start = without_lines
        .filter(|_| on_gpu)
        .and_then(|loaded| Some(loaded.to_run_time(loaded.symbol_at(frame.lookup_pc())?.address)));
    NamedPlace {
        function: frame.name().map(|name| if on_gpu { without_signature(&name).into() } else { name }),
        source,
        offset: start.map(|start| frame.pc.0.wrapping_sub(start.0)),
        library: without_lines.filter(|_| !on_gpu).map(|loaded| loaded.file_name().into()),
    }
}

/// `step` is in the function that the wave is in.
pub fn of_step(process: &mut Process, shared: &Shared, wave: Task, step: &Step) -> Result<PlacedInstruction> {
    let machine = process.machine(wave)?;
    let (mut stack, _) = unwind(process, &*machine, step.address, 0);
    drop_skipped(&mut stack, &shared.skips);
    Ok(PlacedInstruction { address: step.address, place: stack.swap_remove(0), text: step.text.clone() })
}

pub fn of_lane(machine: &dyn Machine, lane: Lane) -> LaneIdentity {
    let in_group = machine.wave().and_then(|wave| wave.info.work_item(lane));
    let global = || {
        let wave = machine.wave()?;
        let (group, size, item) = (wave.info.position?.group, wave.dispatch.as_ref()?.group_size, in_group?);
        Some(std::array::from_fn(|axis| group[axis].wrapping_mul(size[axis]).wrapping_add(item[axis])))
    };
    LaneIdentity { lane, in_group, global: global() }
}

/// The function that a frame has called, or failing a name its library.
pub fn callee_of(process: &mut Process, focus: Focus) -> Option<String> {
    let callee = process.frame(Focus { frame: FrameIndex(focus.frame.0.checked_sub(1)?), ..focus }).ok()?;
    let NamedPlace { function, library, .. } = of_frame(&callee);
    let return_address = process.frame(focus).ok()?.pc;
    Some(imported_callee(process, return_address).or(function).or(library).unwrap_or_else(|| "??".into()))
}

/// The function that was called may have ended by jumping to one without a name, as HIP's all do.
fn imported_callee(process: &Process, return_address: CodeAddress) -> Option<String> {
    const DIRECT_CALL_SIZE: usize = 5;

    let (call, mut bytes) = (return_address.minus(DIRECT_CALL_SIZE as u64), [0; DIRECT_CALL_SIZE]);
    process.memory.read_some(call.0, &mut bytes);
    let Flow::Call(Some(target)) = disassemble::decode(&bytes, call, Syntax::Att).flow else { return None };
    Some(process.modules.symbol_offset(target.0)?.name.strip_suffix("@plt")?.into())
}

/// Drops the innermost frames that stepping would not stop in: `__syncthreads()` is where it is called.
pub fn drop_skipped(stack: &mut Vec<NamedPlace>, skips: &Skips) {
    let is_users = |place: &NamedPlace| {
        !skips.covers(place.function.as_deref().unwrap_or_default(), place.source.as_ref())
    };
    stack.drain(..stack.iter().position(is_users).unwrap_or(0));
}

pub fn kernel_name(modules: &ModuleMap, entry: CodeAddress) -> String {
    let by_symbol = || Some(without_signature(&modules.symbol_offset(entry.0)?.name).into());
    region_title(modules, entry.0).or_else(by_symbol).unwrap_or_else(|| entry.to_string())
}
