//! Jobs that were started elsewhere, and their core files.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{ProcessId, ProgramInfo};

/// How we came by a process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Launched,
    /// It runs on when the debugger ends, as does one that was launched as a job.
    Attached,
    /// It is a core file, and can be neither run nor changed.
    Core,
}

/// A process that has been taken up, and its program, which is the one to debug from now on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub process: ProcessId,
    pub program: ProgramInfo,
    /// How long it has been stopped by the time of this answer.
    pub paused_for: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrittenCore {
    pub path: PathBuf,
    pub size: u64,
    /// Less than `size`, since pages of zeros are holes.
    pub size_on_disk: u64,
    /// Memory within the core's segments that could not be read, and is zeros there.
    pub unreadable_bytes: u64,
}

/// A driver, a library or a GPU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Component {
    pub name: String,
    pub version: String,
}
