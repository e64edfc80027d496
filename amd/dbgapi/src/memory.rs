//! Address spaces, and memory as a wave or one of its lanes sees it.
#![allow(unsafe_code)]

use crate::abi::query::address_space;
use crate::abi::{NO_LANE, Signature};
use crate::error::none_if;
use crate::{AddressSpaceId, ArchitectureId, Error, Library, Process, Result, WaveId};

enumeration! {
    pub enum AddressSpaceAccess = "ADDRESS_SPACE_ACCESS" {
        All = 1,
        ProgramConstant = 2,
        DispatchConstant = 3,
    }
}

enumeration! {
    /// Among whom an address means the same memory.
    pub enum Dependency = "SEGMENT_ADDRESS_DEPENDENCE" {
        None = 0,
        Lane = 1,
        Wave = 2,
        Workgroup = 3,
        Agent = 4,
        Process = 5,
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddressSpace {
    pub id: AddressSpaceId,
    /// Such as `global`, `generic`, `local`, `private_lane` or `private_wave`.
    pub name: String,
    pub address_bits: u64,
    pub null_address: u64,
    pub access: AddressSpaceAccess,
    pub dwarf: u64,
}

/// Whose memory an address is in. Global memory needs neither a wave nor a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Viewpoint {
    Process,
    Wave(WaveId),
    Lane(WaveId, u32),
}

impl Viewpoint {
    fn wave_and_lane(self) -> (WaveId, u32) {
        match self {
            Viewpoint::Process => (WaveId::default(), NO_LANE),
            Viewpoint::Wave(wave) => (wave, NO_LANE),
            Viewpoint::Lane(wave, lane) => (wave, lane),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Converted {
    pub address: u64,
    /// For how many bytes the two address spaces run in step.
    pub contiguous_bytes: u64,
}

impl Library {
    pub fn address_spaces(&self, architecture: ArchitectureId) -> Result<Vec<AddressSpaceId>> {
        self.list(architecture, |api| api.architecture_address_space_list)
    }

    pub fn address_space(&self, id: AddressSpaceId) -> Result<AddressSpace> {
        Ok(AddressSpace {
            id,
            name: self.get(id, address_space::NAME)?,
            address_bits: self.get(id, address_space::ADDRESS_SIZE)?,
            null_address: self.get(id, address_space::NULL_ADDRESS)?,
            access: self.get(id, address_space::ACCESS)?,
            dwarf: self.get(id, address_space::DWARF)?,
        })
    }

    pub fn address_space_of_dwarf(
        &self,
        architecture: ArchitectureId,
        number: u64,
    ) -> Result<Option<AddressSpaceId>> {
        let found =
            self.answer(|api, id| (api.dwarf_address_space_to_address_space)(architecture, number, id));
        none_if(Error::InvalidArgumentCompatibility, found)
    }
}

impl Process {
    /// Returns how many leading bytes were read; it is an error if none could be.
    pub fn read_memory(
        &self,
        from: Viewpoint,
        space: AddressSpaceId,
        address: u64,
        buffer: &mut [u8],
    ) -> Result<usize> {
        let ((wave, lane), mut size) = (from.wave_and_lane(), buffer.len());
        // SAFETY: the buffer has `size` bytes.
        self.library.call(|api| unsafe {
            (api.read_memory)(self.id, wave, lane, space, address, &mut size, buffer.as_mut_ptr())
        })?;
        Ok(size)
    }

    /// Returns how many leading bytes were written; it is an error if none could be.
    pub fn write_memory(
        &self,
        from: Viewpoint,
        space: AddressSpaceId,
        address: u64,
        bytes: &[u8],
    ) -> Result<usize> {
        let ((wave, lane), mut size) = (from.wave_and_lane(), bytes.len());
        // SAFETY: there are `size` bytes.
        self.library.call(|api| unsafe {
            (api.write_memory)(self.id, wave, lane, space, address, &mut size, bytes.as_ptr())
        })?;
        Ok(size)
    }

    /// The address in `target` of the byte that lies at `address` in `source`.
    pub fn convert_address(
        &self,
        from: Viewpoint,
        source: AddressSpaceId,
        address: u64,
        target: AddressSpaceId,
    ) -> Result<Converted> {
        let (wave, lane) = from.wave_and_lane();
        let mut converted = Converted::default();
        let Converted { address: result, contiguous_bytes } = &mut converted;
        self.library.call(|api| match api.convert_address_space {
            Signature::Old(convert) => convert(wave, lane, source, address, target, result, contiguous_bytes),
            Signature::New(convert) => {
                convert(self.id, wave, lane, source, address, target, result, contiguous_bytes)
            }
        })?;
        Ok(converted)
    }

    pub fn address_dependency(
        &self,
        from: Viewpoint,
        space: AddressSpaceId,
        address: u64,
    ) -> Result<Dependency> {
        let (wave, _) = from.wave_and_lane();
        self.library.answer(|api, dependency| match api.address_dependency {
            Signature::Old(find) => find(space, address, dependency),
            Signature::New(find) => find(self.id, wave, space, address, dependency),
        })
    }
}
