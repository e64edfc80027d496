//! Takes a thread away from a function's entry, and notes its call.

use anyhow::Result;
use nix::unistd::Pid;
use wavebreak_api::{CodeAddress, Task, TaskNumber};
use wavebreak_calls::{Batching, FunctionId};

use super::statistics::Record;
use crate::host::ptrace;
use crate::memory::Owner;
use crate::process::Process;
use crate::shared::Shared;

/// A thread that stands where a call begins.
pub(super) struct Beginning {
    pub tid: Pid,
    pub thread: TaskNumber,
    pub entry: CodeAddress,
    /// Absent for a frame terminator that is the program's own function.
    pub function: Option<FunctionId>,
    pub return_address: CodeAddress,
    pub registers: libc::user_regs_struct,
}

impl Process {
    /// Whether a thread at an entry was sent there by the program, and not by an API's library or by us.
    pub fn is_programs_call(&mut self, task: Task) -> Result<bool> {
        let registers = ptrace::registers(self.threads.numbered(task.number())?.tid)?;
        let return_address = self.memory.read_u64(registers.rsp).unwrap_or_default();
        let is_own_function = self.modules.api_function_at(CodeAddress(registers.rip)).is_none();
        Ok(is_own_function
            || (self.calls.is_from_program(return_address) && !self.calls.flags.is_probing(task.number())))
    }

    /// Takes a thread past the site at its pc, if it has been seen there, so that it can run on.
    pub fn pass_site(&mut self, shared: &mut Shared, tid: Pid) -> Result<()> {
        let seen_at = self.threads.get(tid)?.state.seen_at;
        let Some(call) = seen_at.map(|site| self.beginning_at(tid, site)).transpose()?.flatten() else {
            return self.threads.pass_site(tid, &self.memory);
        };
        if self.probe_before(&call)? || self.leave_to_counter(shared, &call)? {
            // Making the counter may have seen the thread end.
            self.threads.get(tid).into_iter().for_each(|thread| thread.state.seen_at = None);
            return Ok(());
        }
        self.depart(shared, &call, |process| process.threads.pass_site(tid, &process.memory))
    }

    /// Executes the instruction at a thread's pc.
    pub fn single_step(&mut self, shared: &mut Shared, tid: Pid, pc: CodeAddress) -> Result<()> {
        let step = |process: &mut Process| process.threads.single_step(tid, &process.memory);
        match self.beginning_at(tid, pc)? {
            Some(call) => self.depart(shared, &call, step),
            None => step(self),
        }
    }

    /// The statistics at a stop include the call that it is at, so that a frame's last call ends it.
    pub fn count_standing_call(&mut self, shared: &mut Shared, task: Task) -> Result<()> {
        if task.is_wave() || !self.calls.wants.counts {
            return Ok(());
        }
        let (tid, pc) = (self.threads.numbered(task.number())?.tid, self.pc(task)?);
        let Some(call) = self.beginning_at(tid, pc)? else { return Ok(()) };
        self.memory.withdraw_jump(pc);
        if self.calls.counted_early.insert(call.thread, pc) != Some(pc) {
            self.count(shared, &call)?;
        }
        Ok(())
    }

    /// `None` unless the thread's next act is to begin a call that is wanted.
    fn beginning_at(&mut self, tid: Pid, entry: CodeAddress) -> Result<Option<Beginning>> {
        let is_wanted =
            self.memory.owners(entry).iter().any(|owner| matches!(owner, Owner::ApiEntry | Owner::Counter));
        let thread = self.threads.get(tid)?;
        if !is_wanted || thread.state.signal.is_some() {
            return Ok(None);
        }
        let (thread, registers) = (thread.number, ptrace::registers(tid)?);
        let return_address = CodeAddress(self.memory.read_u64(registers.rsp).unwrap_or_default());
        let function = self.modules.api_function_at(entry);
        let call = Beginning { tid, thread, entry, function, return_address, registers };
        Ok((registers.rip == entry.0 && !self.calls.flags.is_probing(thread)).then_some(call))
    }

    fn depart(
        &mut self,
        shared: &mut Shared,
        call: &Beginning,
        step: impl FnOnce(&mut Process) -> Result<()>,
    ) -> Result<()> {
        let pending = self.prepare_for_return(shared, call)?;
        step(self)?;
        if !self.threads.get(call.tid).and_then(|thread| thread.pc()).is_ok_and(|pc| pc != call.entry) {
            return Ok(());
        }
        if self.calls.counted_early.remove(&call.thread) != Some(call.entry) && self.calls.wants.counts {
            self.count(shared, call)?;
        }
        pending.into_iter().for_each(|pending| self.await_return(call.thread, pending));
        Ok(())
    }

    /// Does what the function's counter would.
    fn count(&mut self, shared: &mut Shared, call: &Beginning) -> Result<()> {
        self.count_all_recorded_calls(shared)?;
        let libc::user_regs_struct { rdi, rsi, rdx, rcx, r8, r9, fs_base: thread, .. } = call.registers;
        let Some(function) = call.function else {
            shared.statistics.end_frame(self.calls.contexts.of_opengl(thread));
            return Ok(());
        };
        let arguments = [rdi, rsi, rdx, rcx, r8, r9];
        if let Some(Batching::MultiDraw { counts, draws }) = function.function().role.batching {
            self.count_draws(shared, thread, arguments[counts], arguments[draws] as i32);
        }
        let record = Record { function, thread, return_address: call.return_address.0, arguments };
        self.calls.count(&mut shared.statistics, &record);
        Ok(())
    }
}
