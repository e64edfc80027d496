//! How DWARF numbers a wave's registers, and how a wave's stack pointer counts.

use wavebreak_api::{Address, Space};

pub const PC: u64 = 16;
pub const STACK_POINTER: u64 = sgpr(32);
pub const FRAME_POINTER: u64 = sgpr(33);
/// A generic address below this is global. The apertures of LDS and scratch lie above it.
pub const END_OF_USER_MEMORY: u64 = 1 << 47;
/// GCC keeps one stack for a whole wave, in global memory. The low half comes first.
pub const GCC_STACK_POINTER: [u64; 2] = [sgpr(16), sgpr(17)];

/// The bytes of a VGPR that belong to one lane, and of an SGPR.
pub const WORD_BYTES: u64 = 4;
pub const WORD_BITS: u64 = 32;

const LOW_SGPRS: u64 = 32;
/// s64 and above are numbered as if s0 were here.
const HIGH_SGPRS: u64 = 1024;
const SGPR_COUNT: u64 = 106;
const WAVE32_VGPRS: u64 = 1536;
const WAVE64_VGPRS: u64 = 2560;
/// The AGPRs follow the VGPRs at this distance.
const AGPR_DISTANCE: u64 = 512;
const VGPR_COUNT: u64 = 256;

/// A register by what it is rather than by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveRegister {
    Exec,
    Sgpr(u64),
    Vgpr(u64),
    Agpr(u64),
    Other,
}

const fn sgpr(index: u64) -> u64 {
    index + if index < 64 { LOW_SGPRS } else { HIGH_SGPRS }
}

/// What the debug information of a wave's code leaves unsaid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaveShape {
    pub lanes: u64,
    /// What a stack register advances by for each byte of a lane's stack.
    pub stack_scale: u64,
}

impl WaveShape {
    pub fn new(architecture: &str, lanes: u32) -> WaveShape {
        // These reach their stack through a buffer, whose offsets count the bytes of all lanes.
        let has_stack_buffer = ["gfx7", "gfx8", "gfx90", "gfx9-generic", "gfx10"];
        let lanes = u64::from(lanes).clamp(32, 64);
        let scaled = has_stack_buffer.iter().any(|family| architecture.starts_with(family));
        WaveShape { lanes, stack_scale: if scaled { lanes } else { 1 } }
    }

    /// The address, in the stack of all lanes, that a stack register's value stands for.
    pub fn stack_address(self, register_value: u64) -> Address {
        Address {
            space: Space::PrivateWave,
            offset: register_value.wrapping_mul(self.lanes / self.stack_scale),
        }
    }

    pub fn stack_register_value(self, address: Address) -> u32 {
        (address.offset / (self.lanes / self.stack_scale)) as u32
    }

    pub fn number(self, register: WaveRegister) -> Option<u64> {
        Some(match register {
            WaveRegister::Exec => {
                if self.lanes == 64 {
                    17
                } else {
                    1
                }
            }
            WaveRegister::Sgpr(index) => sgpr(index),
            WaveRegister::Vgpr(index) => self.first_vgpr() + index,
            WaveRegister::Agpr(index) => self.first_vgpr() + AGPR_DISTANCE + index,
            WaveRegister::Other => return None,
        })
    }

    pub fn register(self, number: u64) -> WaveRegister {
        let index = |first: u64, count: u64| number.checked_sub(first).filter(|index| *index < count);
        let scalar = index(LOW_SGPRS, 64).or(index(HIGH_SGPRS, SGPR_COUNT).filter(|index| *index >= 64));
        (scalar.map(WaveRegister::Sgpr))
            .or(index(self.first_vgpr(), VGPR_COUNT).map(WaveRegister::Vgpr))
            .or(index(self.first_vgpr() + AGPR_DISTANCE, VGPR_COUNT).map(WaveRegister::Agpr))
            .or((Some(number) == self.number(WaveRegister::Exec)).then_some(WaveRegister::Exec))
            .unwrap_or(WaveRegister::Other)
    }

    pub fn is_per_lane(self, number: u64) -> bool {
        matches!(self.register(number), WaveRegister::Vgpr(_) | WaveRegister::Agpr(_))
    }

    pub fn is_sgpr(self, number: u64) -> bool {
        matches!(self.register(number), WaveRegister::Sgpr(_))
    }

    /// Whether every version of LLVM's calling convention has a callee keep it.
    pub fn is_preserved(self, number: u64) -> bool {
        match self.register(number) {
            WaveRegister::Exec => true,
            WaveRegister::Sgpr(index) => index >= 32 && (index < 40 || index % 16 < 8),
            WaveRegister::Vgpr(index) => index >= 40 && index % 16 >= 8,
            WaveRegister::Agpr(index) => index >= 32,
            WaveRegister::Other => false,
        }
    }

    fn first_vgpr(self) -> u64 {
        if self.lanes == 64 { WAVE64_VGPRS } else { WAVE32_VGPRS }
    }
}
