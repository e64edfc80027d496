//! The debug interface, with the real driver's rules about who may call what, and when.

use std::collections::BTreeMap;
use std::time::Duration;

use nix::errno::Errno;
use nix::unistd::Pid;
use wavebreak_isa::{WatchMode, Watchpoint};

use super::Driver;
use super::call::{Arguments, Call, Outcome, Unfinished};
use super::exceptions::{Notifier, Source};
use super::process::Process;
use super::queues::MAX_QUEUES;
use crate::abi::{self, DebugHeader, RuntimeInfo, debug_operation as operation, exception};
use crate::procfs;
use crate::queue::{DebugSettings, LaunchMode};

const RUNTIME_ENABLED: u32 = 1 << 0;
const RUNTIME_WANTS_COORDINATES: u32 = 1 << 1;
const INVALID_QUEUE: u32 = 1 << 31;
const PRECISE_MEMORY: u32 = 1 << 0;
/// The seven arithmetic exceptions, watchpoints and memory violations.
const SUPPORTED_TRAPS: u32 = 0x1ff;

/// A debugger's hold on a process.
pub struct Debugging {
    debugger: Pid,
    pub notifier: Notifier,
    /// The exceptions that wake the debugger.
    pub wanted: u64,
    pub pending: BTreeMap<Source, u64>,
    /// For each GPU.
    pub settings: Vec<DebugSettings>,
    /// The runtime's last announcement has not been acknowledged.
    holds_runtime: bool,
}

impl Debugging {
    /// Returns the pending exceptions of `source`, and then clears those in `clear`.
    pub fn collect(&mut self, source: Source, clear: u64) -> u64 {
        self.pending.get_mut(&source).map_or(0, |pending| std::mem::replace(pending, *pending & !clear))
    }
}

impl Driver {
    pub(super) fn debug(&mut self, debugger: Pid, call: &Call, arguments: Arguments) -> Outcome<u32> {
        let header: DebugHeader = arguments.get()?;
        let pid = Pid::from_raw(header.pid as i32);
        self.forget_dead_processes();
        let is_tracer = procfs::tracer_of(pid).ok_or(Errno::ESRCH)? == call.thread;
        // A debugger may come before the process has opened the device.
        let target = match header.operation {
            operation::ENABLE if is_tracer => self.find_or_add(pid, pid).ok(),
            _ => self.find(pid),
        };
        let target = &mut self.processes[target.ok_or(Errno::ESRCH)?];
        let is_letting_go = header.operation == operation::DISABLE && target.is_debugged_by(debugger);
        if !(is_tracer || pid == debugger || is_letting_go) {
            return Err(Errno::EPERM.into());
        }
        let arguments = arguments.after::<DebugHeader>();
        self.news |= matches!(
            header.operation,
            operation::DISABLE | operation::SEND_RUNTIME_EVENT | operation::RESUME_QUEUES
        );
        let outcome = match header.operation {
            operation::ENABLE => target.begin_debugging(debugger, arguments).map(|()| 0),
            other => target.debug(other, arguments),
        };
        match outcome {
            Err(Unfinished::Blocked { .. }) => {}
            Ok(queues) if header.operation == operation::SUSPEND_QUEUES => self.tally.count_call(queues),
            _ => self.tally.count_call(0),
        }
        outcome
    }
}

impl Process {
    pub fn is_debugged_by(&self, debugger: Pid) -> bool {
        self.debugging.as_ref().is_some_and(|debugging| debugging.debugger == debugger)
    }

    pub fn debugging(&mut self) -> Result<&mut Debugging, Errno> {
        self.debugging.as_mut().ok_or(Errno::EINVAL)
    }

    /// The runtime says that it has started or is ending, and waits until a debugger has taken note.
    pub fn announce_runtime(&mut self, call: &Call, arguments: Arguments) -> Outcome {
        let request: abi::RuntimeEnable = arguments.get()?;
        if !self.runtime_is_announcing {
            if request.mode & RUNTIME_ENABLED != 0 {
                self.enable_runtime(request)?;
            } else {
                self.runtime = RuntimeInfo::default();
                self.release_gpus();
            }
            self.tell_debugger(Source::Process, exception::RUNTIME);
            if let Some(debugging) = &mut self.debugging {
                debugging.holds_runtime = true;
            }
        }
        self.runtime_is_announcing = self.debugging.as_ref().is_some_and(|debugging| debugging.holds_runtime);
        if self.runtime_is_announcing {
            return call.wait(Duration::MAX);
        }
        arguments.put(abi::RuntimeEnable { capabilities: 0, ..request })
    }

