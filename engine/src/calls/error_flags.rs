//! Learns whether an OpenGL call has failed, without changing what the program sees.
//!
//! The only way is to call `glGetError`, which clears the context's flag. So the thread is sent there
//! (a probe), and what it finds is kept for the program's own next `glGetError`. The other threads run
//! meanwhile, since a driver may need one of them to answer.

use anyhow::{Context, Result};
use nix::unistd::Pid;
use rustc_hash::FxHashMap;
use wavebreak_api::{Api, ApiContext, CodeAddress, TaskNumber};
use wavebreak_calls::{Failing, FunctionId};

use super::entries::Beginning;
use super::returns::RETURN_ADDRESS_SIZE;
use super::{Arrival, ReturnedCall};
use crate::host::ptrace;
use crate::process::Process;
use crate::shared::Shared;

pub const GET_ERROR: &str = "glGetError";
const STACK_ALIGNMENT: u64 = 16;

#[derive(Default)]
pub struct ErrorFlags {
    /// By context or, where a thread's is not known, by its thread pointer.
    flags: FxHashMap<u64, Flag>,
    probes: FxHashMap<TaskNumber, Probe>,
    /// Where `glGetError` was last found.
    reader: Option<CodeAddress>,
}

#[derive(Default)]
struct Flag {
    /// The first error that the program has not asked for.
    kept: Option<u32>,
    /// The real flag was read after the last call, so whatever it holds next is the next call's.
    is_clear: bool,
    /// Between `glBegin` and `glEnd`, asking is itself an error.
    is_in_primitive: bool,
}

struct Probe {
    /// The call to blame; none if this only clears the flag before one.
    call: Option<ReturnedCall>,
    registers: libc::user_regs_struct,
    vector_registers: Vec<u8>,
}

impl ErrorFlags {
    pub fn keeps_any(&self) -> bool {
        self.flags.values().any(|flag| flag.kept.is_some()) || !self.probes.is_empty()
    }

    pub fn is_probing(&self, thread: TaskNumber) -> bool {
        self.probes.contains_key(&thread)
    }

    /// Where the probes return to.
    pub fn landings(&self) -> impl Iterator<Item = CodeAddress> {
        self.probes.values().map(|probe| CodeAddress(probe.registers.rip))
    }

    /// Calls go unchecked from now on.
    pub fn lose_track(&mut self) {
        self.flags.values_mut().for_each(|flag| *flag = Flag { kept: flag.kept, ..Flag::default() });
    }

    pub fn forget_context(&mut self, handle: u64) {
        self.flags.remove(&handle);
    }
}

impl Probe {
    fn stack_pointer(&self) -> u64 {
        self.registers.rsp - self.registers.rsp % STACK_ALIGNMENT
    }

    fn restore(&mut self, tid: Pid) -> Result<()> {
        ptrace::set_registers(tid, self.registers)?;
        Ok(ptrace::set_extended_state(tid, &mut self.vector_registers)?)
    }
}

impl Process {
    fn flag(&mut self, registers: &libc::user_regs_struct) -> &mut Flag {
        let holder = match self.calls.contexts.of_opengl(registers.fs_base) {
            Some(ApiContext::OpenGl(handle)) => handle,
            _ => registers.fs_base,
        };
        self.calls.flags.flags.entry(holder).or_default()
    }

    /// An error from before the catchpoint is not this call's. Returns whether the thread has been sent for it.
    pub(super) fn probe_before(&mut self, call: &Beginning) -> Result<bool> {
        let role = call.function.map(|id| id.function().role).unwrap_or_default();
        // Only a call that cannot be within a primitive shows that it is safe to ask.
        let is_checked = role.failing == Some(Failing::ByFlag) && !role.fits_in_primitive;
        if !is_checked
            || !self.calls.wants.errors.contains(&Api::OpenGl)
            || !self.calls.is_from_program(call.return_address.0)
        {
            return Ok(false);
        }
        let flag = self.flag(&call.registers);
        if flag.is_clear || flag.is_in_primitive {
            return Ok(false);
        }
        self.probe(call.thread, &call.registers, None)
    }

