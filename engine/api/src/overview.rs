//! Thousands of waves at a glance.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{AgentId, Dim3, DispatchId, DispatchInfo, QueueId, Signal, SourceLine, Task, TaskNumber};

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

/// A frame by names alone, so that it is equal in every process of one program.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NamedPlace {
    pub function: Option<String>,
    pub source: Option<SourceLine>,
    /// In bytes from the start of a GPU function that has no lines, where the instruction matters.
    pub offset: Option<u64>,
    /// The file name of a host library that has no lines.
    pub library: Option<String>,
}

/// A dispatch, and how much of it is on its GPU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DispatchOutline {
    /// Without its parameters.
    pub kernel: String,
    pub agent: AgentId,
    pub queue: QueueId,
    /// How many of its waves are on the GPU.
    pub waves: usize,
    pub wave_size: u32,
    /// Unknown for waves that began before the debugger attached. Those go by queue and kernel.
    pub grid: Option<GridOutline>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GridOutline {
    pub dispatch: DispatchId,
    /// Its number in its queue.
    pub packet: u64,
    pub group_size: Dim3,
    pub work_groups: u64,
    /// The work-groups that have a wave on the GPU.
    pub resident_work_groups: u64,
    pub waves: u64,
}

/// Some waves of one dispatch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WaveSet {
    pub count: usize,
    /// Inclusive ranges, in order, as `TaskFilter::Numbers` takes them.
    pub numbers: Vec<(TaskNumber, TaskNumber)>,
    /// How many work-groups they are in; 0 if their coordinates are unknown, as are the next two then.
    pub work_groups: usize,
    /// The first few boxes of those work-groups.
    pub ranges: Vec<CoordinateRange>,
    /// Each place in a work-group that one of them has.
    pub indices_in_group: Vec<u32>,
}

impl WaveSet {
    pub fn waves(&self) -> impl Iterator<Item = TaskNumber> {
        self.numbers.iter().flat_map(|(first, last)| first.0..=last.0).map(TaskNumber)
    }

    pub fn contains(&self, wave: TaskNumber) -> bool {
        self.numbers.iter().any(|&(first, last)| (first..=last).contains(&wave))
    }
}

/// A box, with both of its corners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CoordinateRange {
    pub first: Dim3,
    pub last: Dim3,
}

impl CoordinateRange {
    /// Boxes that hold just these points: runs along x, joined along y and then z.
    pub fn covering(points: impl IntoIterator<Item = Dim3>) -> Vec<CoordinateRange> {
        // Most come in order, and need no sorting.
        let mut ranges: Vec<CoordinateRange> = Vec::new();
        for point @ [x, y, z] in points {
            match ranges.last_mut() {
                Some(run) if run.last == point || run.last == [x.saturating_sub(1), y, z] => run.last = point,
                _ => ranges.push(CoordinateRange { first: point, last: point }),
            }
        }
        // The waves of a work-group come together.
        ranges.dedup();
        for axis in 0..3 {
            let across = |range: &Self| {
                let mut corners = [range.first, range.last];
                corners.iter_mut().for_each(|corner| corner[axis] = 0);
                corners
            };
            ranges.sort_by_cached_key(|range| (across(range), range.first[axis]));
            ranges.dedup_by(|next, range| {
                let joins =
                    next.first[axis].saturating_sub(1) <= range.last[axis] && across(next) == across(range);
                if joins {
                    range.last[axis] = range.last[axis].max(next.last[axis]);
                }
                joins
            });
        }
        ranges.sort_by_key(|CoordinateRange { first: [x, y, z], .. }| [*z, *y, *x]);
        ranges
    }

    pub fn count(&self) -> u64 {
        (0..3).map(|axis| u64::from(self.last[axis] - self.first[axis]) + 1).fold(1, u64::saturating_mul)
    }
}

/// `0-23,0,0`.
impl fmt::Display for CoordinateRange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [x, y, z] = [0, 1, 2].map(|axis| match (self.first[axis], self.last[axis]) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        });
        write!(formatter, "{x},{y},{z}")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DispatchWaves {
    pub dispatch: DispatchOutline,
    /// The rarest first.
    pub groups: Vec<AlikeWaves>,
}

/// The waves of one dispatch that have the same stack and the same state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlikeWaves {
    pub state: WaveState,
    /// Innermost first, from the frame that stepping would stop in. Never empty.
    pub stack: Vec<NamedPlace>,
    pub waves: WaveSet,
    /// Summed over the waves.
    pub active_lanes: usize,
}

/// A frame of the tree of all stacks, which is listed with each node before those that it calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StackNode {
    /// How many callers it has.
    pub depth: usize,
    pub place: NamedPlace,
    /// How many are in this frame or in what it calls.
    pub threads: usize,
    pub waves: usize,
    /// The lowest-numbered of them.
    pub first: Task,
}

impl DispatchInfo {
    /// Work-groups at the edge of a grid that they do not divide are smaller, and may have fewer waves.
    pub fn total_waves(&self, items_per_wave: u32) -> u64 {
        let corner = |edges: u8| {
            let (groups, items) = (0..3).fold((1u64, 1u64), |(groups, items), axis| {
                let (grid, size) = (u64::from(self.grid[axis]), u64::from(self.group_size[axis].max(1)));
                let (count, extent) =
                    if edges >> axis & 1 == 1 { (1, grid % size) } else { (grid / size, size) };
                (groups.saturating_mul(count), items.saturating_mul(extent))
            });
            groups.saturating_mul(items.div_ceil(items_per_wave.max(1).into()))
        };
        (0..8).map(corner).fold(0, u64::saturating_add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_are_joined_into_boxes_that_hold_no_others() {
        let block = (0..2).flat_map(|z| (0..3).flat_map(move |y| (4..8).map(move |x| [x, y, z])));
        let ranges = CoordinateRange::covering(block.chain([[9, 0, 0], [9, 0, 0], [4, 3, 1]]));
        let texts: Vec<_> = ranges.iter().map(ToString::to_string).collect();
        assert_eq!(texts, ["4-7,0-2,0-1", "9,0,0", "4,3,1"]);
        assert_eq!(ranges[0].count(), 24);
    }
}
