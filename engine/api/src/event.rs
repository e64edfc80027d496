//! What the engine reports without being asked.

use serde::{Deserialize, Serialize};

use crate::{
    Address, Breakpoint, BreakpointId, Epoch, Exit, Focus, ProcessId, RankSelection, Stop, TaskNumber,
    ThreadInfo,
};

/// Each `Running` is followed by exactly one `Stopped` or `Exited`. An event that a request
/// causes directly is sent before that request's reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// This process is the one that is debugged from now on.
    Started {
        process: ProcessId,
        pid: u32,
    },
    Running {
        process: ProcessId,
    },
    Stopped(Box<Stop>),
    Exited {
        process: ProcessId,
        pid: u32,
        exit: Exit,
    },
    /// One of several processes that are followed. The `Exited` of the last has the first one's result.
    ProcessEnded {
        process: ProcessId,
        pid: u32,
        exit: Exit,
    },
    /// In an MPI job, before the events of the rank that is looked at from now on.
    RanksSelected(RankSelection),
    /// Waves come and go silently.
    ThreadStarted {
        number: TaskNumber,
        thread: ThreadInfo,
    },
    ThreadExited {
        number: TaskNumber,
        thread: ThreadInfo,
    },
    /// A request wrote to the stopped program's memory or registers.
    Modified {
        epoch: Epoch,
    },
    /// The debug library has failed while the program was stopped. `host` takes the place of a selected wave.
    WavesLost {
        host: Focus,
    },
    /// An expression has assigned to these bytes, as `focus` sees them.
    Assigned {
        focus: Focus,
        address: Address,
        length: u64,
    },
    /// Another program, library or code object was loaded, or one went.
    ModulesChanged,
    /// Created, changed, resolved or hit.
    BreakpointChanged(Box<Breakpoint>),
    BreakpointDeleted(BreakpointId),
    /// Long work is under way; `None` when it has ended.
    Progress(Option<Progress>),
    /// What a breakpoint's message came to, with its own line ends.
    Printed(String),
    /// One line that the user should see.
    Notice(String),
    Warning(String),
}

impl Event {
    /// Whether it means something only for the process that the front end looks at.
    pub fn describes_current_process(&self) -> bool {
        use Event::*;
        matches!(
            self,
            ThreadStarted { .. }
                | ThreadExited { .. }
                | WavesLost { .. }
                | ModulesChanged
                | BreakpointChanged(_)
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub work: String,
    pub done: u64,
    pub total: u64,
}
