//! One GPU instruction: its text, and where it may send the pc.
#![allow(unsafe_code)]

use crate::abi::callbacks::{Symbolizer, symbolize};
use crate::abi::query::architecture;
use crate::abi::{Allocation, Answer, Functions, Status};
use crate::{ArchitectureId, Error, Library, RegisterId, Result, decodable};

enumeration! {
    pub(crate) enum RawInstructionKind = "INSTRUCTION_KIND" {
        Unknown = 0,
        Sequential = 1,
        DirectBranch = 2,
        DirectBranchConditional = 3,
        IndirectBranchRegisterPair = 4,
        IndirectBranchConditionalRegisterPair = 5,
        DirectCallRegisterPair = 6,
        IndirectCallRegisterPairs = 7,
        Terminate = 8,
        Trap = 9,
        Halt = 10,
        Barrier = 11,
        Sleep = 12,
        Special = 13,
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disassembly {
    pub size: u64,
    /// Addresses that the instruction names follow a `#`.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub size: u64,
    pub kind: InstructionKind,
}

/// The two halves of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterPair {
    pub low: RegisterId,
    pub high: RegisterId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionKind {
    /// It may go anywhere.
    Unknown,
    Sequential,
    Branch {
        target: u64,
    },
    ConditionalBranch {
        target: u64,
    },
    /// A return is one of these.
    IndirectBranch {
        target: RegisterPair,
    },
    ConditionalIndirectBranch {
        target: RegisterPair,
    },
    Call {
        target: u64,
        return_address: RegisterPair,
    },
    IndirectCall {
        target: RegisterPair,
        return_address: RegisterPair,
    },
    Terminate,
    Trap {
        code: u64,
    },
    Halt,
    Barrier,
    Sleep,
    /// It goes on to the next instruction, but acts on something outside the wave.
    Special,
}

impl Library {
    /// Disassembles the first instruction of `bytes`, which lie at `address`. `name_address` may
    /// name the addresses that it refers to; it cannot call the library.
    pub fn disassemble(
        &self,
        architecture: ArchitectureId,
        address: u64,
        bytes: &[u8],
        mut name_address: impl FnMut(u64) -> Option<String>,
    ) -> Result<Disassembly> {
        let names = &mut Symbolizer(&mut name_address);
        let (size, text) = self.decode(architecture, bytes, |api, size, code, text| {
            // SAFETY: `code` has `size` bytes.
            unsafe {
                (api.disassemble_instruction)(architecture, address, size, code, text, names, symbolize)
            }
        })?;
        Ok(Disassembly { size, text })
    }

    /// Classifies the first instruction of `bytes`, which lie at `address`.
    pub fn classify(&self, architecture: ArchitectureId, address: u64, bytes: &[u8]) -> Result<Instruction> {
        let (mut properties, mut details) = Default::default();
        let (size, kind): (_, u32) = self.decode(architecture, bytes, |api, size, code, kind| {
            let classify = api.classify_instruction;
            // SAFETY: `code` has `size` bytes.
            unsafe { classify(architecture, address, size, code, kind, &mut properties, &mut details) }
        })?;
        let kind = RawInstructionKind::from_raw(kind).unwrap_or(RawInstructionKind::Unknown);
        // SAFETY: the library gave these details for this kind.
        Ok(Instruction { size, kind: unsafe { with_details(kind, &details) }? })
    }

    /// Gives `call` some code and its size, which it replaces with the first instruction's.
    fn decode<T: Answer>(
        &self,
        architecture: ArchitectureId,
        bytes: &[u8],
        call: impl FnOnce(&Functions, &mut u64, *const u8, &mut T::Raw) -> Status,
    ) -> Result<(u64, T)> {
        let largest = self.get(architecture, architecture::LARGEST_INSTRUCTION_SIZE)?;
        let code = decodable::padded(bytes, largest).ok_or(Error::IllegalInstruction)?;
        let mut size = code.len() as u64;
        let answer = self.answer(|api, raw| call(api, &mut size, code.as_ptr(), raw))?;
        if size > bytes.len() as u64 { Err(Error::IllegalInstruction) } else { Ok((size, answer)) }
    }
}

/// # Safety
/// `details` holds the words that the header lists for `kind`.
unsafe fn with_details(kind: RawInstructionKind, details: &Allocation<u64>) -> Result<InstructionKind> {
    use {InstructionKind as Kind, RawInstructionKind as Raw};
    // SAFETY: the caller's promise; each kind below reads only its own words.
    let word = |index: usize| unsafe { details.to_vec(index + 1) }.pop().ok_or(Error::Unspecified);
    let pair = |index| Ok(RegisterPair { low: RegisterId(word(index)?), high: RegisterId(word(index + 1)?) });
    Ok(match kind {
        Raw::Unknown => Kind::Unknown,
        Raw::Sequential => Kind::Sequential,
        Raw::DirectBranch => Kind::Branch { target: word(0)? },
        Raw::DirectBranchConditional => Kind::ConditionalBranch { target: word(0)? },
        Raw::IndirectBranchRegisterPair => Kind::IndirectBranch { target: pair(0)? },
        Raw::IndirectBranchConditionalRegisterPair => Kind::ConditionalIndirectBranch { target: pair(0)? },
        Raw::DirectCallRegisterPair => Kind::Call { target: word(0)?, return_address: pair(1)? },
        Raw::IndirectCallRegisterPairs => Kind::IndirectCall { target: pair(0)?, return_address: pair(2)? },
        Raw::Terminate => Kind::Terminate,
        Raw::Trap => Kind::Trap { code: word(0)? },
        Raw::Halt => Kind::Halt,
        Raw::Barrier => Kind::Barrier,
        Raw::Sleep => Kind::Sleep,
        Raw::Special => Kind::Special,
    })
}
