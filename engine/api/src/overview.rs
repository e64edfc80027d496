//! Thousands of waves at a glance.

use serde::{Deserialize, Serialize};

use crate::{AgentId, DispatchId, QueueId, Signal, SourceLine, TaskNumber};

/// The waves of one dispatch that are on the same line for the same reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaveGroup {
    pub agent: AgentId,
    pub queue: QueueId,
    pub dispatch: Option<DispatchId>,
    /// The kernel's bare name.
    pub kernel: String,
    pub wave_size: u32,
    pub state: WaveState,
    pub function: Option<String>,
    pub source: Option<SourceLine>,
    /// In order.
    pub waves: Vec<TaskNumber>,
    /// Summed over the waves.
    pub active_lanes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaveState {
    Signal(Signal),
    Breakpoint,
    Barrier,
    /// It was stepped, or stopped only because something else did.
    Paused,
}
