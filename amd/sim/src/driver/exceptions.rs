//! Routes interrupts: an exception goes to the debugger if that has asked for it, and else to the runtime.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::unistd::Pid;
use wavebreak_isa::{Access, Fault, FaultKind};

use super::call::Outcome;
use super::process::Process;
use crate::abi::{PageFault, exception};
use crate::hardware::{self, Hardware};
use crate::procfs;
use crate::queue::{Interrupt, Queue};

const LATEST_WAKE_UP_MICROSECONDS: u64 = 3000;

/// What an exception is about, in the order in which the debugger hears of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Queue(u32),
    Gpu(usize),
    Process,
}

/// The pipe through which a debugger is woken.
pub struct Notifier {
    pipe: File,
    /// Chooses the delays of an unkind GPU.
    lateness: Option<fastrand::Rng>,
    due: Option<Instant>,
}

impl Notifier {
    pub fn open(hardware: &Hardware, debugger: Pid, descriptor: u32) -> io::Result<Notifier> {
        let path = format!("/proc/{debugger}/fd/{descriptor}");
        let pipe = File::options().append(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        let lateness = hardware.seed.filter(|_| hardware.unkind).map(fastrand::Rng::with_seed);
        Ok(Notifier { pipe, lateness, due: None })
    }

    pub fn wake(&mut self) {
        let delay = self.lateness.as_mut().map_or(0, |random| random.u64(..LATEST_WAKE_UP_MICROSECONDS));
        self.due.get_or_insert(Instant::now() + Duration::from_micros(delay));
        self.wake_if_due();
    }

    fn wake_at_once(&mut self) {
        self.due = Some(Instant::now());
        self.wake_if_due();
    }

    pub fn wake_if_due(&mut self) {
        if self.due.take_if(|due| *due <= Instant::now()).is_some() {
            // A full pipe wakes the debugger just as well.
            let _ = self.pipe.write(b".");
        }
    }

    pub fn is_due_later(&self) -> bool {
        self.due.is_some()
    }
}

impl Process {
    pub fn deliver_interrupts(&mut self) {
        let mut raised = Vec::new();
        for queue in self.queues_mut() {
            let (id, gpu) = (queue.id, queue.gpu);
            raised.extend(queue.take_interrupts().into_iter().map(|interrupt| (id, gpu, interrupt)));
        }
        for (queue, gpu, interrupt) in raised {
            match interrupt {
                Interrupt::Event(id) => self.events.interrupt(id),
                Interrupt::FlushCaches => {
                    self.queues_mut().filter(|queue| queue.gpu == gpu).for_each(Queue::forget_code);
                }
                Interrupt::Complaint(message) => procfs::tell(self.pid, &message),
                Interrupt::PageFault(fault) => {
                    self.gpus[gpu].page_fault.get_or_insert(describe(fault, gpu));
                    if !self.tell_debugger(Source::Gpu(gpu), exception::PAGE_FAULT) {
                        self.tell_runtime_of_page_fault(gpu);
                    }
                }
                Interrupt::Exceptions(exceptions) => {
                    if !self.tell_debugger(Source::Queue(queue), exceptions) {
                        // Fails only for a runtime that has not asked to be told.
                        let _ = self.tell_runtime(queue, exceptions);
                    }
                }
            }
        }
    }

    /// Records exceptions for a debugger, and tells whether there is one that wants them.
    pub fn tell_debugger(&mut self, source: Source, exceptions: u64) -> bool {
        let Some(debugging) = &mut self.debugging else { return false };
        *debugging.pending.entry(source).or_default() |= exceptions;
        let wanted = debugging.wanted & exceptions != 0;
        match source {
            _ if !wanted => {}
            // This comes from the process's own call, and not by an interrupt.
            Source::Process => debugging.notifier.wake_at_once(),
            Source::Queue(_) | Source::Gpu(_) => debugging.notifier.wake(),
        }
        wanted
    }

    pub fn forget_exceptions_of_queue(&mut self, id: u32) {
        if let Some(debugging) = &mut self.debugging {
            debugging.pending.remove(&Source::Queue(id));
        }
    }

    /// After this nothing of the process runs on that GPU again.
    pub fn tell_runtime_of_page_fault(&mut self, gpu: usize) {
        self.queues_mut().filter(|queue| queue.gpu == gpu).for_each(|queue| queue.fail());
        let unknown = PageFault { gpu_id: hardware::gpu_id(gpu), imprecise: 1, ..PageFault::default() };
        self.events.report_page_fault(self.gpus[gpu].page_fault.unwrap_or(unknown));
    }

    pub fn tell_runtime(&mut self, queue: u32, exceptions: u64) -> Outcome {
        let Some(queue) = self.queues.get(&queue) else { return Ok(()) };
        let event = queue.post_error(exceptions).map_err(|_| Errno::EFAULT)?;
        self.events.set(event)
    }
}

fn describe(fault: Fault, gpu: usize) -> PageFault {
    PageFault {
        not_present: (fault.kind == FaultKind::Unmapped).into(),
        read_only: (fault.kind == FaultKind::ReadOnly).into(),
        no_execute: (fault.access == Access::Execute).into(),
        address: fault.address & !0xfff,
        gpu_id: hardware::gpu_id(gpu),
        ..PageFault::default()
    }
}