    pub(super) fn probe_after(
        &mut self,
        call: ReturnedCall,
        registers: &libc::user_regs_struct,
        is_stepped: bool,
    ) -> Result<Arrival> {
        if call.function.name == GET_ERROR {
            return self.give_kept_error(call.thread, registers).map(|()| Arrival::Ordinary);
        }
        if call.function.role.failing != Some(Failing::ByFlag)
            || !self.calls.wants.errors.contains(&Api::OpenGl)
        {
            return Ok(Arrival::Ordinary);
        }
        let flag = self.flag(registers);
        flag.is_in_primitive =
            call.function.name == "glBegin" || (flag.is_in_primitive && call.function.name != "glEnd");
        flag.is_clear &= !is_stepped;
        let is_sent =
            flag.is_clear && !flag.is_in_primitive && self.probe(call.thread, registers, Some(call))?;
        Ok(if is_sent { Arrival::Diverted } else { Arrival::Ordinary })
    }

    /// As with the real flag, the first error hides any later one.
    fn give_kept_error(&mut self, thread: TaskNumber, registers: &libc::user_regs_struct) -> Result<()> {
        let flag = self.flag(registers);
        let is_in_primitive = flag.is_in_primitive;
        if let Some(error) = flag.kept.take_if(|_| !is_in_primitive) {
            let tid = self.threads.numbered(thread)?.tid;
            ptrace::set_registers(tid, libc::user_regs_struct { rax: error.into(), ..*registers })?;
            self.forget();
        }
        Ok(())
    }

    /// At an entry and after a return, nothing lies below the stack pointer.
    fn probe(
        &mut self,
        thread: TaskNumber,
        registers: &libc::user_regs_struct,
        call: Option<ReturnedCall>,
    ) -> Result<bool> {
        let Some(reader) = self.find_reader() else { return Ok(false) };
        let tid = self.threads.numbered(thread)?.tid;
        let probe = Probe { call, registers: *registers, vector_registers: ptrace::extended_state(tid)? };
        let rsp = probe.stack_pointer().wrapping_sub(RETURN_ADDRESS_SIZE);
        self.memory
            .write(rsp, &registers.rip.to_le_bytes())
            .context("The stack has no room to call glGetError")?;
        ptrace::set_registers(tid, libc::user_regs_struct { rip: reader.0, rsp, ..*registers })?;
        self.plant_return(CodeAddress(registers.rip));
        self.calls.flags.probes.insert(thread, probe);
        self.forget();
        Ok(true)
    }

    fn find_reader(&mut self) -> Option<CodeAddress> {
        let wanted = FunctionId::named(GET_ERROR);
        let known = self.calls.flags.reader.filter(|&entry| self.modules.api_function_at(entry) == wanted);
        let search =
            || self.modules.api_entries().into_iter().find(|&(_, function)| Some(function) == wanted);
        self.calls.flags.reader = known.or_else(|| Some(search()?.0));
        self.calls.flags.reader
    }

    /// The thread is at a site that a probe may return to.
    pub(super) fn end_probe(
        &mut self,
        shared: &mut Shared,
        thread: TaskNumber,
        now: &libc::user_regs_struct,
    ) -> Result<Arrival> {
        let probes = &mut self.calls.flags.probes;
        let has_landed = |probe: &Probe| (probe.registers.rip, probe.stack_pointer()) == (now.rip, now.rsp);
        let Some(mut probe) =
            probes.get(&thread).is_some_and(has_landed).then(|| probes.remove(&thread)).flatten()
        else {
            return Ok(Arrival::Ordinary);
        };
        probe.restore(self.threads.numbered(thread)?.tid)?;
        self.forget();
        let error = Some(now.rax as u32).filter(|&error| error != 0);
        let flag = self.flag(now);
        (flag.kept, flag.is_clear) = (flag.kept.or(error), true);
        match (&probe.call, error) {
            (None, _) => Ok(Arrival::Diverted),
            (Some(call), Some(error)) => self.failure(shared, call, error.into()),
            (Some(_), None) => Ok(Arrival::Ordinary),
        }
    }

    /// All threads are stopped, and will run on without us.
    pub(super) fn abandon_probes(&mut self) -> Result<()> {
        if !self.calls.flags.probes.is_empty() {
            self.threads.rewind_traps(&self.memory)?;
        }
        for (thread, mut probe) in std::mem::take(&mut self.calls.flags.probes) {
            if let Ok(thread) = self.threads.numbered(thread) {
                probe.restore(thread.tid)?;
            }
        }
        Ok(())
    }

    /// Call at a detach.
    pub fn warn_of_kept_errors(&self, shared: &Shared) {
        if self.calls.flags.keeps_any() {
            shared.warn(
                "The program has not yet asked for an OpenGL error that was caught, and now will not get it.",
            );
        }
    }
}
