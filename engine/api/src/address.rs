//! Addresses, which on a GPU need an address space to mean anything.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Space {
    /// The process's virtual memory, which the host and its GPUs share.
    #[default]
    Global,
    /// A flat address that may land in global, local or private memory.
    Generic,
    /// A work-group's LDS.
    Local,
    /// One lane's scratch memory.
    PrivateLane,
    /// The scratch memory behind all lanes of a wave, interleaved.
    PrivateWave,
}

impl Space {
    pub const ALL: [Space; 5] =
        [Space::Global, Space::Generic, Space::Local, Space::PrivateLane, Space::PrivateWave];

    /// The name before `#` in `local#0x40`.
    pub fn name(self) -> &'static str {
        match self {
            Space::Global => "global",
            Space::Generic => "generic",
            Space::Local => "local",
            Space::PrivateLane => "private_lane",
            Space::PrivateWave => "private_wave",
        }
    }

    /// The number in LLVM's "AMDGPU DWARF address space mapping".
    pub fn dwarf_number(self) -> u64 {
        match self {
            Space::Global => 0,
            Space::Generic => 1,
            Space::Local => 3,
            Space::PrivateLane => 5,
            Space::PrivateWave => 6,
        }
    }

    pub fn from_dwarf_number(number: u64) -> Option<Space> {
        Space::ALL.into_iter().find(|space| space.dwarf_number() == number)
    }
}

/// An address in a running program, as opposed to one in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address {
    pub space: Space,
    pub offset: u64,
}

impl Address {
    pub fn global(offset: u64) -> Address {
        Address { space: Space::Global, offset }
    }

    pub fn plus(self, bytes: u64) -> Address {
        Address { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.space {
            Space::Global => write!(formatter, "{:#x}", self.offset),
            space => write!(formatter, "{}#{:#x}", space.name(), self.offset),
        }
    }
}

/// The address of an instruction, which is always in global memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CodeAddress(pub u64);

impl CodeAddress {
    pub fn plus(self, bytes: u64) -> CodeAddress {
        CodeAddress(self.0.wrapping_add(bytes))
    }

    pub fn minus(self, bytes: u64) -> CodeAddress {
        CodeAddress(self.0.wrapping_sub(bytes))
    }
}

impl From<CodeAddress> for Address {
    fn from(address: CodeAddress) -> Address {
        Address::global(address.0)
    }
}

impl fmt::Display for CodeAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:#x}", self.0)
    }
}
