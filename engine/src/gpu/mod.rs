//! The GPU side of a process, through AMD's debug library.
//!
//! This keeps the books on waves and code objects. What a wave's stop means is decided in `run`.

mod architecture;
mod client;
mod code_objects;
mod dispatches;
mod faults;
mod launches;
mod library;
mod listing;
mod machine;
mod nan_trap;
mod out_of_line;
mod precision;
mod preloading;
mod recorded;
mod register_set;
mod watchpoints;
mod waves;

use std::collections::BTreeMap;
use std::os::fd::BorrowedFd;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::unistd::Pid;
use rustc_hash::FxHashMap;
use wavebreak_api::{BreakpointId, Precision, TaskNumber};
use wavebreak_dbgapi::{self as dbgapi, EventKind, Progress, RuntimeState, WaveCreation};

pub use architecture::Architecture;
pub use code_objects::{CodeObject, file_of_code_object, open_code_object};
pub use dispatches::region_title;
pub use faults::signal_for;
pub use launches::{Packet, kernel_entries, kernels_reaching};
pub use library::DebugLibrary;
pub use waves::Wave;

use crate::detours::Detours;
use crate::memory::{Memory, Owner};
use crate::task::TaskNumbers;

const RESTRICTED: &str = "No GPU debugging: another debugger has this GPU, or the runtime, the driver or the \
                          firmware does not suit the debug library; end that debugger, or use the library that \
                          came with the runtime (--dbgapi PATH).";

pub struct Gpu {
    process: Rc<dbgapi::Process>,
    library: Rc<DebugLibrary>,
    memory: Rc<Memory>,
    numbers: TaskNumbers,
    waves: BTreeMap<TaskNumber, waves::Wave>,
    wave_numbers: FxHashMap<dbgapi::WaveId, TaskNumber>,
    dispatches: FxHashMap<dbgapi::DispatchId, Rc<dispatches::Dispatch>>,
    code_objects: code_objects::CodeObjects,
    pub detours: Detours,
    watched: Vec<std::ops::Range<u64>>,
    watchpoints: Vec<dbgapi::Watchpoint>,
    tallies: FxHashMap<BreakpointId, launches::Tally>,
    /// The last that the library has told of.
    runtime: Option<RuntimeState>,
    precision: Precision,
    progress: Progress,
    creation: WaveCreation,
    has_run_without_new_waves: bool,
    /// A wave has stopped or ended since `take_stirred`.
    stirred: bool,
}

/// An event that concerns more than the wave table.
pub enum News {
    /// Nothing runs from new code until this is passed to [`Gpu::acknowledge`].
    CodeObjectsChanged(dbgapi::EventId),
    /// The runtime waits likewise.
    RuntimeStarted(dbgapi::EventId),
    Warning(String),
}

impl Gpu {
    pub fn attach(
        library: &Rc<DebugLibrary>,
        pid: Pid,
        memory: &Rc<Memory>,
        numbers: TaskNumbers,
    ) -> Result<Gpu> {
        let process = library.get()?.attach(pid.as_raw(), Rc::new(client::Client(Rc::clone(memory))))?;
        Ok(Gpu::new(process, library, memory, numbers))
    }

    fn new(
        process: dbgapi::Process,
        library: &Rc<DebugLibrary>,
        memory: &Rc<Memory>,
        numbers: TaskNumbers,
    ) -> Gpu {
        Gpu {
            process: Rc::new(process),
            library: Rc::clone(library),
            memory: Rc::clone(memory),
            numbers,
            waves: BTreeMap::new(),
            wave_numbers: FxHashMap::default(),
            dispatches: FxHashMap::default(),
            code_objects: Default::default(),
            detours: Default::default(),
            watched: Vec::new(),
            watchpoints: Vec::new(),
            tallies: FxHashMap::default(),
            runtime: None,
            precision: Precision::default(),
            progress: Progress::Normal,
            creation: WaveCreation::Normal,
            has_run_without_new_waves: false,
            stirred: false,
        }
    }

    fn has_runtime(&self) -> bool {
        self.runtime == Some(RuntimeState::LoadedSuccess)
    }

    /// Queues, dispatches or waves. The library keeps the queues of a runtime that has ended, and takes the
    /// driver's refusal to suspend them as fatal.
    fn list<T>(&self, list: fn(&dbgapi::Process) -> dbgapi::Result<Vec<T>>) -> Result<Vec<T>> {
        Ok(if self.runtime == Some(RuntimeState::Unloaded) { Vec::new() } else { list(&self.process)? })
    }

