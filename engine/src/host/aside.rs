//! Has a stopped thread execute an instruction for us, and leaves it stopped for what it was.

use anyhow::{Result, bail};
use nix::errno::Errno;
use nix::sys::ptrace as trace;
use nix::unistd::Pid;
use wavebreak_api::CodeAddress;

use super::ptrace;
use super::ptrace::Pace;
use super::thread::Halt;
use super::threads::Threads;

/// A system call's results from here to -1 are errors.
const LOWEST_ERROR: i64 = -4095;
/// A signal may come in place of the step.
const MOST_TRIES: usize = 8;

impl Threads {
    /// If something else than the step stops it, that is its halt from now on.
    pub fn step_aside(&mut self, tid: Pid) -> Result<()> {
        let details = trace::getsiginfo(tid)?;
        let thread = self.get(tid)?;
        let (halt, signal) = (thread.halt.take(), thread.state.signal.take());
        let earlier_hits = std::mem::take(&mut thread.watch_hits);
        self.move_and_wait(tid, Pace::SingleStep)?;

        let Ok(thread) = self.get(tid) else { return Ok(()) };
        thread.watch_hits.extend(earlier_hits);
        thread.state.signal = signal;
        if matches!(thread.halt, Some(Halt::Stepped | Halt::Trap)) {
            thread.halt = halt.or((!thread.watch_hits.is_empty()).then_some(Halt::Watch));
            trace::setsiginfo(tid, &details)?;
        }
        Ok(())
    }

    /// `instruction` is any `syscall` in the program. The thread must not be within a system call of its own.
    pub fn system_call(
        &mut self,
        tid: Pid,
        instruction: CodeAddress,
        number: i64,
        arguments: &[u64],
    ) -> Result<u64> {
        let own = ptrace::registers(tid)?;
        let [rdi, rsi, rdx, r10, r8, r9] =
            std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
        let mut now = libc::user_regs_struct {
            rip: instruction.0,
            rax: number as u64,
            rdi,
            rsi,
            rdx,
            r10,
            r8,
            r9,
            ..own
        };
        ptrace::set_registers(tid, now)?;
        for _ in 0..MOST_TRIES {
            if now.rip == instruction.0 {
                self.step_aside(tid)?;
                now = ptrace::registers(tid)?;
            }
        }
        ptrace::set_registers(tid, own)?;
        match now.rax as i64 {
            _ if now.rip == instruction.0 => bail!(Errno::EINTR),
            error @ LOWEST_ERROR..0 => bail!(Errno::from_raw(-error as i32)),
            _ => Ok(now.rax),
        }
    }
}
