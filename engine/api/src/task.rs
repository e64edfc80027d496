//! What the engine tells about a host thread, a wave and a lane.

use serde::{Deserialize, Serialize};

use crate::{AgentId, Dim3, DispatchId, Focus, Frame, Lane, LaneMask, QueueId, TaskNumber, WaveId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskInfo {
    /// Its innermost frame; for a wave, in the first active lane.
    pub focus: Focus,
    /// A thread's name, or the bare name of a wave's kernel.
    pub name: String,
    pub detail: TaskDetail,
    pub running: bool,
    /// Absent while it runs, and when frames were not asked for.
    pub frame: Option<Frame>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskDetail {
    Thread(ThreadInfo),
    Wave(WaveInfo),
}

impl TaskInfo {
    /// ROCgdb's "Target Id".
    pub fn target_id(&self) -> String {
        match &self.detail {
            TaskDetail::Thread(thread) => thread.target_id(),
            TaskDetail::Wave(wave) => wave.target_id(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadInfo {
    pub tid: u32,
    /// Its `pthread_t`, once it has one.
    pub pointer: Option<u64>,
}

impl ThreadInfo {
    pub fn target_id(&self) -> String {
        match self.pointer {
            Some(pointer) => format!("Thread {pointer:#x} (LWP {})", self.tid),
            None => format!("process {}", self.tid),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaveInfo {
    pub id: WaveId,
    pub agent: AgentId,
    pub queue: QueueId,
    /// Unknown for a wave that began before the debugger attached.
    pub position: Option<WavePosition>,
    /// 32 or 64.
    pub size: u32,
    /// The lanes that execute the next instruction; empty while it runs.
    pub active: LaneMask,
    /// As in GCC's code, whose lanes only serve as a vector unit. Lane 0 stands for the work-item.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_one_work_item: bool,
}

/// Where a wave stands in its dispatch's grid.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WavePosition {
    pub dispatch: DispatchId,
    pub group: Dim3,
    /// Smaller than the dispatch's work-group size at the edge of a grid that it does not divide.
    pub group_size: Dim3,
    pub index_in_group: u32,
}

impl WaveInfo {
    /// The lanes that hold a work-item: the last wave of a work-group may be partly empty.
    pub fn used(&self) -> LaneMask {
        LaneMask::first_n(self.position.map_or(self.capacity(), |position| {
            let items: u32 = position.group_size.iter().product();
            items.saturating_sub(position.index_in_group * self.capacity()).min(self.capacity())
        }))
    }

    /// How many work-items it holds when it is full.
    pub fn capacity(&self) -> u32 {
        if self.is_one_work_item { 1 } else { self.size }
    }

    /// A lane's position in its work-group.
    pub fn work_item(&self, lane: Lane) -> Option<Dim3> {
        let position = self.position?;
        let [width, height, _] = position.group_size.map(|extent| extent.max(1));
        let flat = position.index_in_group * self.capacity() + u32::from(lane.0) % self.capacity().max(1);
        Some([flat % width, flat / width % height, flat / width / height])
    }

    pub fn target_id(&self) -> String {
        let index = self.position.map_or("?".into(), |position| position.index_in_group.to_string());
        format!("AMDGPU Wave {} ({})/{index}", self.id_path(), self.group_text())
    }

    pub fn lane_target_id(&self, lane: Lane) -> String {
        let item = coordinates(self.work_item(lane));
        format!("AMDGPU Lane {}/{lane} ({})[{item}]", self.id_path(), self.group_text())
    }

    fn id_path(&self) -> String {
        let dispatch = self.position.map_or("?".into(), |position| position.dispatch.to_string());
        format!("{}:{}:{dispatch}:{}", self.agent, self.queue, self.id)
    }

    fn group_text(&self) -> String {
        coordinates(self.position.map(|position| position.group))
    }
}

fn coordinates(position: Option<Dim3>) -> String {
    position.map_or("?,?,?".into(), |[x, y, z]| format!("{x},{y},{z}"))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskFilter {
    All,
    Threads,
    Waves,
    /// Inclusive ranges of numbers.
    Numbers(Vec<(TaskNumber, TaskNumber)>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskList {
    pub tasks: Vec<TaskInfo>,
    /// How many pass the filter, in the window or not.
    pub total: usize,
}
