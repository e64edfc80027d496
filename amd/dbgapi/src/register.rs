//! An architecture's registers, and their values in a stopped wave.
#![allow(unsafe_code)]

use std::collections::hash_map::Entry;

use crate::abi::query::{register, register_class};
use crate::error::none_if;
use crate::{ArchitectureId, Error, Library, Process, RegisterClassId, RegisterId, Result, WaveId};

/// Earlier releases take it as fatal to be asked for the DWARF number of a register that has none.
const MAY_ASK_DWARF_NUMBER_MINOR: u32 = 76;
/// Above every register's, in AMD's DWARF.
const DWARF_NUMBERS: u64 = 4096;

bit_set! {
    pub struct RegisterProperties = "REGISTER_PROPERTY" {
        /// A write may not change every bit.
        READONLY_BITS = 0,
        /// It may change when a register with `INVALIDATE_VOLATILE` is written.
        VOLATILE = 1,
        INVALIDATE_VOLATILE = 2,
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    pub id: RegisterId,
    /// Where an architecture has two wave sizes, a vector register is listed once for each.
    pub name: String,
    /// In bytes.
    pub size: usize,
    /// In the header's C-like grammar, such as `int32_t[64]` or `void (*)()`.
    pub type_name: String,
    pub dwarf: Option<u64>,
    pub properties: RegisterProperties,
}

impl Library {
    /// Every register that a wave of this architecture can have.
    pub fn registers(&self, architecture: ArchitectureId) -> Result<Vec<RegisterId>> {
        self.list(architecture, |api| api.architecture_register_list)
    }

    pub fn register(&self, id: RegisterId) -> Result<Register> {
        Ok(Register {
            id,
            name: self.get(id, register::NAME)?,
            size: self.register_size(id)?,
            type_name: self.get(id, register::TYPE)?,
            dwarf: self.dwarf_number(id)?,
            properties: self.get(id, register::PROPERTIES)?,
        })
    }

    fn dwarf_number(&self, id: RegisterId) -> Result<Option<u64>> {
        if self.version().minor >= MAY_ASK_DWARF_NUMBER_MINOR {
            return none_if(Error::NotAvailable, self.get(id, register::DWARF));
        }
        let mut by_architecture = self.registers_by_dwarf_number().borrow_mut();
        let registers = match by_architecture.entry(self.get(id, register::ARCHITECTURE)?) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let all = (0..DWARF_NUMBERS).map(|number| self.register_of_dwarf(*entry.key(), number));
                let all = all.collect::<Result<_>>()?;
                entry.insert(all)
            }
        };
        Ok(registers.iter().position(|&register| register == Some(id)).map(|number| number as u64))
    }

    pub fn register_size(&self, id: RegisterId) -> Result<usize> {
        self.get(id, register::SIZE)
    }

    pub fn register_of_dwarf(&self, architecture: ArchitectureId, number: u64) -> Result<Option<RegisterId>> {
        let found = self.answer(|api, id| (api.dwarf_register_to_register)(architecture, number, id));
        none_if(Error::InvalidArgumentCompatibility, found)
    }

    pub fn register_classes(&self, architecture: ArchitectureId) -> Result<Vec<RegisterClassId>> {
        self.list(architecture, |api| api.architecture_register_class_list)
    }

    /// `general`, `scalar`, `vector` or `system`.
    pub fn register_class_name(&self, class: RegisterClassId) -> Result<String> {
        self.get(class, register_class::NAME)
    }

    pub fn register_is_in_class(&self, id: RegisterId, class: RegisterClassId) -> Result<bool> {
        self.answer(|api, member| (api.register_is_in_register_class)(class, id, member))
    }
}

impl Process {
    /// The registers that this wave was given, in the architecture's order.
    pub fn wave_registers(&self, wave: WaveId) -> Result<Vec<RegisterId>> {
        self.library.list(wave, |api| api.wave_register_list)
    }

    pub fn wave_has_register(&self, wave: WaveId, id: RegisterId) -> Result<bool> {
        self.library.answer(|api, exists| (api.wave_register_exists)(wave, id, exists))
    }

    /// Fills `buffer` from `offset` bytes into the register.
    pub fn read_register(
        &self,
        wave: WaveId,
        id: RegisterId,
        offset: usize,
        buffer: &mut [u8],
    ) -> Result<()> {
        check_range(offset, buffer.len())?;
        // SAFETY: the buffer has that length.
        self.library
            .call(|api| unsafe { (api.read_register)(wave, id, offset, buffer.len(), buffer.as_mut_ptr()) })
    }

    pub fn write_register(&self, wave: WaveId, id: RegisterId, offset: usize, bytes: &[u8]) -> Result<()> {
        check_range(offset, bytes.len())?;
        // SAFETY: the bytes have that length.
        self.library
            .call(|api| unsafe { (api.write_register)(wave, id, offset, bytes.len(), bytes.as_ptr()) })
    }

    /// A hint that `count` registers, from `first` on in the wave's list, will be read.
    pub fn prefetch_registers(&self, wave: WaveId, first: RegisterId, count: usize) -> Result<()> {
        self.library.call(|api| (api.prefetch_register)(wave, first, count))
    }
}

/// The library checks the range against the register's size, but lets the sum wrap.
fn check_range(offset: usize, length: usize) -> Result<()> {
    offset.checked_add(length).map(drop).ok_or(Error::InvalidArgumentCompatibility)
}
