//! Awaits the results of calls, and tells those who want them.

use anyhow::Result;
use wavebreak_api::{Address, Api, ApiError, CodeAddress, LaneMask, Task, TaskNumber};
use wavebreak_calls::{Failing, Function, FunctionId};
use wavebreak_inspect::{Context, LaneView, locate_argument};

use super::entries::Beginning;
use crate::host::{PAGE, ptrace};
use crate::memory::{Memory, Owner, Trap};
use crate::process::Process;
use crate::shared::Shared;

pub(super) const RETURN_ADDRESS_SIZE: u64 = 8;
const LONGEST_FUNCTION_NAME: usize = 128;
/// What HIP's queries answer while work is under way.
const NO_FAILURE: &str = "hipErrorNotReady";

pub(super) struct PendingCall {
    function: &'static Function,
    /// The bytes of each.
    arguments: Vec<Vec<u8>>,
    return_address: CodeAddress,
    /// As it will be after the return.
    stack_pointer: u64,
    /// Where the error goes, if the program did not care to know.
    lent_slot: Option<u64>,
}

/// A call of the program's that has just returned.
pub struct ReturnedCall {
    pub function: &'static Function,
    pub thread: TaskNumber,
    /// One for each parameter, as at the entry; of a structure, the first eight bytes.
    pub arguments: Vec<u64>,
    pub result: u64,
    pub return_address: CodeAddress,
    argument_bytes: Vec<Vec<u8>>,
    lent_slot: Option<u64>,
}

/// What a thread's coming to a site means for its calls.
pub enum Arrival {
    Ordinary,
    Failed(ApiError),
    /// It is on an errand of ours, and does not count as being here.
    Diverted,
}

impl ReturnedCall {
    /// By its parameter's name in the header.
    pub fn argument(&self, name: &str) -> Option<u64> {
        Some(self.arguments[self.function.position_of(name)?])
    }

    /// The error that an OpenCL or HIP call has reported.
    pub fn error(&self, memory: &Memory) -> Option<i64> {
        let code = match self.function.role.failing? {
            Failing::ByResult => self.result as i32,
            Failing::ByParameter(position) => {
                let mut code = [0; 4];
                memory.read_fresh(self.lent_slot.unwrap_or(self.arguments[position]), &mut code);
                i32::from_le_bytes(code)
            }
            Failing::ByFlag => 0,
        };
        (code != 0 && self.error_name(code.into()) != Some(NO_FAILURE)).then_some(code.into())
    }

    fn error_name(&self, code: i64) -> Option<&'static str> {
        self.function.errors().iter().find(|error| error.value == code).map(|error| error.name)
    }
}

impl Process {
    /// The thread is stopped at the return address. See [`Process::observe_calls`].
    fn call_returned(&mut self, shared: &mut Shared, call: &ReturnedCall) -> Result<()> {
        self.follow_contexts(shared, call)?;
        self.learn_entry(shared, call);
        self.track_call(shared, call)
    }

    /// `None` if nothing wants the result.
    pub(super) fn prepare_for_return(
        &mut self,
        shared: &mut Shared,
        call: &Beginning,
    ) -> Result<Option<PendingCall>> {
        let is_wanted = |&id: &FunctionId| {
            self.calls.awaits_result_of(id) && self.calls.is_from_program(call.return_address.0)
        };
        let Some(function) = call.function.filter(is_wanted).map(FunctionId::function) else {
            return Ok(None);
        };
        let machine = self.machine(Task::Thread(call.thread))?;
        let context = Context {
            machine: &*machine,
            modules: &self.modules,
            frame: None,
            focus: None,
            session: &mut shared.session,
        };
        let Ok(arguments) = context.read_api_arguments(function) else { return Ok(None) };

        let mut lent_slot = None;
        if let Some(Failing::ByParameter(position)) = function.role.failing
            && word_of(&arguments[position]) == 0
            && self.calls.wants.errors.contains(&Api::OpenCl)
            && let Some(slot) = self.spare_word(call)
        {
            machine.write_memory(Address::global(slot), None, &[0; 4])?;
            let view = LaneView { machine: &*machine, lane: None };
            locate_argument(&*machine, &function.parameters[position])?.write(&view, &slot.to_le_bytes())?;
            lent_slot = Some(slot);
        }
        let stack_pointer = call.registers.rsp.wrapping_add(RETURN_ADDRESS_SIZE);
        Ok(Some(PendingCall {
            function,
            arguments,
            return_address: call.return_address,
            stack_pointer,
            lent_slot,
        }))
    }

    /// Four bytes for this thread that are not the program's: what the called library leaves of its last page.
    fn spare_word(&self, call: &Beginning) -> Option<u64> {
        let loaded = self.modules.at(call.entry)?;
        let start = loaded.to_run_time(loaded.module.extent().end).0.next_multiple_of(4);
        let words = (start..start.next_multiple_of(PAGE)).step_by(4);
        let is_lent =
            |word| self.calls.pending.values().flatten().any(|pending| pending.lent_slot == Some(word));
        words.into_iter().find(|&word| !is_lent(word))
    }