    fn enable_runtime(&mut self, request: abi::RuntimeEnable) -> Result<(), Errno> {
        if self.runtime.enabled != 0 {
            return Err(Errno::EBUSY);
        }
        if !self.queues.is_empty() {
            return Err(Errno::EEXIST);
        }
        let wants_coordinates = (request.mode & RUNTIME_WANTS_COORDINATES != 0).into();
        self.runtime = RuntimeInfo { r_debug: request.r_debug, enabled: 1, wants_coordinates };
        self.warn_of_other_architecture();
        Ok(())
    }

    fn begin_debugging(&mut self, debugger: Pid, arguments: Arguments) -> Outcome {
        if self.debugging.is_some() {
            return Err(Errno::EALREADY.into());
        }
        let request: abi::DebugEnable = arguments.get()?;
        let notifier =
            Notifier::open(&self.hardware, debugger, request.notifier).map_err(|_| Errno::EBADF)?;
        arguments.memory.write_within(request.runtime_info, &self.runtime, request.runtime_info_size)?;
        self.fill_gpus();
        self.debugging = Some(Debugging {
            debugger,
            notifier,
            wanted: request.exceptions,
            pending: BTreeMap::new(),
            settings: vec![DebugSettings::default(); self.gpus.len()],
            holds_runtime: false,
        });
        arguments.put(abi::DebugEnable { runtime_info_size: size_of::<RuntimeInfo>() as u32, ..request })
    }

    /// Waves that the debugger left stopped stay so, as on hardware.
    pub fn end_debugging(&mut self) {
        self.release_gpus();
        self.debugging = None;
    }

    fn release_gpus(&mut self) {
        self.queues_mut().for_each(|queue| queue.resume());
        if let Some(debugging) = &mut self.debugging {
            debugging.settings.fill(DebugSettings::default());
        }
    }

    fn debug(&mut self, operation: u32, arguments: Arguments) -> Outcome<u32> {
        self.debugging()?;
        let touches_the_gpu = (operation::SET_LAUNCH_OVERRIDE..=operation::SET_FLAGS).contains(&operation);
        if touches_the_gpu && self.runtime.enabled == 0 {
            return Err(Errno::EPERM.into());
        }
        match operation {
            operation::SUSPEND_QUEUES => return self.suspend_queues(arguments),
            operation::RESUME_QUEUES => return self.resume_queues(arguments),
            operation::DISABLE => self.end_debugging(),
            operation::SEND_RUNTIME_EVENT => self.send_to_runtime(arguments.get()?)?,
            operation::SET_EXCEPTIONS_ENABLED => self.want_exceptions(arguments.get()?)?,
            operation::SET_LAUNCH_OVERRIDE => arguments.put(self.override_traps(arguments.get()?)?)?,
            operation::SET_LAUNCH_MODE => self.set_launch_mode(arguments.get()?)?,
            operation::SET_WATCH => arguments.put(self.set_watch(arguments.get()?)?)?,
            operation::CLEAR_WATCH => self.clear_watch(arguments.get()?)?,
            operation::SET_FLAGS => arguments.put(self.set_flags(arguments.get()?)?)?,
            operation::QUERY_EVENT => arguments.put(self.next_event(arguments.get()?)?)?,
            operation::QUERY_EXCEPTION => self.describe_exception(arguments)?,
            operation::QUEUE_SNAPSHOT => self.snapshot_queues(arguments)?,
            operation::DEVICE_SNAPSHOT => self.snapshot_gpus(arguments)?,
            _ => return Err(Errno::EINVAL.into()),
        }
        Ok(0)
    }

    fn send_to_runtime(&mut self, event: abi::DebugEvent) -> Outcome {
        if event.exceptions & exception::PAGE_FAULT != 0 {
            self.tell_runtime_of_page_fault(self.hardware.gpu_with_id(event.gpu_id).ok_or(Errno::ENODEV)?);
        }
        if event.exceptions & exception::RUNTIME != 0 {
            self.debugging()?.holds_runtime = false;
        }
        match event.exceptions & !(exception::PAGE_FAULT | exception::RUNTIME) {
            0 => Ok(()),
            rest => self.tell_runtime(event.queue_id, rest),
        }
    }

    fn want_exceptions(&mut self, wanted: u64) -> Outcome {
        let debugging = self.debugging()?;
        debugging.wanted = wanted;
        if debugging.pending.values().any(|pending| pending & wanted != 0) {
            debugging.notifier.wake();
        }
        Ok(())
    }

    /// Changes the settings of every GPU, and returns what they were.
    fn change_settings(&mut self, change: impl Fn(&mut DebugSettings)) -> Outcome<DebugSettings> {
        self.fill_gpus();
        let settings = &mut self.debugging()?.settings;
        let previous = settings[0];
        settings.iter_mut().for_each(change);
        Ok(previous)
    }

