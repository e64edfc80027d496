//! A stopped host thread, as stacks and expressions see it.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use nix::unistd::Pid;
use wavebreak_api::{Address, CodeAddress, Lane, Space};
use wavebreak_inspect::{
    CallResult, Disassembled, FunctionCall, Machine, RegisterDescription, RegisterId, WaveFacts,
};

use super::call::Caller;
use super::disassemble::{Syntax, decode};
use super::ptrace;
use super::registers::{Home, REGISTERS, XSAVE_PARTS_IN_USE};
use super::thread::Thread;
use crate::bridge::Cancellation;
use crate::instruction::bytes_at;
use crate::memory::Memory;

/// x87, SSE and AVX, in the `xsave` area's header.
const WRITABLE_PARTS: u8 = 0b111;

pub struct ThreadMachine {
    tid: Pid,
    memory: Rc<Memory>,
    /// The program's entry, which calls return to.
    landing: CodeAddress,
    cancellation: Cancellation,
    general: RefCell<Vec<u8>>,
    /// Read on first use.
    extended: RefCell<Vec<u8>>,
}

impl ThreadMachine {
    pub fn new(
        thread: &Thread,
        memory: Rc<Memory>,
        landing: CodeAddress,
        cancellation: Cancellation,
    ) -> Result<ThreadMachine> {
        let (tid, general) = (thread.tid, thread.general_state()?);
        let extended = thread.recorded.as_ref().map(|recorded| recorded.extended.clone());
        Ok(ThreadMachine {
            tid,
            memory,
            landing,
            cancellation,
            general: RefCell::new(general),
            extended: RefCell::new(extended.unwrap_or_default()),
        })
    }

    fn load_extended(&self) -> Result<()> {
        if self.extended.borrow().is_empty() && self.memory.target.core().is_none() {
            self.extended.replace(ptrace::extended_state(self.tid)?);
        }
        Ok(())
    }

    fn home(&self, register: RegisterId, offset: usize, length: usize) -> Result<&'static Home> {
        let description = &REGISTERS.descriptions[register.0];
        ensure!(
            offset.saturating_add(length) <= description.size,
            "${} has only {} bytes.",
            description.name,
            description.size
        );
        Ok(&REGISTERS.homes[register.0])
    }
}

impl Machine for ThreadMachine {
    fn wave(&self) -> Option<&WaveFacts> {
        None
    }

    fn pc(&self) -> Result<CodeAddress> {
        let at = std::mem::offset_of!(libc::user_regs_struct, rip);
        Ok(CodeAddress(word_at(&self.general.borrow(), at)))
    }

    fn registers(&self) -> &[RegisterDescription] {
        &REGISTERS.descriptions
    }

    fn dwarf_register(&self, number: u64) -> Option<RegisterId> {
        self.registers().iter().position(|register| register.dwarf_number == Some(number)).map(RegisterId)
    }

    fn read_register(&self, register: RegisterId, offset: usize, bytes: &mut [u8]) -> Result<()> {
        match self.home(register, offset, bytes.len())? {
            Home::General(at) => bytes.copy_from_slice(&self.general.borrow()[at + offset..][..bytes.len()]),
            Home::Extended(parts) => {
                self.load_extended()?;
                let state = self.extended.borrow();
                for (byte, at) in bytes.iter_mut().zip(parts.iter().cloned().flatten().skip(offset)) {
                    *byte = *state.get(at).context("That register is not in the core file.")?;
                }
            }
        }
        Ok(())
    }

    fn write_register(&self, register: RegisterId, offset: usize, bytes: &[u8]) -> Result<()> {
        self.memory.target.live()?;
        self.memory.note_change();
        let refused =
            || format!("The processor refuses that value for ${}", self.registers()[register.0].name);
        match self.home(register, offset, bytes.len())? {
            &Home::General(at) => {
                let mut word = word_at(&self.general.borrow(), at).to_le_bytes();
                word[offset..][..bytes.len()].copy_from_slice(bytes);
                ptrace::set_register(self.tid, at, u64::from_le_bytes(word)).with_context(refused)?;
                if at == std::mem::offset_of!(libc::user_regs_struct, rip) {
                    // Otherwise an interrupted system call would restart two bytes before the new pc.
                    let call = std::mem::offset_of!(libc::user_regs_struct, orig_rax);
                    ptrace::set_register(self.tid, call, u64::MAX)?;
                }
                self.general.replace(ptrace::general_state(self.tid)?);
            }
            Home::Extended(parts) => {
                self.load_extended()?;
                let mut state = self.extended.take();
                for (&byte, at) in bytes.iter().zip(parts.iter().cloned().flatten().skip(offset)) {
                    state[at] = byte;
                }
                state[XSAVE_PARTS_IN_USE] |= WRITABLE_PARTS;
                ptrace::set_extended_state(self.tid, &mut state).with_context(refused)?;
            }
        }
        Ok(())
    }

    fn read_some(&self, address: Address, _: Option<Lane>, bytes: &mut [u8]) -> usize {
        as_global(address).map_or(0, |address| self.memory.read_some(address, bytes))
    }

    fn write_memory(&self, address: Address, _: Option<Lane>, bytes: &[u8]) -> Result<()> {
        self.memory.write(as_global(address)?, bytes)
    }

    fn convert_address(&self, address: Address, _: Option<Lane>, space: Space) -> Result<Address> {
        convert_on_host(address, space)
    }

    fn disassemble(&self, address: CodeAddress) -> Result<Disassembled> {
        disassemble_in(self, address)
    }

    fn call(&self, call: &FunctionCall) -> Result<CallResult> {
        self.memory.target.live()?;
        Caller {
            tid: self.tid,
            memory: &self.memory,
            landing: self.landing,
            cancellation: &self.cancellation,
        }
        .call(call)
    }
}

pub fn disassemble_in(machine: &dyn Machine, address: CodeAddress) -> Result<Disassembled> {
    Ok(decode(&bytes_at(machine, address)?, address, Syntax::Att).into())
}

pub fn convert_on_host(address: Address, space: Space) -> Result<Address> {
    as_global(Address { space, ..address })?;
    Ok(Address { space, offset: as_global(address)? })
}

pub fn as_global(address: Address) -> Result<u64> {
    let reachable = matches!(address.space, Space::Global | Space::Generic);
    ensure!(reachable, "{} memory belongs to a wave; select one with \"thread N\".", address.space.name());
    Ok(address.offset)
}

pub(super) fn word_at(state: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(*state[offset..].first_chunk().expect("the offset is that of a field"))
}
