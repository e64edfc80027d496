//! Where the program's own threads are.

use wavebreak_api::{Task, ThreadWait};

use crate::explain::places;
use crate::process::Process;

pub fn waits(process: &mut Process) -> Vec<ThreadWait> {
    process.host_threads().into_iter().filter_map(|thread| wait(process, thread)).collect()
}

fn wait(process: &mut Process, thread: Task) -> Option<ThreadWait> {
    let focus = process.own_frame(thread)?.focus;
    let own = process.frame(focus).ok()?;
    let call = places::callee_of(process, focus);
    Some(ThreadWait { thread: thread.number(), call, place: places::of_frame(&own), moved: false })
}
