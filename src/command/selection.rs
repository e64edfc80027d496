//! What the user is looking at, shared between the interpreter and a front end's other threads.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use wavebreak_api::{AgentId, Exit, Focus, Origin, ProcessId, ProgramInfo, RankSelection, SourceLine, Stop};

#[derive(Clone, Debug, Default)]
pub struct Selected {
    pub program: Option<Arc<ProgramInfo>>,
    /// The live process, with its pid.
    pub process: Option<(ProcessId, u32)>,
    pub origin: Origin,
    /// In a live MPI job. The rest is of the rank that is looked at.
    pub ranks: Option<RankSelection>,
    pub running: bool,
    /// How the last process ended, until another starts.
    pub exit: Option<Exit>,
    /// The last stop of the live process.
    pub stop: Option<Arc<Stop>>,
    /// Kept while the program runs; gone when it ends.
    pub focus: Option<Focus>,
    /// Where the focus last was on each GPU. That wave may have ended since.
    pub agents: BTreeMap<AgentId, Focus>,
    /// The line that a stop, `frame`, `list` or `break` last pointed at.
    pub line: Option<SourceLine>,
}

/// Clones share one state.
#[derive(Clone, Debug, Default)]
pub struct Selection(Arc<Mutex<Selected>>);

impl Selection {
    pub fn get(&self) -> Selected {
        self.update(|selected| selected.clone())
    }

    pub fn focus(&self) -> Option<Focus> {
        self.update(|selected| selected.focus)
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Selected) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
