//! The kinds of GPU that the library knows. No process is needed to ask about them.

use crate::abi::query::architecture;
use crate::{ArchitectureId, Library, RegisterId, Result};

/// The part of an ELF header's `e_flags` that names the GPU.
const ELF_MACHINE_MASK: u32 = 0xff;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Architecture {
    pub id: ArchitectureId,
    /// Such as `amdgcn-amd-amdhsa--gfx90a`.
    pub name: String,
    pub elf_machine: u32,
    pub largest_instruction_size: usize,
    pub instruction_alignment: u64,
    pub breakpoint_instruction: Vec<u8>,
    /// How far past a breakpoint the pc of a wave that hit it lies.
    pub breakpoint_pc_adjust: u64,
    pub pc_register: RegisterId,
}

impl Library {
    /// The architecture of a code object, from its `e_flags` or just their machine part.
    pub fn architecture_of_elf(&self, flags: u32) -> Result<ArchitectureId> {
        self.answer(|api, id| (api.get_architecture)(flags & ELF_MACHINE_MASK, id))
    }

    pub fn architecture(&self, id: ArchitectureId) -> Result<Architecture> {
        Ok(Architecture {
            id,
            name: self.get(id, architecture::NAME)?,
            elf_machine: self.get(id, architecture::ELF_AMDGPU_MACHINE)?,
            largest_instruction_size: self.get(id, architecture::LARGEST_INSTRUCTION_SIZE)?,
            instruction_alignment: self.get(id, architecture::MINIMUM_INSTRUCTION_ALIGNMENT)?,
            breakpoint_instruction: self.breakpoint_instruction(id)?,
            breakpoint_pc_adjust: self.get(id, architecture::BREAKPOINT_INSTRUCTION_PC_ADJUST)?,
            pc_register: self.get(id, architecture::PC_REGISTER)?,
        })
    }

    #[allow(unsafe_code)]
    fn breakpoint_instruction(&self, id: ArchitectureId) -> Result<Vec<u8>> {
        let size = self.get(id, architecture::BREAKPOINT_INSTRUCTION_SIZE)?;
        let bytes = self.get(id, architecture::BREAKPOINT_INSTRUCTION)?;
        // SAFETY: the one query gives the length of the other's answer.
        Ok(unsafe { bytes.to_vec(size) })
    }
}
