//! Breakpoints: what the user asked for, and where in the code that is.

use serde::{Deserialize, Serialize};

use crate::{BreakpointId, Place, PlaceSpec, SourceLine, TaskNumber};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BreakpointSpec {
    pub trigger: Trigger,
    pub temporary: bool,
    pub enabled: bool,
    /// On a wave it is evaluated for each active lane.
    pub condition: Option<String>,
    pub ignore_count: u32,
    /// Only this thread or wave stops.
    pub task: Option<TaskNumber>,
    /// Kept for the front end, which runs them at a stop.
    pub commands: Vec<String>,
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
            commands: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    At(PlaceSpec),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakpoint {
    pub id: BreakpointId,
    pub spec: BreakpointSpec,
    /// With none, and nothing in `awaits_device_code`, it is pending in gdb's sense.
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
    Condition(Option<String>),
    IgnoreCount(u32),
    Commands(Vec<String>),
}
