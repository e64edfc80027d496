//! The GPU's hardware watchpoints, which watch global memory.

use crate::abi::query::{process, watchpoint};
use crate::{Error, Process, Result, Version, WatchpointId};

/// Earlier releases give a watchpoint even to an agent that has no architecture, and crash.
const SKIPS_UNKNOWN_AGENTS: Version = Version { major: 0, minor: 81, patch: 0 };

enumeration! {
    /// `Rmw` is an atomic read, modify and write.
    pub enum WatchpointKind = "WATCHPOINT_KIND" {
        Load = 1,
        StoreAndRmw = 2,
        Rmw = 3,
        All = 4,
    }
}

enumeration! {
    /// Whether other processes draw on the same watchpoints.
    pub enum WatchpointSharing = "WATCHPOINT_SHARE_KIND" {
        Unsupported = 0,
        Unshared = 1,
        Shared = 2,
    }
}

/// The range that is really watched. It is aligned, so it may hold more than was asked for, or
/// only the first part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watchpoint {
    pub id: WatchpointId,
    pub address: u64,
    pub size: u64,
}

impl Process {
    pub fn watchpoint_count(&self) -> Result<usize> {
        self.library.get(self.id, process::WATCHPOINT_COUNT)
    }

    pub fn watchpoint_sharing(&self) -> Result<WatchpointSharing> {
        self.library.get(self.id, process::WATCHPOINT_SHARE)
    }

    pub fn set_watchpoint(&self, address: u64, size: u64, kind: WatchpointKind) -> Result<Watchpoint> {
        let library = &self.library;
        if library.version() < SKIPS_UNKNOWN_AGENTS && self.has_agent(|agent| agent.architecture.is_none())? {
            return Err(Error::UnknownAgent);
        }
        let id = library.answer(|api, id| (api.set_watchpoint)(self.id, address, size, kind, id))?;
        Ok(Watchpoint {
            id,
            address: library.get(id, watchpoint::ADDRESS)?,
            size: library.get(id, watchpoint::SIZE)?,
        })
    }

    pub fn remove_watchpoint(&self, id: WatchpointId) -> Result<()> {
        self.library.call(|api| (api.remove_watchpoint)(id))
    }
}
