//! Calls a function of the program on a stopped thread, and leaves the thread as it was.
//!
//! Only that thread runs, and breakpoints are out of the way. Whatever goes wrong, its registers are
//! put back, so the program can go on.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::ptrace as trace;
use nix::unistd::Pid;
use wavebreak_api::CodeAddress;
use wavebreak_inspect::{CallResult, FunctionCall};

use super::ptrace::{self, Pace, Status, Wait};
use super::registers::{XSAVE_PARTS_IN_USE, XSAVE_X87, XSAVE_XMM};
use super::single_step::ASYNCHRONOUS_SIGNALS;
use super::system_calls;
use crate::bridge::Cancellation;
use crate::memory::{Memory, Trap};

const DIRECTION_FLAG: u64 = 1 << 10;
const SSE_STATE: u8 = 0b10;
const LONGEST_NAP: Duration = Duration::from_millis(10);

pub struct Caller<'a> {
    pub tid: Pid,
    pub memory: &'a Memory,
    /// Code that never runs again, for the function to return to: the program's entry.
    pub landing: CodeAddress,
    pub cancellation: &'a Cancellation,
}

impl Caller<'_> {
    pub fn call(&self, call: &FunctionCall) -> Result<CallResult> {
        let tid = self.tid;
        let (registers, mut extended) = (ptrace::registers(tid)?, ptrace::extended_state(tid)?);
        ensure!(
            !system_calls::is_under_way(tid)?,
            "Cannot call a function from within a system call; use \"stepi\" first."
        );
        let (signal, mask) = (trace::getsiginfo(tid)?, ptrace::signal_mask(tid)?);

        let result = self.memory.with_only_trap_at(self.landing, || {
            ptrace::set_signal_mask(tid, ASYNCHRONOUS_SIGNALS)?;
            self.set_up(call, registers, extended.clone())?;
            self.run()
        });
        self.memory.note_change();
        let restored = (|| {
            ptrace::set_registers(tid, registers)?;
            ptrace::set_extended_state(tid, &mut extended)?;
            trace::setsiginfo(tid, &signal)?;
            ptrace::set_signal_mask(tid, mask)
        })();
        let result = result??;
        restored.context("Cannot restore the thread after the call")?;
        Ok(result)
    }

    fn set_up(
        &self,
        call: &FunctionCall,
        mut registers: libc::user_regs_struct,
        mut extended: Vec<u8>,
    ) -> Result<()> {
        registers.rsp = call.stack_pointer.wrapping_sub(size_of::<u64>() as u64);
        self.memory.write(registers.rsp, &[&self.landing.0.to_le_bytes()[..], &call.stack].concat())?;
        let libc::user_regs_struct { rdi, rsi, rdx, rcx, r8, r9, .. } = &mut registers;
        [rdi, rsi, rdx, rcx, r8, r9]
            .into_iter()
            .zip(&call.integers)
            .for_each(|(register, &value)| *register = value);
        registers.rax = call.vectors.len() as u64;
        registers.rip = call.function.0;
        registers.eflags &= !DIRECTION_FLAG;
        // An interrupted system call must not restart in the function.
        registers.orig_rax = u64::MAX;
        ptrace::set_registers(self.tid, registers)?;

        let vectors = call.vectors.as_flattened();
        extended[XSAVE_XMM..][..vectors.len()].copy_from_slice(vectors);
        extended[XSAVE_PARTS_IN_USE] |= SSE_STATE;
        Ok(ptrace::set_extended_state(self.tid, &mut extended)?)
    }

    fn run(&self) -> Result<CallResult> {
        let is_cancelled = self.cancellation.watch();
        loop {
            ptrace::resume(self.tid, Pace::Run, None)?;
            match self.await_status(&is_cancelled)? {
                Status::Signal(signal) if signal.0 == libc::SIGTRAP => {
                    let registers = ptrace::registers(self.tid)?;
                    if registers.rip == self.landing.0 + Trap::Host.bytes().len() as u64 {
                        return self.result(&registers);
                    }
                }
                Status::Signal(signal) => bail!(
                    "The function was stopped by {}, {}; the thread is back where it was before the call.",
                    signal.name(),
                    signal.description()
                ),
                Status::Event(libc::PTRACE_EVENT_STOP) if is_cancelled() => {
                    bail!("The call was abandoned; any lock that the function had taken is still held.")
                }
                Status::Event(libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK) => {
                    let child = Pid::from_raw(trace::getevent(self.tid)? as i32);
                    ptrace::wait(Some(child), Wait::Block)?;
                    trace::detach(child, None)?;
                }
                Status::Ended(_) | Status::Event(libc::PTRACE_EVENT_EXIT | libc::PTRACE_EVENT_EXEC) => {
                    ptrace::resume(self.tid, Pace::Run, None)?;
                    bail!("The program ended during the call.")
                }
                Status::Event(_) | Status::Syscall => {}
            }
        }
    }

    fn await_status(&self, is_cancelled: impl Fn() -> bool) -> Result<Status> {
        let mut nap = Duration::from_micros(20);
        loop {
            if let Some((_, status)) = ptrace::wait(Some(self.tid), Wait::Poll)? {
                return Ok(status);
            }
            if is_cancelled() {
                trace::interrupt(self.tid)?;
            }
            std::thread::sleep(nap);
            nap = LONGEST_NAP.min(2 * nap);
        }
    }

    fn result(&self, registers: &libc::user_regs_struct) -> Result<CallResult> {
        fn pair<const SIZE: usize>(state: &[u8], start: usize) -> [[u8; SIZE]; 2] {
            [0, 16].map(|offset| std::array::from_fn(|byte| state[start + offset + byte]))
        }
        let state = ptrace::extended_state(self.tid)?;
        Ok(CallResult {
            integers: [registers.rax, registers.rdx],
            vectors: pair(&state, XSAVE_XMM),
            x87: pair(&state, XSAVE_X87),
        })
    }
}
