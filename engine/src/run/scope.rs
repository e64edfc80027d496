//! Which threads and waves may move in a run.

use rustc_hash::FxHashSet;
use wavebreak_api::Task;

pub struct Scope {
    pub threads: Members,
    pub waves: Members,
}

pub enum Members {
    Only(FxHashSet<Task>),
    /// Those that begin later too.
    AllBut(FxHashSet<Task>),
}

impl Members {
    pub fn all() -> Members {
        Members::AllBut(FxHashSet::default())
    }

    pub fn only(tasks: impl IntoIterator<Item = Task>) -> Members {
        Members::Only(tasks.into_iter().collect())
    }

    pub fn admits_newcomers(&self) -> bool {
        matches!(self, Members::AllBut(_))
    }
}

impl Scope {
    pub fn everything() -> Scope {
        Scope { threads: Members::all(), waves: Members::all() }
    }

    pub fn includes(&self, task: Task) -> bool {
        match if task.is_wave() { &self.waves } else { &self.threads } {
            Members::Only(tasks) => tasks.contains(&task),
            Members::AllBut(tasks) => !tasks.contains(&task),
        }
    }

    pub fn release(&mut self, task: Task) {
        match self.members_like(task) {
            Members::Only(tasks) => tasks.insert(task),
            Members::AllBut(tasks) => tasks.remove(&task),
        };
    }

    /// The task has stopped, and stays so.
    pub fn hold(&mut self, task: Task) {
        match self.members_like(task) {
            Members::Only(tasks) => tasks.remove(&task),
            Members::AllBut(tasks) => tasks.insert(task),
        };
    }

    fn members_like(&mut self, task: Task) -> &mut Members {
        if task.is_wave() { &mut self.waves } else { &mut self.threads }
    }
}
