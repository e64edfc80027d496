//! Lets the threads of a process go, so that none dies of a trap that was ours.

use anyhow::Result;
use nix::sys::ptrace as trace;
use wavebreak_api::Signal;

use super::debug_registers;
use super::ptrace::{self, Pace};
use super::thread::{Halt, Thread};
use super::threads::Threads;
use crate::ProcStatus;
use crate::memory::{Memory, Trap};

impl Threads {
    /// Stops them, and returns whether the process has ended instead: its result must not be lost.
    pub fn stop_or_end(&mut self) -> bool {
        let is_stopped = self.stop_all().and_then(|()| self.collect()).is_ok();
        if is_stopped && !self.is_recorded && self.iter().next().is_none() {
            self.await_exit();
        }
        self.exit.is_some()
    }

    /// Puts each stopped thread that has hit one of our sites back on it, as if it had not.
    pub fn rewind_traps(&mut self, memory: &Memory) -> Result<()> {
        self.collect_queued_traps()?;
        for thread in self.iter_mut().filter(|thread| thread.halt == Some(Halt::Trap)) {
            let site = thread.trap_address()?;
            if !memory.is_programs_own_trap(site, &Trap::Host) {
                thread.set_pc(site)?;
                thread.halt = None;
            }
        }
        Ok(())
    }

    /// A request to stop can overtake a trap, which then waits in the thread's queue of signals.
    fn collect_queued_traps(&mut self) -> Result<()> {
        let waiting = self.iter().filter(|thread| {
            thread.halt.is_none() && ProcStatus::of(thread.tid).has_queued(Signal(libc::SIGTRAP))
        });
        for tid in waiting.map(|thread| thread.tid).collect::<Vec<_>>() {
            self.get(tid)?.resume(Pace::SingleStep)?;
            self.await_stop(tid)?;
        }
        Ok(())
    }

    /// All are stopped, and no site is left. `passes` tells which signals the program gets.
    pub fn detach(&mut self, passes: impl Fn(Signal) -> bool) -> Result<()> {
        self.iter_mut().map(|thread| thread.detach(&passes)).fold(Ok(()), Result::and)
    }

    /// For when the process has left `memory`, by its end or for another program.
    pub fn release_lodgers(&mut self, memory: &Memory) -> Result<()> {
        let Some(mut lodgers) = self.take_lodgers() else { return Ok(()) };
        lodgers.stop_all()?;
        lodgers.rewind_traps(memory)?;
        memory.clear_host_traps(memory);
        lodgers.detach(|_| true)
    }
}

impl Thread {
    fn detach(&mut self, passes: impl Fn(Signal) -> bool) -> Result<()> {
        let signal = match self.halt {
            Some(Halt::Signal(signal)) => Some(signal),
            Some(Halt::Forked(fork)) => {
                // It may have been killed.
                let _ = trace::detach(fork.child, None);
                None
            }
            _ => self.state.signal,
        };
        debug_registers::program(self.tid, &[])?;
        Ok(ptrace::detach(self.tid, self.deliverable(signal.filter(|&signal| passes(signal)))?)?)
    }
}
