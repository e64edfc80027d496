//! One stopped thread or wave, as registers and memory.

use std::rc::Rc;

use anyhow::{Context, Result, bail};
use wavebreak_api::{
    Address, CodeAddress, DispatchInfo, Lane, RegisterGroup, RegisterShape, Space, WaveInfo,
};
pub use wavebreak_symbols::location::RegisterId;

use crate::Launcher;

#[derive(Clone, Debug)]
pub struct RegisterDescription {
    pub name: String,
    /// In bytes.
    pub size: usize,
    pub dwarf_number: Option<u64>,
    pub group: RegisterGroup,
    pub shape: RegisterShape,
}

/// What only a wave has.
#[derive(Clone, Debug)]
pub struct WaveFacts {
    pub info: WaveInfo,
    /// Such as `gfx90a`.
    pub architecture: String,
    pub dispatch: Option<DispatchInfo>,
    /// For a wave of a Fortran offloaded region.
    pub launcher: Option<Rc<Launcher>>,
}

/// An instruction as a disassembler gives it.
#[derive(Clone, Debug)]
pub struct Disassembled {
    pub size: u64,
    pub text: String,
}

/// A call of one of the program's functions on the host, laid out by the System V ABI.
#[derive(Clone, Debug)]
pub struct FunctionCall {
    pub function: CodeAddress,
    /// For rdi, rsi, rdx, rcx, r8 and r9.
    pub integers: Vec<u64>,
    /// For xmm0 and up. Their number goes into rax.
    pub vectors: Vec<[u8; 16]>,
    /// Where `stack` goes; aligned, and below the red zone. The return address goes just below it.
    pub stack_pointer: u64,
    pub stack: Vec<u8>,
}

/// The registers in which a host function may leave its result.
#[derive(Clone, Debug)]
pub struct CallResult {
    /// rax and rdx.
    pub integers: [u64; 2],
    /// xmm0 and xmm1.
    pub vectors: [[u8; 16]; 2],
    /// st0 and st1.
    pub x87: [[u8; 10]; 2],
}

/// Reads are cached below this trait, so asking twice, or once for each lane, is cheap.
pub trait Machine {
    /// `None` for a host thread.
    fn wave(&self) -> Option<&WaveFacts>;

    /// The innermost frame's; at a breakpoint, the breakpoint's own address.
    fn pc(&self) -> Result<CodeAddress>;

    /// The registers that this thread or wave has; none when there is no process.
    fn registers(&self) -> &[RegisterDescription];

    fn dwarf_register(&self, number: u64) -> Option<RegisterId>;

    /// Reads part of the innermost frame's register, from the byte at `offset`.
    fn read_register(&self, register: RegisterId, offset: usize, bytes: &mut [u8]) -> Result<()>;

    fn write_register(&self, register: RegisterId, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Reads as much as can be read and returns how much that was. Breakpoints do not show.
    fn read_some(&self, address: Address, lane: Option<Lane>, bytes: &mut [u8]) -> usize;

    fn write_memory(&self, address: Address, lane: Option<Lane>, bytes: &[u8]) -> Result<()>;

    /// The same place as an address in another space, if it has one there.
    fn convert_address(&self, address: Address, lane: Option<Lane>, space: Space) -> Result<Address>;

    fn disassemble(&self, address: CodeAddress) -> Result<Disassembled>;

    /// Runs a function to its return, and puts the thread's registers back as they were.
    fn call(&self, call: &FunctionCall) -> Result<CallResult> {
        bail!("The function at {} cannot be called: that needs a live host thread.", call.function)
    }

    fn read_memory(&self, address: Address, lane: Option<Lane>, bytes: &mut [u8]) -> Result<()> {
        let count = self.read_some(address, lane, bytes);
        if count < bytes.len() {
            bail!("Cannot access memory at address {}", address.plus(count as u64));
        }
        Ok(())
    }

    fn register_named(&self, name: &str) -> Option<RegisterId> {
        self.registers().iter().position(|register| register.name == name).map(RegisterId)
    }
}

/// The first bytes of a register that the architecture is known to have.
pub fn named_register<const SIZE: usize>(machine: &dyn Machine, name: &str) -> Result<[u8; SIZE]> {
    let mut bytes = [0; SIZE];
    machine.read_register(machine.register_named(name).context("No registers.")?, 0, &mut bytes)?;
    Ok(bytes)
}
