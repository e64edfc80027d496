//! Work-items by their coordinates, and where on the GPU they are.

use std::array::from_fn;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Dim3, DispatchInfo, Lane, TaskInfo, WaveInfo};

/// A work-item of some dispatch, as a user names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkItem {
    InGroup { group: Dim3, item: Dim3 },
    Global(Dim3),
}

impl WorkItem {
    /// Its work-group and its position in that, unless it lies outside the grid.
    pub fn within(self, grid: Dim3, group_size: Dim3) -> Option<(Dim3, Dim3)> {
        let size = group_size.map(|extent| extent.max(1));
        let (group, item) = match self {
            WorkItem::InGroup { group, item } => (group, item),
            WorkItem::Global(id) => {
                (from_fn(|axis| id[axis] / size[axis]), from_fn(|axis| id[axis] % size[axis]))
            }
        };
        let fits = |axis: usize| {
            let global = u64::from(group[axis]) * u64::from(size[axis]) + u64::from(item[axis]);
            item[axis] < size[axis] && global < grid[axis].into()
        };
        (0..3).all(fits).then_some((group, item))
    }
}

/// As the `work-item` command takes it.
impl fmt::Display for WorkItem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let text = |[x, y, z]: Dim3| format!("{x},{y},{z}");
        match *self {
            WorkItem::InGroup { group, item } => write!(formatter, "({})[{}]", text(group), text(item)),
            WorkItem::Global([x, 0, 0]) => write!(formatter, "{x}"),
            WorkItem::Global(id) => formatter.write_str(&text(id)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whereabouts {
    /// The task's focus is on the work-item's lane.
    Resident(Box<TaskInfo>),
    /// Its wave has ended, and the rest of its work-group has not.
    Finished,
    /// Its work-group is not on the GPU. Those start roughly in order, so one that has been
    /// overtaken by a later one has probably finished.
    Absent { overtaken: bool },
}

impl DispatchInfo {
    /// How many work-groups the grid has along each axis: HIP's `gridDim`.
    pub fn groups(&self) -> Dim3 {
        from_fn(|axis| self.grid[axis].div_ceil(self.group_size[axis].max(1)))
    }
}

impl WaveInfo {
    /// The lane that holds position `item` of work-group `group`, if this wave has it.
    pub fn lane_of(&self, group: Dim3, item: Dim3) -> Option<Lane> {
        self.position.filter(|position| position.group == group)?;
        self.used().lanes().find(|&lane| self.work_item(lane) == Some(item))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_work_group_may_be_cut_short_by_the_grid() {
        let within = |item: WorkItem| item.within([10, 4, 1], [4, 2, 1]);
        assert_eq!(within(WorkItem::Global([9, 3, 0])), Some(([2, 1, 0], [1, 1, 0])));
        assert_eq!(within(WorkItem::Global([10, 0, 0])), None);
        assert_eq!(within(WorkItem::InGroup { group: [2, 0, 0], item: [2, 0, 0] }), None);
        assert_eq!(within(WorkItem::InGroup { group: [0, 0, 0], item: [4, 0, 0] }), None);
        assert_eq!(within(WorkItem::InGroup { group: [1 << 30, 0, 0], item: [0, 0, 0] }), None);
    }
}
