//! One debugged process: its threads, its GPUs, its memory and its modules.

mod escapes;
mod launcher;
mod modules;
mod parting;
mod read_ahead;
mod recorded;
mod runtime;
mod snapshot;
mod stacks;
mod watchpoints;

use std::rc::Rc;

use anyhow::{Context, Result};
use nix::unistd::Pid;
use wavebreak_api::{AgentInfo, CodeAddress, Event, Focus, Origin, ProcessId, StopReason, Task};
use wavebreak_symbols::ModuleMap;

pub use escapes::{Escape, find_escapes};
pub use modules::relocate_breakpoints;
pub use stacks::KnownStacks;

use crate::code::Code;
use crate::detours::{Detour, Detours};
use crate::gpu::{Architecture, DebugLibrary, Gpu, News};
use crate::host::loader::{Library, ListEnd, Loader};
use crate::host::out_of_line::move_instruction;
use crate::host::threads::{Change, Threads};
use crate::memory::{Memory, Owner, Trap};
use crate::shared::Shared;
use crate::task::{TaskNumbers, TaskState};

const FIRST_THREAD_HAS_LEFT: &str = "The program's first thread has ended, and AMD's driver takes no debug call \
                                     without it: a wave that stops may hang unseen. Let main wait for the others.";

pub struct Process {
    pub id: ProcessId,
    pub origin: Origin,
    /// Absent until the ROCm runtime is loaded, and when there is no debug library.
    pub gpu: Option<Gpu>,
    pub threads: Threads,
    pub memory: Rc<Memory>,
    pub modules: ModuleMap,
    pub numbers: TaskNumbers,
    pub calls: crate::calls::Calls,
    /// Ctrl-C reaches it as well as the debugger.
    pub shares_terminal: bool,
    /// Held until this process gives its memory back.
    pub vfork_parent: Option<Box<Process>>,
    /// Its last stop, unless it was only interrupted.
    pub own_stop: Option<(Focus, StopReason)>,
    /// Found when a thread is first stepped.
    pub escapes: Option<Vec<(CodeAddress, Escape)>>,
    pub notes: crate::explain::Notes,
    detours: Detours,
    pub explorer: crate::explorer::Explorer,
    cancellation: crate::bridge::Cancellation,
    loader: Option<Loader>,
    libraries: Vec<Library>,
    code_object_list: Option<ListEnd>,
    /// The dynamic loader has just begun on libraries that include the runtime.
    expects_runtime: bool,
    tried_gpu: bool,
    snapshot: snapshot::Snapshot,
}

impl Process {
    /// `pid` is traced and stopped, and has one thread. Call `activate` next.
    pub fn new(id: ProcessId, pid: Pid, shares_terminal: bool, shared: &Shared) -> Result<Process> {
        let numbers = TaskNumbers::default();
        let (threads, memory) = (Threads::new(pid, numbers.clone()), Memory::open(pid)?);
        Ok(Process { shares_terminal, ..Process::of(id, threads, memory, numbers, shared) })
    }

    fn of(id: ProcessId, threads: Threads, memory: Memory, numbers: TaskNumbers, shared: &Shared) -> Process {
        Process {
            id,
            origin: Origin::Launched,
            gpu: None,
            threads,
            memory: Rc::new(memory),
            modules: ModuleMap::default(),
            numbers,
            shares_terminal: false,
            calls: Default::default(),
            vfork_parent: None,
            own_stop: None,
            escapes: None,
            notes: Default::default(),
            detours: Detours::default(),
            explorer: Default::default(),
            cancellation: shared.cancellation(),
            loader: None,
            libraries: Vec::new(),
            code_object_list: None,
            expects_runtime: false,
            tried_gpu: false,
            snapshot: snapshot::Snapshot::default(),
        }
    }

    pub fn pid(&self) -> u32 {
        self.threads.pid.as_raw() as u32
    }

    /// The event that makes it the front ends' current process.
    pub fn started(&self) -> Event {
        Event::Started { process: self.id, pid: self.pid() }
    }

    /// It has not been activated yet.
    pub fn is_new(&self) -> bool {
        self.modules.program().is_none()
    }

    pub fn program_name(&self) -> String {
        self.modules.program().map(|program| program.name.clone()).unwrap_or_default()
    }

    pub fn gpu(&mut self) -> Result<&mut Gpu> {
        self.gpu.as_mut().context("The program's GPU is no longer being debugged.")
    }

    /// Takes note of all that threads and waves have done, without waiting.
    pub fn collect(&mut self, shared: &mut Shared) -> Result<()> {
        self.threads.collect()?;
        self.report_thread_changes(shared);
        self.collect_announced_gpu_news(shared)
    }

    fn collect_announced_gpu_news(&mut self, shared: &mut Shared) -> Result<()> {
        let has_news = self.threads.exit.is_none() && self.gpu.as_ref().is_some_and(Gpu::is_notified);
        if has_news { self.collect_gpu_news(shared) } else { Ok(()) }
    }

