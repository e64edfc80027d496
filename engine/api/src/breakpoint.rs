//! Breakpoints: what the user asked for, and where in the code that is.

use serde::{Deserialize, Serialize};

use crate::{Api, ApiError, BreakpointId, Place, PlaceSpec, Signal, SourceLine, TaskNumber, WorkItem};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BreakpointSpec {
    pub trigger: Trigger,
    pub temporary: bool,
    pub enabled: bool,
    /// It is disabled after so many more stops.
    pub stops_left: Option<u32>,
    /// On a wave it is evaluated for each active lane.
    pub condition: Option<String>,
    pub ignore_count: u32,
    /// Only this thread or wave stops.
    pub task: Option<TaskNumber>,
    /// Only this work-item stops, in any dispatch.
    pub work_item: Option<WorkItem>,
    /// Only this launch of each kernel stops. They count from 1, in each run, once the breakpoint is set.
    pub launch: Option<u64>,
    /// Kept for the front end, which runs them at a stop.
    pub commands: Vec<String>,
    /// The arguments of a `printf` that is carried out in place of stopping.
    pub message: Option<String>,
    /// An expression that is recorded for each work-item in place of stopping.
    #[serde(default)]
    pub capture: Option<String>,
}

impl BreakpointSpec {
    pub fn new(trigger: Trigger) -> BreakpointSpec {
        BreakpointSpec {
            trigger,
            temporary: false,
            enabled: true,
            condition: None,
            ignore_count: 0,
            task: None,
            work_item: None,
            launch: None,
            commands: Vec::new(),
            stops_left: None,
            message: None,
            capture: None,
        }
    }

    /// gdb's word for what a stop does to it.
    pub fn disposition(&self) -> &'static str {
        match self.stops_left {
            _ if self.temporary => "del",
            Some(_) => "dis",
            None => "keep",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    At(PlaceSpec),
    Watch(WatchSpec),
    Catch(Catch),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WatchSpec {
    pub expression: String,
    pub access: Access,
    /// `watch -l`: the memory where the value is now, whatever becomes of the names in the expression.
    pub by_location: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// One that changes the value.
    Write,
    Read,
    Any,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Catch {
    Exception(ExceptionEvent),
    /// By number; with none, every one.
    Syscall(Vec<u32>),
    /// With none, all but SIGINT and SIGTRAP.
    Signal(Vec<Signal>),
    Fork,
    Vfork,
    Exec,
    /// Of this kernel, or of any but the runtime's own.
    Launch(Option<String>),
    /// Made of numbers, in this kernel or in any but the runtime's own.
    Nan(Option<String>),
    /// A call of this API has failed.
    ApiError(Api),
    /// Of a library or a code object whose name matches this regular expression, or of any.
    Module(ModuleEvent, Option<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExceptionEvent {
    Throw,
    Rethrow,
    Catch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModuleEvent {
    Load,
    Unload,
}

impl ModuleEvent {
    pub fn name(self) -> &'static str {
        match self {
            ModuleEvent::Load => "load",
            ModuleEvent::Unload => "unload",
        }
    }
}

impl Catch {
    pub fn covers(&self, caught: &Caught) -> bool {
        match (self, caught) {
            (Catch::Exception(wanted), Caught::Exception(event)) => wanted == event,
            (Catch::Syscall(numbers), Caught::Syscall { number, .. }) => {
                numbers.is_empty() || numbers.contains(number)
            }
            (Catch::Signal(signals), Caught::Signal(signal)) if signals.is_empty() => {
                !signal.is_for_debugger()
            }
            (Catch::Signal(signals), Caught::Signal(signal)) => signals.contains(signal),
            (Catch::ApiError(api), Caught::ApiError(error)) => *api == error.api,
            (Catch::Fork, Caught::Fork { .. })
            | (Catch::Vfork, Caught::Vfork { .. })
            | (Catch::Exec, Caught::Exec { .. }) => true,
            _ => false,
        }
    }
}

/// What a watchpoint or a catchpoint has to tell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HitDetail {
    /// `old` is absent if the value has not changed.
    Watch {
        spec: WatchSpec,
        old: Option<String>,
        new: String,
    },
    /// The watchpoint has been deleted, since its frame or wave has ended.
    ScopeEnded,
    Caught(Caught),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caught {
    Exception(ExceptionEvent),
    Syscall {
        number: u32,
        returned: bool,
    },
    Signal(Signal),
    Fork {
        child: u32,
    },
    Vfork {
        child: u32,
    },
    Exec {
        program: String,
    },
    Launch,
    Nan(Box<crate::NanOrigin>),
    ApiError(ApiError),
    /// With the names that match.
    Modules(ModuleEvent, Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakpoint {
    pub id: BreakpointId,
    pub spec: BreakpointSpec,
    /// A place with none, and nothing in `awaits_device_code`, is pending in gdb's sense.
    pub locations: Vec<BreakpointLocation>,
    /// It matches GPU code that the program holds but has not loaded yet.
    pub awaits_device_code: Option<AwaitedCode>,
    pub hits: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AwaitedCode {
    pub function: Option<String>,
    pub source: Option<SourceLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BreakpointLocation {
    pub place: Place,
    /// The innermost function there, which may be an inlined one.
    pub function: Option<String>,
    pub enabled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BreakpointChange {
    Enabled(bool),
    /// `index` counts from 0, where gdb's `2.1` counts from 1.
    LocationEnabled {
        index: usize,
        enabled: bool,
    },
    Temporary(bool),
    StopsLeft(Option<u32>),
    Condition(Option<String>),
    IgnoreCount(u32),
    Commands(Vec<String>),
}
