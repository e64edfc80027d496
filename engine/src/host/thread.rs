//! One traced thread, and why it has stopped.

use std::mem::{replace, take};
use std::rc::Rc;

use anyhow::Result;
use nix::sys::ptrace as trace;
use nix::unistd::Pid;
use wavebreak_api::{CodeAddress, Signal, TaskNumber, ThreadInfo};

use super::RecordedThread;
use super::debug_registers::{self, Slot};
use super::out_of_line::OnDetour;
use super::ptrace::{self, Pace};
use crate::memory::Trap;
use crate::task::TaskState;

/// Why a thread stopped by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    /// It executed a breakpoint instruction; the pc is just past it.
    Trap,
    Stepped,
    Signal(Signal),
    /// The terminal sent SIGINT.
    Keyboard,
    /// It touched watched memory, and did nothing else of note.
    Watch,
    Syscall {
        number: u32,
        returned: bool,
    },
    Forked(Fork),
    VforkDone,
    Executed,
}

impl Halt {
    pub(super) fn of_signal(tid: Pid, signal: Signal) -> Result<Halt> {
        if !matches!(signal.0, libc::SIGTRAP | libc::SIGINT) {
            return Ok(Halt::Signal(signal));
        }
        Ok(match (signal.0, trace::getsiginfo(tid)?.si_code) {
            (libc::SIGINT, libc::SI_KERNEL) => Halt::Keyboard,
            (libc::SIGTRAP, libc::SI_KERNEL) => Halt::Trap,
            // A step over a system call reports TRAP_BRKPT, and one into a signal handler SIGTRAP itself.
            (libc::SIGTRAP, libc::TRAP_TRACE | libc::TRAP_BRKPT | libc::SIGTRAP) => Halt::Stepped,
            (libc::SIGTRAP, libc::TRAP_HWBKPT) => Halt::Watch,
            _ => Halt::Signal(signal),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fork {
    pub child: Pid,
    /// A vfork: the child borrows this memory until it executes another program or ends.
    pub shares_memory: bool,
    /// The catchpoints have had their turn.
    pub is_announced: bool,
}

impl Fork {
    pub fn kind(self) -> &'static str {
        if self.shares_memory { "vfork" } else { "fork" }
    }
}

pub struct Thread {
    pub number: TaskNumber,
    pub tid: Pid,
    /// By the user, in place of the program's name for it.
    pub given_name: Option<String>,
    /// How it was resumed; `None` while it is stopped.
    pub pace: Option<Pace>,
    /// Not yet judged. A thread is never resumed with one.
    pub halt: Option<Halt>,
    pub state: TaskState,
    /// The watched memory that it has touched, to be judged with its halt.
    pub watch_hits: Vec<Slot>,
    /// Its state, if it is from a core file. Its id may then be another process's by now.
    pub recorded: Option<Rc<RecordedThread>>,
    /// It was resumed in a copy of the instruction under a breakpoint.
    pub(super) detour: Option<OnDetour>,
    /// Its last single step went ahead of a signal, which is in its queue again.
    pub has_put_off_signal: bool,
    /// It is of another process, which shares the memory and so the breakpoints.
    pub(super) is_lodger: bool,
    /// A signal that we have sent it, and that it gets without being judged again.
    pub(super) sent: Option<Signal>,
    /// What its debug registers hold whenever it runs.
    pub(super) slots: Vec<Slot>,
    /// They are switched off until then.
    is_disarmed: bool,
    /// Its last move was a single step. Linux keeps it stepping even if its tracer dies.
    pub(super) has_trap_flag: bool,
    /// As last seen: it cannot be read while the thread runs.
    pointer: Option<u64>,
}

impl Thread {
    pub(super) fn new(number: TaskNumber, tid: Pid) -> Thread {
        Thread {
            number,
            tid,
            given_name: None,
            recorded: None,
            pace: None,
            halt: None,
            state: TaskState::default(),
            pointer: None,
            detour: None,
            has_put_off_signal: false,
            is_lodger: false,
            sent: None,
            watch_hits: Vec::new(),
            slots: Vec::new(),
            is_disarmed: false,
            has_trap_flag: false,
        }
    }

    /// The kernel has cleared its debug registers, and its code is another.
    pub(super) fn note_exec(&mut self) {
        (self.pointer, self.detour, self.slots) = (None, None, Vec::new());
    }

    pub fn is_running(&self) -> bool {
        self.pace.is_some()
    }

    /// For a thread whose halt is `Trap`.
    pub fn trap_address(&self) -> Result<CodeAddress> {
        Ok(self.pc()?.minus(Trap::Host.bytes().len() as u64))
    }

    pub fn pc(&self) -> Result<CodeAddress> {
        Ok(CodeAddress(self.general_register(std::mem::offset_of!(libc::user_regs_struct, rip))?))
    }

    pub fn stack_pointer(&self) -> Result<u64> {
        self.general_register(std::mem::offset_of!(libc::user_regs_struct, rsp))
    }

    pub fn set_pc(&self, pc: CodeAddress) -> Result<()> {
        let offset = std::mem::offset_of!(libc::user_regs_struct, rip);
        Ok(ptrace::set_register(self.tid, offset, pc.0)?)
    }

    pub fn info(&mut self) -> ThreadInfo {
        if self.pointer.is_none() && !self.is_running() {
            let base = self.general_register(std::mem::offset_of!(libc::user_regs_struct, fs_base));
            self.pointer = base.ok().filter(|&base| base != 0);
        }
        ThreadInfo { tid: self.tid.as_raw() as u32, pointer: self.pointer }
    }

    pub fn name(&self) -> String {
        if let Some(name) = &self.given_name {
            return name.clone();
        }
        if self.recorded.is_some() {
            return String::new();
        }
        super::thread_name::read(self.tid)
    }

    pub(super) fn set_slots(&mut self, slots: &[Slot]) -> nix::Result<()> {
        if self.slots != slots {
            debug_registers::program(self.tid, slots)?;
            (self.slots, self.is_disarmed) = (slots.into(), false);
        }
        Ok(())
    }

    pub(super) fn disarm(&mut self) -> nix::Result<()> {
        if !self.slots.is_empty() && !replace(&mut self.is_disarmed, true) {
            debug_registers::program(self.tid, &[])?;
        }
        Ok(())
    }

    /// Delivers its signal, if it has one.
    pub fn resume(&mut self, pace: Pace) -> Result<()> {
        if take(&mut self.is_disarmed) {
            debug_registers::program(self.tid, &self.slots)?;
        }
        let signal = self.state.signal.take();
        ptrace::resume(self.tid, pace, self.deliverable(signal)?)?;
        (self.pace, self.has_put_off_signal) = (Some(pace), false);
        self.has_trap_flag = pace == Pace::SingleStep;
        Ok(())
    }

    /// The signal to restart it with. One that its kind of stop would drop is sent instead.
    pub(super) fn deliverable(&mut self, mut signal: Option<Signal>) -> Result<Option<Signal>> {
        if let Some(signal) = signal.take_if(|_| !ptrace::takes_signal(self.tid)) {
            ptrace::send(self.tid, signal)?;
            self.sent = Some(signal);
        }
        Ok(signal)
    }
}