    fn override_traps(&mut self, request: abi::LaunchOverride) -> Outcome<abi::LaunchOverride> {
        const MODES: u32 = 2;
        let abi::LaunchOverride { mode, traps, which } = request;
        if mode >= MODES {
            return Err(Errno::EPERM.into());
        }
        if which & !SUPPORTED_TRAPS != 0 {
            return Err(Errno::EACCES.into());
        }
        let previous =
            self.change_settings(|settings| settings.traps = settings.traps & !which | traps & which)?;
        Ok(abi::LaunchOverride { mode, traps: previous.traps, which: SUPPORTED_TRAPS })
    }

    fn set_launch_mode(&mut self, mode: u32) -> Outcome {
        let mode = match mode {
            0 => LaunchMode::Running,
            1 => LaunchMode::Halted,
            3 => LaunchMode::Stepping,
            _ => return Err(Errno::EINVAL.into()),
        };
        self.change_settings(|settings| settings.launch_mode = mode)?;
        Ok(())
    }

    fn set_flags(&mut self, flags: u32) -> Outcome<u32> {
        let supported = if self.hardware.model().precise_memory { PRECISE_MEMORY } else { 0 };
        if flags & !supported != 0 {
            return Err(Errno::EACCES.into());
        }
        let previous =
            self.change_settings(|settings| settings.precise_memory = flags & PRECISE_MEMORY != 0)?;
        Ok(previous.precise_memory.into())
    }

    fn watchpoints(&mut self, gpu_id: u32) -> Result<&mut [Option<Watchpoint>], Errno> {
        let gpu = self.hardware.gpu_with_id(gpu_id).ok_or(Errno::ENODEV)?;
        Ok(&mut self.debugging()?.settings[gpu].watchpoints)
    }

    fn set_watch(&mut self, request: abi::SetWatch) -> Outcome<abi::SetWatch> {
        const MODES: [WatchMode; 4] =
            [WatchMode::Read, WatchMode::NonRead, WatchMode::Atomic, WatchMode::All];
        let mode = *MODES.get(request.mode as usize).ok_or(Errno::EINVAL)?;
        let slots = self.watchpoints(request.gpu_id)?;
        let id = slots.iter().position(Option::is_none).ok_or(Errno::ENOMEM)?;
        // The upper half of an address always counts.
        let mask = u64::MAX << 32 | u64::from(request.mask);
        slots[id] = Some(Watchpoint { address: request.address, mask, mode });
        Ok(abi::SetWatch { id: id as u32, ..request })
    }

    fn clear_watch(&mut self, request: abi::ClearWatch) -> Outcome {
        let slot = self.watchpoints(request.gpu_id)?.get_mut(request.id as usize);
        slot.and_then(Option::take).ok_or(Errno::EINVAL)?;
        Ok(())
    }

    fn suspend_queues(&mut self, arguments: Arguments) -> Outcome<u32> {
        let abi::SuspendQueues { clear, queues } = arguments.get()?;
        let mut ids: Vec<u32> = arguments.memory.read_array(queues.ids, queues.count, MAX_QUEUES)?;
        let mut all_saved = true;
        for id in &mut ids {
            // A queue that the debugger has not yet seen may be a new one with an old id.
            let is_new = self.debugging()?.collect(Source::Queue(*id), 0) & exception::QUEUE_NEW != 0;
            match self.queue_with_conditions(*id).filter(|_| !is_new) {
                Some((queue, conditions)) => all_saved &= queue.suspend(&conditions),
                None => *id |= INVALID_QUEUE,
            }
        }
        if !all_saved {
            return Err(Unfinished::Blocked { at_most: Duration::MAX });
        }
        self.deliver_interrupts();
        for &id in &ids {
            self.debugging()?.collect(Source::Queue(id), clear);
        }
        report_queues(arguments, queues, &ids)
    }

    fn resume_queues(&mut self, arguments: Arguments) -> Outcome<u32> {
        let queues: abi::QueueList = arguments.get()?;
        let mut ids: Vec<u32> = arguments.memory.read_array(queues.ids, queues.count, MAX_QUEUES)?;
        for id in &mut ids {
            match self.queues.get_mut(id) {
                Some(queue) => queue.resume(),
                None => *id |= INVALID_QUEUE,
            }
        }
        report_queues(arguments, queues, &ids)
    }
}

/// Hands back the list with the invalid queues marked, and counts the others.
fn report_queues(arguments: Arguments, list: abi::QueueList, ids: &[u32]) -> Outcome<u32> {
    arguments.memory.write_array(list.ids, ids)?;
    Ok(ids.iter().filter(|&id| id & INVALID_QUEUE == 0).count() as u32)
}