    pub(super) fn await_return(&mut self, thread: TaskNumber, call: PendingCall) {
        self.plant_return(call.return_address);
        let pending = self.calls.pending.entry(thread).or_default();
        // Others were left by `longjmp` or an exception.
        pending.retain(|outer| outer.stack_pointer > call.stack_pointer);
        pending.push(call);
    }

    pub(super) fn plant_return(&self, address: CodeAddress) {
        // A return to nowhere faults by itself.
        let _ = self.memory.plant(address, &Trap::Host, Owner::ApiReturn);
    }

    fn awaited_returns(&self) -> impl Iterator<Item = CodeAddress> {
        let of_calls = self.calls.pending.values().flatten().map(|call| call.return_address);
        of_calls.chain(self.calls.flags.landings())
    }

    pub(super) fn arm_returns(&self) {
        let is_loaded =
            |address: &CodeAddress| self.memory.has_site(*address) || self.modules.at(*address).is_some();
        self.keep_sites(Owner::ApiReturn, &self.awaited_returns().filter(is_loaded).collect());
    }

    /// The thread is at a site of `Owner::ApiReturn`. If it is being single-stepped, it must stay there.
    pub fn meet_return(
        &mut self,
        shared: &mut Shared,
        thread: TaskNumber,
        is_stepped: bool,
    ) -> Result<Arrival> {
        let registers = ptrace::registers(self.threads.numbered(thread)?.tid)?;
        let arrival = match self.take_pending(thread, &registers) {
            Some(call) => {
                self.call_returned(shared, &call)?;
                match call.error(&self.memory) {
                    Some(code) => self.failure(shared, &call, code)?,
                    None => self.probe_after(call, &registers, is_stepped)?,
                }
            }
            None => self.end_probe(shared, thread, &registers)?,
        };
        let pc = CodeAddress(registers.rip);
        if self.awaited_returns().all(|address| address != pc) {
            self.memory.lift_at(pc, Owner::ApiReturn);
        }
        Ok(arrival)
    }

    fn take_pending(
        &mut self,
        thread: TaskNumber,
        registers: &libc::user_regs_struct,
    ) -> Option<ReturnedCall> {
        let pending = self.calls.pending.get_mut(&thread)?;
        let is_over = |call: &PendingCall| {
            (call.return_address.0, call.stack_pointer) == (registers.rip, registers.rsp)
        };
        let position = pending.iter().rposition(is_over)?;
        let PendingCall { function, arguments, return_address, lent_slot, .. } =
            pending.drain(position..).next()?;
        let words = function.parameters.iter().zip(&arguments);
        Some(ReturnedCall {
            function,
            thread,
            arguments: words.map(|(parameter, bytes)| parameter.ty.value_in(word_of(bytes))).collect(),
            result: function.result.value_in(registers.rax),
            return_address,
            argument_bytes: arguments,
            lent_slot,
        })
    }

    pub(super) fn failure(&mut self, shared: &mut Shared, call: &ReturnedCall, code: i64) -> Result<Arrival> {
        let Function { api, name, .. } = *call.function;
        if !self.calls.wants.errors.contains(&api) {
            return Ok(Arrival::Ordinary);
        }
        let focus = self.focus_on(Task::Thread(call.thread), LaneMask::default(), None);
        let arguments = self.inspect(focus, &mut shared.session, |context| {
            Ok(context.describe_api_arguments(call.function, &call.argument_bytes))
        })?;
        let error = call.error_name(code).map(String::from);
        let source = self.modules.place(call.return_address.minus(1)).source;
        Ok(Arrival::Failed(ApiError { api, function: name.into(), arguments, source, code, name: error }))
    }

    /// What `*GetProcAddress` gives may be code that no symbol names.
    fn learn_entry(&mut self, shared: &mut Shared, call: &ReturnedCall) {
        let Some(position) = call.function.id.name_parameter() else { return };
        self.calls.lookups = self.calls.lookups.saturating_add(1);
        if self.calls.lookups == super::MOST_UNASKED_LOOKUPS {
            self.arm_calls();
        }
        let mut name = [0; LONGEST_FUNCTION_NAME];
        self.memory.read_some(call.arguments[position], &mut name);
        let name = std::ffi::CStr::from_bytes_until_nul(&name).ok().and_then(|name| name.to_str().ok());
        let entry = CodeAddress(call.result);
        if let Some(function) = name.and_then(FunctionId::named)
            && self.modules.api_function_at(entry).is_none()
            && self.trap_at(entry, &shared.library).is_ok()
        {
            self.modules.learn_api_entry(entry, function);
            self.modules_changed(shared);
        }
    }
}

fn word_of(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)))
}
