//! The ranks of an MPI job, and where each process of a job is.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Exit, Members, NamedPlace, Value, WorkItem};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankSelection {
    /// The one that is looked at.
    pub rank: u32,
    /// Those that are resumed, given breakpoints and surveyed.
    pub set: Members,
    /// How many the job has.
    pub size: u32,
}

/// The ranks that are in the same state, at the same place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankGroup {
    pub ranks: Members,
    pub nodes: BTreeSet<String>,
    pub state: RankState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RankState {
    Running,
    Stopped(Position),
    Exited(Exit),
    /// Its engine, or the way to it, has gone.
    Lost,
}

impl fmt::Display for RankState {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            RankState::Running => formatter.write_str("running"),
            RankState::Stopped(_) => formatter.write_str("stopped"),
            RankState::Exited(exit) => formatter.write_str(&exit.text()),
            RankState::Lost => formatter.write_str("lost"),
        }
    }
}

/// Where a stopped process is, in terms that are equal in every process of one program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// Completes "It stopped ...", unless it was stepped or interrupted.
    pub cause: Option<String>,
    /// The innermost frame of the program's own: in the wave that stopped, or else on the host.
    pub place: NamedPlace,
    /// The function of a runtime or of the system that it has called.
    pub call: Option<String>,
    /// One that is on a GPU.
    pub kernel: Option<String>,
}

/// A frame in one process, by which to find its like in another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Likeness {
    pub function: Option<String>,
    /// For a frame on a GPU.
    pub work_item: Option<WorkItem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComparedValue {
    pub value: Value,
    /// The function that it was taken in, if the process is not in the one that was asked for.
    pub elsewhere: Option<String>,
}