    /// Readable when there may be events.
    pub fn notifier(&self) -> BorrowedFd<'_> {
        self.process.notifier()
    }

    /// Returns whether there may be events before the deadline.
    pub fn await_news(&self, deadline: Instant) -> bool {
        let timeout = deadline.saturating_duration_since(Instant::now());
        // A wait that a signal cuts short is tried again by the caller.
        let _ = ppoll(&mut [PollFd::new(self.notifier(), PollFlags::POLLIN)], Some(timeout.into()), None);
        !timeout.is_zero()
    }

    /// While it is silent, the driver need not be asked.
    pub fn is_notified(&self) -> bool {
        let mut notifier = [PollFd::new(self.notifier(), PollFlags::POLLIN)];
        ppoll(&mut notifier, Some(Duration::ZERO.into()), None) != Ok(0)
    }

    /// Takes in the library's events, up to one that needs the caller. Our own calls make events
    /// too, without waking the notifier.
    pub fn next_news(&mut self) -> Result<Option<News>> {
        // Otherwise a queue would be suspended once to find its events, and again to deal with them.
        let (progress, was_stirred) = (self.progress, self.take_stirred());
        self.hold()?;
        let news = self.take_events()?;
        if !self.stirred {
            self.set_progress(progress)?;
        }
        self.stirred |= was_stirred;
        Ok(news)
    }

    fn take_events(&mut self) -> Result<Option<News>> {
        self.process.clear_notifier();
        while let Some(event) = self.process.next_event()? {
            if let EventKind::Runtime(state) = event.kind {
                self.runtime = Some(state);
            }
            match event.kind {
                // A runtime that ends takes its code objects with it, and does not tell of each.
                EventKind::CodeObjectListUpdated | EventKind::Runtime(RuntimeState::Unloaded) => {
                    return Ok(Some(News::CodeObjectsChanged(event.id)));
                }
                EventKind::Runtime(RuntimeState::LoadedSuccess) => {
                    self.memory.reservations.heed();
                    return Ok(Some(News::RuntimeStarted(event.id)));
                }
                _ => self.acknowledge(event.id)?,
            }
            self.stirred |=
                matches!(event.kind, EventKind::WaveStop(_) | EventKind::WaveCommandTerminated(_));
            match event.kind {
                EventKind::WaveStop(wave) => self.note_stop(wave)?,
                EventKind::WaveCommandTerminated(wave) => self.note_termination(wave)?,
                EventKind::Runtime(_) => return Ok(Some(News::Warning(RESTRICTED.into()))),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Leaves the waves as if they had never been debugged, as far as a library that has failed still can.
    pub fn abandon(mut self) {
        // A wave at a site goes back to its instruction when its stop is noted. Each step is worth a try.
        let _ = self.request_stop(|_| true);
        while let Ok(Some(news)) = self.next_news() {
            if let News::CodeObjectsChanged(event) | News::RuntimeStarted(event) = news {
                let _ = self.acknowledge(event);
            }
        }
        let _ = self.note_unannounced_stops();
        let _ = self.pass_faults_on();
        self.memory.lift_gpu_sites();
        self.memory.lift_owners(|owner| matches!(owner, Owner::DebugLibrary(_)));
    }

    pub fn take_stirred(&mut self) -> bool {
        std::mem::take(&mut self.stirred)
    }

    pub fn acknowledge(&self, event: dbgapi::EventId) -> Result<()> {
        Ok(self.process.event_processed(event)?)
    }

    /// A thread is at the library's own breakpoint. It must wait until the news has been taken in.
    pub fn report_hit(&self, breakpoint: dbgapi::BreakpointId, tid: Pid) -> Result<()> {
        self.process.report_breakpoint_hit(breakpoint, tid.as_raw())?;
        Ok(())
    }

    /// Lets queues stay suspended between calls. Otherwise each call on a wave suspends and resumes its queue.
    fn hold(&mut self) -> Result<()> {
        self.set_progress(Progress::NoForward)
    }

    pub fn is_held(&self) -> bool {
        self.progress == Progress::NoForward
    }

    /// Resumed waves only move after this.
    pub fn let_go(&mut self) -> Result<()> {
        if self.memory.take_new_gpu_site() {
            // A GPU's caches keep the old code until its queues are suspended, as they are for any listing.
            self.list(dbgapi::Process::dispatches)?;
        }
        self.has_run_without_new_waves |= self.creation == WaveCreation::Stop;
        self.set_progress(Progress::Normal)
    }

    pub fn allow_new_waves(&mut self) -> Result<()> {
        let has_halted_some = std::mem::take(&mut self.has_run_without_new_waves);
        if has_halted_some {
            self.hold()?;
        }
        self.set_creation(WaveCreation::Normal)?;
        if has_halted_some { self.stop_waves_halted_at_launch() } else { Ok(()) }
    }

    fn set_progress(&mut self, progress: Progress) -> Result<()> {
        if self.progress != progress {
            self.process.set_progress(progress)?;
            self.progress = progress;
        }
        Ok(())
    }

    fn set_creation(&mut self, creation: WaveCreation) -> Result<()> {
        if self.creation != creation {
            self.process.set_wave_creation(creation)?;
            self.creation = creation;
        }
        Ok(())
    }
}
