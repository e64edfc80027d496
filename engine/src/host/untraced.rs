//! What Linux leaves in threads whose tracer dies, and what then ends them with SIGTRAP: their debug
//! registers, and the flag of a single step.

use anyhow::Result;
use nix::sys::ptrace as trace;
use nix::unistd::Pid;

use super::ptrace::{self, Pace};
use super::system_calls;
use super::threads::Threads;
use crate::task::TaskNumbers;

impl Threads {
    /// Takes both out of the stopped threads, with no effect on what they do once we resume them.
    pub fn make_safe_to_lose(&mut self) -> Result<()> {
        let mut stepped = Vec::new();
        for thread in self.iter_mut().filter(|thread| !thread.is_running()) {
            thread.disarm()?;
            // Another stop would lose the details of a signal, or finish a system call.
            let is_plainly_stopped = thread.halt.is_none() && thread.state.signal.is_none();
            if thread.has_trap_flag && is_plainly_stopped && !system_calls::is_under_way(thread.tid)? {
                stepped.push(thread.tid);
            }
        }
        stepped.into_iter().try_for_each(|tid| self.clear_trap_flag(tid))
    }

    /// Only a resumption clears it. Having been asked to stop, the thread does so before its first instruction.
    fn clear_trap_flag(&mut self, tid: Pid) -> Result<()> {
        trace::interrupt(tid)?;
        ptrace::resume(tid, Pace::Run, None)?;
        let thread = self.get(tid)?;
        (thread.pace, thread.has_trap_flag) = (Some(Pace::Run), false);
        self.await_stop(tid)
    }
}

/// For a process that has lost its tracer.
pub fn clear_debug_registers(pid: Pid) -> Result<()> {
    let mut threads = Threads::new(pid, TaskNumbers::default());
    let seized = threads.seize_all();
    threads.detach(|_| true).and(seized)
}
