//! Ids, and the focus that every request about a stopped program carries.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident($integer:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub $integer);

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    )*};
}

ids! {
    /// gdb's inferior number, from 1. It is kept when the program is run again.
    ProcessId(u32);
    /// gdb's thread number. Threads and waves share one sequence, never reused within a run.
    TaskNumber(u32);
    /// A lane of a wave, from 0.
    Lane(u8);
    /// A frame's depth: 0 is the innermost. Inlined calls count.
    FrameIndex(u32);
    BreakpointId(u32);
    AgentId(u64);
    QueueId(u64);
    DispatchId(u64);
    WaveId(u64);
    /// Advances whenever the program runs or is changed. What was read in an earlier one is stale.
    Epoch(u64);
}

impl TaskNumber {
    pub const FIRST_THREAD: TaskNumber = TaskNumber(1);
}

/// Something that can run. A lane cannot: it is a view of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Thread(TaskNumber),
    Wave(TaskNumber),
}

impl Task {
    pub fn number(self) -> TaskNumber {
        let (Task::Thread(number) | Task::Wave(number)) = self;
        number
    }

    pub fn is_wave(self) -> bool {
        matches!(self, Task::Wave(_))
    }
}

/// What a request is about. The engine has no current thread: that is each front end's own state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Focus {
    pub process: ProcessId,
    pub task: Task,
    /// Present exactly when the task is a wave.
    pub lane: Option<Lane>,
    pub frame: FrameIndex,
}

/// A set of the lanes of one wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LaneMask(pub u64);

impl LaneMask {
    /// Lanes 0 to `count - 1`.
    pub fn first_n(count: u32) -> LaneMask {
        LaneMask(1u64.checked_shl(count).map_or(u64::MAX, |bit| bit - 1))
    }

    pub fn contains(self, lane: Lane) -> bool {
        self.0.checked_shr(lane.0.into()).is_some_and(|bits| bits & 1 == 1)
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn lanes(self) -> impl Iterator<Item = Lane> {
        (0..64).map(Lane).filter(move |&lane| self.contains(lane))
    }
}

impl FromIterator<Lane> for LaneMask {
    fn from_iter<I: IntoIterator<Item = Lane>>(lanes: I) -> LaneMask {
        LaneMask(lanes.into_iter().fold(0, |mask, lane| mask | 1 << lane.0))
    }
}

/// A part of a long list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub first: usize,
    pub limit: usize,
}

impl Window {
    pub const ALL: Window = Window { first: 0, limit: usize::MAX };

    pub fn of<I: IntoIterator>(self, items: I) -> impl Iterator<Item = I::Item> {
        items.into_iter().skip(self.first).take(self.limit)
    }
}
