//! Starting and resuming the program, and why it stopped.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    BreakpointId, DispatchId, Epoch, Focus, Frame, HitDetail, LaneMask, PlaceSpec, ProcessId, TaskInfo,
    Value, WorkItem,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LaunchSpec {
    /// As typed after gdb's `run`: a shell expands them and sets up their redirections.
    pub arguments: String,
    /// Changes to the debugger's own environment; `None` unsets.
    pub environment: Vec<(String, Option<String>)>,
    pub directory: Option<PathBuf>,
    /// The terminal that the program gets as its own. Without one it shares the debugger's streams.
    pub terminal: Option<PathBuf>,
    /// Stop before the first instruction, as `starti` does.
    pub stop_at_entry: bool,
    /// The program's exact words, its name first, in place of `arguments`. It starts as it would with no
    /// debugger, at random addresses and ignoring the signals that we ignore, and is let go when we end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<Vec<OsString>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Motion {
    Continue,
    /// Continue with this signal in place of the one that the task stopped for (gdb's `signal`).
    Deliver(Option<Signal>),
    Step {
        unit: StepUnit,
        count: u32,
    },
    /// Out of the focused frame. For a kernel's own, to the end of its dispatch.
    Finish,
    /// Until any thread is at a call that ends a frame of the program's graphics or work.
    FinishFrame,
    /// To a place in the focused frame, or until that returns.
    Until(PlaceSpec),
    /// To a place in any frame, or until the focused one returns.
    Advance(PlaceSpec),
    /// Continue from another place.
    Jump(PlaceSpec),
    /// Until a work-item begins its kernel, or else the dispatch ends. The host waits.
    ToWorkItem {
        dispatch: DispatchId,
        item: WorkItem,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepUnit {
    /// `step`
    LineInto,
    /// `next`
    LineOver,
    /// `until`: like `next`, but not back to the top of a loop.
    LineForward,
    /// `stepi`
    InstructionInto,
    /// `nexti`
    InstructionOver,
}

/// A Linux signal number. A wave's exceptions are reported as the signals that ROCgdb uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Signal(pub i32);

const SIGNALS: [(&str, &str); 31] = [
    ("SIGHUP", "Hangup"),
    ("SIGINT", "Interrupt"),
    ("SIGQUIT", "Quit"),
    ("SIGILL", "Illegal instruction"),
    ("SIGTRAP", "Trace/breakpoint trap"),
    ("SIGABRT", "Aborted"),
    ("SIGBUS", "Bus error"),
    ("SIGFPE", "Arithmetic exception"),
    ("SIGKILL", "Killed"),
    ("SIGUSR1", "User defined signal 1"),
    ("SIGSEGV", "Segmentation fault"),
    ("SIGUSR2", "User defined signal 2"),
    ("SIGPIPE", "Broken pipe"),
    ("SIGALRM", "Alarm clock"),
    ("SIGTERM", "Terminated"),
    ("SIGSTKFLT", "Stack fault"),
    ("SIGCHLD", "Child status changed"),
    ("SIGCONT", "Continued"),
    ("SIGSTOP", "Stopped (signal)"),
    ("SIGTSTP", "Stopped (user)"),
    ("SIGTTIN", "Stopped (tty input)"),
    ("SIGTTOU", "Stopped (tty output)"),
    ("SIGURG", "Urgent I/O condition"),
    ("SIGXCPU", "CPU time limit exceeded"),
    ("SIGXFSZ", "File size limit exceeded"),
    ("SIGVTALRM", "Virtual timer expired"),
    ("SIGPROF", "Profiling timer expired"),
    ("SIGWINCH", "Window size changed"),
    ("SIGIO", "I/O possible"),
    ("SIGPWR", "Power fail/restart"),
    ("SIGSYS", "Bad system call"),
];

impl Signal {
    pub const SIGINT: Signal = Signal(2);

    pub fn all() -> impl Iterator<Item = Signal> {
        (1..=64).map(Signal)
    }

    pub fn from_name(name: &str) -> Option<Signal> {
        Signal::all().find(|signal| signal.name() == name)
    }

    pub fn name(self) -> String {
        self.standard().map_or_else(|| format!("SIG{}", self.0), |(name, _)| name.into())
    }

    pub fn description(self) -> String {
        self.standard().map_or_else(|| format!("Real-time event {}", self.0), |(_, text)| text.into())
    }

    /// `SIGSEGV, Segmentation fault`.
    pub fn full_text(self) -> String {
        format!("{}, {}", self.name(), self.description())
    }

    /// SIGINT and SIGTRAP, which gdb takes to be meant for itself.
    pub fn is_for_debugger(self) -> bool {
        matches!(self.standard(), Some(("SIGINT" | "SIGTRAP", _)))
    }

    pub fn is_memory_fault(self) -> bool {
        matches!(self.standard(), Some(("SIGSEGV" | "SIGBUS", _)))
    }

    fn standard(self) -> Option<(&'static str, &'static str)> {
        SIGNALS.get(usize::try_from(self.0).ok()?.checked_sub(1)?).copied()
    }
}

/// The whole process has stopped: every thread and every wave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub epoch: Epoch,
    pub focus: Focus,
    pub task: TaskInfo,
    pub frame: Frame,
    pub reason: StopReason,
    /// How many waves stopped for `reason`, the focused one included; 0 when a thread did.
    pub waves: usize,
    /// Other reasons that waves stopped for at the same time, each with its number of waves.
    pub also: Vec<(StopReason, usize)>,
    /// There has been more than one thread or wave, so gdb would name the one that stopped.
    pub several_tasks: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Breakpoint {
        id: BreakpointId,
        /// Counts from 0; present when the breakpoint has several.
        location: Option<usize>,
        /// It has been deleted by this stop.
        temporary: bool,
        /// On a wave, the active lanes in which the condition held.
        lanes: Option<LaneMask>,
        /// Those of every breakpoint that was hit here.
        commands: Vec<String>,
        detail: Option<HitDetail>,
    },
    /// A step, `until` or `advance` arrived. gdb names the function only if the frame has changed.
    Stepped {
        frame_changed: bool,
    },
    /// `finish` arrived. The value has been added to the history.
    Returned {
        value: Option<Value>,
    },
    /// The stepped wave reached the end of its kernel. The focus has moved to another task.
    WaveEnded {
        task: Box<TaskInfo>,
    },
    Signal(Signal),
    /// Libraries or code objects have come or gone, and the settings ask for a stop at that.
    ModulesChanged {
        loaded: Vec<String>,
        unloaded: Vec<String>,
    },
    /// By request, which gdb reports as SIGINT.
    Interrupted,
    /// Before the first instruction.
    Entry,
    /// Wherever it was when we attached, or when its core was written without a signal.
    Attached,
    /// The debugger has failed at what the run was for, and a warning has said why.
    Abandoned,
}

impl StopReason {
    /// A step or the like has come to its end.
    pub fn is_arrival(&self) -> bool {
        matches!(
            self,
            StopReason::Stepped { .. } | StopReason::Returned { .. } | StopReason::WaveEnded { .. }
        )
    }

    /// Completes "It stopped ...".
    pub fn cause(&self) -> String {
        match self {
            StopReason::Breakpoint { id, .. } => format!("at breakpoint {id}"),
            StopReason::Signal(signal) => format!("with signal {}", signal.full_text()),
            StopReason::Interrupted => "on request".into(),
            StopReason::ModulesChanged { .. } => "at a shared library event".into(),
            StopReason::Attached => "when the debugger attached".into(),
            StopReason::Abandoned => "after a failure of the debugger".into(),
            StopReason::Entry => "before the first instruction".into(),
            StopReason::Stepped { .. } | StopReason::Returned { .. } | StopReason::WaveEnded { .. } => {
                "after being stepped".into()
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(Signal),
    /// By request.
    Killed,
    /// It has not ended, but runs on without the debugger.
    Detached,
}

impl Exit {
    /// What a shell would put in `$?`.
    pub fn shell_status(self) -> u8 {
        match self {
            Exit::Code(code) => code as u8,
            Exit::Signal(signal) => 128 + signal.0 as u8,
            Exit::Killed | Exit::Detached => u8::MAX,
        }
    }

    /// Completes "The program ...", in gdb's words.
    pub fn text(self) -> String {
        match self {
            Exit::Code(0) => "exited normally".into(),
            // gdb writes the code in octal.
            Exit::Code(code) => format!("exited with code 0{code:o}"),
            Exit::Signal(signal) => format!("terminated with signal {}", signal.full_text()),
            Exit::Killed => "killed".into(),
            Exit::Detached => "detached".into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessInfo {
    pub id: ProcessId,
    pub pid: u32,
    pub program: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessDetails {
    pub command_line: String,
    pub directory: PathBuf,
    pub program: PathBuf,
    pub mappings: Vec<Mapping>,
}

/// A stretch of a process's address space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mapping {
    pub range: std::ops::Range<u64>,
    /// As the kernel writes them, such as `r-xp`.
    pub permissions: String,
    /// Within the file.
    pub offset: u64,
    pub file: String,
}

impl Mapping {
    pub fn is_executable(&self) -> bool {
        self.permissions.contains('x')
    }
}
