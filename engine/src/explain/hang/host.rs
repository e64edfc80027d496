//! Where the program's own threads are.

use wavebreak_api::{Focus, FrameIndex, ThreadWait};

use crate::explain::places;
use crate::process::Process;

pub fn waits(process: &mut Process) -> Vec<ThreadWait> {
    let threads = process.tasks().into_iter().filter(|task| !task.is_wave());
    let wait = |thread| {
        let focus = process.own_frame(thread)?.focus;
        let callees = (0..focus.frame.0).rev().map(|index| Focus { frame: FrameIndex(index), ..focus });
        let callees: Vec<_> = callees.filter_map(|callee| process.frame(callee).ok()).collect();
        let call = callees
            .first()
            .map(|callee| places::of_frame(callee))
            .map(|callee| callee.function.or(callee.library).unwrap_or_else(|| "??".into()));
        let place = places::of_frame(&*process.frame(focus).ok()?);
        Some(ThreadWait { thread: thread.number(), call, place, moved: false })
    };
    threads.filter_map(wait).collect()
}
