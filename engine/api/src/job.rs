//! Jobs that were started elsewhere.

use serde::{Deserialize, Serialize};

use crate::{ProcessId, ProgramInfo};

/// How we came by a process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Launched,
    /// It runs on when the debugger ends.
    Attached,
}

/// A process that has been taken up, and its program, which is the one to debug from now on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub process: ProcessId,
    pub program: ProgramInfo,
}