    pub fn collect_gpu_news(&mut self, shared: &mut Shared) -> Result<()> {
        while let Some(news) = self.gpu.as_mut().map(Gpu::next_news).transpose()?.flatten() {
            match news {
                News::CodeObjectsChanged(event) => {
                    self.update_code_objects(shared)?;
                    self.gpu()?.acknowledge(event)?;
                }
                News::RuntimeStarted(event) => {
                    self.code_object_list = None;
                    // All processes draw on a GPU's few watchpoints, and some GPUs have none.
                    if let Err(error) = self.gpu()?.restore_watchpoints() {
                        watchpoints::warn_of_unwatched_gpu(shared, &error);
                    }
                    let applied = self.apply_precision(shared).and(self.tell_of_unsupported_agents(shared));
                    self.gpu()?.acknowledge(event).and(applied)?;
                }
                News::Warning(text) => shared.warn_once(text),
            }
        }
        Ok(())
    }

    fn tell_of_unsupported_agents(&mut self, shared: &mut Shared) -> Result<()> {
        for AgentInfo { name, location, .. } in self.gpu()?.unsupported_agents()? {
            shared.warn_once(format!(
                "The GPU at {location} ({name}) cannot be debugged, so its kernels run unseen; \
                 `wavebreak doctor` says why."
            ));
        }
        Ok(())
    }

    /// Stops every wave, without judging why any had stopped already.
    pub fn stop_waves(&mut self, shared: &mut Shared) -> Result<()> {
        // The runtime may have just ended, and the driver then refuses what the library would ask of it.
        self.collect_announced_gpu_news(shared)?;
        self.gpu.iter_mut().try_for_each(|gpu| gpu.request_stop(|_| true))?;
        self.forget();
        self.collect_gpu_news(shared)
    }

    pub fn apply_precision(&mut self, shared: &mut Shared) -> Result<()> {
        let gpu = self.gpu.as_mut().filter(|_| self.origin != Origin::Core);
        let warnings = gpu.map(|gpu| gpu.set_precision(shared.settings.precision)).transpose()?;
        warnings.into_iter().flatten().for_each(|warning| shared.warn_once(warning));
        Ok(())
    }

    pub fn report_thread_changes(&mut self, shared: &Shared) {
        if self.gpu.is_some() && std::mem::take(&mut self.threads.first_has_left) {
            shared.warn(FIRST_THREAD_HAS_LEFT);
        }
        for change in self.threads.changes.drain(..) {
            shared.emit(match change {
                Change::Started(number, thread) => Event::ThreadStarted { number, thread },
                Change::Exited(number, thread) => Event::ThreadExited { number, thread },
            });
        }
    }

    /// How a thread can pass the site that it has been seen at without being stepped, if it can.
    pub fn detour(&mut self, tid: Pid) -> Result<Option<Detour>> {
        let site = self.threads.site_to_pass(tid, &self.memory)?;
        // An API call is followed from its first instruction, which has to be stepped for that.
        let is_plain = |owner: &Owner| !matches!(owner, Owner::ApiEntry | Owner::Counter);
        let Some(site) = site.filter(|&site| self.memory.owners(site).iter().all(is_plain)) else {
            return Ok(None);
        };
        let spare = || {
            let loaded = self.modules.at(site)?;
            let spare = loaded.module.spare_code_near(loaded.to_file(site))?;
            Some(loaded.to_run_time(spare.start)..loaded.to_run_time(spare.end))
        };
        Ok(self.detours.around(site, &self.memory, spare, |bytes, copy| move_instruction(bytes, site, copy)))
    }

    pub fn has_task(&self, task: Task) -> bool {
        match task {
            Task::Thread(number) => self.threads.has(number),
            Task::Wave(number) => self.gpu.as_ref().is_some_and(|gpu| gpu.has_wave(number)),
        }
    }

    pub fn state(&mut self, task: Task) -> Result<&mut TaskState> {
        Ok(match task {
            Task::Thread(number) => &mut self.threads.numbered(number)?.state,
            Task::Wave(number) => &mut self.gpu()?.wave_mut(number)?.state,
        })
    }

    pub fn pc(&mut self, task: Task) -> Result<CodeAddress> {
        match task {
            Task::Thread(number) => self.threads.numbered(number)?.pc(),
            Task::Wave(number) => self.gpu()?.pc(number),
        }
    }

    /// `None` for a thread.
    pub fn architecture(&self, task: Task) -> Option<Rc<Architecture>> {
        let wave = self.gpu.as_ref().filter(|_| task.is_wave())?.wave(task.number()).ok()?;
        Some(Rc::clone(&wave.architecture))
    }

    /// The instructions as the task sees them.
    pub fn code<'a>(&'a mut self, task: Task, library: &'a DebugLibrary) -> Result<Code<'a>> {
        let (machine, usual_architecture) = (self.machine(task)?, self.architecture(task));
        Ok(Code { modules: &self.modules, machine, library, usual_architecture })
    }

    pub fn trap_for(&self, task: Task) -> Trap {
        self.architecture(task).map_or(Trap::Host, |architecture| architecture.trap.clone())
    }
}
