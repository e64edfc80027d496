//! What the debug library knows of one kind of GPU.

use anyhow::{Context, Result};
use wavebreak_api::{CodeAddress, Space};
use wavebreak_dbgapi::{self as dbgapi, AddressSpaceId, ArchitectureId, InstructionKind, Library};

use crate::instruction::{Decoded, Flow};
use crate::memory::{Memory, Trap};

pub struct Architecture {
    library: Library,
    pub facts: dbgapi::Architecture,
    pub trap: Trap,
    spaces: Vec<(Space, AddressSpaceId)>,
}

impl Architecture {
    pub(super) fn new(library: &Library, id: ArchitectureId) -> Result<Architecture> {
        let facts = library.architecture(id)?;
        let mut spaces = Vec::new();
        for space in Space::ALL {
            spaces.extend(library.address_space_of_dwarf(id, space.dwarf_number())?.map(|id| (space, id)));
        }
        let trap = Trap::Gpu(facts.breakpoint_instruction.clone());
        Ok(Architecture { library: library.clone(), facts, trap, spaces })
    }

    /// Such as `gfx90a`, without the target triple before it.
    pub fn name(&self) -> &str {
        self.facts.name.rsplit("--").next().unwrap_or_default()
    }

    pub(super) fn space(&self, space: Space) -> Result<AddressSpaceId> {
        let found = self.spaces.iter().find(|(known, _)| *known == space).map(|&(_, id)| id);
        found.with_context(|| format!("{} has no {} memory.", self.name(), space.name()))
    }

    /// `bytes` is not empty. What is no instruction decodes to one illegal word.
    pub fn decode(&self, bytes: &[u8], address: CodeAddress) -> Decoded {
        let undecoded = |text: &str| {
            let size = bytes.len().min(self.facts.instruction_alignment as usize);
            Decoded { bytes: bytes[..size].into(), text: text.into(), flow: Flow::Unknown }
        };
        let instruction = match self.library.disassemble(self.facts.id, address.0, bytes, |_| None) {
            Ok(instruction) => instruction,
            Err(dbgapi::Error::Fatal(_)) => return undecoded("<unknown: the debug library failed>"),
            Err(_) => return undecoded("<illegal instruction>"),
        };
        let flow = self.flow(bytes, address).map_or(Flow::Unknown, |(_, flow)| flow);
        Decoded { bytes: bytes[..instruction.size as usize].into(), text: instruction.text, flow }
    }

    /// An instruction's size and flow, which is quicker to learn than its text.
    pub fn flow(&self, bytes: &[u8], address: CodeAddress) -> Option<(u64, Flow)> {
        use InstructionKind::*;
        let instruction = self.library.classify(self.facts.id, address.0, bytes).ok()?;
        let flow = match instruction.kind {
            Sequential | Barrier | Sleep | Special | Halt => Flow::Next,
            Branch { target } => Flow::Jump(CodeAddress(target)),
            ConditionalBranch { target } => Flow::Branch(CodeAddress(target)),
            Call { target, .. } => Flow::Call(Some(CodeAddress(target))),
            IndirectCall { .. } => Flow::Call(None),
            IndirectBranch { .. } | ConditionalIndirectBranch { .. } | Terminate | Trap { .. } | Unknown => {
                Flow::Unknown
            }
        };
        Some((instruction.size, flow))
    }

    /// The instruction that `bytes` begin with, if it would do the same at any address and before a branch.
    pub(super) fn movable(&self, bytes: &[u8], address: CodeAddress) -> Option<Vec<u8>> {
        let kind = self.library.classify(self.facts.id, address.0, bytes).ok()?.kind;
        let Decoded { bytes, text, .. } = self.decode(bytes, address);
        let mnemonic = text.split_whitespace().next()?;
        let is_tied = mnemonic.starts_with("s_") && (mnemonic.contains("pc") || mnemonic == "s_clause");
        (kind == InstructionKind::Sequential && !is_tied).then(|| bytes.to_vec())
    }

    pub(super) fn is_trap(&self, memory: &Memory, address: CodeAddress) -> bool {
        let mut bytes = vec![0; self.trap.bytes().len()];
        memory.read_fresh(address.0, &mut bytes);
        let instruction = self.library.classify(self.facts.id, address.0, &bytes);
        instruction.is_ok_and(|instruction| matches!(instruction.kind, InstructionKind::Trap { .. }))
    }

    pub fn is_barrier(&self, bytes: &[u8], address: CodeAddress) -> bool {
        let instruction = self.library.classify(self.facts.id, address.0, bytes);
        instruction.is_ok_and(|instruction| instruction.kind == InstructionKind::Barrier)
    }
}
