//! Tells the program's own threads and frames from those of ROCm's runtime.

use std::rc::Rc;

use wavebreak_api::{Focus, LaneMask, Task};
use wavebreak_inspect::StackFrame;
use wavebreak_symbols::LoadedModule;

use super::Process;

const RUNTIME_LIBRARIES: [&str; 6] =
    ["libamdhip64.", "libhsa-runtime64.", "libamdocl64.", "libOpenCL.", "libomptarget.", "libgomp"];
const SYSTEM_LIBRARIES: [&str; 8] =
    ["libc.", "libpthread.", "libstdc++.", "libgcc_s.", "libhsakmt.", "libdrm", "ld-linux", "linux-vdso."];
/// Those of Open MPI, MPICH and their kin, and the transports below them.
const MPI_LIBRARIES: [&str; 12] = [
    "libmpi",
    "libopen-",
    "libpmi",
    "mca_",
    "libmca_",
    "libevent",
    "libucp.",
    "libucs.",
    "libuct",
    "libfabric.",
    "librccl.",
    "libhwloc.",
];
const DEEPEST_SEARCH: usize = 64;

/// The innermost frame of a thread that belongs to the program.
#[derive(Clone, Copy)]
pub struct OwnFrame {
    pub focus: Focus,
    /// What it has called is the runtime.
    pub calls_runtime: bool,
}

impl Process {
    /// The threads that only serve the GPU: they give waves scratch memory, and print for them.
    pub fn runtime_threads(&mut self) -> Vec<Task> {
        let others =
            self.threads.iter().filter(|thread| thread.tid != self.threads.pid && !thread.is_running());
        let mut threads: Vec<_> = others.map(|thread| Task::Thread(thread.number)).collect();
        threads.retain(|&thread| {
            let frames = self.frames_of(thread);
            !frames.iter().any(|frame| is_own(frame))
                && frames.iter().any(|frame| is_in(frame, &RUNTIME_LIBRARIES))
        });
        threads
    }

    /// Where the user would look for the host: in a thread that waits for the GPU, or else in the first.
    pub fn host_frame(&mut self) -> Option<OwnFrame> {
        self.host_threads()
            .into_iter()
            .filter_map(|thread| self.own_frame(thread))
            .min_by_key(|own| !own.calls_runtime)
    }

    pub fn own_frame(&mut self, thread: Task) -> Option<OwnFrame> {
        let frames = self.frames_of(thread);
        let (index, own) = frames.iter().enumerate().find(|(_, frame)| is_own(frame))?;
        Some(OwnFrame {
            focus: Focus { frame: own.index, ..self.focus_on(thread, LaneMask::default(), None) },
            calls_runtime: frames[..index].last().is_some_and(|callee| is_in(callee, &RUNTIME_LIBRARIES)),
        })
    }

    fn frames_of(&mut self, thread: Task) -> Vec<Rc<StackFrame>> {
        let focus = self.focus_on(thread, LaneMask::default(), None);
        self.frames(focus).take(DEEPEST_SEARCH).map(|(_, frame)| frame).collect()
    }
}

fn is_own(frame: &StackFrame) -> bool {
    let is_stub = frame.name().is_some_and(|name| name.ends_with("@plt"));
    frame.module().is_some()
        && !is_stub
        && !is_in(frame, &RUNTIME_LIBRARIES)
        && !is_in(frame, &MPI_LIBRARIES)
        && !is_in(frame, &SYSTEM_LIBRARIES)
}

fn is_in(frame: &StackFrame, libraries: &[&str]) -> bool {
    let file = frame.module().map(LoadedModule::file_name);
    file.is_some_and(|file| libraries.iter().any(|library| file.starts_with(library)))
}
