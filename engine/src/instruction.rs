//! A decoded instruction of the host or of a GPU.

use anyhow::{Result, ensure};
use wavebreak_api::CodeAddress;
use wavebreak_inspect::{Disassembled, Machine};

/// In bytes, on any architecture.
pub const LONGEST_INSTRUCTION: usize = 20;
/// `s_barrier`.
pub const BARRIER_SIZE: u64 = 4;

#[derive(Clone, Debug)]
pub struct Decoded {
    pub bytes: Vec<u8>,
    pub text: String,
    pub flow: Flow,
}

impl Decoded {
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64
    }
}

impl From<Decoded> for Disassembled {
    fn from(decoded: Decoded) -> Disassembled {
        Disassembled { size: decoded.size(), text: decoded.text }
    }
}

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    Next,
    Jump(CodeAddress),
    /// To the target, or to the next instruction.
    Branch(CodeAddress),
    /// With its target, if that is direct.
    Call(Option<CodeAddress>),
    /// Only executing it tells: a return, an indirect jump, a trap, the end of a wave.
    Unknown,
}

impl Flow {
    pub fn target(self) -> Option<CodeAddress> {
        match self {
            Flow::Jump(target) | Flow::Branch(target) => Some(target),
            Flow::Call(target) => target,
            Flow::Next | Flow::Unknown => None,
        }
    }
}

/// Enough for one instruction, or as many as can be read.
pub fn bytes_at(machine: &dyn Machine, address: CodeAddress) -> Result<Vec<u8>> {
    let mut bytes = vec![0; LONGEST_INSTRUCTION];
    let count = machine.read_some(address.into(), None, &mut bytes);
    ensure!(count > 0, "Cannot access memory at address {address}");
    bytes.truncate(count);
    Ok(bytes)
}
