//! Whether a program is getting anywhere, and if not, who waits for what.

use serde::{Deserialize, Serialize};

use crate::{
    AccessKind, Address, DispatchOutline, Landmark, LaneMask, NamedPlace, QueueId, TaskNumber, WaveSet,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HangReport {
    pub verdict: Verdict,
    pub samples: u32,
    /// How long the program ran in all.
    pub milliseconds: u64,
    pub dispatches: Vec<DispatchProgress>,
    /// In each queue's order.
    pub queued: Vec<QueuedKernel>,
    /// Without the runtime's own.
    pub threads: Vec<ThreadWait>,
    /// The program is not as it was: a `Running` has been sent, and its `Stopped` or `Exited` is still to come.
    pub stop_follows: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Of a program: all of its dispatches are, or it has none and its threads stay in the same calls.
    Stuck,
    /// With the reason.
    Unknown(String),
    /// With the evidence.
    Progressing(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DispatchProgress {
    pub dispatch: DispatchOutline,
    pub verdict: Verdict,
    /// The work-groups that come after the last one on the GPU, unless it has room for them.
    pub waiting_work_groups: u64,
    /// Its waves leave no slot for one more work-group. Otherwise those that seem to wait may have ended.
    #[serde(default)]
    pub fills_gpu: bool,
    /// Those that others wait for come first.
    pub groups: Vec<BusyWaves>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BusyWaves {
    pub activity: Activity,
    pub place: NamedPlace,
    pub waves: WaveSet,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// Each turn decides as the last did. `lanes` and `reads` are those of one of the waves.
    Looping { lanes: LaneMask, reads: Vec<PolledValue> },
    /// The instruction does not end.
    Blocked { instruction: String },
    /// For the waves of its own work-group that have these places in it, and are at these places in the code.
    AtBarrier { awaited: Vec<u32>, awaited_at: Vec<NamedPlace> },
    /// It is getting on, or has not been followed.
    Running,
}

/// Memory that a loop reads on every turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PolledValue {
    pub address: Address,
    /// What the address lies in.
    pub within: Option<Landmark>,
    pub kind: AccessKind,
    /// Of its first eight bytes at most.
    pub value: u64,
    /// Between samples.
    pub changed: bool,
}

/// Launches of one kernel in a row, none of which has begun.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueuedKernel {
    pub queue: QueueId,
    pub kernel: String,
    pub launches: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadWait {
    pub thread: TaskNumber,
    /// The function of the runtime or the system that it is in, if any.
    pub call: Option<String>,
    /// Its innermost frame in the program's own code.
    pub place: NamedPlace,
    /// Those two were not the same in every sample.
    pub moved: bool,
}
