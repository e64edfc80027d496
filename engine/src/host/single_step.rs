//! Moves one thread by one instruction, which may lie under a breakpoint.

use anyhow::Result;
use nix::unistd::Pid;
use wavebreak_api::{CodeAddress, Signal};

use super::ptrace::{self, Pace};
use super::system_calls::goes_on_in_kernel;
use super::thread::Halt;
use super::threads::Threads;
use crate::memory::Memory;

const SYSCALL: [u8; 2] = [0x0f, 0x05];
/// The mask of the signals that can wait: all but those that an instruction raises itself, and SIGSTOP.
pub const ASYNCHRONOUS_SIGNALS: u64 = !(bit(libc::SIGSEGV)
    | bit(libc::SIGBUS)
    | bit(libc::SIGFPE)
    | bit(libc::SIGILL)
    | bit(libc::SIGTRAP)
    | bit(libc::SIGSYS)
    | bit(libc::SIGABRT)
    | bit(libc::SIGSTOP));

impl Threads {
    /// Executes the instruction at the pc. The thread ends up with a `halt`, unless the instruction is a
    /// system call: that may wait for ever, so the thread is left running, and halts when it returns.
    pub fn single_step(&mut self, tid: Pid, memory: &Memory) -> Result<()> {
        if goes_on_in_kernel(tid)? {
            return self.get(tid)?.resume(Pace::SingleStep);
        }
        let pc = self.get(tid)?.pc()?;
        if memory.has_site(pc) {
            self.stop_all()?;
        }
        if !is_syscall(pc, memory) {
            return memory.without_site(pc, || self.move_and_wait(tid, Pace::SingleStep))?;
        }
        memory.without_site(pc, || self.move_and_wait(tid, Pace::ToSyscall))??;
        match self.get(tid) {
            Ok(thread) if matches!(thread.halt, Some(Halt::Syscall { .. })) => {
                thread.halt = None;
                thread.resume(Pace::SingleStep)
            }
            _ => Ok(()),
        }
    }

    /// The site that a thread has been seen at, if the instruction under that is what it does next.
    pub fn site_to_pass(&mut self, tid: Pid, memory: &Memory) -> Result<Option<CodeAddress>> {
        let thread = self.get(tid)?;
        let Some(site) = thread.state.seen_at.filter(|&site| memory.has_site(site)) else { return Ok(None) };
        // With a signal to deliver, or a system call to restart, something else comes first.
        Ok((thread.pc()? == site && thread.state.signal.is_none() && !goes_on_in_kernel(tid)?)
            .then_some(site))
    }

    /// Takes a thread past the site at its pc, if it has been seen there, so that it can run on.
    pub fn pass_site(&mut self, tid: Pid, memory: &Memory) -> Result<()> {
        let site = self.site_to_pass(tid, memory)?;
        self.get(tid)?.state.seen_at = None;
        let Some(site) = site else { return Ok(()) };
        self.stop_all()?;
        let pace = if is_syscall(site, memory) { Pace::ToSyscall } else { Pace::SingleStep };
        memory.without_site(site, || self.move_and_wait(tid, pace))??;
        if let Ok(thread) = self.get(tid) {
            thread.halt.take_if(|halt| *halt == Halt::Stepped && thread.watch_hits.is_empty());
        }
        Ok(())
    }

    /// A signal that arrives first is put back in the queue, or a fast timer would keep the thread from moving.
    pub(super) fn move_and_wait(&mut self, tid: Pid, pace: Pace) -> Result<()> {
        let mut own_mask = None;
        loop {
            self.get(tid)?.resume(pace)?;
            self.await_stop(tid)?;
            let Ok(thread) = self.get(tid) else { return Ok(()) };
            match thread.halt {
                Some(Halt::Signal(signal)) if is_asynchronous(signal) && own_mask.is_none() => {
                    own_mask = Some(ptrace::signal_mask(tid)?);
                    ptrace::set_signal_mask(tid, ASYNCHRONOUS_SIGNALS)?;
                    // Delivering a blocked signal queues it again, with its details.
                    (thread.halt, thread.state.signal) = (None, Some(signal));
                }
                // A request to stop was left over from earlier.
                None => {}
                _ => {
                    thread.has_put_off_signal = own_mask.is_some() && thread.halt == Some(Halt::Stepped);
                    return Ok(own_mask.map_or(Ok(()), |mask| ptrace::set_signal_mask(tid, mask))?);
                }
            }
        }
    }
}

pub(super) fn is_asynchronous(signal: Signal) -> bool {
    ASYNCHRONOUS_SIGNALS & bit(signal.0) != 0
}

const fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

fn is_syscall(address: CodeAddress, memory: &Memory) -> bool {
    let mut bytes = [0; 2];
    memory.read_fresh(address.0, &mut bytes);
    bytes == SYSCALL
}
