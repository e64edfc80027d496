//! The state that outlives a process.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, ensure};
use wavebreak_api::{Epoch, Event, Failure, ProcessId, Settings};
use wavebreak_inspect::Session;

use crate::background::Background;
use crate::breakpoint::Breakpoints;
use crate::bridge::{Bridge, Cancellation};
use crate::gpu::DebugLibrary;
use crate::handle::Config;
use crate::module_cache::ModuleCache;
use crate::process::Process;
use crate::run_time_builds::RunTimeSources;
use crate::skip::Skips;

pub const FIRST_PROCESS: ProcessId = ProcessId(1);

pub struct Shared {
    pub settings: Settings,
    pub breakpoints: Breakpoints,
    pub session: Session,
    pub files: ModuleCache,
    pub library: Rc<DebugLibrary>,
    /// Stopped processes beside the one that is being debugged.
    pub held: Vec<Process>,
    /// Compiled from the settings.
    pub skips: Skips,
    /// Of API calls, in all the processes of the last run.
    pub statistics: crate::calls::Statistics,
    pub run_time_sources: RunTimeSources,
    /// The process that is worked on is not the one that the front end looks at.
    pub is_visiting: bool,
    last_process: ProcessId,
    bridge: Arc<Bridge>,
    epoch: Epoch,
    /// The bridge's count when the request that is being served was sent.
    cancels: u64,
    /// Each warning that `warn_once` has given.
    warned: Vec<String>,
}

impl Shared {
    pub fn new(config: Config, bridge: Arc<Bridge>) -> Shared {
        Shared {
            settings: Settings::default(),
            breakpoints: Breakpoints::default(),
            session: Session::default(),
            files: ModuleCache::new(Background::new(Arc::clone(&bridge))),
            library: Rc::new(DebugLibrary::new(config.dbgapi)),
            held: Vec::new(),
            skips: Skips::default(),
            statistics: Default::default(),
            run_time_sources: RunTimeSources::default(),
            is_visiting: false,
            last_process: FIRST_PROCESS,
            bridge,
            epoch: Epoch::default(),
            cancels: 0,
            warned: Vec::new(),
        }
    }

    pub fn emit(&self, event: Event) {
        if !(self.is_visiting && event.describes_current_process()) {
            self.bridge.emit(event);
        }
    }

    pub fn warn(&self, text: impl ToString) {
        self.emit(Event::Warning(text.to_string()));
    }

    pub fn warn_once(&mut self, text: String) {
        if !self.warned.contains(&text) {
            self.warn(&text);
            self.warned.push(text);
        }
    }

    pub fn announce_attach(&self) {
        self.bridge.before_attach.get().inspect(|hook| hook());
    }

    pub fn next_epoch(&mut self) -> Epoch {
        self.epoch.0 += 1;
        self.epoch
    }

    pub fn next_process_id(&mut self) -> ProcessId {
        self.last_process.0 += 1;
        self.last_process
    }

    pub fn cancellation(&self) -> Cancellation {
        Cancellation(Arc::clone(&self.bridge))
    }

    pub fn begin_request(&mut self, cancels: u64) {
        self.cancels = cancels;
    }

    /// Long work calls this between its parts.
    pub fn check_cancelled(&self) -> Result<()> {
        ensure!(self.bridge.cancels() == self.cancels, Failure::Cancelled);
        Ok(())
    }
}
