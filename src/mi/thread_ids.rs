//! The ids by which a front end knows threads and waves. Unlike their numbers, no two processes share one.

use anyhow::{Context, Result};
use wavebreak_api::{Focus, ProcessId, TaskInfo, TaskNumber};

use super::Server;
use crate::protocol::task_numbered;

/// The first process's ids are its numbers, the second's begin at 1000001, and so on.
const IDS_PER_PROCESS: u64 = 1_000_000;

pub fn thread_id(focus: Focus) -> u64 {
    id_in(focus.process, focus.task.number())
}

fn id_in(process: ProcessId, number: TaskNumber) -> u64 {
    u64::from(process.0.saturating_sub(1)) * IDS_PER_PROCESS + u64::from(number.0)
}

/// All are about the current process.
impl Server {
    pub fn id_of(&self, number: TaskNumber) -> u64 {
        id_in(self.announced.process, number)
    }

    pub fn number_of(&self, id: u64) -> Result<TaskNumber> {
        let number = id.checked_sub(self.id_of(TaskNumber(0))).and_then(|number| number.try_into().ok());
        number.map(TaskNumber).with_context(|| invalid(id))
    }

    pub fn task_of(&self, id: u64) -> Result<TaskInfo> {
        task_numbered(&self.session.engine, self.number_of(id)?).ok().with_context(|| invalid(id))
    }
}

fn invalid(id: u64) -> String {
    format!("Invalid thread id: {id}")
}
