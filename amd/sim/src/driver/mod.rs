//! A model of amdkfd, the kernel's driver for compute on AMD GPUs.

mod allocations;
mod call;
mod debug;
mod drm;
mod events;
mod exceptions;
mod process;
mod queues;
mod snapshots;
mod tally;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::unistd::Pid;

use crate::abi;
use crate::hardware::{FIRST_RENDER_MINOR, Hardware};
use crate::memory::Allocation;
use crate::procfs;
use crate::queue::Turn;
use call::Outcome;
pub use call::{Call, FileId, Unfinished};
use process::Process;
pub use tally::Tally;

/// The type bytes of the two drivers' ioctls.
pub const KFD_IOCTLS: u8 = b'K';
pub const DRM_IOCTLS: u8 = b'd';

/// Ringing a doorbell is a plain store, so doorbells are polled: the longer all is quiet, the more seldom.
const SHORTEST_POLL: Duration = Duration::from_micros(20);
const LONGEST_POLL: Duration = Duration::from_millis(5);
const HOUSEKEEPING: Duration = Duration::from_millis(100);

pub struct Driver {
    hardware: Hardware,
    processes: Vec<Process>,
    tally: Tally,
    turns_taken: u64,
    turns_out: usize,
    /// A blocked call may be able to finish.
    news: bool,
    last_activity: Instant,
    last_housekeeping: Instant,
}

impl Driver {
    pub fn new(hardware: Hardware, tally: Tally) -> Driver {
        let now = Instant::now();
        Driver {
            hardware,
            processes: Vec::new(),
            tally,
            turns_taken: 0,
            turns_out: 0,
            news: false,
            last_activity: now,
            last_housekeeping: now,
        }
    }

    pub fn is_device(&self, path: &Path) -> bool {
        let minor = path.to_str().and_then(|path| path.strip_prefix("/dev/dri/renderD")?.parse::<u32>().ok());
        let gpu = minor.and_then(|minor| minor.checked_sub(FIRST_RENDER_MINOR));
        path == Path::new("/dev/kfd") || gpu.is_some_and(|gpu| (gpu as usize) < self.hardware.gpus)
    }

    /// One file serves a process as `/dev/kfd` and as every render node.
    pub fn open(&mut self, thread: Pid) -> io::Result<Arc<File>> {
        self.forget_dead_processes();
        let pid = procfs::process_of(thread).ok_or(Errno::ESRCH)?;
        let index = self.find_or_add(pid, thread)?;
        Ok(self.processes[index].allocations.file().clone())
    }

    pub fn owns(&self, file: FileId) -> bool {
        self.processes.iter().any(|process| process.file == file)
    }

    pub fn ioctl(&mut self, call: &Call) -> Outcome<u32> {
        let process = self.processes.iter_mut().find(|process| process.file == call.file);
        // The descriptor is of no use to a forked child.
        let process =
            process.filter(|process| procfs::is_thread_of(call.thread, process.pid)).ok_or(Errno::EBADF)?;
        let memory = process.memory.clone();
        let arguments = call.arguments(&memory);
        let outcome = match (call.kind(), call.number()) {
            (DRM_IOCTLS, number) => drm::ioctl(&self.hardware, number, arguments).map(|()| 0),
            (_, abi::request::DEBUG_TRAP) => {
                let debugger = process.pid;
                self.debug(debugger, call, arguments)
            }
            _ => process.ioctl(call, arguments).map(|()| 0),
        };
        if outcome.is_ok() {
            self.last_activity = Instant::now();
        }
        outcome
    }

    /// Memory at `address` that the process it belongs to has mapped without access.
    pub fn hidden_allocations_at(&self, address: u64) -> impl Iterator<Item = (Pid, &Allocation)> {
        self.processes
            .iter()
            .filter_map(move |process| Some((process.pid, process.allocations.hidden_at(address)?)))
    }

    /// Does everything that needs no wave to run.
    pub fn advance(&mut self) {
        let now = Instant::now();
        if now - self.last_housekeeping >= HOUSEKEEPING {
            self.last_housekeeping = now;
            self.forget_dead_processes();
            // On hardware, a running loop may never meet a new breakpoint unless its queue is suspended.
            if !self.hardware.unkind {
                self.processes.iter_mut().flat_map(Process::queues_mut).for_each(|queue| queue.forget_code());
            }
        }
        for process in &mut self.processes {
            if process.advance() {
                self.last_activity = now;
            }
        }
    }

    /// How soon [`Driver::advance`] wants to be called, even if nothing else happens.
    pub fn next_look(&self) -> Option<Duration> {
        if self.processes.iter().any(Process::needs_polling) {
            return Some((self.last_activity.elapsed() / 8).clamp(SHORTEST_POLL, LONGEST_POLL));
        }
        (!self.processes.is_empty()).then_some(HOUSEKEEPING)
    }

    pub fn has_news(&self) -> bool {
        self.news || self.processes.iter().any(|process| process.events.changed)
    }

    pub fn take_news(&mut self) -> bool {
        let news = self.has_news();
        self.news = false;
        self.processes.iter_mut().for_each(|process| process.events.changed = false);
        news
    }

    pub fn has_work(&self) -> bool {
        self.processes.iter().flat_map(Process::queues).any(|queue| queue.has_work())
    }

    pub fn has_turns_out(&self) -> bool {
        self.turns_out > 0
    }

    /// Takes work from the queue that has waited longest. Bring it back to [`Driver::finish_turn`].
    pub fn take_turn(&mut self) -> Option<Turn> {
        let waiting = self.processes.iter().enumerate().flat_map(|(index, process)| {
            process
                .queues()
                .filter(|queue| queue.has_work())
                .map(move |queue| (queue.last_turn, index, queue.id))
        });
        let (_, index, id) = waiting.min()?;
        self.turns_taken += 1;
        let turn = self.processes[index].take_turn(id, self.turns_taken)?;
        self.turns_out += 1;
        Some(turn)
    }

    pub fn finish_turn(&mut self, turn: Turn) {
        self.turns_out -= 1;
        // The queue or its process may have gone meanwhile.
        for process in &mut self.processes {
            let Some(queue) = process.queues_mut().find(|queue| queue.gave(&turn)) else { continue };
            queue.finish_turn(turn);
            self.news |= queue.is_being_suspended();
            if process.advance() {
                self.last_activity = Instant::now();
                self.news = true;
            }
            return;
        }
    }

    fn find(&self, pid: Pid) -> Option<usize> {
        self.processes.iter().position(|process| process.pid == pid)
    }

    fn find_or_add(&mut self, pid: Pid, thread: Pid) -> io::Result<usize> {
        if let Some(index) = self.find(pid) {
            return Ok(index);
        }
        self.processes.push(Process::new(self.hardware, pid, thread)?);
        Ok(self.processes.len() - 1)
    }

    /// As in the real driver, a process's state goes with its memory: at exit, and at exec.
    fn forget_dead_processes(&mut self) {
        let dead = self.processes.extract_if(.., |process| process.memory.is_gone());
        for pid in dead.map(|process| process.pid).collect::<Vec<_>>() {
            for debugged in self.processes.iter_mut().filter(|process| process.is_debugged_by(pid)) {
                debugged.end_debugging();
            }
            self.news = true;
        }
    }
}
