//! Where the program's own threads are.

use wavebreak_api::{CodeAddress, Focus, FrameIndex, Task, ThreadWait};

use crate::explain::places;
use crate::host::disassemble::{self, Syntax};
use crate::instruction::Flow;
use crate::process::Process;

const DIRECT_CALL_SIZE: usize = 5;

pub fn waits(process: &mut Process) -> Vec<ThreadWait> {
    process
        .tasks()
        .into_iter()
        .filter(|task| !task.is_wave())
        .filter_map(|thread| wait(process, thread))
        .collect()
}

fn wait(process: &mut Process, thread: Task) -> Option<ThreadWait> {
    let focus = process.own_frame(thread)?.focus;
    let own = process.frame(focus).ok()?;
    let callee = focus
        .frame
        .0
        .checked_sub(1)
        .and_then(|index| process.frame(Focus { frame: FrameIndex(index), ..focus }).ok());
    let call = callee.map(|callee| {
        let callee = places::of_frame(&callee);
        imported_callee(process, own.pc).or(callee.function).or(callee.library).unwrap_or_else(|| "??".into())
    });
    Some(ThreadWait { thread: thread.number(), call, place: places::of_frame(&own), moved: false })
}

/// The function that was called may have ended by jumping to one without a name, as HIP's all do.
fn imported_callee(process: &Process, return_address: CodeAddress) -> Option<String> {
    let (call, mut bytes) = (return_address.minus(DIRECT_CALL_SIZE as u64), [0; DIRECT_CALL_SIZE]);
    process.memory.read_some(call.0, &mut bytes);
    let Flow::Call(Some(target)) = disassemble::decode(&bytes, call, Syntax::Att).flow else { return None };
    Some(process.modules.symbol_offset(target.0)?.name.strip_suffix("@plt")?.into())
}
