//! Memory without a thread or wave: that of a process as a whole, or else the program's file.

use std::rc::Rc;

use anyhow::{Context, Result, bail};
use wavebreak_api::{Address, CodeAddress, Lane, Space};
use wavebreak_inspect::{Disassembled, Machine, RegisterDescription, RegisterId, WaveFacts};
use wavebreak_symbols::ModuleMap;

use crate::host::machine::{as_global, convert_on_host, disassemble_in};
use crate::memory::Memory;

const NO_REGISTERS: &str = "No registers.";

pub struct Taskless {
    pub modules: ModuleMap,
    pub memory: Option<Rc<Memory>>,
}

impl Machine for Taskless {
    fn wave(&self) -> Option<&WaveFacts> {
        None
    }

    fn pc(&self) -> Result<CodeAddress> {
        bail!(NO_REGISTERS)
    }

    fn registers(&self) -> &[RegisterDescription] {
        &[]
    }

    fn dwarf_register(&self, _: u64) -> Option<RegisterId> {
        None
    }

    fn read_register(&self, _: RegisterId, _: usize, _: &mut [u8]) -> Result<()> {
        bail!(NO_REGISTERS)
    }

    fn write_register(&self, _: RegisterId, _: usize, _: &[u8]) -> Result<()> {
        bail!(NO_REGISTERS)
    }

    fn read_some(&self, address: Address, _: Option<Lane>, bytes: &mut [u8]) -> usize {
        let Ok(address) = as_global(address).map(CodeAddress) else { return 0 };
        match &self.memory {
            Some(memory) => memory.read_some(address.0, bytes),
            None => self
                .modules
                .at(address)
                .map_or(0, |loaded| loaded.module.read(loaded.to_file(address), bytes)),
        }
    }

    fn write_memory(&self, address: Address, _: Option<Lane>, bytes: &[u8]) -> Result<()> {
        let memory =
            self.memory.as_ref().with_context(|| format!("Cannot access memory at address {address}"))?;
        memory.write(as_global(address)?, bytes)
    }

    fn convert_address(&self, address: Address, _: Option<Lane>, space: Space) -> Result<Address> {
        convert_on_host(address, space)
    }

    fn disassemble(&self, address: CodeAddress) -> Result<Disassembled> {
        disassemble_in(self, address)
    }
}
