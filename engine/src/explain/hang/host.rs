//! Where the program's own threads are.

use wavebreak_api::{Task, ThreadWait};
use wavebreak_inspect::StackFrame;

use crate::explain::places;
use crate::process::Process;

const DEEPEST_SEARCH: usize = 64;

pub fn waits(process: &mut Process) -> Vec<ThreadWait> {
    process.host_threads().into_iter().filter_map(|thread| wait(process, thread)).collect()
}

fn wait(process: &mut Process, thread: Task) -> Option<ThreadWait> {
    let focus = process.own_frame(thread)?.focus;
    let own = process.frame(focus).ok()?;
    let call = places::callee_of(process, focus);
    let outside = process.frames(focus).take(DEEPEST_SEARCH).find(|(_, frame)| !is_in_library_header(frame));
    let file_of = |frame: &StackFrame| frame.module().map(|loaded| loaded.file_name().to_owned());
    let caller = outside.map(|(_, frame)| frame).filter(|frame| file_of(frame) == file_of(&own));
    Some(ThreadWait {
        thread: thread.number(),
        call,
        place: places::of_frame(&caller.unwrap_or(own)),
        moved: false,
    })
}

/// `std::mutex::lock` is compiled into the program, and its line tells no two waits apart.
fn is_in_library_header(frame: &StackFrame) -> bool {
    let Some(source) = frame.source() else { return false };
    let path = source.file.path.to_string_lossy();
    // libstdc++'s are in c++/VERSION, and libc++'s in c++/v1.
    let is_version =
        |rest: &str| rest.starts_with("v1/") || rest.starts_with(|first: char| first.is_ascii_digit());
    let below_include = path.split_once("/include/").map_or("", |(_, rest)| rest);
    below_include.starts_with("hip/") || below_include.split("c++/").skip(1).any(is_version)
}
